"""The tier that compares wording."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from guardrail.support import _weights
from guardrail.support._case import Pairing, Tier, Verdict
from guardrail.support._copies import closest_copies, is_verbatim
from guardrail.support._negation import flips_negation
from guardrail.support._overlap import Features, combine, is_unrelated, overlap

Reading: TypeAlias = Verdict | Features
"""A rule's verdict, or else what the weights are applied to."""

REVERSED = 0.01
_UNRELATED = 0.02
_VERBATIM = 0.99
_UNDECIDED = 0.4
"""For a claim such as "Yes", with nothing to compare: enough for a warning, and no more."""


class Lexical(Tier):
    """Word and phrase coverage, names, numbers and negation. It needs no model, and it cannot follow a paraphrase."""

    block_below = _weights.LEXICAL_BLOCK_BELOW
    attach_from = (0.3, 0.3)
    _name = "lexical"

    def _assess(self, cases: Sequence[Pairing]) -> list[Verdict]:
        return [assess_wording(case) for case in cases]

    def __repr__(self) -> str:
        return "Lexical()"


def assess_wording(case: Pairing) -> Verdict:
    return weigh(case, read_wording(case), _weights.LEXICAL)


def read_wording(case: Pairing) -> Reading:
    return evident_verdict(case) or unrelated_verdict(case) or overlap(case)


def weigh(case: Pairing, reading: Reading, weights: Mapping[str, float]) -> Verdict:
    return reading if isinstance(reading, Verdict) else Verdict(combine(reading, weights), case.best_sentence)


def unrelated_verdict(case: Pairing) -> Verdict | None:
    """The labelled claims were nearly all on their source's topic, so the weights are too mild with one that is not."""
    return (
        Verdict(_UNRELATED, case.best_sentence, "the two have almost no words in common")
        if is_unrelated(case)
        else None
    )


def evident_verdict(case: Pairing) -> Verdict | None:
    """The verdict that needs neither weights nor a model, if there is one."""
    if case.is_blank:
        return Verdict(0.0)
    if not case.own_terms:
        return Verdict(_UNDECIDED, case.best_sentence, "it has no words to compare")
    if is_verbatim(case):
        return Verdict(_VERBATIM, case.best_sentence)
    copies = closest_copies(case)
    if copies and all(flips_negation(case, hit.sentence) for hit in copies):
        return Verdict(REVERSED, copies[0].sentence.raw, "it adds or drops a negation")
    return None
