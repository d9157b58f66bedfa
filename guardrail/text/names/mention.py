"""A name in a claim, and the texts in which it is looked up."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from guardrail.text.language import listed, words
from guardrail.text.patterns import FIRST_UNSPACED, LAST_UNSPACED, pattern
from guardrail.text.words import folded, written_words
from guardrail.types.caching import cached_property

T = TypeVar("T")

_CAPITALISED_RUN = pattern(r"\b[A-Z][a-z]++(?:,?\s(?:[a-z&]{1,3}+\s){0,2}[A-Z][a-z]++){1,7}+")
_MOST_PLACES = 200

UPPER = "A-ZÀ-ÖØ-ÞĀ-ŽА-Я"
"""For a character class: near enough the capitals of the languages that we know."""


class SearchedText:
    """What a name may come from: some evidence, or the user's words."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._read: dict[object, Any] = {}

    @cached_property
    def folded(self) -> str:
        return folded(self.text)

    def read(self, reader: Callable[[str], T]) -> T:
        """`reader(text)`, computed once."""
        if reader not in self._read:
            self._read[reader] = reader(self.text)
        found: T = self._read[reader]
        return found


class Mention(NamedTuple):
    start: int
    end: int
    what: str
    """Such as "phone number"."""
    is_in: Callable[[SearchedText], bool]
    """Whether a text has it."""
    settles_digits: bool = True
    """Whether `is_in` sees to the digits in it."""


def either(key: str) -> str:
    """A pattern for the phrases of all languages, longest first. White space may be of any sort."""
    return either_of({phrase for _, phrase in listed(key)})


def either_of(phrases: set[str]) -> str:
    ordered = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
    return "(?:" + "|".join(re.escape(phrase).replace(r"\ ", r"\s+") for phrase in ordered) + ")"


@cache
def listed_words(key: str) -> frozenset[str]:
    return frozenset(folded(phrase) for _, phrase in listed(key))


@cache
def folded_function_words() -> frozenset[str]:
    return frozenset(map(folded, words("terms.function_words")))


def name_words(name: str) -> list[str]:
    """Its words without numbers. A name in a script without spaces stays whole."""
    runs = groupby(written_words(folded(name)), key=lambda word: FIRST_UNSPACED <= word <= LAST_UNSPACED)
    joined = [word for is_unspaced, run in runs for word in (["".join(run)] if is_unspaced else run)]
    return [word for word in joined if word[0].isalpha()]


def places_of(word: str, text: str) -> Iterator[int]:
    """Where a folded word starts a word of a folded text. It may go on, as a plural or in an ID does."""
    position = -1
    for _ in range(_MOST_PLACES):
        if (position := text.find(word, position + 1)) < 0:
            return
        is_start = not text[position - 1 : position].isalpha() or word >= FIRST_UNSPACED
        if is_start and (
            len(word) > 4
            or word >= FIRST_UNSPACED
            or not text[position + len(word) : position + len(word) + 1].isalpha()
        ):
            yield position


def has_word(word: str, text: str) -> bool:
    return next(places_of(word, text), None) is not None


def initials_of(name: str) -> str:
    return "".join(
        word[0] for word in name.split() if word[0].isupper() and word.lower() not in folded_function_words()
    )


def is_spelled_out(acronym: str, text: str) -> bool:
    """Whether the text has a name with these initials: "World Health Organization" for "WHO"."""
    letters = acronym.replace(".", "")
    if not (letters.isupper() and 1 < len(letters) < 8):
        return False
    return any(letters in initials_of(run[0]) for run in _CAPITALISED_RUN.finditer(text))
