"""The claim-or-not model: a weight for each feature of a clause. evals/fit_intent.py fits it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Literal, NamedTuple, TypeAlias

from guardrail.parsing._clauses import Feature

Purpose: TypeAlias = Literal["chatter", "gap", "question", "lead-in"]

PURPOSES: tuple[Purpose, ...] = ("chatter", "gap", "question", "lead-in")
SCALE = 64
"""Weights are whole numbers, in this many parts of one unit of log-odds."""
WEIGHTS_FILE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "_text", "data", "intent.tsv")


class Scores(NamedTuple):
    """A feature's weights, or their sums. A purpose's score is measured against that of chatter, which is zero."""

    clause_asserts: int = 0
    sentence_asserts: int = 0
    gap: int = 0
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
    leanings = [0, total.gap, total.question, total.lead_in]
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
