"""What sources have lately said, shared by the threads that use one guard."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, NamedTuple

from guardrail.sources._interface import SourceNotFound

_MAX_ENTRIES = 512


class _Entry(NamedTuple):
    outcome: Future[Any]
    expires: float


class Cache:
    """A lookup that is under way is joined, not repeated. One that could not be made is not remembered."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._entries: dict[Hashable, _Entry] = {}
        self._lock = threading.Lock()

    def fill(self, key: Hashable, fetch: Callable[[], Any], outcome: Future[Any]) -> None:
        """Complete `outcome`, now or when the thread that is already fetching `key` has finished."""
        now = time.monotonic()
        with self._lock:
            entries = self._entries
            while entries and (len(entries) >= _MAX_ENTRIES or next(iter(entries.values())).expires <= now):
                del entries[next(iter(entries))]
            entry = entries.setdefault(key, _Entry(outcome, now + self._seconds))
        if entry.outcome is not outcome:
            entry.outcome.add_done_callback(lambda done: _settle(outcome, done.result))
            return
        _settle(outcome, lambda: self._fetch(key, entry, fetch))

    def _fetch(self, key: Hashable, entry: _Entry, fetch: Callable[[], Any]) -> Any:
        try:
            return fetch()
        except Exception as error:
            with self._lock:
                if not isinstance(error, SourceNotFound) and self._entries.get(key) is entry:
                    del self._entries[key]
            raise


def _settle(outcome: Future[Any], get: Callable[[], Any]) -> None:
    try:
        outcome.set_result(get())
    except Exception as error:
        outcome.set_exception(error)
