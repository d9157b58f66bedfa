"""Findings as a compiler shows them: the message, the line, and the span underlined."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

from rich.cells import cell_len
from rich.text import Text

from guardrail.cli.terminal import console, printable
from guardrail.types.claims import Finding
from guardrail.types.result import Result

_BEFORE, _WITHIN, _AFTER = 50, 110, 30
_STYLES = {"error": "bold red", "warning": "bold yellow"}


def print_findings(findings: Iterable[Finding], text: str, name: str, *, stderr: bool = False) -> None:
    """`text` is what the spans point into, and `name` what to call it."""
    line_starts = list(accumulate([len(line) + 1 for line in text.split("\n")[:-1]], initial=0))
    out = console(stderr=stderr)
    diagnostics = (_diagnostic(finding, text, name, line_starts) for finding in findings)
    if out.is_terminal:
        for pieces in diagnostics:
            out.print(Text.assemble(*pieces), end="\n\n")
    else:  # rich's layout is most of the time that a long list takes
        out.file.write("".join(["".join([piece for piece, _ in pieces]) + "\n\n" for pieces in diagnostics]))


def print_verdict(result: Result, name: str, *, stderr: bool = False) -> None:
    print_findings(result.findings, result.draft, name, stderr=stderr)
    # The findings are shown above, so only the verdict and the support lines are left to explain.
    out = console(stderr=stderr)
    verdict, *details = result.explain().split("\n")
    for line in details:
        if not line.startswith(("error[", "warning[")):
            out.print(Text(printable(line), "dim"))
    out.print(Text(printable(verdict), "bold red" if result.status == "blocked" else "bold green"))


def _diagnostic(finding: Finding, text: str, name: str, line_starts: list[int]) -> list[tuple[str, str]]:
    """One finding as pieces of text, each with its style."""
    start, end = finding.span
    number = bisect_right(line_starts, start)
    line_start = line_starts[number - 1]
    line_end = line_starts[number] - 1 if number < len(line_starts) else len(text)
    end = min(end, line_end, start + _WITHIN)
    before = "…" * (start - line_start > _BEFORE) + _flat(text[max(line_start, start - _BEFORE) : start])
    after = _flat(text[end : min(line_end, end + _AFTER)]) + "…" * (line_end - end > _AFTER)
    marked, style, margin = _flat(text[start:end]), _STYLES[finding.severity], " " * len(str(number))
    notes = {
        "help": finding.help,
        "fix": None if finding.fix is None else f"“{finding.fix}”",
        "rule": finding.reference,
    }
    return [
        (f"{finding.severity}[{_flat(finding.rule)}]", style),
        (f": {_flat(finding.message)}\n", "bold"),
        (f"{margin}--> {_flat(name)}:{number}:{start - line_start + 1}\n{number} | ", "blue"),
        (f"{before}{marked}{after}".rstrip(), ""),
        (f"\n{margin} | ", "blue"),
        (" " * cell_len(before) + "^" * max(1, cell_len(marked)), style),
        *[(f"\n{margin} = {label}: {_flat(note)}", "") for label, note in notes.items() if note],
    ]


def _flat(text: str) -> str:
    return text if text.isprintable() else printable(text.replace("\t", " ").replace("\r", " ").replace("\n", " "))
