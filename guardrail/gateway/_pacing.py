"""Checking a large request in a thread. On the event loop it would hold up every other request, and its own 504."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from guardrail._engine.codec import Codec, Transport
from guardrail._engine.steps import Call, Done, Steps, arun
from guardrail._engine.streams import AsyncStream, guarded
from guardrail.gateway._visit import Visit

T = TypeVar("T")


async def paced(visit: Visit, steps: Steps[T]) -> T:
    return await arun(_in_thread(steps) if visit.is_large else steps)


async def paced_call(visit: Visit, codec: Codec, transport: Transport, *, is_stream: bool) -> Any:
    """It gives an `Answered` or an `AsyncStream`."""
    if is_stream and visit.is_large:
        return await arun(_StreamInThread.opened(codec, transport))
    return await paced(visit, guarded(codec, transport, is_stream=is_stream, in_async=True))


class _StreamInThread(AsyncStream[Any]):
    def __init__(self, codec: Codec, transport: Transport) -> None:
        super().__init__(codec, transport)
        self._steps = _in_thread(self._steps)


def _in_thread(steps: Steps[T]) -> Steps[T]:
    """The same steps, with the work between them as blocking calls. Work that is cancelled goes no further."""
    resume = partial(steps.send, None)
    while not isinstance(request := (yield Call(partial(_next_of, resume))), Done):
        try:
            resume = partial(steps.send, (yield request))
        except GeneratorExit:
            raise
        except BaseException as error:
            resume = partial(steps.throw, error)
    value: T = request.value
    return value


def _next_of(resume: Callable[[], object]) -> object:
    try:
        return resume()
    except StopIteration as end:
        return Done(end.value)
