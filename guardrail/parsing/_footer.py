"""The closing list of sources, which covers no claim and must not smuggle one in."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property

from guardrail._text import language as data
from guardrail._text.grammar import is_label, phrase_words
from guardrail._text.patterns import pattern
from guardrail._text.word_classes import BREAK, NUMBER, classify
from guardrail._text.words import root_of
from guardrail._types.claims import Claim
from guardrail._types.evidence import Evidence

SOURCES_HEADING = data.phrases("source_list.headings")
_JOINERS = data.words("source_list.joiners")
_HEADING = pattern(rf"[*_\s(]{{0,6}}{SOURCES_HEADING}[*_\s]{{0,6}}(?:[:：][*_\s]{{0,6}}|\Z)", re.I)
_PARTS = pattern(r"[.,;:|()\[\]\"“”]| [-–—] ")
_LONG_NUMBER = pattern(r"\d{3,}")
_UNTELLING = frozenset((BREAK, NUMBER, *"a of about based and or source supplied info outline main following".split()))
_LOCATORS = data.words("source_list.locators")

_SEARCHED = 20_000


def heading_length(text: str) -> int:
    """How much of the text's start is a heading such as "**Sources:**"; 0 if none."""
    match = _HEADING.match(text) if len(text) < 40 or ":" in (opening := text[:40]) or "：" in opening else None
    return match.end() if match else 0


class Footer:
    def __init__(self, evidence: Mapping[str, Evidence]) -> None:
        self._evidence = evidence
        self._words: dict[Evidence, str] = {}

    def is_entry(self, claim: Claim, skip: int = 0) -> bool:
        """Whether it only names a source, rightly or not. `skip` is the length of a heading on the same line."""
        prose = claim.prose[skip:]
        words = " ".join(phrase_words(prose))
        if not words or words in _JOINERS:
            return True
        if not claim.markers:
            return (
                (bool(claim.links) and is_label(prose))
                or self._names.issuperset(filter(None, map(_key, prose.split(","))))
                or words in self._names
            )
        known = self._known(claim)
        return all(is_label(part) or _key(part) in known for part in _PARTS.split(prose))

    def fits_its_item(self, claim: Claim, skip: int = 0) -> bool:
        """Whether the item has half of the entry's telling words, and each year, volume or other long number."""
        if not (known := self._known(claim).strip()):
            return True
        entry = claim.prose[skip:].lower()
        known += "".join(f" {item.id} {item.url or ''}".lower() for item in self._cited(claim))
        if any(number not in known for number in _LONG_NUMBER.findall(entry)):
            return False
        telling = [word for word, name in classify(entry) if name not in _UNTELLING and word not in _LOCATORS]
        stems = [word[:2] if word >= "\u2e80" else root_of(word) for word in telling]
        return 2 * sum(stem in known for stem in stems) >= len(stems)

    def _cited(self, claim: Claim) -> list[Evidence]:
        return [self._evidence[name] for name in claim.cited_sources[:5] if name in self._evidence]

    def _known(self, claim: Claim) -> str:
        return " ".join(map(self._words_in, self._cited(claim)))

    def _words_in(self, item: Evidence) -> str:
        if item not in self._words:
            self._words[item] = _key(f"{item.title or ''} {item.text[:_SEARCHED]}")
        return self._words[item]

    @cached_property
    def _names(self) -> set[str]:
        items = self._evidence.values()
        return {_key(name) for item in items for name in (item.id, item.title, item.url) if name}


def _key(text: str) -> str:
    return " ".join(phrase_words(text))
