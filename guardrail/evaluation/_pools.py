"""Where batches are examined. Whatever the pool, they come back in order, and only a few are under way at once."""

from __future__ import annotations

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice
from typing import Any, TypeAlias

from guardrail._types.errors import GuardrailError
from guardrail._types.version import __version__
from guardrail.evaluation._batches import Batch, Examiner, Results, examine, examine_in_worker

MakeExaminer: TypeAlias = Callable[[], Examiner[Any]]
Finished: TypeAlias = Generator[tuple[Batch, Results], None, None]
Pool: TypeAlias = Callable[[MakeExaminer, Iterator[Batch]], Finished]

# Fewer batches than these are done before a second process has started.
_BATCHES_FOR_A_POOL = 4
_BATCHES_FOR_EACH_WORKER = 3


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def in_order(
    submit: Callable[[str, bytes, Batch], Future[Results]],
    workers: Callable[[], int],
    make: MakeExaminer,
    batches: Iterable[Batch],
) -> Finished:
    """`submit` starts `examine_in_worker` somewhere. `workers` says how many there are by now."""
    recipe = pickle.dumps(make)
    waiting: deque[tuple[Batch, Future[Results]]] = deque()
    for batch in batches:
        waiting.append((batch._replace(rows=[]), submit(__version__, recipe, batch)))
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
