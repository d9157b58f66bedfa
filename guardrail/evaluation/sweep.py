"""One case at every support threshold, by the real gate, which is run only where its verdict can change."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping
from typing import Any

from guardrail.evaluation.cases import Case, Spans
from guardrail.evaluation.replay import Replayer
from guardrail.support.entailment.tier import Entailment
from guardrail.support.lexical import Lexical
from guardrail.types.result import Result, Status

# Closer together at the low end, where a small budget of false blocks is spent.
THRESHOLDS = (0.002, 0.005, 0.01, 0.02, 0.03, 0.04, 0.05, 0.075, *(step / 20 for step in range(2, 20)))
_LEAST_TO_ATTACH = min(*Lexical.attach_from, *Entailment.attach_from)
"""Up to this, the threshold has no say in which markers are attached."""


def at_threshold(policy: Mapping[str, Any], threshold: float) -> dict[str, Any]:
    """The options to change. A policy may not warn from lower than it blocks."""
    warns_lower = policy["support_warn_below"] is not None and policy["support_warn_below"] < threshold
    return {"support_block_below": threshold, **({"support_warn_below": threshold} if warns_lower else {})}


def sweep(replayer: Replayer, case: Case, *, is_exact: bool, **changes: Any) -> list[Status]:
    """The status at each of `THRESHOLDS`. From one that is trimmed on, "trimmed" may stand for "blocked".

    Under `coverage="verified"` the threshold is also the floor for attaching, so a higher one may choose other sources
    and, rarely, release what a lower one blocks. `is_exact` looks for that, at the cost of a replay for each threshold.
    """
    verifies = is_exact and {**replayer.policy, **changes, **case.options}["coverage"] == "verified"
    statuses: list[Status] = []
    while len(statuses) < len(THRESHOLDS):
        result, _ = replayer.replay(case, **changes, **at_threshold(replayer.policy, THRESHOLDS[len(statuses)]))
        statuses += [result.status] * (_next_change(result, len(statuses), verifies) - len(statuses))
    return statuses


def _next_change(result: Result, index: int, verifies: bool) -> int:
    """The first threshold after that of `index` at which the answer may fare differently."""
    errors = Spans(finding.span for finding in result.findings if finding.severity == "error")
    if verifies and any(claim.needs_citation and not claim.markers for claim in result.claims):
        if any(claim.markers and errors.fall_on(claim.span) for claim in result.claims):
            return len(THRESHOLDS)
        return max(index + 1, min(_next_change(result, index, False), bisect_right(THRESHOLDS, _LEAST_TO_ATTACH)))
    if result.status in ("blocked", "trimmed"):
        return len(THRESHOLDS)
    passed = [score for claim in result.claims if (score := claim.support) is not None and score >= THRESHOLDS[index]]
    return bisect_right(THRESHOLDS, min(passed, default=1))
