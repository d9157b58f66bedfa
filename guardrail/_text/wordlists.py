"""Lists of phrases in the language files, where `_` is a space and "day/s" stands for "day" and "days"."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from guardrail._text.language import DEFAULT, by_language, language_of
from guardrail._text.patterns import UNSPACED, pattern

_WORD = pattern(rf"[^\W\d_{UNSPACED}]+|[{UNSPACED}]")
_FIRST_UNSPACED = "\u0e00"


def spelled_out(entry: str) -> Iterator[str]:
    for phrase in entry.split():
        stem, *endings = phrase.replace("_", " ").split("/")
        yield stem
        for ending in endings:
            yield stem + ending


def listed(key: str) -> Iterator[tuple[str, str]]:
    """Each phrase after its language."""
    return ((code, phrase) for code, entry in by_language(key).items() for phrase in spelled_out(entry))


def meanings(key: str) -> Iterator[tuple[str, str, str]]:
    """The language, phrase and meaning, from an entry with `meaning: phrases` on each line."""
    for code, entry in by_language(key).items():
        for line in entry.splitlines():
            meaning, _, phrases = line.partition(": ")
            for phrase in spelled_out(phrases):
                yield code, phrase, meaning


@cache
def any_of(key: str, language: str | None = None) -> re.Pattern[str]:
    """Finds the whole phrases of one language or of all. Those of a script without spaces count in every language."""
    own = language if language is None or language in by_language(key) else DEFAULT
    phrases = sorted({p for code, p in listed(key) if own in (None, code) or p >= _FIRST_UNSPACED}, key=len)[::-1]
    # "n't" is the end of a word.
    loose = [phrase for phrase in phrases if phrase >= _FIRST_UNSPACED or phrase[1:2] in ("'", "’")]
    whole = "|".join(re.escape(phrase) for phrase in phrases if phrase not in loose) or "(?!)"
    return re.compile("|".join([rf"(?<![^\W\d_])(?:{whole})(?![^\W\d_])", *map(re.escape, loose)]), re.I)


def plain_words(text: str) -> list[str]:
    """In lower case, without digits. In a script without spaces, each character is one."""
    return _WORD.findall(text.lower())


def language_in(text: str) -> str:
    return language_of(plain_words(text))
