"""Figures as tables for the terminal."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from guardrail.cli._terminal import console, printable
from guardrail.evaluation._figures import percent

MISTAKE_HEADINGS = {
    "leaks": "leaks (95% interval)",
    "false_blocks": "false blocks (95% interval)",
    "over_refusals": "over-refusals (95% interval)",
}
_WIDEST_NAME = 40


def print_sections(sections: Iterable[list[Text]]) -> None:
    console().print(Text("\n\n").join(Text("\n").join(lines) for lines in sections if lines))


def share_of(rate: Mapping[str, Any]) -> str:
    return percent(rate["count"] / rate["of"]) if rate["of"] else "-"


def with_interval(rate: Mapping[str, Any]) -> str:
    if not rate["of"]:
        return "-"
    return f"{rate['count']:,}/{rate['of']:,} = {share_of(rate)} ({'-'.join(map(percent, rate['interval']))})"


def table(header: list[str], rows: list[list[str]]) -> list[Text]:
    """Laid out here because rich's would cut figures short to fit a narrow log."""
    if not rows:
        return []
    rows = [header, *([flat(row[0])[:_WIDEST_NAME], *row[1:]] for row in rows)]
    widths = [max(cell_len(row[column]) for row in rows if column < len(row)) for column in range(len(header))]
    lines: list[Text] = []
    for name, *cells in rows:
        figures = "".join(cell.rjust(width + 2) for cell, width in zip(cells, widths[1:], strict=False))
        lines.append(Text((name + " " * (widths[0] - cell_len(name)) + figures).rstrip(), "" if lines else "bold"))
    return lines


def flat(text: str) -> str:
    return printable(text.replace("\n", " ").replace("\t", " "))
