"""Checking in a thread. On the event loop, a slow check would hold up every other request, and its own 504."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from guardrail.engine.codec import Codec, Transport, answer
from guardrail.engine.exchange import CHECKED, CHECKING
from guardrail.engine.relay import AsyncStream
from guardrail.engine.steps import Call, Done, Steps, arun
from guardrail.gateway.request import RequestContext

T = TypeVar("T")

_GRACE_SECONDS = 0.5
"""How long a request that is cancelled waits for its check, so that the audit log learns what had gone out."""


async def paced(context: RequestContext, steps: Steps[T]) -> T:
    return await arun(_checks_in_thread(steps, context.is_large))


async def paced_call(context: RequestContext, codec: Codec, transport: Transport, *, is_stream: bool) -> Any:
    """Run a guarded call. It gives a `WholeReply` or an `AsyncStream`."""
    if is_stream:
        return await _PacedStream(codec, transport).open(context.is_large)
    return await paced(context, answer(codec, transport))


class _PacedStream(AsyncStream[Any]):
    async def open(self, is_large: bool) -> _PacedStream:
        self._steps = _checks_in_thread(self._steps, is_large)
        await anext(self)  # the first item only says that the upstream is open
        return self


def _checks_in_thread(steps: Steps[T], is_large: bool) -> Steps[T]:
    """The same steps, with their checks in a thread. A large request's prompt is built there too.

    Passing a stream's events on stays on the loop, since a thread for each event would cost more than the event.
    """
    resume, in_thread = partial(steps.send, None), is_large
    cancelled: BaseException | None = None
    is_owed = False  # whether the steps have yet to be told of it
    while True:
        if in_thread:
            step = asyncio.ensure_future(asyncio.to_thread(_next_of, resume))
            patience = _GRACE_SECONDS if cancelled else None
            try:
                yield Call(partial(asyncio.wait, [step], timeout=patience), blocking=False)
            except asyncio.CancelledError as error:
                cancelled, is_owed = error, True
                yield Call(partial(asyncio.wait, [step], timeout=_GRACE_SECONDS), blocking=False)
            if cancelled and step.cancel():  # a thread cannot be stopped, but the steps go no further
                raise cancelled
            request = step.result()
        else:
            request = _next_of(resume)
        if request is CHECKING or request is CHECKED:
            resume, in_thread = partial(steps.send, None), request is CHECKING
        elif isinstance(request, Done):
            if cancelled:
                raise cancelled
            value: T = request.value
            return value
        elif cancelled and is_owed:
            resume, is_owed = partial(steps.throw, cancelled), False
        else:
            try:
                resume = partial(steps.send, (yield request))
            except GeneratorExit:
                raise
            except BaseException as error:
                resume = partial(steps.throw, error)
                cancelled = cancelled if isinstance(error, Exception) else error


def _next_of(resume: Callable[[], Any]) -> Any:
    try:
        return resume()
    except StopIteration as end:
        return Done(end.value)
