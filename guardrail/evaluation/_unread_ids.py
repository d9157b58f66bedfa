"""A suite in which no marker names any evidence. That is seldom the model's doing."""

from __future__ import annotations

import os
from itertools import islice
from typing import NamedTuple

from guardrail._engine.chain import Context
from guardrail._types.result import Result

_SHOWN, _LONGEST_ID = 3, 40


class Naming(NamedTuple):
    """What one answer's markers show."""

    names_evidence: bool = False
    mismatch: str = ""
    """Where they name only what is not there: those IDs, beside the evidence's."""


def naming_in(result: Result, context: Context) -> Naming:
    if any(claim.cited_sources and not claim.attached for claim in result.claims):
        return Naming(names_evidence=True)
    if not result.invalid_citations or all(finding.rule != "unknown-id" for finding in result.findings):
        return Naming()
    cited, given = (
        ", ".join(f"[{name[:_LONGEST_ID]}]" for name in islice(names, _SHOWN))
        for names in (result.invalid_citations, context.supplied)
    )
    return Naming(mismatch=f"cites {cited}, and its evidence was read as {given or 'empty'}")


class UnreadIds:
    def __init__(self) -> None:
        self._read: set[str] = set()
        self._examples: dict[str, str] = {}

    def add(self, suite: str, line: int, naming: Naming) -> None:
        if naming.names_evidence:
            self._read.add(suite)
        elif naming.mismatch and suite not in self._examples:
            self._examples[suite] = f"line {line} {naming.mismatch}"

    def notices(self) -> list[str]:
        return [
            f"{os.path.basename(suite)}: no marker names any evidence, so the IDs were probably not read: {example}; "
            'give each passage the "id" that the model saw'
            for suite, example in self._examples.items()
            if suite not in self._read
        ]
