"""From a model's answers about a claim's statements to the claim's score.

Two fitted questions decide it. Is each statement sound, with no swapped name, added fact or dropped condition? And how
likely would people be to call the whole claim supported? Only the first can block.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import exp, log, log1p
from statistics import fmean
from typing import NamedTuple, TypeAlias

from guardrail.support._case import BALANCED
from guardrail.support._classifier import Logits
from guardrail.support._overlap import LIGHT_TERMS, Features, combine, missing_terms, names_in, overlap
from guardrail.support._shades import shades
from guardrail.support._statements import Statement
from guardrail.support._weights import LEXICAL

BLOCK_BELOW = 0.2
LEAST_SOUND = 0.3
"""The lowest score that the wording can bring a sound claim down to."""
_SUREST = 8.0
_SURELY_ENTAILED = 5.0
_SURELY_NOT = -3.0
_SHORT, _LONG = 8, 24
_STEEPNESS = 2.0
# A reply often rests on reasoning that the model cannot follow, so it fails only where the model is sure of that.
_WRONG_REPLY = -9.0
_WRONG_TRANSLATION = -2.5


class Opinion(NamedTuple):
    """A model's, on one statement, as log-odds."""

    entailed: float
    contradicted: float

    @classmethod
    def of(cls, logits: Logits) -> Opinion:
        odds = [exp(logit - max(logits)) + 1e-9 for logit in logits]
        return cls(*(min(max(log(odds[n] / (sum(odds) - odds[n])), -_SUREST), _SUREST) for n in (0, 2)))


Weights: TypeAlias = Mapping[str, Mapping[str, float]]
"""For each of the two questions."""
Look: TypeAlias = dict[Statement, Opinion]
"""At one claim."""


def soundness(statement: Statement, opinion: Opinion, weights: Weights) -> float:
    """A score on which BLOCK_BELOW parts the sound from the faulty."""
    if statement.kind != "clause":
        agreement = (opinion.entailed - opinion.contradicted) * (1 if statement.kind == "yes" else -1)
        margin = (agreement - _WRONG_REPLY) / 8
    elif statement.is_translated:
        margin = (opinion.entailed - _WRONG_TRANSLATION) / 3
    else:
        margin = _log_odds(combine(fault_signals(statement, opinion), weights["sound"]))
    return 1 / (1 + exp(min(-_STEEPNESS * margin - _log_odds(BLOCK_BELOW), 50)))


def likelihood(look: Look, weights: Weights) -> float:
    """That people would call the claim supported, if its statements are sound."""
    clauses = [opinion for each, opinion in look.items() if each.kind == "clause"]
    if not clauses or (first := next(iter(look))).is_translated:
        return 1.0
    found = combine(claim_signals(first, clauses), weights["supported"])
    if min(clauses).entailed >= _SURELY_ENTAILED:  # a paraphrase, which the labelled claims seldom are
        found = max(found, BALANCED)
    return found if found >= BALANCED else LEAST_SOUND + found * (BALANCED - LEAST_SOUND) / BALANCED


def claim_signals(statement: Statement, opinions: Sequence[Opinion]) -> Features:
    return {"wording": wording_odds(statement), "entailed": fmean(opinion.entailed for opinion in opinions)}


def fault_signals(statement: Statement, opinion: Opinion) -> Features:
    wording = statement.wording
    terms = set(wording.own_terms) - LIGHT_TERMS or set(wording.own_terms)
    missing = missing_terms(wording) & terms
    length = (min(max(len(wording.words), _SHORT), _LONG) - _SHORT) / (_LONG - _SHORT)
    entailed, contradicted = opinion.entailed, max(opinion.contradicted, 0)
    return {
        "entailed": entailed,
        "rejected": min(entailed - _SURELY_NOT, 0),
        "contradicted": contradicted,
        # The model is more often right about a short statement.
        "length": length,
        "entailed_by_length": entailed * length,
        "contradicted_by_length": contradicted * length,
        "new_share": len(missing) / len(terms),
        "new_words": log1p(len(missing)),
        "new_names": log1p(len(missing & names_in(wording))),
        **shades(wording, statement.whole),
    }


def wording_odds(statement: Statement) -> float:
    return _log_odds(combine(overlap(statement.whole), LEXICAL))


def _log_odds(chance: float) -> float:
    return log(max(chance, 1e-12) / max(1 - chance, 1e-12))
