"""Suites replayed a batch at a time, in order, on any number of processes."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple

from guardrail._types.errors import GuardrailError
from guardrail.evaluation._cases import CASE_COLUMNS, Names, default_id, read_case, suite_rows
from guardrail.evaluation._details import Detail, detail_of
from guardrail.evaluation._outcomes import Outcome, score
from guardrail.evaluation._replay import Replayer
from guardrail.evaluation._report import Tally
from guardrail.loading._rows import Row

_BATCH_ROWS, _BATCH_BYTES = 200, 1_000_000
# Fewer batches than these are done before a second process has started.
_BATCHES_FOR_A_POOL = 4


class _Batch(NamedTuple):
    suite: int
    path: str
    rows: list[tuple[int, Any]]
    read: int
    """The bytes of its file up to its end."""
    wants_details: bool


class _Scored(NamedTuple):
    outcomes: list[tuple[Outcome, str]]
    """Each with the ID to give it if it has none."""
    counts: dict[tuple[str, tuple[str, ...]], Counter[str]]
    """By model and tags."""
    details: list[Detail]


def run_suites(
    paths: Sequence[str],
    policy: Mapping[str, Any],
    *,
    jobs: int,
    on_details: Callable[[list[Detail]], object] | None,
    on_progress: Callable[[int, int], object],
) -> Tally:
    """`on_progress` is told how many cases and how many bytes are done."""
    tally, names = Tally(), [Names() for _ in paths]
    done = [0] * len(paths)
    for batch, scored in _score_all(_batches(paths, on_details is not None), policy, jobs):
        for outcome, default in scored.outcomes:
            name = names[batch.suite].give(outcome.id, default, outcome.model, batch.path, outcome.line)
            tally.outcomes.append(outcome._replace(id=name, suite=batch.path, rules=_shared(outcome.rules)))
        for (model, tags), counts in scored.counts.items():
            tally.add(model, tags, counts)
        if on_details:
            on_details(scored.details)
        done[batch.suite] = batch.read
        on_progress(len(tally.outcomes), sum(done))
    return tally


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@cache
def _shared(rules: tuple[str, ...]) -> tuple[str, ...]:
    return rules


def _batches(paths: Sequence[str], wants_details: bool) -> Iterator[_Batch]:
    for suite, path in enumerate(paths):
        rows: list[tuple[int, Any]] = []
        read, start = deque([0], maxlen=1), 0
        for row in suite_rows(path, read.append):
            rows.append(row)
            if len(rows) == _BATCH_ROWS or read[0] - start > _BATCH_BYTES:
                yield _Batch(suite, path, rows, read[0], wants_details)
                rows, start = [], read[0]
        if rows:
            yield _Batch(suite, path, rows, read[0], wants_details)


def _score_all(batches: Iterator[_Batch], policy: Mapping[str, Any], jobs: int) -> Iterator[tuple[_Batch, _Scored]]:
    first = list(islice(batches, _BATCHES_FOR_A_POOL))
    if jobs == 1 or len(first) < _BATCHES_FOR_A_POOL:
        replayer = Replayer(policy)
        yield from ((batch, _score(batch, replayer)) for batch in chain(first, batches))
        return
    # A fork would copy the locks that the progress bar's thread holds.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_worker, (policy,))
    waiting: deque[tuple[_Batch, Future[_Scored]]] = deque()
    try:
        for batch in chain(first, batches):
            waiting.append((batch, pool.submit(_score_in_worker, batch)))
            if len(waiting) > 3 * jobs:
                oldest, future = waiting.popleft()
                yield oldest, future.result()
        yield from ((batch, future.result()) for batch, future in waiting)
    except BrokenProcessPool:
        raise GuardrailError("a worker process died, perhaps for want of memory; try fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _score(batch: _Batch, replayer: Replayer) -> _Scored:
    scored = _Scored([], defaultdict(Counter), [])
    for line, values in batch.rows:
        case = read_case(Row(batch.path, line, values, CASE_COLUMNS), replayer.profile)
        result, context = replayer.replay(case)
        outcome, counts = score(case, result, replayer.profile)
        scored.outcomes.append((outcome._replace(line=line, model=sys.intern(case.model)), default_id(case)))
        scored.counts[case.model, case.tags].update(counts)
        if batch.wants_details:
            scored.details.append(detail_of(case, result, context))
    return scored


_replayer: Replayer


def _start_worker(policy: Mapping[str, Any]) -> None:
    global _replayer
    _replayer = Replayer(policy)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and ends the pool without a traceback
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _score_in_worker(batch: _Batch) -> _Scored:
    return _score(batch, _replayer)
