"""Checking a large request in a thread. On the event loop it would hold up every other request, and its own 504."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from guardrail.engine.codec import Codec, Transport
from guardrail.engine.relay import AsyncStream, guarded
from guardrail.engine.steps import Call, Done, Steps, arun
from guardrail.gateway.request import RequestContext

T = TypeVar("T")


async def paced(context: RequestContext, steps: Steps[T]) -> T:
    return await arun(_in_thread(steps) if context.is_large else steps)


async def paced_call(context: RequestContext, codec: Codec, transport: Transport, *, is_stream: bool) -> Any:
    """Run a guarded call, in a thread if it is large. It gives an `WholeReply` or an `AsyncStream`."""
    if is_stream and context.is_large:
        return await arun(_StreamInThread.opened(codec, transport))
    return await paced(context, guarded(codec, transport, is_stream=is_stream, in_async=True))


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
