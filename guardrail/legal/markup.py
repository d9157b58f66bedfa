"""Text with `*italic*`, `**bold**`, `[SC]small caps[/SC]` and `<u>underlining</u>`, read as styled characters."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from guardrail.legal.model_review import Edit
from guardrail.text.patterns import pattern

ITALIC, BOLD, SMALL_CAPS = 1, 2, 4
STYLES = ITALIC | BOLD | SMALL_CAPS
UNDERLINE = 16
TITLE_STYLES = ITALIC | SMALL_CAPS | UNDERLINE
_UNDERSCORED = 8
"""Beside `ITALIC`, where Markdown's other mark was used."""

_TOKEN = pattern(
    r"(?P<escape>\\(?:[*_\[\\]|<(?=/?u>)))|(?P<caps>\[/?SC\])|(?P<underline></?u>)"
    r"|(?P<underscored>(?<![^\s(\[“\"])_(?=[^\W\d_])[^_*\n\\\[]++(?<!\s)_(?!\w))"
    r"|(?<!\S)\*(?:[ \u00a0]?\*){2,}+(?![^\s.,;”\"])"  # an omission
    r"|(?:(?<=\bat\s)|(?<=\bat\s\s))\*\*?\d++(?:(?:\s?[-–—]\s?|,\s|\s&\s)\*{0,2}\d++)*+"  # star pages
    r"|(?P<stars>\*++)|(?P<line>\n)"
)
_TOKEN_START = pattern(r"[\\\[_*\n<]")
_RUN = re.compile(b"\x01+")
_ESCAPABLE = pattern(r"[*_\\]|\[(?=/?SC\])|<(?=/?u>)")


class Mark(NamedTuple):
    start: int
    end: int
    style: int
    """What it switches on or off."""


class Styled:
    def __init__(self, raw: str) -> None:
        self.raw = raw
        self._strays: list[int] = []
        self._marks = sorted(self._find_marks())
        self.offsets: list[int] = []
        """For each character of `plain`, and for its end, the place in `raw`."""
        self.styles = bytearray()
        pieces, position, style = [], 0, 0
        for mark in (*self._marks, Mark(len(raw), len(raw), 0)):
            pieces.append(raw[position : mark.start])
            self.offsets += range(position, mark.start)
            self.styles += bytes([style]) * (mark.start - position)
            position, style = mark.end, style ^ mark.style
        self.offsets.append(len(raw))
        self.plain = "".join(pieces)

    def index_of(self, raw_offset: int) -> int:
        return bisect_left(self.offsets, raw_offset)

    def is_italic(self, index: int) -> bool:
        return 0 <= index < len(self.styles) and bool(self.styles[index] & ITALIC)

    def runs_of(self, style: int) -> list[tuple[int, int]]:
        return [run.span() for run in _RUN.finditer(self.styles.translate(_has(style)))]

    def replace(self, start: int, end: int, text: str) -> list[Edit]:
        """The edits to `raw` that put `text` in place of these characters and keep every mark."""
        while start < end and text and self.plain[start] == text[0]:
            start, text = start + 1, text[1:]
        while start < end and text and self.plain[end - 1] == text[-1]:
            end, text = end - 1, text[:-1]
        if start == end:
            place = self.offsets[start - 1] + 1 if start else 0
            return [Edit(place, place, text)] if text else []
        return [Edit(self.offsets[n], self.offsets[n] + 1, text if n == start else "") for n in range(start, end)]

    def set_italic(self, start: int, end: int, is_italic: bool) -> list[Edit] | None:
        """The edits that turn italics on or off, or `None` where an unpaired asterisk would make them ambiguous."""
        first, last = self.offsets[start], self.offsets[end - 1] + 1
        is_beside_star = "*" in self.plain[max(0, start - 1) : end + 1] or self.plain[start - 1 : start] == "\\"
        if is_beside_star or bisect_right(self._strays, first) % 2:
            return None
        low = bisect_left(self._marks, (self.offsets[start - 1] if start else 0,))
        marks = self._marks[low : bisect_left(self._marks, (self.offsets[end],))]
        edits = [Edit(mark.start, mark.end, "") for mark in marks if mark.style & ITALIC]
        sign = "_" if any(style & _UNDERSCORED for style in self.styles[max(0, start - 1) : end + 1]) else "*"
        sides = ((start - 1, first), (end, last))
        return edits + [Edit(place, place, sign) for outside, place in sides if self.is_italic(outside) != is_italic]

    def set_small_caps(self, start: int, end: int, is_on: bool) -> list[Edit]:
        """The edits that set characters in small caps. There must be none just before or after them."""
        first, last = self.offsets[start], self.offsets[end - 1] + 1
        low = bisect_left(self._marks, (self.offsets[start - 1] if start else 0,))
        marks = self._marks[low : bisect_left(self._marks, (self.offsets[end],))]
        edits = [Edit(mark.start, mark.end, "") for mark in marks if mark.style & SMALL_CAPS]
        return edits + [Edit(first, first, "[SC]"), Edit(last, last, "[/SC]")] * is_on

    def _find_marks(self) -> Iterator[Mark]:
        lines = [_Line(0, [], [])]
        is_open = {SMALL_CAPS: False, UNDERLINE: False}
        end = 0
        for candidate in _TOKEN_START.finditer(self.raw):  # a search for one of some characters is much the quickest
            if candidate.start() < end or not (token := _TOKEN.match(self.raw, candidate.start())):
                continue
            start, end = token.span()
            if token.lastgroup == "escape":
                yield Mark(start, start + 1, 0)
            elif token.lastgroup in ("caps", "underline"):
                style = SMALL_CAPS if token.lastgroup == "caps" else UNDERLINE
                yield Mark(start, end, style if is_open[style] == ("/" in token[0]) else 0)
                is_open[style] = "/" not in token[0]
            elif token.lastgroup == "underscored":
                yield from (Mark(place, place + 1, ITALIC | _UNDERSCORED) for place in (start, end - 1))
            elif token.lastgroup == "line":
                lines.append(_Line(end, [], []))
            elif token.lastgroup == "stars" and end - start < 5:
                lines[-1].singles.extend([start] * ((end - start) % 2))
                lines[-1].doubles.extend(range(start + (end - start) % 2, end, 2))
        yield from self._pair_stars(lines)

    def _pair_stars(self, lines: list[_Line]) -> Iterator[Mark]:
        """Marks pair within a line, or with the next where both have one over, as in wrapped text."""
        lines.append(_Line(len(self.raw) + 1, [], []))
        number = 0
        while number < len(lines) - 1:
            start, singles, doubles = lines[number]
            number += 1
            singles = self._without_page_marks(singles)
            if len(singles) % 2 and len(more := self._without_page_marks(lines[number].singles, True)) % 2:
                singles, doubles, number = singles + more, doubles + lines[number].doubles, number + 1
            if len(singles) % 2:
                del singles[self._stray(singles)]
                self._strays += [start, lines[number].start]
            yield from (Mark(place, place + 1, ITALIC) for place in singles)
            if len(doubles) % 2:
                odd = doubles.pop()
                if bisect_left(singles, odd) % 2:  # two italic runs, end to end
                    yield Mark(odd, odd + 2, 0)
                else:
                    self._strays += [start, lines[number].start] * (self._strays[-2:-1] != [start])
            yield from (Mark(place, place + 2, BOLD) for place in doubles)

    def _without_page_marks(self, stars: list[int], is_open: bool = False) -> list[int]:
        """Before a digit, or as a list's bullet, an asterisk opens italics only if the next one plainly closes them."""
        kept: list[int] = []
        for number, place in enumerate(stars):
            after = self.raw[place + 1 : place + 2]
            is_bullet = after == " " and self.raw[place - 1 : place] in ("", "\n")
            is_closed = number + 1 < len(stars) and self._closes(stars[number + 1])
            if is_closed or not (is_bullet or (after.isdigit() and len(kept) % 2 == is_open)):
                kept.append(place)
        return kept

    def _stray(self, stars: list[int]) -> int:
        for number in range(0, len(stars) - 1, 2):
            if self._closes(stars[number]) or (not self._closes(stars[number + 1]) and self._closes(stars[number + 2])):
                return number
        return len(stars) - 1

    def _closes(self, place: int) -> bool:
        before, after = self.raw[place - 1 : place], self.raw[place + 1 : place + 2]
        return bool(before.strip()) and before not in "([“" and not after.isalnum()


