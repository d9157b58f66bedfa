"""The tier that compares wording."""

from __future__ import annotations

from collections.abc import Sequence

from guardrail.support import _weights
from guardrail.support._case import Case, Tier, Verdict
from guardrail.support._copies import closest_copies, is_verbatim
from guardrail.support._negation import flips_negation
from guardrail.support._overlap import combine, overlap
from guardrail.support._swaps import swaps_roles

VERBATIM = 0.99
REVERSED = 0.01
UNDECIDED = 0.4
"""For a claim such as "Yes", with nothing to compare: enough for a warning, and no more."""


class Lexical(Tier):
    """Word and phrase coverage, names, numbers and negation. It needs no model, and it cannot follow a paraphrase."""

    block_below = _weights.LEXICAL_BLOCK_BELOW

    def _assess(self, cases: Sequence[Case]) -> list[Verdict]:
        return [assess_wording(case) for case in cases]

    def __repr__(self) -> str:
        return "Lexical()"


def assess_wording(case: Case) -> Verdict:
    return evident_verdict(case) or Verdict(combine(overlap(case), _weights.LEXICAL), case.best_sentence)


def evident_verdict(case: Case) -> Verdict | None:
    """The verdict that needs neither weights nor a model, if there is one."""
    if case.is_blank:
        return Verdict(0.0)
    if not case.own_terms:
        return Verdict(UNDECIDED, case.best_sentence, "it has no words to compare")
    if is_verbatim(case):
        return Verdict(VERBATIM, case.best_sentence)
    copies = closest_copies(case)
    if copies and all(flips_negation(case, hit.sentence) for hit in copies):
        return Verdict(REVERSED, copies[0].sentence.text, "it adds or drops a negation")
    if copies and all(swaps_roles(case, hit.sentence) for hit in copies):
        return Verdict(REVERSED, copies[0].sentence.text, "it exchanges two of the source's phrases")
    return None
