"""Finding the passages for a question with SQLite's FTS5, and answering from them with no model.

This ranks a whole corpus, so its words are cut as FTS5 cuts them. `text.passages` instead finds the few sentences of
one call's evidence that together cover a claim.
"""

from __future__ import annotations

import sqlite3
import weakref
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from threading import Lock

from guardrail.reading.fixed_sentences import FixedSentences
from guardrail.reading.markdown import MarkdownReader
from guardrail.reading.markers import MarkerReader
from guardrail.text import language
from guardrail.text.patterns import UNSPACED, pattern
from guardrail.types.errors import LimitExceeded
from guardrail.types.evidence import Evidence

_UNSPACED = pattern(rf"[{UNSPACED}]")
_WORD = pattern(r"(?:[^\W_]|[\u0300-\u036f\u0900-\u0963\u0970-\u0dff])+")
_MAX_TERMS = 64
_LONGEST_QUESTION = 20_000
_LONGEST_READ = 100_000


class PassageIndex:
    """Built once, in memory. Any number of threads may ask it."""

    def __init__(self, items: Iterable[Evidence]) -> None:
        self.items = tuple(items)
        self._lock = Lock()
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        texts = (_spaced(f"{item.title or ''}\n{item.text}") for item in self.items)
        with self._database as database:
            database.execute("CREATE VIRTUAL TABLE texts USING fts5(text, content='', tokenize='porter unicode61')")
            database.executemany("INSERT INTO texts(rowid, text) VALUES (?, ?)", enumerate(texts))

    def rank(self, question: str, top: int = 8) -> list[Evidence]:
        """The best of the items that share a word with the question, by BM25."""
        return [self.items[place] for place in self.places(search_terms(question), top)]

    def places(self, terms: list[str], top: int = -1) -> list[int]:
        """Where in `items` those with any of the terms stand, best first."""
        if not terms:
            return []
        # A term is only letters and digits, and is quoted, so that a question cannot be read as query syntax.
        query = " OR ".join(f'"{term}"' for term in terms)
        with self._lock:
            rows = self._database.execute(
                "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY rank, rowid LIMIT ?",
                [query, min(top, len(self.items))],
            )
            return [place for (place,) in rows]

    def coverage(self, terms: list[str]) -> Counter[int]:
        """By place in `items`, how many of the terms each has."""
        return Counter(place for term in terms for place in self.places([term]))


def search_terms(question: str) -> list[str]:
    words = dict.fromkeys(_WORD.findall(_spaced(question[:_LONGEST_QUESTION].lower())))
    code = language.guess_language(list(words)) or language.DEFAULT
    left_out = language.words("terms.function_words", code) | language.words("retrieval.asking", code)
    return [word for word in words if word not in left_out][:_MAX_TERMS]


def _spaced(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", text.encode("utf-8", "replace").decode())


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
        reader = MarkdownReader(MarkerReader({}), FixedSentences(self.refusal))
        try:
            segments = reader.feed(item.text[:_LONGEST_READ], is_final=True)
        except LimitExceeded:  # the gate would block a quotation of it for the same reason
            return []
        return [" ".join(segment.claim.text.split()) for segment in segments if segment.claim.needs_citation]
