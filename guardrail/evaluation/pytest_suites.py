"""Suites as pytest tests. Everything is imported on use, since a guard that records traffic imports this package."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from guardrail._guard import Guard
    from guardrail.evaluation.cases import Case
    from guardrail.io.files import Path


def suite_tests(*suites: Path, guard: Guard | None = None, baseline: Path | None = None) -> Callable[..., None]:
    """A test function with one test for each case. Bind it to a name that starts with `test_`.

    A case fails on an unmet `expect`, or on a regression against `baseline`. One that neither speaks of is skipped.
    `guard` gives the policy, your own validators included; its logs, live sources and `on_block` function are not used.
    """
    import pytest

    from guardrail._guard import Guard
    from guardrail.evaluation.baseline import Baseline
    from guardrail.evaluation.cases import read_cases
    from guardrail.evaluation.outcomes import score
    from guardrail.evaluation.replay import Replayer, policy_of
    from guardrail.evaluation.suite_faults import BadRows
    from guardrail.types.errors import InputError

    replayer = Replayer(policy_of(guard or Guard()))
    bad_rows = BadRows()
    cases = [(os.fspath(path), case) for path in suites for case in read_cases(path, replayer.profile, bad_rows.add)]
    bad_rows.refuse()
    if not cases:
        raise InputError('suite_tests needs a suite, such as suite_tests("evals/answers.jsonl")')
    before = Baseline(baseline) if baseline else None
    if before:
        before.check_overlap(case.id for _, case in cases)

    def test_case(suite: str, case: Case) -> None:
        result, _ = replayer.replay(case)
        outcome = score(case, result, replayer.profile)[0]._replace(suite=suite)
        faults = list(outcome.unmet)
        if before and (flip := before.flip_of(outcome)) and flip.direction == "worse":
            faults.append(f"regression: {flip.describe()}")
        if faults:
            text = "\n".join([f"{case.place}: {'; '.join(faults)}", *result.explain().split("\n")])
            pytest.fail("".join(c if c.isprintable() or c == "\n" else "\ufffd" for c in text), pytrace=False)
        if not case.expect and not (before and before.has(case.id)):
            pytest.skip("the case has no expect, and is in no baseline")

    tests: Callable[..., None] = pytest.mark.parametrize(("suite", "case"), cases, ids=[case.id for _, case in cases])(
        test_case
    )
    return tests
