"""The iterators that callers read: one sync and one async driver for a relay."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar, Generic, Self, TypeVar

from guardrail._engine.action import Release
from guardrail._engine.call import answer
from guardrail._engine.codec import Codec, Transport
from guardrail._engine.relay import Abandoned, Relay
from guardrail._engine.steps import Call, Emit, Steps, aadvance, advance
from guardrail._types.errors import GuardrailError
from guardrail._types.result import Result

T = TypeVar("T")


class _Checked:
    _is_async: ClassVar[bool]

    def __init__(self, codec: Codec, transport: Transport) -> None:
        self._relay = Relay(codec, transport)
        self._steps = self._relay.run(self._is_async)
        self._watchers: list[Callable[[Any], None]] = []
        """Each sees an item just before the reader does."""

    @classmethod
    def opened(cls, codec: Codec, transport: Transport) -> Steps[Self]:
        """Run the relay until its upstream is open, so that a failed request raises where it was made."""
        stream = cls(codec, transport)
        yield Call(partial(aadvance if cls._is_async else advance, stream._steps), blocking=False)
        return stream

    @classmethod
    def started(cls, codec: Codec, transport: Transport) -> Self:
        """The same, for an upstream that opens without waiting."""
        stream = cls(codec, transport)
        advance(stream._steps)
        return stream

    @property
    def result(self) -> Result:
        """The verdict, once the stream has ended or been closed."""
        return self.results[0]

    @property
    def results(self) -> list[Result]:
        """One for each choice."""
        return self._results()

    @property
    def has_results(self) -> bool:
        return all(exchange.result is not None for exchange in self._relay.exchanges)

    @property
    def _releases(self) -> Sequence[Release]:
        return self._relay.releases

    @property
    def response(self) -> _Response:
        return _Response(self, getattr(self._relay.source, "response", None))

    def _watched(self, item: Any) -> Any:
        for watcher in self._watchers:
            watcher(item)
        return item

    def _results(self) -> list[Result]:
        if not self.has_results:
            raise GuardrailError("the stream has no result yet; read it to its end first")
        return [exchange.result for exchange in self._relay.exchanges if exchange.result]


class _Response:
    """What the SDKs' streams offer of their HTTP response, without its unchecked body."""

    def __init__(self, stream: Any, response: Any) -> None:
        self.close = self.aclose = stream.close
        self.headers = getattr(response, "headers", {})
        self.status_code = getattr(response, "status_code", 200)


class Stream(_Checked, Iterator[T], Generic[T]):
    """Iterates over checked items only. Closing it closes the upstream."""

    _is_async = False

    def __next__(self) -> T:
        if isinstance(step := advance(self._steps), Emit):
            item: T = self._watched(step.item)
            return item
        raise StopIteration

    def close(self) -> None:
        with suppress(Abandoned):
            advance(self._steps, Abandoned())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        with suppress(Exception):
            self.close()


class AsyncStream(_Checked, AsyncIterator[T], Generic[T]):
    """Iterates over checked items only. Closing it, or cancelling its reader, closes the upstream."""

    _is_async = True

    async def __anext__(self) -> T:
        if isinstance(step := await aadvance(self._steps), Emit):
            item: T = self._watched(step.item)
            return item
        raise StopAsyncIteration

    async def aclose(self) -> None:
        with suppress(Abandoned):
            await aadvance(self._steps, Abandoned())

    close = aclose

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def guarded(codec: Codec, transport: Transport, *, is_stream: bool, in_async: bool) -> Steps[Any]:
    """The one way in for every adapter. It gives an `Answered`, a `Stream` or an `AsyncStream`."""
    if not is_stream:
        return answer(codec, transport)
    return (AsyncStream if in_async else Stream).opened(codec, transport)
