"""Streams: the one loop that passes an upstream through gates, and the sync and async iterators that drive it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Generic, Self, TypeVar

from guardrail._errors import GuardrailError, InputError
from guardrail._exchange import Exchange
from guardrail._gate import Gate
from guardrail._result import Result, Usage
from guardrail._steps import Call, Emit, Steps, aadvance, advance

T = TypeVar("T")

_END = object()
_OPENED = Emit(None)


class Upstream:
    """Any sync or async iterable, with a way to close it."""

    def __init__(self, source: Any, is_async: bool) -> None:
        self._source = source
        if is_async and hasattr(source, "__aiter__"):
            self._iterator: Any = aiter(source)
            self.pull = Call(partial(anext, self._iterator, _END), blocking=False)
        elif hasattr(source, "__iter__"):
            self._iterator = iter([source] if isinstance(source, str) else source)
            self.pull = Call(partial(next, self._iterator, _END), blocking=not isinstance(source, str | list | tuple))
        else:
            way_out = "use astream" if hasattr(source, "__aiter__") else "pass an iterable of strings"
            raise InputError(f"{type(source).__name__} cannot be streamed; {way_out}")

    def close(self) -> Steps[None]:
        for owner in [self._source] if self._source is self._iterator else [self._iterator, self._source]:
            if close := getattr(owner, "aclose", None) or getattr(owner, "close", None):
                with suppress(Exception):  # a failure to close must not hide the verdict
                    yield Call(close, blocking=False)


class Lane:
    """One draft on its way through a stream."""

    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange
        self.gate: Gate = exchange.open_gate(is_stream=True)
        self.is_complete = False
        """Whether the upstream said that this draft has ended. If it never does, the tail is not released."""
        self.has_tool_calls = False
        self.usage: Usage | None = None
        self.rest = ""
        """What is left to release, once the verdict is in."""

    @property
    def result(self) -> Result:
        assert self.exchange.result is not None
        return self.exchange.result


class Relay(ABC):
    """Carries one provider's stream. Subclasses translate items; every decision is made here or in the gate."""

    def __init__(self, exchange: Exchange, is_async: bool) -> None:
        if exchange.guard.repairs and not exchange.guard._holds_streams:
            raise InputError('repairs cannot recall sentences that a stream has released; add release="answer"')
        self.exchange = exchange
        self.lanes = [Lane(exchange)]
        self._is_async = is_async
        self._upstream: Upstream | None = None

    @abstractmethod
    def open(self, added: list[dict[str, Any]]) -> Steps[Any]:
        """Start the upstream, with these messages added to the conversation, and return it."""

    @abstractmethod
    def carry(self, item: Any) -> Steps[None]:
        """Feed an upstream item's text to its lane, and emit what is cleared."""

    @abstractmethod
    def end(self) -> Steps[None]:
        """Emit each lane's `rest`, and whatever closes the stream."""

    def drained(self) -> Steps[None]:
        """The upstream has ended by itself."""
        yield from ()

    def run(self, *, calls_model: bool = True) -> Steps[None]:
        """The first item emitted only says that the upstream is open."""
        try:
            if calls_model:
                yield from self._attempts()
            else:
                yield _OPENED
        except GeneratorExit:
            raise
        except BaseException as error:
            yield from self._abort(error)
            raise
        for lane in self.lanes:
            result = yield from lane.exchange.decide()
            if result.status in ("blocked", "refused"):
                lane.rest = "" if lane.gate.released else result.answer
        yield from self.end()

    def _attempts(self) -> Steps[None]:
        added: list[dict[str, Any]] = []
        while True:
            upstream = self._upstream = Upstream((yield from self.open(added)), self._is_async)
            if not added:
                yield _OPENED
            while not all(lane.gate.is_shut for lane in self.lanes):
                if (item := (yield upstream.pull)) is _END:
                    yield from self.drained()
                    break
                yield from self.carry(item)
            self._upstream = None
            yield from upstream.close()
            for lane in self.lanes:
                if not lane.is_complete:
                    lane.gate.fail("the stream was cut off before its end")
                lane.rest = yield from lane.gate.finish(has_tool_calls=lane.has_tool_calls)
                lane.exchange.note(lane.gate, lane.usage)
            if not self.exchange.can_repair:
                return
            added = [*added, *self.exchange.repair_turn()]
            self.lanes = [Lane(self.exchange)]

    def _abort(self, error: BaseException) -> Steps[None]:
        if self._upstream is None:
            return
        yield from self._upstream.close()
        reason = "was closed before its end" if isinstance(error, _Abandoned) else f"raised {type(error).__name__}"
        for lane in self.lanes:
            lane.gate.fail(f"the stream {reason}")
            yield from lane.gate.finish()
            lane.exchange.note(lane.gate, lane.usage)
            yield from lane.exchange.decide(is_aborted=True)


class TextRelay(Relay):
    """Strings in, strings out."""

    def __init__(self, exchange: Exchange, is_async: bool, start: Callable[[list[dict[str, Any]]], Any]) -> None:
        super().__init__(exchange, is_async)
        self._start = start

    def open(self, added: list[dict[str, Any]]) -> Steps[Any]:
        return (yield Call(partial(self._start, added), blocking=False))

    def carry(self, item: Any) -> Steps[None]:
        if item is None:
            return  # SDKs give None for a chunk with no text
        if not isinstance(item, str):
            raise InputError(f"a stream's chunks must be strings, not {type(item).__name__}")
        if cleared := (yield from self.lanes[0].gate.feed(item)):
            yield Emit(cleared)

    def drained(self) -> Steps[None]:
        self.lanes[0].is_complete = True
        yield from ()

    def end(self) -> Steps[None]:
        if rest := self.lanes[0].rest:
            yield Emit(rest)


class _Abandoned(BaseException):
    """Thrown into a relay whose reader has closed the stream."""


class _Checked:
    def __init__(self, relay: Relay, steps: Steps[None]) -> None:
        self._relay = relay
        self._steps = steps

    @property
    def result(self) -> Result:
        """The verdict, once the stream has ended or been closed."""
        return self._results()[0]

    def _results(self) -> list[Result]:
        if any(lane.exchange.result is None for lane in self._relay.lanes):
            raise GuardrailError("the stream has no result yet; read it to its end first")
        return [lane.result for lane in self._relay.lanes]


class Stream(_Checked, Iterator[T], Generic[T]):
    """Iterates over checked items only. Closing it closes the upstream."""

    def __next__(self) -> T:
        if isinstance(step := advance(self._steps), Emit):
            item: T = step.item
            return item
        raise StopIteration

    def close(self) -> None:
        with suppress(_Abandoned):
            advance(self._steps, _Abandoned())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        with suppress(Exception):
            self.close()


class AsyncStream(_Checked, AsyncIterator[T], Generic[T]):
    """Iterates over checked items only. Closing it, or cancelling its reader, closes the upstream."""

    async def __anext__(self) -> T:
        if isinstance(step := await aadvance(self._steps), Emit):
            item: T = step.item
            return item
        raise StopAsyncIteration

    async def aclose(self) -> None:
        with suppress(_Abandoned):
            await aadvance(self._steps, _Abandoned())

    close = aclose

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def opened(relay: Relay, is_async: bool, *, calls_model: bool = True) -> Steps[Any]:
    """Run a relay until its upstream is open, so that a failed request raises here, and return the stream."""
    steps = relay.run(calls_model=calls_model)
    yield Call(partial(aadvance if is_async else advance, steps), blocking=False)
    return (AsyncStream if is_async else Stream)(relay, steps)
