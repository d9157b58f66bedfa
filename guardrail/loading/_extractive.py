"""Answering from passages with no model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from guardrail._types.evidence import Evidence
from guardrail._types.limits import LimitExceeded
from guardrail.loading._index import PassageIndex, search_terms
from guardrail.parsing._markdown import MarkdownReader
from guardrail.parsing._markers import MarkerReader
from guardrail.parsing._stock import StockSentences

_LONGEST_READ = 100_000


@dataclass(frozen=True)
class ExtractiveAnswerer:
    """Quotes the sentence that best covers the question, or refuses if none covers most of it."""

    items: Sequence[Evidence]
    question: str
    refusal: str
    model_name = "built-in extractive answerer"

    def __call__(self, messages: object = None) -> str:
        sentences = [Evidence(item.id, text, item.title) for item in self.items for text in self._sentences(item)]
        terms = search_terms(self.question)
        alone = PassageIndex(Evidence(sentence.id, sentence.text) for sentence in sentences)
        own, with_title = alone.coverage(terms), PassageIndex(sentences).coverage(terms)
        best = max(alone.places(terms), key=lambda place: (with_title[place], own[place]), default=None)
        if best is None or with_title[best] * 2 <= len(terms):
            return self.refusal
        return f"“{sentences[best].text.replace('“', '‘').replace('”', '’')}” [{sentences[best].id}]"

    def _sentences(self, item: Evidence) -> list[str]:
        reader = MarkdownReader(MarkerReader({}), StockSentences(self.refusal))
        try:
            segments = reader.feed(item.text[:_LONGEST_READ], is_final=True)
        except LimitExceeded:  # the gate would block a quotation of it for the same reason
            return []
        return [" ".join(segment.claim.text.split()) for segment in segments if segment.claim.needs_citation]
