"""Tiers in a row, each asked only about the claims that the one before was unsure of."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from copy import copy

from guardrail.engine.steps import Steps
from guardrail.support.claim_evidence import BALANCED, ClaimEvidence, Tier, Verdict
from guardrail.support.draft_cache import Scorer, assess, block_below_of, name_of
from guardrail.support.entailment.tier import Entailment
from guardrail.support.lexical import Lexical
from guardrail.types.errors import InputError

_BY_NAME: dict[str, Callable[[], Tier]] = {"lexical": Lexical, "nli": Entailment.recommended}
_COUNTING = threading.Lock()


class Cascade(Tier):
    """`Cascade("nli", Judge(model))` pays for the judge only on doubtful claims. The last tier asked gives the score.

    A tier is unsure of a score within its `unsure_between`, which the argument of that name replaces for all tiers.
    """

    def __init__(self, *tiers: Scorer | str, unsure_between: tuple[float, float] | None = None) -> None:
        if len(tiers) < 2:
            raise InputError('a cascade takes two tiers or more, the cheapest first: Cascade("nli", Judge(model))')
        scorers = [*map(scorer_for, tiers)]
        # A cascade at the end of another is the same as its tiers in its place.
        self.tiers: tuple[Scorer, ...] = (
            *scorers[:-1],
            *(last.tiers if isinstance(last := scorers[-1], Cascade) else [last]),
        )
        self.block_below = block_below_of(self.tiers[-1])
        self.attach_from = getattr(self.tiers[-1], "attach_from", Tier.attach_from)
        self._name = name_of(self.tiers[-1])
        self._bands = [
            _checked(getattr(tier, "unsure_between", Tier.unsure_between) if unsure_between is None else unsure_between)
            for tier in self.tiers[:-1]
        ]
        self._thresholds = (self.block_below, BALANCED)
        self._asked = [0] * len(self.tiers)

    @property
    def asked(self) -> tuple[int, ...]:
        """How many claims each tier has been asked about, in this process."""
        return tuple(self._asked)

    @property
    def shares(self) -> tuple[float, ...]:
        """The share of those claims that reached each tier."""
        asked = self.asked
        return tuple(count / (asked[0] or 1) for count in asked)

    def _under(self, block_below: float, warn_below: float) -> Cascade:
        """The same cascade, with the same counts, for a guard with these thresholds."""
        bound = copy(self)
        bound._thresholds = (block_below, warn_below)
        return bound

    def _assess_steps(self, cases: Sequence[ClaimEvidence]) -> Steps[list[Verdict]]:
        found = yield from self._ask_in_turn(cases, len(self.tiers))
        return [found[case] for case in cases]

    def _sure_before_last(self, cases: Sequence[ClaimEvidence]) -> Steps[dict[ClaimEvidence, Verdict]]:
        """The verdicts that need no last tier."""
        last = len(self.tiers) - 1
        found = yield from self._ask_in_turn(cases, last)
        return {case: verdict for case, verdict in found.items() if not self._is_unsure(verdict, last - 1)}

    def _ask_in_turn(self, cases: Sequence[ClaimEvidence], tiers: int) -> Steps[dict[ClaimEvidence, Verdict]]:
        found: dict[ClaimEvidence, Verdict] = {}
        for step in range(tiers):
            if not (unsure := [case for case in cases if not step or self._is_unsure(found[case], step - 1)]):
                break
            self._count(step, len(unsure))
            verdicts = yield from assess(self.tiers[step], unsure)
            found.update(zip(unsure, [verdict._replace(step=step) for verdict in verdicts], strict=True))
        return found

    def _count(self, step: int, claims: int) -> None:
        with _COUNTING:
            self._asked[step] += claims

    def _is_unsure(self, verdict: Verdict, step: int) -> bool:
        """Whether a score goes on to the next tier.

        So does a low one that the guard would pass, or a high one blocked.
        """
        low, high = self._bands[step]
        return verdict.step == step and min(low, self._thresholds[0]) <= verdict.score < max(high, *self._thresholds)

    def __repr__(self) -> str:
        return f"Cascade({', '.join(map(repr, self.tiers))})"


def scorer_for(given: Scorer | str) -> Scorer:
    if isinstance(given, type):
        raise InputError(f"support is the class {given.__name__}; pass an instance, {given.__name__}()")
    if isinstance(given, str) and given in _BY_NAME:
        return _BY_NAME[given]()
    if isinstance(given, str) or not callable(getattr(given, "score", None)):
        shown = repr(given) if isinstance(given, str) else type(given).__name__
        raise InputError(f'a tier is "lexical", "nli", Judge(model) or an object with score, not {shown}')
    return given


def _checked(band: object) -> tuple[float, float]:
    match band:
        case (int() | float() as low, int() | float() as high) if 0 <= low <= high <= 1:
            return low, high
    raise InputError(f"unsure_between must be two scores from 0 to 1, the lower first, not {band!r}")
