"""The claim-or-not model: the features of each clause, and their weights, which evals/fitting/intent.py fits."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, combinations, groupby, repeat
from typing import Literal, NamedTuple, TypeAlias

from guardrail.text import language as data
from guardrail.text.patterns import UNSPACED, pattern
from guardrail.text.words import words_of
from guardrail.types.caching import WordCache

Word: TypeAlias = tuple[str, str]
"""A word, or the stem that the language file lists it under, and its class."""

BREAK = "break"
NUMBER = "number"
OTHER = "x"
"""How the class of every word that no file lists starts. Its ending follows."""

_UNSPACED = pattern(rf"[{UNSPACED}]")
_BREAKS = dict(zip(",;:()—–-.!?，；：、（）。！？", ",;:()---;;;,;:,();;;", strict=True))

_LONGEST_WORD = 40
Form: TypeAlias = Literal["statement", "question", "colon", "colon-label", "heading", "heading-label"]
"""How it is set. A label is what the grammar finds no verb in."""

Feature: TypeAlias = tuple[str, ...]

_JOINERS = frozenset(("and", "but", "because", "that"))
_EMBEDDERS = frozenset(("wh", "if", "which", "hope"))
_PRESUMING = frozenset(("value", "always", "aware", "count", NUMBER, "wh", "which"))
_SLIGHT = frozenset(("a", "of", "also", OTHER))
Purpose: TypeAlias = Literal["chatter", "decline", "question", "lead-in"]

PURPOSES: tuple[Purpose, ...] = ("chatter", "decline", "question", "lead-in")
SCALE = 64
"""Weights are whole numbers, in this many parts of one unit of log-odds."""
WEIGHTS_FILE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "text", "data", "intent.tsv")


def classify(text: str) -> list[Word]:
    """A text's words, numbers and clause marks, each with its class, such as "source", "not" or "sorry"."""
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


class _WordClasses(WordCache[Word]):
    """One language's class for each word, worked out when it is first met."""

    def __init__(self, language: str) -> None:
        super().__init__(self._look_up)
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

    def _look_up(self, word: str) -> Word:
        if len(word) >= _LONGEST_WORD:
            return word, OTHER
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


def clauses_of(words: list[Word], form: Form) -> Iterator[Iterable[Feature]]:
    """The features of each clause. The first item of a feature names its kind."""
    clauses = _split(words)
    before_word, before_class, before_classes = "^", "^", ["^"]
    for index, (mark, spelled, classes) in enumerate(clauses, 1):
        is_last = index == len(clauses)
        opener = mark + classes[0]
        place = form + "^" * (index == 1) + "$" * is_last
        distinct = [name for name in dict.fromkeys(classes) if name not in _SLIGHT]
        run, spelled_run = [f"^{mark}", *classes, "$"], ["^", *spelled, "$"]
        of_the_whole = (
            ("place", place),
            ("size", place, str(min(len(classes), 12))),
            ("opens", place, opener),
            ("starts", place, spelled[0]),
            ("begins", *spelled[:3]),
            ("shape", mark, *distinct[:3]),
            ("unknown", opener, str(min(f" {' '.join(classes)}".count(f" {OTHER}"), 4))),
            ("closes", place, classes[-1]),
            ("ends", place, spelled[-1]),
            ("joint", before_word, mark + spelled[0]),
            ("joints", before_class, opener),
        )
        yield chain(
            of_the_whole,
            zip(repeat("word"), spelled),
            zip(repeat("words"), spelled_run, spelled_run[1:]),
            zip(repeat("class"), classes),
            zip(repeat("classes"), run, run[1:]),
            zip(repeat("three"), run, run[1:], run[2:]),
            zip(repeat("in"), repeat(place), distinct),
            zip(repeat("opened"), repeat(opener), distinct),
            zip(repeat("after"), before_classes, repeat(opener)),
            combinations(distinct, 2),
        )
        before_word, before_class, before_classes = spelled[-1], classes[-1], distinct


def _split(words: list[Word]) -> list[tuple[str, list[str], list[str]]]:
    """Each clause with the mark before it. What follows "whether" or "how" is not asserted, and has classes apart."""
    clauses: list[tuple[str, list[str], list[str]]] = []
    mark, mood, is_open = "^", "", False
    spelled: list[str] = []
    classes: list[str] = []
    for word, name in words:
        if spelled and (name == BREAK or name in _JOINERS):
            clauses.append((mark, spelled, classes))
            mark, mood, is_open, spelled, classes = "", "", False, [], []
        if name == BREAK:
            mark = word if clauses else mark
            continue
        if is_open and classes[-1][-1] == "?" and name not in _PRESUMING:
            continue  # however long it is, a wish or an open question says no more
        is_open = is_open or name == "hope" or (name == "if" and bool(spelled))
        spelled.append(word)
        classes.append(name + mood)
        if name in _EMBEDDERS:
            mood = "?"
    return [*clauses, (mark, spelled, classes)] if spelled else clauses


class Scores(NamedTuple):
    """A feature's weights, or their sums. A purpose's score is measured against that of chatter, which is zero."""

    clause_asserts: int = 0
    sentence_asserts: int = 0
    decline: int = 0
    question: int = 0
    lead_in: int = 0


class Prediction(NamedTuple):
    claim_score: int
    """From zero up, the sentence or one of its clauses asserts something. The higher it is, the surer that is."""
    purpose: Purpose
    """What the sentence does, if it asserts nothing."""


def predict(clauses: Iterable[Iterable[Feature]]) -> Prediction:
    by_clause = [_sum(filter(None, map(_weights_of, features))) for features in clauses]
    total = _sum(by_clause)
    leanings = [0, total.decline, total.question, total.lead_in]
    claim_score = max([total.sentence_asserts, *(scores.clause_asserts for scores in by_clause)])
    return Prediction(claim_score, PURPOSES[leanings.index(max(leanings))])


def _sum(rows: Iterable[Sequence[int]]) -> Scores:
    return Scores(*map(sum, zip(*rows, strict=True)))


@lru_cache(maxsize=50_000)
def _weights_of(feature: Feature) -> Scores | None:
    row = _rows().get(" ".join(feature))
    return Scores(*map(int, row.split())) if row else None


@cache
def _rows() -> dict[str, str]:
    """Each line of the file has a feature's words, a tab, and its weights. Few of them are ever needed as numbers."""
    with open(WEIGHTS_FILE, encoding="utf-8") as file:
        return dict([line.split("\t", 1) for line in file])
