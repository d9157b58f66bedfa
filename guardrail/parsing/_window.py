"""The part of a draft that has arrived and is not yet settled."""

from __future__ import annotations

import re

from guardrail._text.patterns import pattern

_LINE_BREAK = pattern(r"[\n\r\x0b\x0c\x85\u2028\u2029]")


class Undecided(Exception):
    """The reading depends on text that has not arrived. Raising this is what makes chunking irrelevant."""


class Window:
    __slots__ = ("is_final", "offset", "reached", "text")

    def __init__(self, text: str, offset: int, is_final: bool) -> None:
        self.text = text
        self.offset = offset
        """Where `text` starts in the draft."""
        self.is_final = is_final
        self.reached = 0
        """No stop before here is a reason to read again."""

    def need(self, position: int) -> None:
        """Wait until the character at `position` is known, or known not to come."""
        if position >= len(self.text) and not self.is_final:
            raise Undecided

    def at(self, position: int) -> str:
        try:
            return self.text[position]
        except IndexError:
            if self.is_final:
                return ""
            raise Undecided from None

    def skip(self, run: re.Pattern[str], position: int) -> int:
        """The end of a run of characters, once it is known to have ended."""
        if match := run.match(self.text, position):
            position = match.end()
        if not self.is_final and position >= len(self.text):
            raise Undecided
        return position

    def starts(self, position: int, *options: str) -> str:
        """Which of the lowercase `options` stands at `position`, in any case; empty if none."""
        for option in options:
            seen = self.text[position : position + len(option)].lower()
            if seen == option:
                return option
            if option.startswith(seen):
                self.need(position + len(option) - 1)
        return ""

    def line_end(self, position: int, within: int | None = None) -> int:
        """Where the line ends, or `position + within` if it runs further than that."""
        limit = len(self.text) + 1 if within is None else position + within
        if match := _LINE_BREAK.search(self.text, position, limit):
            return match.start()
        self.need(limit - 1)
        return min(limit, len(self.text))
