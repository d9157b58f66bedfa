"""The report as one page that needs no other file and no network."""

from __future__ import annotations

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import IO

from guardrail.evaluation.evaluator import Evaluated, plotted_tier, script_json
from guardrail.evaluation.report import DiskList, Report, mistake_rates
from guardrail.evaluation.sweep import THRESHOLDS
from guardrail.io.resources import fill, page_file, page_style, script_hash
from guardrail.types.rules import summary_of

_SCRIPTS = ("common.js", "summary.js", "plot.js", "case.js", "labels.js", "page.js")
# A browser has a limit on the length of one string.
_ROWS_IN_A_BLOCK = 1_000
_PASSAGES_REMEMBERED = 50_000


class Page:
    """Writes the page. Cases wait on disk, since the summary above them is known last."""

    def __init__(self) -> None:
        self._cases: DiskList[str] = DiskList()
        self._passages: DiskList[str] = DiskList()
        self._numbers: dict[bytes, int] = {}
        self._points: dict[tuple[int, float], Counter[str | None]] = defaultdict(Counter)
        """By policy and threshold."""

    def add(self, evaluated: Evaluated) -> None:
        if detail := evaluated.detail:
            self._cases.append(f"{detail.case},{[self._number_of(passage) for passage in detail.evidence]}")
        for policy, mistakes in enumerate(evaluated.curves):
            for threshold, mistake in zip(THRESHOLDS, mistakes, strict=False):
                self._points[policy, threshold].update((evaluated.outcome.label, mistake))

    def write(self, report: Report, out: IO[str]) -> None:
        script = "\n".join(page_file(__package__, name) for name in _SCRIPTS)
        top, bottom = page_file(__package__, "page.html").split("{data}")
        out.write(fill(top, style=page_style(__package__), script_hash=script_hash(script)))
        _write_blocks(out, "summary", iter([script_json(self._summary(report))]))
        _write_blocks(out, "passages", iter(self._passages))
        _write_blocks(out, "cases", self._rows(report))
        out.write(fill(bottom, script=script))

    def _number_of(self, passage: str) -> int:
        """A passage's number in the page, which holds each once however often a retriever returned it."""
        key = hashlib.sha256(passage.encode()).digest()
        if key not in self._numbers:
            if len(self._numbers) == _PASSAGES_REMEMBERED:
                self._numbers.clear()
            self._numbers[key] = len(self._passages)
            self._passages.append(passage)
        return self._numbers[key]

    def _rows(self, report: Report) -> Iterator[str]:
        files = {suite: number for number, suite in enumerate(report.suites)}
        for outcome, detail in zip(report.outcomes, self._cases, strict=True):
            result = {**report.result_to_dict(outcome), "file": files[outcome.suite]}
            if flip := report.flip_of(outcome):
                result["flip"] = {"direction": flip.direction, "text": flip.describe()}
            if outcome.rivals:
                result["verdicts"] = report.difference_to_dict(outcome)["verdicts"]
            yield f"[{script_json(result)},{detail}]"

    def _summary(self, report: Report) -> dict[str, object]:
        return {
            **report.summary,
            "suites": [os.path.basename(suite) for suite in report.suites],
            "failures": report.failures,
            "with_expect": report.with_expect,
            "thresholds": [{"text": limit.describe(), "met": limit.is_met} for limit in report.thresholds],
            "meanings": {rule: summary_of(rule) for rule in report.summary["findings"]},
            "policies": [
                {
                    **figures,
                    "text": policy.describe(),
                    "plotted": plotted_tier(policy),
                    "curve": [
                        {"threshold": threshold, **mistake_rates(counts)}
                        for (owner, threshold), counts in self._points.items()
                        if owner == number
                    ],
                }
                for number, (policy, figures) in enumerate(zip(report.policies, report.by_policy, strict=True))
            ],
        }


def _write_blocks(out: IO[str], name: str, rows: Iterator[str]) -> None:
    while block := list(islice(rows, _ROWS_IN_A_BLOCK)):
        out.write(f'<script type="application/json" data-list="{name}">[{",".join(block)}]</script>\n')
