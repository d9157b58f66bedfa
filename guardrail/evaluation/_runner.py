"""One pass over the suites: each case is examined in some pool, and comes back in order with its ID."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Generic, NamedTuple, TypeVar

from guardrail._types.errors import InputError
from guardrail.evaluation._bad_rows import BadRows
from guardrail.evaluation._batches import Examiner, batches_of
from guardrail.evaluation._names import Names
from guardrail.evaluation._pools import Pool
from guardrail.evaluation._unread_ids import UnreadIds

T = TypeVar("T")

_ROWS_IN_A_BATCH, _SLOW_ROWS_IN_A_BATCH = 200, 20


class NamedCase(NamedTuple, Generic[T]):
    suite: str
    line: int
    id: str
    found: T


class SuiteRun:
    def __init__(
        self, paths: Sequence[str], pool: Pool, *, skips_bad: bool, on_progress: Callable[[int, int], object]
    ) -> None:
        """`on_progress` is told how many cases and how many bytes are done."""
        self.bad_rows = BadRows()
        self.unread_ids = UnreadIds()
        self._paths = paths
        self._pool = pool
        self._skips_bad = skips_bad
        self._on_progress = on_progress

    def cases(self, make: Callable[[], Examiner[T]], *, are_slow: bool) -> Iterator[NamedCase[T]]:
        """Bad rows are refused together at the end, unless they are skipped."""
        names, done, count = [Names() for _ in self._paths], [0] * len(self._paths), 0
        batches = batches_of(self._paths, _SLOW_ROWS_IN_A_BATCH if are_slow else _ROWS_IN_A_BATCH)
        with closing(self._pool(make, (batch._replace(only_admits=self._has_failed) for batch in batches))) as finished:
            for batch, results in finished:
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
                        yield NamedCase(batch.path, each.line, name, each.found)
                done[batch.suite] = batch.read
                self._on_progress(count, sum(done))
        if not count:
            self.bad_rows.refuse("no case is left, so mend them")
        if self._has_failed:
            self.bad_rows.refuse("mend them, or add --skip-bad to go on without them")

    @property
    def _has_failed(self) -> bool:
        return bool(self.bad_rows.count) and not self._skips_bad
