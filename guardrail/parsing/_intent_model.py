"""The claim-or-not model: a weight for each feature of a clause. evals/fit_intent.py fits it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Literal, TypeAlias

from guardrail.parsing._clauses import Feature

Purpose: TypeAlias = Literal["chatter", "gap", "question", "lead-in"]

PURPOSES: tuple[Purpose, ...] = ("chatter", "gap", "question", "lead-in")
WEIGHTS_FILE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "_text", "data", "intent.tsv")

# A feature has a weight for "this clause asserts something", one for "this sentence does", and one for each purpose
# but the first. They lie side by side in one integer, so that one sum adds them all.
_LANE = 24
_HALF = 1 << _LANE - 1
_MASK = (1 << _LANE) - 1
_SCORES = 1 + len(PURPOSES)


def pack(weights: Sequence[int]) -> int:
    return sum(weight << _LANE * place for place, weight in enumerate(weights))


_CENTRED = pack([_HALF] * _SCORES)


def purpose_of(clauses: Iterable[Iterable[Feature]], weights: Mapping[Feature, int] | None = None) -> Purpose | None:
    """`None` for a claim: a sentence that scores above zero, or has a clause that does."""
    weight = (weights or _shipped()).get
    total = _CENTRED
    for features in clauses:
        scores = sum(filter(None, map(weight, features)))
        if (scores + _HALF) & _MASK >= _HALF:
            return None
        total += scores
    if total >> _LANE & _MASK >= _HALF:
        return None
    leanings = [_HALF, *[total >> _LANE * place & _MASK for place in range(2, _SCORES)]]
    return PURPOSES[leanings.index(max(leanings))]


@cache
def _shipped() -> dict[Feature, int]:
    with open(WEIGHTS_FILE, encoding="utf-8") as file:
        cells = file.read().replace("\n", "\t").split("\t")
    return dict(zip(map(tuple, map(str.split, cells[::2])), map(int, cells[1::2]), strict=False))
