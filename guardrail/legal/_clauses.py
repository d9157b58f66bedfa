"""Where a footnote's clauses end, and which of its words are the author's own."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from functools import cached_property

from guardrail._text.patterns import pattern
from guardrail._types.claims import Span
from guardrail.legal._manual import form, listed
from guardrail.legal._markup import TITLE_STYLES

_BOUNDARY, _STARTS_ANEW = form("parts.boundary"), form("parts.starts_anew")
_ABBREVIATIONS = frozenset(listed("vocabulary.abbreviations"))
_CITING = _ABBREVIATIONS | frozenset(listed("vocabulary.citing"))
_LOWERCASE_WORD = pattern(r"[ (]([a-z][a-z’']++)(?![\w-])")
_NUMERAL = pattern(r"[ivxl]+")


class Clauses:
    """Of text with its quotations hidden. In `outline`, the insides of parentheticals are hidden too."""

    def __init__(self, text: str, outline: str, styles: bytearray) -> None:
        self.text, self.outline, self.styles = text, outline, styles
        self._all_ends = [
            match.end() for match in _BOUNDARY.finditer(text) if self._ends(match.start(), match.lastgroup == "word")
        ]
        self._ends_outside = [end for end in self._all_ends if not self.is_nested(end - 1)]
        prose = [
            match.span(1)
            for match in _LOWERCASE_WORD.finditer(text)
            if match[1] not in _CITING and not styles[match.end() - 1] & TITLE_STYLES
            if not _NUMERAL.fullmatch(match[1])
        ]
        self._all_prose = [end for _, end in prose]
        self._prose_outside = [end for start, end in prose if outline[start] == text[start]]

    def is_nested(self, index: int) -> bool:
        return self.outline[index] != self.text[index]

    def is_titled(self, index: int) -> bool:
        return bool(self.styles[index] & TITLE_STYLES)

    def around(self, index: int) -> Span:
        """The clause, which inside a parenthetical ends with that."""
        is_nested = self.is_nested(index)
        ends = self._all_ends if is_nested else self._ends_outside
        place = bisect_right(ends, index)
        start, end = ends[place - 1] if place else 0, ends[place] if place < len(ends) else len(self.text)
        if is_nested:
            start = max(start, self.outline.rfind("(", max(0, index - 2000), index) + 1)
            close = self.outline.find(")", index, min(end, index + 2000))
            end = end if close < 0 else close
        return start, end

    def prose_end(self, start: int, end: int, *, is_nested: bool = False) -> int | None:
        """Where the last word of a sentence of the author's own ends in this stretch, if it has one."""
        ends = self._all_prose if is_nested else self._prose_outside
        place = bisect_left(ends, end + 1)
        return ends[place - 1] if place and ends[place - 1] > start else None

    def is_citation(self, index: int) -> bool:
        """Whether the clause there is a citation and nothing else."""
        return self.prose_end(*self.around(index), is_nested=self.is_nested(index)) is None

    def is_in_citation_sentence(self, index: int) -> bool:
        """Whether no clause of the sentence there has the author's own words."""
        place = bisect_right(self._sentence_ends, index)
        start = self._sentence_ends[place - 1] if place else 0
        end = self._sentence_ends[place] if place < len(self._sentence_ends) else len(self.text)
        return self.prose_end(start, end) is None

    @cached_property
    def _sentence_ends(self) -> list[int]:
        return [end for end in self._ends_outside if self.text[end - 1] != ";" and not self.text[end - 1].isalpha()]

    def _ends(self, index: int, follows_word: bool) -> bool:
        if follows_word:
            word = self.text[max(0, index - 30) : index].rsplit(None, 1)[-1].lstrip("(")
            if self.text[index] == "." and (not word.islower() or word.rpartition(".")[2] in _ABBREVIATIONS):
                return False
        is_in_title = index + 2 < len(self.text) and self.is_titled(index) and self.is_titled(index + 2)
        return not is_in_title or self.text[index] in " \n" or _STARTS_ANEW.match(self.text, index + 1) is not None
