"""What `guardrail eval` does with each case: replay it under each policy, and work out what the page shows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from guardrail.engine.chain import Context
from guardrail.evaluation.cases import Case
from guardrail.evaluation.details import Detail, detail_of
from guardrail.evaluation.outcomes import Outcome, mistake_of, score
from guardrail.evaluation.policies import NamedPolicy
from guardrail.evaluation.replay import ModelScores, Replayer
from guardrail.evaluation.suite_faults import MarkerUse, naming_in
from guardrail.evaluation.sweep import sweep
from guardrail.loading.rows import Row
from guardrail.support.cascade import Cascade
from guardrail.types.result import Result


class Evaluated(NamedTuple):
    outcome: Outcome
    tags: tuple[str, ...]
    counts: Sequence[Counter[str]]
    """For each policy."""
    detail: Detail | None = None
    curves: Sequence[Sequence[str | None]] = ()
    """For each policy, the mistake that it would make at each threshold."""


def plotted_tier(policy: NamedPolicy) -> str | None:
    """The tier whose threshold is plotted. A policy with the judge or with no support check gets the cheapest."""
    if policy.options["profile"] == "review" or policy.has_scorer:
        return None
    return "lexical" if policy.tier in ("off", "judge") else policy.tier


class Evaluator:
    def __init__(self, policies: Sequence[NamedPolicy], *, is_for_page: bool) -> None:
        scores = ModelScores()
        self._replayers = [Replayer(policy.options, scores) for policy in policies]
        self._plotted = [plotted_tier(policy) for policy in policies]
        self._is_for_page = is_for_page
        self._scores = scores
        self.profile = self._replayers[0].profile

    def admit(self, case: Case) -> None:
        for replayer in self._replayers:
            replayer.admit(case)

    def consult_judge(self, case: Case) -> None:
        for replayer in self._replayers:
            replayer.consult_judge(case)

    def examine(self, case: Case, row: Row) -> tuple[Evaluated, MarkerUse]:
        self._scores.forget()
        replays, scored = zip(*(self._replay(case, replayer) for replayer in self._replayers), strict=True)
        outcome, *rivals = (outcome for outcome, _ in scored)
        if any(rival.status != outcome.status for rival in rivals):
            outcome = outcome._replace(rivals=tuple(rivals))
        evaluated = Evaluated(outcome, case.tags, [counts for _, counts in scored])
        if self._is_for_page:
            curves = self._curves(case, outcome.label) if outcome.label else ()
            evaluated = evaluated._replace(detail=detail_of(case, row, replays), curves=curves)
        return evaluated, naming_in(*replays[0])

    def _replay(self, case: Case, replayer: Replayer) -> tuple[tuple[Result, Context], tuple[Outcome, Counter[str]]]:
        support = replayer.policy["support"]
        before = support.asked if isinstance(support, Cascade) else ()
        result, context = replayer.replay(case)
        outcome, counts = score(case, result, replayer.profile)
        if isinstance(support, Cascade):
            counts.update({f"tier:{place}": support.asked[place] - count for place, count in enumerate(before)})
        return (result, context), (outcome, counts)

    def _curves(self, case: Case, label: str) -> list[list[str | None]]:
        sweeps = [
            sweep(replayer, case, is_exact=False, support=tier) if tier else []
            for replayer, tier in zip(self._replayers, self._plotted, strict=True)
        ]
        return [[mistake_of(case, label, status) for status in statuses] for statuses in sweeps]
