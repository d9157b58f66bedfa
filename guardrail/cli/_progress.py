"""A progress bar on a terminal, and a line now and then in a log."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from guardrail.cli._terminal import console

_SECONDS_BETWEEN_LINES = 10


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
