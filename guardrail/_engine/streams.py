"""The iterators that callers read: one sync and one async driver for a relay."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar, Generic, Self, TypeVar

from guardrail._engine.relay import Abandoned, Relay
from guardrail._engine.steps import Call, Emit, Steps, aadvance, advance
from guardrail._types.errors import GuardrailError
from guardrail._types.result import Result

T = TypeVar("T")


class _Checked:
    _is_async: ClassVar[bool]

    def __init__(self, relay: Relay, calls_model: bool) -> None:
        self._relay = relay
        self._steps = relay.run(self._is_async, calls_model=calls_model)

    @classmethod
    def opened(cls, relay: Relay, *, calls_model: bool) -> Steps[Self]:
        """Run the relay until its upstream is open, so that a failed request raises where it was made."""
        stream = cls(relay, calls_model)
        yield Call(partial(aadvance if cls._is_async else advance, stream._steps), blocking=False)
        return stream

    @classmethod
    def started(cls, relay: Relay, *, calls_model: bool = True) -> Self:
        """The same, for an upstream that opens without waiting."""
        stream = cls(relay, calls_model)
        advance(stream._steps)
        return stream

    @property
    def result(self) -> Result:
        """The verdict, once the stream has ended or been closed."""
        return self._results()[0]

    @property
    def response(self) -> _Response:
        return _Response(self, getattr(self._relay.source, "response", None))

    def _results(self) -> list[Result]:
        if any(lane.exchange.result is None for lane in self._relay.lanes):
            raise GuardrailError("the stream has no result yet; read it to its end first")
        return [lane.result for lane in self._relay.lanes]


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
            item: T = step.item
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
            item: T = step.item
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