@cache
def _has(style: int) -> bytes:
    return bytes(bool(flags & style) for flags in range(256))


class _Line(NamedTuple):
    start: int
    singles: list[int]
    doubles: list[int]


def render(plain: str, styles: Sequence[int]) -> str:
    """The marked text. Asterisks and the like are escaped only if they would be misread."""
    simple = _marked(plain, styles, escapes=False)
    read = Styled(simple)
    is_faithful = read.plain == plain and all(
        ours == theirs or character.isspace()
        for character, ours, theirs in zip(plain, styles, read.styles, strict=True)
    )
    if is_faithful:
        return simple
    # Italics that start at a digit can read as a star page. The characters matter more than their style.
    roman_digits = [style & ~(ITALIC | BOLD) if c.isdigit() else style for c, style in zip(plain, styles, strict=True)]
    choices = (_marked(plain, choice, escapes=True) for choice in (styles, roman_digits))
    faithful = next((text for text in choices if Styled(text).plain == plain), None)
    return faithful or _marked(plain, [style & SMALL_CAPS for style in styles], escapes=True)


def _marked(plain: str, styles: Sequence[int], *, escapes: bool) -> str:
    opening, closing = [""] * (len(plain) + 1), [""] * (len(plain) + 1)
    for style, opener, closer in ((SMALL_CAPS, "[SC]", "[/SC]"), (BOLD, "**", "**"), (ITALIC, "*", "*")):
        end = 0
        for is_on, run in groupby(bool(flags & style) and c != "\n" for c, flags in zip(plain, styles, strict=True)):
            start, end = end, end + len(list(run))
            if is_on and (words := plain[start:end].strip()):
                first = plain.index(words, start)
                opening[first] += opener
                closing[first + len(words)] = closer + closing[first + len(words)]
    for special in _ESCAPABLE.finditer(plain) if escapes else ():
        opening[special.start()] += "\\"
    return "".join(closing[n] + opening[n] + plain[n : n + 1] for n in range(len(plain) + 1))
