"""Text, tables and progress for the terminal. Users' and models' text stays text: no escape code of theirs gets out."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len
from rich.text import Text

from guardrail.evaluation.report import percent
from guardrail.text.patterns import pattern

if TYPE_CHECKING:
    from rich.console import Console

RELEASED, BLOCKED, BAD_INPUT, UNREACHABLE = range(4)

_UNSAFE = pattern(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
MISTAKE_HEADINGS = {
    "leaks": "leaks (95% interval)",
    "false_blocks": "false blocks (95% interval)",
    "over_refusals": "over-refusals (95% interval)",
}
_WIDEST_NAME = 40
_SECONDS_BETWEEN_LINES = 10


def printable(text: str) -> str:
    """Control characters become U+FFFD, one for one, so that offsets hold. Tabs and line feeds stay."""
    return _UNSAFE.sub("\ufffd", text)


def console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def complain(message: str) -> None:
    print(f"guardrail: {printable(' '.join(message.splitlines()))}", file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_sections(sections: Iterable[list[Text]]) -> None:
    console().print(Text("\n\n").join(Text("\n").join(lines) for lines in sections if lines))


def share_of(rate: Mapping[str, Any]) -> str:
    return percent(rate["count"] / rate["of"]) if rate["of"] else "-"


def with_interval(rate: Mapping[str, Any]) -> str:
    if not rate["of"]:
        return "-"
    return f"{rate['count']:,}/{rate['of']:,} = {share_of(rate)} ({'-'.join(map(percent, rate['interval']))})"


def table(header: list[str], rows: list[list[str]]) -> list[Text]:
    """Lay out a table. Rich's own would cut figures short to fit a narrow log."""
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


@contextmanager
def progress(verb: str, total: int) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with the cases done and the part of `total` that they make. 0 is an unknown total."""
    out = console(stderr=True)
    if not out.is_terminal or out.is_dumb_terminal:
        yield _Lines(verb, total)
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = TextColumn(verb), BarColumn(), TaskProgressColumn(), TextColumn("{task.fields[cases]:,} cases")
    with Progress(*columns, TimeRemainingColumn(), console=out, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(verb, total=total or None, cases=0)
        yield lambda cases, done: bar.update(task, completed=done, cases=cases)


class _Lines:
    def __init__(self, verb: str, total: int) -> None:
        self._verb = verb
        self._total = total
        self._last = time.monotonic()

    def __call__(self, cases: int, done: int) -> None:
        if time.monotonic() - self._last >= _SECONDS_BETWEEN_LINES:
            self._last = time.monotonic()
            share = f" ({min(1, done / self._total):.0%})" if self._total else ""
            print(f"{self._verb}: {cases:,} cases{share}", file=sys.stderr, flush=True)
