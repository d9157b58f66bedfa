"""What each sentence is doing, given where it stands. A closing list of sources covers no claim, and may hide none."""

from __future__ import annotations

import re
from collections.abc import Mapping

from guardrail.reading.fixed_sentences import FixedSentences
from guardrail.reading.intent import IntentReader, may_decline
from guardrail.reading.intent_model import BREAK, NUMBER, classify
from guardrail.reading.lines import LAST_BREAK, WHITE_SPACE, Opening, ends_in_colon, read_opening
from guardrail.reading.markers import MarkerReader
from guardrail.reading.segments import Kind, Role, Segment, Window
from guardrail.reading.sentences import Sentence
from guardrail.text import language as data
from guardrail.text.grammar import is_label, phrase_words
from guardrail.text.patterns import pattern
from guardrail.text.words import root_of
from guardrail.types.caching import cached_property
from guardrail.types.claims import Claim
from guardrail.types.evidence import Evidence

SOURCES_HEADING = data.phrases("source_list.headings")
_JOINERS = data.words("source_list.joiners")
_HEADING = pattern(rf"[*_\s(]{{0,6}}{SOURCES_HEADING}[*_\s]{{0,6}}(?:[:：][*_\s]{{0,6}}|\Z)", re.I)
_PARTS = pattern(r"[.,;:|()\[\]\"“”]| [-–—] ")
_LONG_NUMBER = pattern(r"\d{3,}")
_UNTELLING = frozenset((BREAK, NUMBER, *"a of about based and or source supplied info outline main following".split()))
_LOCATORS = data.words("source_list.locators")

_SEARCHED = 20_000
_SECTION_NAME = pattern("(?i)" + data.phrases("grammar.section_names"))
_CONTENT = pattern(r"[^\W_]")
_EMPHASISED = pattern(r"(\*\*|__|\*|_)[^*_]+\1[:：]?")
_DISPLAY_MATHS = pattern(r"(?s)(?:\$\$|\\\[)(?!.*[^\W\d_]{3} [^\W\d_]{2}).*(?:\$\$|\\\])[.,]?")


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


class RoleReader:
    def __init__(self, markers: MarkerReader, fixed_sentences: FixedSentences) -> None:
        self.in_footer = False
        self._intent = IntentReader(markers.user_words, fixed_sentences)
        self._footer = Footer(markers.evidence)
        self._block = Opening("text", 0)
        self._has_asserted = False

    def settle(self, segment: Segment, block: Opening) -> None:
        self._block = block
        self._has_asserted = self._has_asserted or segment.role == "claim"
        if segment.role == "sources-heading" or segment.kind == "heading":
            self.in_footer = segment.role == "sources-heading"

    def role_of(
        self, window: Window, sentence: Sentence, claim: Claim, kind: Kind, opening: Opening | None, is_entry: bool
    ) -> Role | None:
        """A sentence's role, or `None` for a false entry in a list of sources.

        `opening` is given for a line's first.
        """
        block = opening or self._block
        prose = claim.prose
        if (opening or claim.markers) and (skip := heading_length(prose)) and self._footer.is_entry(claim, skip):
            if not self._footer.fits_its_item(claim, skip):
                return None
            return "source" if claim.markers or prose[skip:].strip() else "sources-heading"
        if is_entry or (self.in_footer and kind != "heading"):
            is_link_definition = bool(claim.links) and len(claim.text.split()) == 2
            if is_link_definition or self._footer.is_entry(claim):
                return "source" if is_link_definition or self._footer.fits_its_item(claim) else None
            if is_entry:
                return None
        if not _CONTENT.search(prose):
            return "claim" if claim.links and claim.markers and kind != "heading" else "structure"
        if kind == "row":
            return "claim"
        if claim.markers and kind != "heading":
            if ends_in_colon(prose):
                return "lead-in"
            # Until something is asserted, "the documents do not say [1]" may still make the answer a refusal.
            is_possible_decline = not (self._has_asserted or claim.quotations) and may_decline(prose)
            return "decline" if is_possible_decline and self._intent.of_sentence(prose) == "decline" else "claim"
        if _DISPLAY_MATHS.fullmatch(prose) or (claim.text[:3].lower() == "<th" and "<td" not in claim.text.lower()):
            return "structure"
        if kind == "heading" or (opening and self._stands_as_heading(window, sentence, prose, opening)):
            return self._intent.of_heading(prose)
        role = self._intent.of_sentence(prose)
        if role == "lead-in" and kind == "item" and not self._heads_something(window, sentence, block):
            return "claim"
        return role

    def _stands_as_heading(self, window: Window, sentence: Sentence, prose: str, opening: Opening) -> bool:
        """Bold text, or a short line with no full stop, with something under it."""
        if len(prose) > 120:
            return False
        if _EMPHASISED.fullmatch(prose) or _SECTION_NAME.fullmatch(prose):
            return self._heads_something(window, sentence, opening)
        if not prose[-1].isalnum() or not (below := self._below(window, sentence.end)):
            return False
        if opening.kind == "item":
            return below.kind == "item" and below.level > opening.level and len(prose.split()) <= 4
        return below.kind == "rule" or (below.kind in ("item", "row") and len(prose.split()) <= 4)

    def _heads_something(self, window: Window, sentence: Sentence, opening: Opening) -> bool:
        below = self._below(window, sentence.end)
        if below is None:
            return False
        if opening.kind != "item" or below.kind != "item" or below.level > opening.level:
            return True
        # Models also put unindented bullets under a numbered label.
        is_numbered = window.text[max(0, sentence.start - 3) : sentence.start].rstrip().endswith((".", ")"))
        return is_numbered and not window.text[below.content - 3 : below.content].rstrip().endswith((".", ")"))

    @staticmethod
    def _below(window: Window, end: int) -> Opening | None:
        """How the text after `end` opens, or `None` if there is none."""
        start = window.skip(WHITE_SPACE, end)
        if start == len(window.text):
            return None
        last_break = LAST_BREAK.match(window.text, end, start)
        return read_opening(window, last_break.end()) if last_break else Opening("text", start)
