"""What each sentence is doing, given where it stands: under a list of sources, over a list, or on its own."""

from __future__ import annotations

from guardrail._text import language as data
from guardrail._text.patterns import pattern
from guardrail._types.claims import Claim
from guardrail.parsing._footer import Footer, heading_length
from guardrail.parsing._intent import IntentReader, may_decline
from guardrail.parsing._lines import LAST_BREAK, WHITE_SPACE, Opening, ends_in_colon, read_opening
from guardrail.parsing._markers import MarkerReader
from guardrail.parsing._segments import Kind, Role, Segment
from guardrail.parsing._sentences import Sentence
from guardrail.parsing._stock import StockSentences
from guardrail.parsing._window import Window

_SECTION_NAME = pattern("(?i)" + data.phrases("grammar.section_names"))
_CONTENT = pattern(r"[^\W_]")
_EMPHASISED = pattern(r"(\*\*|__|\*|_)[^*_]+\1[:：]?")
_DISPLAY_MATHS = pattern(r"(?s)(?:\$\$|\\\[)(?!.*[^\W\d_]{3} [^\W\d_]{2}).*(?:\$\$|\\\])[.,]?")


class RoleReader:
    def __init__(self, markers: MarkerReader, stock: StockSentences) -> None:
        self.in_footer = False
        self._intent = IntentReader(markers.user_words, stock)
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
        """`None` for a false entry in a list of sources. `opening` is its line's, if it is the first sentence there."""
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
            may_be_gap = not (self._has_asserted or claim.quotations) and may_decline(prose)
            return "gap" if may_be_gap and self._intent.of_sentence(prose) == "gap" else "claim"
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
