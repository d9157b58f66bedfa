"""The report as JUnit XML, which CI services show as tests."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from itertools import groupby
from typing import IO, NamedTuple
from xml.sax.saxutils import escape, quoteattr

from guardrail.evaluation._outcomes import Outcome
from guardrail.evaluation._report import Report

# What XML 1.0 cannot hold even when escaped, and the controls that a CI log would obey.
_ILLEGAL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class _Test(NamedTuple):
    name: str
    failure: str
    place: str = ""


def write_junit(report: Report, out: IO[str]) -> None:
    suites = [
        (os.path.basename(path), _tests(list(outcomes), report))
        for path, outcomes in groupby(report.outcomes, lambda outcome: outcome.suite)
    ]
    if report.thresholds:
        limits = [_Test(limit.name, "" if limit.is_met else limit.describe()) for limit in report.thresholds]
        suites.append(("thresholds", limits))
    everything = [test for _, tests in suites for test in tests]
    out.write(f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="guardrail eval" {_counts(everything)}>\n')
    for suite, tests in suites:
        out.write(f"  <testsuite name={_quoted(suite)} {_counts(tests)}>\n")
        for test in tests:
            out.write(f"    <testcase classname={_quoted(suite)} name={_quoted(test.name)}{_ending(test)}\n")
        out.write("  </testsuite>\n")
    out.write("</testsuites>\n")


def _tests(outcomes: Sequence[Outcome], report: Report) -> list[_Test]:
    shares_ids = len({outcome.id for outcome in outcomes}) < len(outcomes)
    tests = []
    for outcome in outcomes:
        flip = report.flip_of(outcome)
        regression = [f"regression: {flip.describe()}"] if flip and flip.direction == "worse" else []
        failure = "; ".join([*outcome.unmet, *regression])
        name = f"{outcome.id} ({outcome.model})" if shares_ids and outcome.model else outcome.id
        tests.append(_Test(name, failure, failure and f"{os.path.basename(outcome.suite)}:{outcome.line}: "))
    return tests


def _counts(tests: Sequence[_Test]) -> str:
    return f'tests="{len(tests)}" failures="{sum(bool(test.failure) for test in tests)}" errors="0" skipped="0"'


def _ending(test: _Test) -> str:
    if not test.failure:
        return "/>"
    text = escape(_legal(test.place + test.failure))
    return f"><failure message={_quoted(test.failure)}>{text}</failure></testcase>"


def _quoted(text: str) -> str:
    return quoteattr(_legal(text))


def _legal(text: str) -> str:
    return _ILLEGAL.sub("\ufffd", text)
