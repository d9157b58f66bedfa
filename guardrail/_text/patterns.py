"""Helpers for the patterns and word lists that the readers are made of."""

from __future__ import annotations

import re
from typing import Any, cast

UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""For a character class: the scripts that put no spaces between words."""


class _LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self._arguments = (source, flags)

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(*self._arguments), name)
        setattr(self, name, value)
        return value


def pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Compile on first use: most answers need few of our patterns, and compiling them all would triple start-up."""
    return cast("re.Pattern[str]", _LazyPattern(source, flags))


def end_of(always_matches: re.Pattern[str], text: str, position: int) -> int:
    match = always_matches.match(text, position)
    return match.end() if match else position
