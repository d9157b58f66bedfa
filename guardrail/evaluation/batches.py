"""The unit of work: some rows of a suite, which any process can read as cases and examine."""

from __future__ import annotations

import pickle
from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from guardrail.engine.judging import JudgeModel
from guardrail.evaluation.cases import CASE_COLUMNS, Case, default_id, read_case, suite_rows
from guardrail.evaluation.suite_faults import MarkerUse
from guardrail.loading.rows import Row
from guardrail.types.errors import InputError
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
