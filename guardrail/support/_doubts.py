"""Which statements of a claim get a second look. No threshold of the user's counts here, so a claim has one score."""

from __future__ import annotations

from guardrail.support._overlap import combine
from guardrail.support._shades import shades
from guardrail.support._signals import Look, Weights, claim_signals, comparable, log_odds
from guardrail.support._statements import Statement

SURE = 3.5
"""The log-odds of entailment from which a model is taken at its word."""
_CLOSE_CALL = 0.45


def every_doubt(look: Look, weights: Weights) -> list[Statement]:
    return [
        each
        for each, opinions in look.items()
        if each.is_verdict or opinions.first.entailed < SURE or any(shades(each.wording, each.whole).values())
    ]


def close_calls(look: Look, weights: Weights) -> list[Statement]:
    """Far fewer: the claim could go either way, or its wording would pass it over the signs of a fault."""
    if (clauses := comparable(look)) != look or not look:
        return every_doubt(look, weights)
    if (odds := log_odds(combine(claim_signals(clauses), weights["at_first"]))) <= _CLOSE_CALL:
        # What is put in the user's terms shares few words with its source, true or not.
        is_open = odds >= -_CLOSE_CALL or any(each.is_applied for each in look)
        return every_doubt(look, weights) if is_open else []
    return [
        each
        for each, opinions in look.items()
        if opinions.first.contradicted > 0 or shades(each.wording, each.whole)["firmer"]
    ]
