"""Text as words with their classes ("source", "not", "sorry"), which are the same in every language."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from itertools import repeat
from typing import TypeAlias

from guardrail._text import language as data
from guardrail._text.patterns import UNSPACED, pattern

Word: TypeAlias = tuple[str, str]
"""A word, or the stem that the language file lists it under, and its class."""

BREAK = "break"
NUMBER = "number"
OTHER = "x"
"""How the class of every word that no file lists starts. Its ending follows."""

_TOKEN = pattern(
    rf"[a-z]++(?![^\W\d_{UNSPACED}])|[,;:()—–!?，；：、（）。！？]|[{UNSPACED}]+|[^\W\d_{UNSPACED}]+"
    r"|\d+(?:[.,]\d+)*|[$€£¥%]|[.-](?= )(?<!\.\w\.)"
)
_ASCII_TOKEN = pattern(r"[a-z]+|[,;:()!?]|\d+(?:[.,]\d+)*|[$%]|[.-](?= )(?<!\.\w\.)")
_UNSPACED = pattern(rf"[{UNSPACED}]")
_BREAKS = dict(zip(",;:()—–-.!?，；：、（）。！？", ",;:()---;;;,;:,();;;", strict=True))
_MAX_REMEMBERED = 20_000
_LONGEST_WORD = 40
_MOST_VOTES = 255


def tokens_of(text: str) -> list[str]:
    """Of lowercase text: words, numbers and the marks between clauses. Text with no spaces stays in runs."""
    return (_ASCII_TOKEN if text.isascii() else _TOKEN).findall(text)


def guess_language(text: str, tokens: list[str]) -> str | None:
    """By script, common words and telling letters. `None` if it shows no sign."""
    likely = _signs().languages(text, tokens)
    if len(likely) < 2 or likely[0] == data.DEFAULT:
        return next(iter(likely), None)
    # Related languages share their commonest words.
    return min(likely, key=lambda code: sum([name[0] == OTHER for _, name in _vocabulary(code).read(tokens)]))


def classify(text: str) -> list[Word]:
    """Of lowercase text."""
    tokens = tokens_of(text)
    return _vocabulary(guess_language(text, tokens) or data.DEFAULT).read(tokens)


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


class _Signs:
    def __init__(self) -> None:
        self._scripts = {code: re.compile(script) for code, script in data.by_language("intent.script").items()}
        self._letters = {code: re.compile(letters) for code, letters in data.by_language("intent.letters").items()}
        self._codes = [code for code in _listings() if code not in self._scripts]
        self._votes: dict[str, int] = {}
        """A byte for each language, so that one sum counts the votes for all."""
        for place, code in enumerate(self._codes):
            for word in data.words("terms.function_words", code).union([word.rstrip("*") for word in _listed(code)]):
                self._votes[word] = self._votes.get(word, 0) + (1 << 8 * place)

    def languages(self, text: str, tokens: list[str]) -> list[str]:
        """Those within a vote of the best, the best first."""
        votes = list(sum(map(self._votes.get, tokens[:_MOST_VOTES], repeat(0))).to_bytes(len(self._codes), "little"))
        if not text.isascii():
            counts = {code: len(script.findall(text)) for code, script in self._scripts.items()}
            # Of two languages that share a script, the one with a further script of its own comes first.
            if sum(counts.values()) > 2 * max(votes):
                return [code for code, count in counts.items() if count][:1]
            for place, code in enumerate(self._codes):
                votes[place] += code in self._letters and self._letters[code].search(text) is not None
        best, second = sorted(votes)[:-3:-1]
        if second < best - 1:
            return [self._codes[votes.index(best)]]
        ranked = sorted(range(len(votes)), key=votes.__getitem__, reverse=True)
        return [self._codes[n] for n in ranked if votes[n] >= max(1, best - 1)]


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
            tokens = [word for token in tokens for word in self._cut(token)]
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


_signs = cache(_Signs)
_vocabulary = cache(_WordClasses)
