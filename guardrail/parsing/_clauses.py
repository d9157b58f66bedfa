"""A sentence as the claim-or-not model sees it: clauses, each a list of features. Fitting uses the same code."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, combinations, repeat
from typing import Literal, TypeAlias

from guardrail._text.word_classes import BREAK, NUMBER, OTHER, Word

Form: TypeAlias = Literal["statement", "question", "colon", "colon-label", "heading", "heading-label"]
"""How it is set. A label is what the grammar finds no verb in."""

Feature: TypeAlias = tuple[str, ...]

_JOINERS = frozenset(("and", "but", "because", "that"))
_EMBEDDERS = frozenset(("wh", "if", "which", "hope"))
_PRESUMING = frozenset(("value", "always", "aware", "count", NUMBER, "wh", "which"))
_SLIGHT = frozenset(("a", "of", "also", OTHER))


def clauses_of(words: list[Word], form: Form) -> Iterator[Iterable[Feature]]:
    """The first item of a feature names its kind."""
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
