"""The suites and baselines in evals/ fit their schemas. `make eval` replays them."""

import json
from pathlib import Path

import pytest

from guardrail.io.resources import schema_validator
from tests.evaluation.rows import rows_in

EVALS = Path(__file__).parents[2] / "evals"


@pytest.mark.parametrize("suite", sorted(EVALS.glob("suites/*.jsonl")), ids=lambda path: path.stem)
def test_a_suite_and_its_baseline(suite):
    cases = rows_in(suite)
    for case in cases:
        schema_validator("case").validate(case)
    baseline = json.loads((EVALS / "baselines" / f"{suite.stem}.json").read_text(encoding="utf-8"))
    schema_validator("eval-report").validate(baseline)
    assert [result["id"] for result in baseline["results"]] == [case["id"] for case in cases]
