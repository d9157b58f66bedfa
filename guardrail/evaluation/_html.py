"""The report as one page that needs no other file and no network."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO

from guardrail._io.pages import page_file, page_style, script_hash
from guardrail._io.resources import fill
from guardrail._types.rules import summary_of
from guardrail.evaluation._details import Detail, script_json
from guardrail.evaluation._report import Report

# A browser has a limit on the length of one string.
_ROWS_IN_A_BLOCK = 1_000
_PASSAGES_REMEMBERED = 50_000


class Page:
    """Cases wait in the two scratch files, since the summary above them is known last."""

    def __init__(self, cases: IO[str], passages: IO[str]) -> None:
        self._cases = cases
        self._passages = passages
        self._numbers: dict[bytes, int] = {}
        self._written = 0

    def add(self, details: Iterable[Detail]) -> None:
        for detail in details:
            self._cases.write(f"{detail.case},{[self._number_of(passage) for passage in detail.evidence]}\n")

    def write(self, report: Report, out: IO[str]) -> None:
        style, script = page_style(__package__), page_file(__package__, "page.js")
        top, bottom = page_file(__package__, "page.html").split("{data}")
        out.write(fill(top, style=style, script_hash=script_hash(script)))
        _write_blocks(out, "summary", iter([script_json(_summary(report))]))
        self._passages.seek(0)
        _write_blocks(out, "passages", map(str.rstrip, self._passages))
        self._cases.seek(0)
        _write_blocks(out, "cases", self._rows(report))
        out.write(fill(bottom, script=script))

    def _number_of(self, passage: str) -> int:
        """A retriever returns the same passages again and again, and the page holds each once."""
        key = hashlib.sha256(passage.encode()).digest()
        if key not in self._numbers:
            if len(self._numbers) == _PASSAGES_REMEMBERED:
                self._numbers.clear()
            self._numbers[key], self._written = self._written, self._written + 1
            self._passages.write(passage + "\n")
        return self._numbers[key]

    def _rows(self, report: Report) -> Iterator[str]:
        for outcome, detail in zip(report.outcomes, self._cases, strict=True):
            result = report.result_to_dict(outcome)
            if flip := report.flip_of(outcome):
                result["flip"] = {"direction": flip.direction, "text": flip.describe()}
            yield f"[{script_json(result)},{detail.rstrip()}]"


def _summary(report: Report) -> dict[str, object]:
    return {
        **report.summary,
        "suites": [os.path.basename(suite) for suite in report.suites],
        "failures": report.failures,
        "with_expect": report.with_expect,
        "thresholds": [{"text": threshold.describe(), "met": threshold.is_met} for threshold in report.thresholds],
        "meanings": {rule: summary_of(rule) for rule in report.summary["findings"]},
    }


def _write_blocks(out: IO[str], name: str, rows: Iterator[str]) -> None:
    while block := list(islice(rows, _ROWS_IN_A_BLOCK)):
        out.write(f'<script type="application/json" data-list="{name}">[{",".join(block)}]</script>\n')
