"""One pass over the suites. Each batch is examined in some pool, and the results come back in order."""

from __future__ import annotations

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from functools import lru_cache
from itertools import chain, islice
from typing import Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

from guardrail.engine.judging import JudgeModel
from guardrail.evaluation.cases import CASE_COLUMNS, Case, CaseIds, default_id, read_case, suite_rows
from guardrail.evaluation.suite_faults import BadRows, MarkerUse, UnreadIds
from guardrail.loading.rows import Row
from guardrail.types.errors import GuardrailError, InputError
from guardrail.types.version import __version__

T_co = TypeVar("T_co", covariant=True)

_BATCH_BYTES = 1_000_000
_ROWS_IN_A_BATCH, _SLOW_ROWS_IN_A_BATCH = 200, 20


class CaseRunner(Protocol[T_co]):
    """What is done with each case. One is made in each process."""

    @property
    def profile(self) -> str:
        """The profile of a case that names none."""

    def admit(self, case: Case) -> None:
        """Raise `InputError` for a case that cannot be replayed."""

    def consult_judge(self, case: Case) -> None:
        """Ask the case's judge all that `examine` would, and do as little else as possible."""

    def examine(self, case: Case, row: Row) -> tuple[T_co, MarkerUse]: ...


class Batch(NamedTuple):
    suite: int
    path: str
    rows: list[tuple[int, Any] | InputError]
    read: int
    """The bytes of its file up to its end."""
    only_admits: bool = False
    """Once a run is sure to fail, the rows that are left are only searched for more bad ones."""
    judge: JudgeModel | None = None


class BatchResult(NamedTuple):
    line: int
    id: str
    default_id: str
    model: str
    found: Any = None
    naming: MarkerUse = MarkerUse()


Results: TypeAlias = list[BatchResult | InputError]


def batches_of(paths: Sequence[str], *, are_slow: bool) -> Iterator[Batch]:
    most_rows = _SLOW_ROWS_IN_A_BATCH if are_slow else _ROWS_IN_A_BATCH
    for suite, path in enumerate(paths):
        rows: list[tuple[int, Any] | InputError] = []
        read, start = deque([0], maxlen=1), 0
        for row in suite_rows(path, read.append, rows.append):
            rows.append(row)
            if len(rows) >= most_rows or read[0] - start > _BATCH_BYTES:
                yield Batch(suite, path, rows.copy(), read[0])
                rows.clear()
                start = read[0]
        if rows:
            yield Batch(suite, path, rows, read[0])


def examine(examiner: CaseRunner[Any], batch: Batch) -> Results:
    return [row if isinstance(row, InputError) else _examine_row(examiner, batch, *row) for row in batch.rows]


def examine_in_worker(version: str, pickled_factory: bytes, batch: Batch) -> Results:
    """`pickled_factory` is a pickled function that makes the examiner."""
    if version != __version__:
        raise InputError(f"a worker has guardrail {__version__}, and this is {version}; install the same on every node")
    return examine(_examiner_from(pickled_factory), batch)


@lru_cache(maxsize=1)
def _examiner_from(pickled_factory: bytes) -> CaseRunner[Any]:
    examiner: CaseRunner[Any] = pickle.loads(pickled_factory)()
    return examiner


def _examine_row(examiner: CaseRunner[Any], batch: Batch, line: int, values: object) -> BatchResult | InputError:
    try:
        case = read_case(row := Row(batch.path, line, values, CASE_COLUMNS), examiner.profile)
        examiner.admit(case)
    except InputError as error:
        return InputError(str(error))  # without the frames, which hold the row
    found = () if batch.only_admits else examiner.examine(case._replace(judge=batch.judge), row)
    return BatchResult(line, case.id, default_id(case), case.model, *found)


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
