"""The lookups of one draft, made concurrently and once each, and the cache that a guard's threads share."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from guardrail.engine.chain import Context
from guardrail.reports.registry import Registry
from guardrail.reports.sources.interface import (
    Citation,
    Found,
    MalformedCitation,
    Source,
    SourceNotFound,
    SourceUnavailable,
)
from guardrail.types.errors import MAX_EVIDENCE_BYTES
from guardrail.types.evidence import byte_length

_MAX_ENTRIES = 512
Fault: TypeAlias = MalformedCitation | SourceNotFound | SourceUnavailable
Verdict: TypeAlias = Found | Fault

# A source is given a little less time than the draft has, so that it can say what it was waiting for.
_MARGIN = 0.05
# Connections that arrive all at once overflow a small server's queue, and each one dropped costs a second.
_STAGGER = 0.008


class _Entry(NamedTuple):
    outcome: Future[Any]
    expires: float


class Cache:
    """What sources have lately said.

    A lookup that is under way is joined, not repeated. One that could not be made is not remembered.
    """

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


class Cited(NamedTuple):
    id: str
    """What stands between the brackets."""
    link: str | None

    @property
    def type(self) -> str:
        return self.id.partition(":")[0].strip().lower()

    @property
    def body(self) -> str:
        return self.id.partition(":")[2].strip()


class Lookups:
    def __init__(self, registry: Registry, cache: Cache) -> None:
        self.registry = registry
        self.now = registry.limits._now()
        self.verdicts: dict[Cited, Verdict] = {}
        self.found: dict[str, Found] = {}
        """The sources that exist, by the citation's ID."""
        self.fetched: dict[tuple[str, str], Future[Any]] = {}
        """By source and key."""
        self._cache = cache
        self._evidence_size = 0
        self._seconds_left = registry.limits.timeout
        """Only lookups use it up: the time in which a stream's model is writing does not count."""

    @staticmethod
    def of(context: Context) -> Lookups | None:
        lookups: Lookups | None = context.notes.get(Lookups)
        return lookups

    def verify(self, citations: Iterable[Cited]) -> None:
        """Look up the citations that have no verdict yet."""
        limits = self.registry.limits
        new = [cited for cited in dict.fromkeys(citations) if cited not in self.verdicts]
        room = max(0, limits.max_citations - len(self.verdicts))
        started = time.monotonic()
        finished = self._verify_all(new[:room], started + self._seconds_left)
        self._seconds_left -= time.monotonic() - started
        late = SourceUnavailable(f"the lookups took more than {limits.timeout:g} s")
        excess = SourceUnavailable(f"the report has more than {limits.max_citations} different citations")
        self.verdicts |= {cited: self._within_size(finished.get(cited, late)) for cited in new[:room]}
        self.verdicts |= dict.fromkeys(new[room:], excess)
        self.found |= {cited.id: found for cited in new if isinstance(found := self.verdicts[cited], Found)}

    def _within_size(self, verdict: Verdict) -> Verdict:
        if not isinstance(verdict, Found):
            return verdict
        self._evidence_size += byte_length(verdict.text)
        if self._evidence_size <= MAX_EVIDENCE_BYTES:
            return verdict
        return SourceUnavailable(f"the cited text is over {MAX_EVIDENCE_BYTES // 1_000_000} MB in all")

    def _verify_all(self, citations: list[Cited], deadline: float) -> dict[Cited, Verdict]:
        waiting = deque(citations)
        finished: dict[Cited, Verdict] = {}

        def work() -> None:
            while time.monotonic() < deadline:
                try:
                    cited = waiting.popleft()
                except IndexError:
                    return
                finished[cited] = self._verify(cited, deadline)

        # Daemons, unlike an executor's threads, let the program end while a resolver or a user's source hangs.
        count = min(len(citations), self.registry.limits.concurrency)
        workers: list[threading.Thread] = []
        while waiting and len(workers) < count:
            workers.append(threading.Thread(target=copy_context().run, args=(work,), daemon=True))
            workers[-1].start()
            workers[-1].join(_STAGGER)
        for worker in workers:
            worker.join(max(0, deadline - time.monotonic()))
        return finished.copy()

    def _verify(self, cited: Cited, deadline: float) -> Verdict:
        if (source := self.registry.sources.get(cited.type)) is None:
            return MalformedCitation(f"there is no type of source called {cited.id.partition(':')[0]}")
        look_up = partial(self._look_up, source, deadline)
        try:
            found = source.verify(Citation(body=cited.body, link=cited.link, now=self.now, look_up=look_up))
        except (MalformedCitation, SourceNotFound, SourceUnavailable) as fault:
            return fault
        except Exception as error:  # its message may hold a token
            return SourceUnavailable(f"the {source.name} source raised {type(error).__name__}")
        if isinstance(found, Found) and isinstance(found.text, str):
            return found
        return SourceUnavailable(f"the {source.name} source must return a Found with text from verify")

    def _look_up(self, source: Source, deadline: float, key: str) -> Any:
        name, own = source.name.lower(), Future[Any]()
        outcome = self.fetched.setdefault((name, key), own)
        if outcome is own:
            timeout = max(0.0, deadline - time.monotonic() - _MARGIN)
            self._cache.fill((name, key), partial(source.fetch, key, timeout), own)
        return outcome.result(max(0, deadline - time.monotonic()) + _MARGIN)
