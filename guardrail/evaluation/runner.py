"""One pass over the suites. Each batch is examined in some pool, and the results come back in order."""

from __future__ import annotations

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from itertools import chain, islice
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from guardrail.evaluation.batches import Batch, CaseRunner, Results, examine, examine_in_worker
from guardrail.evaluation.cases import CaseIds
from guardrail.evaluation.suite_faults import BadRows, UnreadIds
from guardrail.types.errors import GuardrailError, InputError
from guardrail.types.version import __version__

MakeExaminer: TypeAlias = Callable[[], CaseRunner[Any]]
Finished: TypeAlias = Generator[tuple[Batch, Results], None, None]
Pool: TypeAlias = Callable[[MakeExaminer, Iterator[Batch]], Finished]

# Fewer batches than these are done before a second process has started.
_BATCHES_FOR_A_POOL = 4
_BATCHES_FOR_EACH_WORKER = 3
T = TypeVar("T")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def in_order(
    submit: Callable[[str, bytes, Batch], Future[Results]],
    workers: Callable[[], int],
    make: MakeExaminer,
    batches: Iterable[Batch],
) -> Finished:
    """Yield the batches' results in order.

    `submit` starts `examine_in_worker` somewhere. `workers` says how many there are by now.
    """
    pickled_factory = pickle.dumps(make)
    waiting: deque[tuple[Batch, Future[Results]]] = deque()
    for batch in batches:
        waiting.append((batch._replace(rows=[], judge=None), submit(__version__, pickled_factory, batch)))
        if len(waiting) > _BATCHES_FOR_EACH_WORKER * workers():
            oldest, future = waiting.popleft()
            yield oldest, future.result()
    yield from ((batch, future.result()) for batch, future in waiting)


def on_processes(jobs: int, make: MakeExaminer, batches: Iterator[Batch]) -> Finished:
    first = list(islice(batches, _BATCHES_FOR_A_POOL if jobs > 1 else 0))
    if len(first) < _BATCHES_FOR_A_POOL:
        examiner = make()
        yield from ((batch, examine(examiner, batch)) for batch in chain(first, batches))
        return
    # A fork would copy the locks that the progress bar's thread holds.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield from in_order(
            lambda *work: pool.submit(examine_in_worker, *work), lambda: jobs, make, chain(first, batches)
        )
    except BrokenProcessPool:
        raise GuardrailError("a worker process died, perhaps for want of memory; try fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and ends the pool without a traceback
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class NamedCase(NamedTuple, Generic[T]):
    suite: str
    line: int
    id: str
    found: T
    batch: int
    """The number of its batch in the run."""


class SuiteRun:
    def __init__(
        self, batches: Iterable[Batch], pool: Pool, *, skips_bad: bool, on_progress: Callable[[int, int], object]
    ) -> None:
        """`on_progress` is told how many cases and how many bytes are done."""
        self.bad_rows = BadRows()
        self.unread_ids = UnreadIds()
        self._batches = batches
        self._pool = pool
        self._skips_bad = skips_bad
        self._on_progress = on_progress

    def cases(self, make: Callable[[], CaseRunner[T]]) -> Iterator[NamedCase[T]]:
        """Yield each examined case. Bad rows are refused together at the end, unless they are skipped."""
        names: dict[int, CaseIds] = defaultdict(CaseIds)
        done: dict[int, int] = {}
        count = 0
        batches = (batch._replace(only_admits=self._has_failed) for batch in self._batches)
        with closing(self._pool(make, batches)) as finished:
            for number, (batch, results) in enumerate(finished):
                for each in results:
                    try:
                        if isinstance(each, InputError):
                            raise each
                        name = names[batch.suite].give(each.id, each.default_id, each.model, batch.path, each.line)
                    except InputError as error:
                        self.bad_rows.add(error)
                        continue
                    count += 1
                    if not self._has_failed:
                        self.unread_ids.add(batch.path, each.line, each.naming)
                        yield NamedCase(batch.path, each.line, name, each.found, number)
                done[batch.suite] = batch.read
                self._on_progress(count, sum(done.values()))
        if not count:
            self.bad_rows.refuse("no case is left, so mend them")
        if self._has_failed:
            self.bad_rows.refuse("mend them, or add --skip-bad to go on without them")

    @property
    def _has_failed(self) -> bool:
        return bool(self.bad_rows.count) and not self._skips_bad
