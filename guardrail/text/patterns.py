"""Helpers for the patterns and word lists that the readers are made of."""

from __future__ import annotations

import re
import sys
from typing import Any, cast

UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""For a character class: the scripts that put no spaces between words."""
FIRST_UNSPACED, LAST_UNSPACED = "\u0e00", "\u9fff"
"""For a quick comparison: the stretch of Unicode in which those scripts lie."""


class _Method:
    """A method of a lazy pattern. Its first use compiles the pattern, and puts the real method in its place."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, lazy: _LazyPattern, owner: type) -> Any:
        value = getattr(re.compile(*lazy.arguments), self._name)
        setattr(lazy, self._name, value)
        return value


class _LazyPattern:
    # With `__getattr__` in their place, every use of every pattern would take the interpreter's slow way.
    match, fullmatch, search, findall, finditer, split, sub, pattern = (_Method() for _ in range(8))

    def __init__(self, source: str, flags: int) -> None:
        self.arguments = (source, flags)


def pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Compile on first use: most answers need few of our patterns, and compiling them all would triple start-up."""
    return cast("re.Pattern[str]", _LazyPattern(source, flags))


def end_of(always_matches: re.Pattern[str], text: str, position: int, limit: int = sys.maxsize) -> int:
    match = always_matches.match(text, position, limit)
    return match.end() if match else position
