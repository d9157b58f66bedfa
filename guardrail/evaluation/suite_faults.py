"""What is wrong with a suite itself: rows that cannot be used, and markers that name no evidence."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from guardrail.engine.chain import Context
from guardrail.types.errors import InputError
from guardrail.types.result import Result

_PLACED = re.compile(r"(.*?): line (\d+): (.*)", re.DOTALL)
_SHOWN, _LONGEST_ID = 3, 40


class BadRows:
    """Collects the rows that cannot be used. Those with one cause are told together, so that all fit on a screen."""

    def __init__(self) -> None:
        self.count = 0
        self._faults: dict[tuple[str, str], tuple[str, list[list[int]]]] = {}
        """By file and cause: the first message, and the runs of lines after it."""

    def add(self, error: InputError) -> None:
        self.count += 1
        placed = _PLACED.fullmatch(message := str(error))
        key = (placed[1], placed[3]) if placed else ("", message)
        if key not in self._faults:
            self._faults[key] = (message, [])
        elif placed:
            line, runs = int(placed[2]), self._faults[key][1]
            if runs and line - runs[-1][1] in (0, 1):
                runs[-1][1] = line
            else:
                runs.append([line, line])

    def messages(self) -> Iterator[str]:
        for message, runs in self._faults.values():
            others = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)
            yield f"{message} (likewise line{'' if others.isdecimal() else 's'} {others})" if runs else message

    def refuse(self, way_out: str = "mend or remove them") -> None:
        """Raise an error if any row was bad, with a note for each cause."""
        if self.count == 1:
            raise InputError(*self.messages())
        if self.count:
            error = InputError(f"{self.count:,} rows cannot be used; {way_out}")
            for message in self.messages():
                error.add_note(message)
            raise error


class MarkerUse(NamedTuple):
    """Whether one answer's markers name its evidence."""

    names_evidence: bool = False
    mismatch: str = ""
    """Where they name only what is not there: those IDs, beside the evidence's."""


def naming_in(result: Result, context: Context) -> MarkerUse:
    if any(claim.cited_sources and not claim.attached for claim in result.claims):
        return MarkerUse(names_evidence=True)
    if not result.invalid_citations or all(finding.rule != "unknown-id" for finding in result.findings):
        return MarkerUse()
    cited, given = (
        ", ".join(f"[{name[:_LONGEST_ID]}]" for name in islice(names, _SHOWN))
        for names in (result.invalid_citations, context.supplied)
    )
    return MarkerUse(mismatch=f"cites {cited}, and its evidence was read as {given or 'empty'}")


class UnreadIds:
    def __init__(self) -> None:
        self._read: set[str] = set()
        self._examples: dict[str, str] = {}

    def add(self, suite: str, line: int, naming: MarkerUse) -> None:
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
