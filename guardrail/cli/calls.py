"""The commands' calls to a model: the options that name a judge, and many calls at a time with progress."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Generic, NamedTuple, TypeVar

import typer

from guardrail.adapters.openai.endpoint import Endpoint, ModelUnreachable
from guardrail.cli.terminal import complain, progress
from guardrail.support.judge.cache import CachedJudge, ReplyCache
from guardrail.support.judge.models import status_of
from guardrail.types.errors import InputError

T = TypeVar("T")

RESUME = "run the same command again to go on"
DEFAULT_CACHE = Path(".guardrail-cache")
DEFAULT_CALLS = 8
_FAILURES_IN_A_ROW = 8
_SECONDS_FOR_CALLS_UNDER_WAY = 5
_SECONDS_FOR_A_RATE_LIMIT = 300
# A request that is refused for its own sake, as too long, would stop every resumed run at that row.
_REFUSED_REQUEST = (400, 413, 422)

JudgeName = Annotated[str | None, typer.Option("--model", metavar="NAME", help="This model judges each answer.")]
CacheFolder = Annotated[Path, typer.Option("--cache", metavar="FOLDER", help="Where the judge's verdicts are kept.")]
CallsAtATime = Annotated[int, typer.Option("--calls", min=1, metavar="N", help="The judge's calls at a time.")]


class NamedJudge(NamedTuple):
    """The judge that `--model` names."""

    endpoint: Endpoint
    cache_folder: Path
    calls: int

    @classmethod
    def from_options(cls, model: str | None, base_url: str | None, cache: Path, calls: int = 1) -> NamedJudge | None:
        if model is not None:
            return cls(Endpoint(model, base_url, patience=_SECONDS_FOR_A_RATE_LIMIT), cache, calls)
        if base_url:
            raise InputError("--base-url has no effect without a model; add --model NAME")
        return None

    def cached(self, *, may_call: bool) -> CachedJudge:
        cache = ReplyCache(self.cache_folder, self.endpoint.describe())
        return CachedJudge(cache, self.endpoint.judge() if may_call else None)


class CallCounts(NamedTuple):
    done: int
    refused: int
    """Those that the endpoint refused for their own sake."""


def call_each(verb: str, items: Iterable[T], count: int, work: Callable[[T], object], at_a_time: int) -> CallCounts:
    """Make a call for each item. One that fails does not stop the rest, but an endpoint that is down does."""
    done = refused = outages = 0
    workers = _Workers(items, work, min(at_a_time, count))
    with progress(verb, count) as advance, workers as ended:
        for number, error in enumerate(ended, 1):
            if error is None:
                done, outages = done + 1, 0
            elif isinstance(error, ModelUnreachable):
                complain(": ".join([*getattr(error, "__notes__", ()), str(error)]))
                is_refused = status_of(error.__cause__ or error) in _REFUSED_REQUEST
                refused, outages = refused + is_refused, outages + (not is_refused)
            else:
                raise error
            if outages >= _FAILURES_IN_A_ROW:
                workers.stop()
            advance(done, number)
    return CallCounts(done, refused)


class _Workers(Generic[T]):
    """Works in daemon threads, so that a call which hangs cannot keep the process alive."""

    def __init__(self, items: Iterable[T], work: Callable[[T], object], count: int) -> None:
        self._waiting = iter(items)
        self._lock = threading.Lock()
        self._work = work
        self._ended: queue.SimpleQueue[list[Exception | None]] = queue.SimpleQueue()
        """A list of one outcome for each call, and an empty one for each thread that has finished."""
        self._threads = [threading.Thread(target=self._serve, daemon=True) for _ in range(count)]

    def __enter__(self) -> Iterator[Exception | None]:
        """For each call as it ends, its error if it failed."""
        for thread in self._threads:
            thread.start()
        return (error for _ in self._threads for [error] in iter(self._ended.get, []))

    def __exit__(self, *_: object) -> None:
        self.stop()
        deadline = time.monotonic() + _SECONDS_FOR_CALLS_UNDER_WAY
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))

    def stop(self) -> None:
        """Start no more calls."""
        self._waiting = iter(())

    def _serve(self) -> None:
        while True:
            try:
                with self._lock:
                    if (item := next(self._waiting, None)) is None:
                        return self._ended.put([])
                self._work(item)
            except Exception as error:
                self._ended.put([error])
            else:
                self._ended.put([None])
