"""From the models' answers about a claim's statements to the claim's score.

Two fitted questions decide it. Is each statement sound, with no swapped name, added fact or dropped condition? And how
likely would people be to call the whole claim supported?
"""

from __future__ import annotations

from collections.abc import Mapping
from math import exp, inf, log, log1p
from statistics import fmean
from typing import NamedTuple, TypeAlias

from guardrail.support.claim_evidence import BALANCED
from guardrail.support.entailment.classifier import Logits
from guardrail.support.entailment.overstatement import overstatements
from guardrail.support.entailment.statements import Statement
from guardrail.support.lexical import LIGHT_TERMS, Features, combine, missing_terms, overlap
from guardrail.support.weights import LEXICAL
from guardrail.text import language as data
from guardrail.text.patterns import pattern

BLOCK_BELOW = 0.2
_LEAST_SOUND = 0.3
"""The lowest score that the wording can bring a sound claim down to."""
_LEAST_CONCLUSION = 0.4
"""The same for a conclusion, whose words are seldom those of its source."""
_CONCLUDES = pattern(rf"(?i)\W{{0,8}}{data.phrases('summaries.concludes')}")
_HOPELESS = 0.12
"""The likelihood below which a claim is blocked without a second look."""
_SUREST = 8.0
_SURELY_ENTAILED = 5.0
_SURELY_NOT = -3.0
_SHORT, _LONG = 8, 24
_STEEPNESS = 2.0
# A reply often rests on reasoning that the model cannot follow, so it fails only where the model is sure of that.
# Most of all a "No", whose reason is often an exception that the model overlooks.
_WRONG_REPLY = {"yes": -7.0, "no": -12.0}
_WRONG_IF_FOREIGN = -2.5
"""The multilingual model is never as sure as the English ones that the weights were fitted on."""


class ModelScore(NamedTuple):
    """One model's answer about one statement, as log-odds."""

    entailed: float
    contradicted: float

    @classmethod
    def of(cls, logits: Logits) -> ModelScore:
        odds = [exp(logit - max(logits)) + 1e-9 for logit in logits]
        return cls(*(min(max(log(odds[n] / (sum(odds) - odds[n])), -_SUREST), _SUREST) for n in (0, 2)))


class ModelScores(NamedTuple):
    first: ModelScore
    second: ModelScore | None = None

    @property
    def last(self) -> ModelScore:
        return self.second or self.first


Weights: TypeAlias = Mapping[str, Mapping[str, float]]
"""For "sound", and for the likelihood "at_first" and "at_last"."""
StatementScores: TypeAlias = dict[Statement, ModelScores]
"""At one claim."""


def soundness(statement: Statement, opinions: ModelScores, weights: Weights) -> float:
    """A score on which BLOCK_BELOW parts the sound from the faulty."""
    if (opinion := opinions.second) is None:
        return 1.0
    if statement.kind != "clause":
        agreement = (opinion.entailed - opinion.contradicted) * (1 if statement.kind == "yes" else -1)
        margin = (agreement - _WRONG_REPLY[statement.kind]) / 8
    elif statement.is_translated:
        margin = inf
    else:
        margin = log_odds(combine(fault_signals(statement, opinions), weights["sound"]))
    if statement.kind == "clause" and statement.is_foreign:
        margin = min(margin, (opinion.entailed - _WRONG_IF_FOREIGN) / 3)
    return 1 / (1 + exp(min(-_STEEPNESS * margin - log_odds(BLOCK_BELOW), 50)))


def likelihood(look: StatementScores, weights: Weights) -> float:
    """How likely people are to call the claim supported, if its statements are sound."""
    if not (clauses := comparable(look)):
        return 1.0
    is_revised = any(opinions.second for opinions in clauses.values())
    found = combine(claim_signals(clauses), weights["at_last" if is_revised else "at_first"])
    if min([each.last.entailed for each in clauses.values()]) >= _SURELY_ENTAILED:
        found = max(found, BALANCED)  # a paraphrase, which the labelled claims seldom are
    if found >= BALANCED:
        return found
    if is_revised:
        least = _LEAST_CONCLUSION if _CONCLUDES.match(next(iter(look)).whole.claim) else _LEAST_SOUND
        return least + found * (BALANCED - least) / BALANCED
    if found < _HOPELESS:
        return BLOCK_BELOW * found / _HOPELESS
    return BLOCK_BELOW + (found - _HOPELESS) * (BALANCED - BLOCK_BELOW) / (BALANCED - _HOPELESS)


def comparable(look: StatementScores) -> StatementScores:
    """The statements whose words can be compared with those of the evidence."""
    return {each: opinions for each, opinions in look.items() if each.kind == "clause" and not each.is_translated}


def claim_signals(look: StatementScores) -> Features:
    whole = next(iter(look)).whole
    first = fmean(opinions.first.entailed for opinions in look.values())
    return {
        "wording": log_odds(combine(overlap(whole), LEXICAL)),
        "first": first,
        "first_rejected": min(first - _SURELY_NOT, 0),
        # A model is more often right about a short claim.
        "first_by_length": first * _length(whole.words),
        "last": fmean(opinions.last.entailed for opinions in look.values()),
    }


def fault_signals(statement: Statement, opinions: ModelScores) -> Features:
    wording, (first, _), last = statement.wording, opinions, opinions.last
    terms = set(wording.own_terms) - LIGHT_TERMS or set(wording.own_terms)
    missing = missing_terms(wording) & terms
    found = overstatements(wording, statement.whole)
    return {
        "first": first.entailed,
        "first_contradicted": max(first.contradicted, 0),
        "last": last.entailed,
        "last_rejected": min(last.entailed - _SURELY_NOT, 0),
        "last_contradicted": max(last.contradicted, 0),
        "length": _length(wording.words),
        "new_share": len(missing) / len(terms),
        "new_words": log1p(len(missing)),
        **{name: found[name] for name in ("firmer", "hedge_dropped", "wider")},
    }


def _length(words: list[str]) -> float:
    return (min(max(len(words), _SHORT), _LONG) - _SHORT) / (_LONG - _SHORT)


def log_odds(chance: float) -> float:
    return log(max(chance, 1e-12) / max(1 - chance, 1e-12))
