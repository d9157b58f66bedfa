"""The report as JUnit XML, which CI services show as tests."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import IO, NamedTuple
from xml.sax.saxutils import escape, quoteattr

from guardrail.evaluation.report import Report

# What XML 1.0 cannot hold even when escaped, and the controls that a CI log would obey.
_ILLEGAL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class _Test(NamedTuple):
    suite: str
    """Blank for a threshold."""
    name: str
    failure: str
    place: str = ""


def write_junit(report: Report, out: IO[str]) -> None:
    """Write the report as JUnit XML.

    The tests are gone through twice, since their counts stand above them and there may be a million.
    """
    totals: dict[str, Counter[bool]] = defaultdict(Counter)
    for test in _tests(report):
        totals[test.suite][bool(test.failure)] += 1
    overall = _counts(sum(totals.values(), Counter()))
    out.write(f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="guardrail eval" {overall}>\n')
    for path, tests in groupby(_tests(report), lambda test: test.suite):
        suite = _quoted(os.path.basename(path) or "thresholds")
        out.write(f"  <testsuite name={suite} {_counts(totals[path])}>\n")
        for test in tests:
            out.write(f"    <testcase classname={suite} name={_quoted(test.name)}{_ending(test)}\n")
        out.write("  </testsuite>\n")
    out.write("</testsuites>\n")


def _tests(report: Report) -> Iterator[_Test]:
    sharing = _suites_that_share_ids(report) if report.summary["by_model"] else set()
    for outcome in report.outcomes:
        flip = report.flip_of(outcome)
        regression = [f"regression: {flip.describe()}"] if flip and flip.direction == "worse" else []
        failure = "; ".join([*outcome.unmet, *regression])
        name = f"{outcome.id} ({outcome.model})" if outcome.suite in sharing and outcome.model else outcome.id
        yield _Test(outcome.suite, name, failure, failure and f"{os.path.basename(outcome.suite)}:{outcome.line}: ")
    yield from (_Test("", limit.name, "" if limit.is_met else limit.describe()) for limit in report.thresholds)


def _suites_that_share_ids(report: Report) -> set[str]:
    sharing = set()
    for suite, outcomes in groupby(report.outcomes, lambda outcome: outcome.suite):
        if max(Counter(outcome.id for outcome in outcomes).values()) > 1:
            sharing.add(suite)
    return sharing


def _counts(failed: Counter[bool]) -> str:
    return f'tests="{failed.total()}" failures="{failed[True]}" errors="0" skipped="0"'


def _ending(test: _Test) -> str:
    if not test.failure:
        return "/>"
    text = escape(_legal(test.place + test.failure))
    return f"><failure message={_quoted(test.failure)}>{text}</failure></testcase>"


def _quoted(text: str) -> str:
    return quoteattr(_legal(text))


def _legal(text: str) -> str:
    return _ILLEGAL.sub("\ufffd", text)
