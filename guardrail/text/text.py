"""`Text`: a claim, a question or a sentence of the evidence, as every rule reads it."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from guardrail.text import language as data
from guardrail.text.patterns import pattern
from guardrail.text.sentences import sentence_spans
from guardrail.text.words import NOT, Token, content_roots, terms_of, tokens_of, words_of
from guardrail.types.caching import cached_property
from guardrail.types.claims import Span

T = TypeVar("T")

_MOST_TEXTS = 256
_LONGEST_TEXT = 8_000
CLAUSE_MARK = pattern(r"[;；，、。!?！？|()（）—]|[,:.](?=\s|\Z)| [-–] ")
"""The punctuation at which a clause ends."""


def keeping_recent(index: Callable[[str], T], most: int = _MOST_TEXTS) -> Callable[[str], T]:
    """Cache what is made from recent texts. Threads share it, so it may fill in but must never change an answer."""
    kept = lru_cache(most)(index)
    return lambda text: kept(text) if len(text) <= _LONGEST_TEXT else index(text)


class Text:
    """A text with its tokens, stems, language, sentences and clauses, each worked out when first asked for."""

    def __init__(self, raw: str, language: str | None = None) -> None:
        """A part of a longer text is given that one's `language`, since a few words show little of their own."""
        self.raw = raw
        self._given_language = language

    @cached_property
    def tokens(self) -> list[Token]:
        return tokens_of(self.raw)

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.raw)

    @cached_property
    def guessed_language(self) -> str | None:
        return data.guess_language(self.words)

    @property
    def language(self) -> str:
        return self._given_language or self.guessed_language or data.DEFAULT

    @cached_property
    def terms(self) -> list[str]:
        """The stems of its content words, with `NOT` for each negation."""
        return terms_of(self.words, self.language)

    @cached_property
    def topic(self) -> frozenset[str]:
        """The roots of its content words, to compare with a text of any language."""
        return content_roots(self.raw)

    @property
    def is_negated(self) -> bool:
        return NOT in self.terms

    @cached_property
    def sentences(self) -> list[Text]:
        return self._parts(list(sentence_spans(self.raw)))

    @cached_property
    def clauses(self) -> list[Text]:
        """Its stretches between punctuation and conjunctions."""
        conjunction = data.any_of("arithmetic.clause_breaks", self.language)
        breaks = sorted(found.span() for kind in (CLAUSE_MARK, conjunction) for found in kind.finditer(self.raw))
        edges = [0, *(edge for span in breaks for edge in span), len(self.raw)]
        return self._parts(list(zip(edges[::2], edges[1::2], strict=True)))

    def has(self, key: str) -> bool:
        """Whether it has one of the phrases that its language's file lists under `key`."""
        return data.any_of(key, self.language).search(self.raw) is not None

    def _parts(self, spans: list[Span]) -> list[Text]:
        return [Text(part, self.language) for start, end in spans if (part := self.raw[start:end].strip())]


text_of = keeping_recent(Text, most=1_024)
"""The one `Text` of a string, so that each rule finds what the others have worked out."""


def topic_of(raw: str) -> frozenset[str]:
    return text_of(raw).topic
