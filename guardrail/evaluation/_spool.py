"""A list that waits on disk, so that the memory of a run does not grow with what it keeps of each case."""

from __future__ import annotations

import os
import pickle
import weakref
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import Generic, TypeVar

T = TypeVar("T")

_ITEMS_IN_A_BLOCK = 500


class Spool(Generic[T]):
    """It can be read any number of times, also by two readers at once."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets: list[int] = []
        self._latest: list[T] = []

    def append(self, item: T) -> None:
        self._latest.append(item)
        if len(self._latest) == _ITEMS_IN_A_BLOCK:
            self._offsets.append(self._file.seek(0, os.SEEK_END))
            pickle.dump(self._latest, self._file)
            self._latest = []

    def __len__(self) -> int:
        return len(self._offsets) * _ITEMS_IN_A_BLOCK + len(self._latest)

    def __iter__(self) -> Iterator[T]:
        for offset in self._offsets:
            self._file.seek(offset)
            yield from pickle.load(self._file)
        yield from self._latest
