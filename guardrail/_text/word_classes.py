"""Text as words with their classes ("source", "not", "sorry"), which are the same in every language."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import TypeAlias

from guardrail._text import language as data
from guardrail._text.patterns import UNSPACED, pattern
from guardrail._text.words import words_of

Word: TypeAlias = tuple[str, str]
"""A word, or the stem that the language file lists it under, and its class."""

BREAK = "break"
NUMBER = "number"
OTHER = "x"
"""How the class of every word that no file lists starts. Its ending follows."""

_UNSPACED = pattern(rf"[{UNSPACED}]")
_BREAKS = dict(zip(",;:()—–-.!?，；：、（）。！？", ",;:()---;;;,;:,();;;", strict=True))
_MAX_REMEMBERED = 20_000
_LONGEST_WORD = 40


def classify(text: str) -> list[Word]:
    """Its words, numbers and the marks between its clauses, each with its class."""
    tokens = words_of(text, with_marks=True)
    return _vocabulary(data.guess_language(tokens) or data.DEFAULT).read(tokens)


def has_classes(language: str | None) -> bool:
    return language in _listings()


@cache
def _listings() -> dict[str, str]:
    return data.by_language("intent.words")


@cache
def _listed(language: str) -> dict[str, str]:
    classes: dict[str, str] = {}
    name = ""
    for word in _listings().get(language, "").split():
        if word[-1] == ":":
            name = word[:-1]
        else:
            classes.setdefault(word, name)
    return classes


class _WordClasses(dict[str, Word]):
    """One language's class for each word, worked out when it is first met."""

    def __init__(self, language: str) -> None:
        self._listed = _listed(language)
        self._endings = data.by_language("intent.endings").get(language, "").split()
        self._by_initial: dict[str, list[str]] = {}
        for word in sorted(filter(_UNSPACED.match, self._listed), key=len, reverse=True):
            self._by_initial.setdefault(word[0], []).append(word)

    def read(self, tokens: list[str]) -> list[Word]:
        if self._by_initial:
            runs = groupby(tokens, key=lambda token: _UNSPACED.match(token) is not None)
            tokens = [word for is_unspaced, run in runs for word in (self._cut("".join(run)) if is_unspaced else run)]
        return list(map(self.__getitem__, tokens))

    def _cut(self, run: str) -> Iterator[str]:
        """The longest listed word at each place, and the stretches between them."""
        position = unlisted = 0
        while position < len(run):
            for word in self._by_initial.get(run[position], ()):
                if run.startswith(word, position):
                    if unlisted < position:
                        yield run[unlisted:position]
                    yield word
                    position = unlisted = position + len(word)
                    break
            else:
                position += 1
        if unlisted < position:
            yield run[unlisted:]

    def __missing__(self, word: str) -> Word:
        if len(word) >= _LONGEST_WORD:
            return word, OTHER
        if len(self) >= _MAX_REMEMBERED:
            self.clear()
        known = self[word] = self._look_up(word)
        return known

    def _look_up(self, word: str) -> Word:
        if word in self._listed:
            return word, self._listed[word]
        if word in _BREAKS:
            return _BREAKS[word], BREAK
        if not word[0].isalpha():
            return "0" * min(len(word), 5) if word[0].isdigit() else "%", NUMBER
        for length in range(len(word), 2, -1):
            if name := self._listed.get(word[:length] + "*"):
                return word[:length], name
        if self._by_initial:
            return word, OTHER * min(3, (len(word) + 1) // 2)
        return word, OTHER + next((end for end in self._endings if word.endswith(end) and word[: -len(end) - 2]), "")


_vocabulary = cache(_WordClasses)
