"""Work written once, as a generator of requests, and the sync and async drivers that carry it out.

The core does no I/O. It yields a `Call` for a model, a source, a log or a slow check and is sent the outcome, or has
the exception thrown in. It yields an `Emit` to hand a stream's reader its next item.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine, Generator
from typing import Any, NamedTuple, TypeAlias, TypeVar

from guardrail.types.errors import InputError

T = TypeVar("T")

_GRACE_SECONDS = 1.0
_running: set[object] = set()
"""An event loop keeps only weak references to its tasks."""


class Call(NamedTuple):
    function: Callable[[], Any]
    """May return an awaitable, which only the async driver can finish."""
    blocking: bool = True
    """Whether the async driver must keep it off the event loop."""
    on_cancel: Callable[[], None] | None = None
    """If given, cancelling the task that waits for the call does not end it: this is called, and it goes on."""
    async_function: Callable[[], Awaitable[Any]] | None = None
    """If given, the async driver awaits this in place of `function`, and so blocks no thread."""


class Emit(NamedTuple):
    item: Any


Steps: TypeAlias = Generator[Call | Emit, Any, T]


class Done(NamedTuple):
    value: Any


def advance(steps: Steps[Any], error: BaseException | None = None) -> Emit | Done:
    """Run to the next `Emit`, or to the end."""
    outcome = None
    while isinstance(request := _resume(steps, outcome, error), Call):
        try:
            outcome, error = request.function(), None
            if hasattr(outcome, "__await__"):
                _refuse_awaitable(outcome)
        except BaseException as raised:
            error = raised
    return request


async def aadvance(steps: Steps[Any], error: BaseException | None = None) -> Emit | Done:
    outcome = None
    while isinstance(request := _resume(steps, outcome, error), Call):
        try:
            outcome, error = await (_shielded if request.on_cancel else _perform)(request), None
        except BaseException as raised:  # cancellation too, so that the steps can close their upstream
            error = raised
    return request


async def _perform(call: Call) -> Any:
    import asyncio

    if call.async_function:
        return await call.async_function()
    outcome = await asyncio.to_thread(_without_stop, call.function) if call.blocking else call.function()
    return await outcome if isinstance(outcome, Awaitable) else outcome


async def _shielded(call: Call) -> Any:
    import asyncio

    task = asyncio.ensure_future(_perform(call))
    _running.add(task)
    task.add_done_callback(_forget)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        if call.on_cancel:
            call.on_cancel()
        await asyncio.wait([task], timeout=_GRACE_SECONDS)  # the loop may close as soon as the caller has left
        raise


def _forget(task: Any) -> None:
    _running.discard(task)
    if not task.cancelled():
        task.exception()  # with the caller gone, there is no one to tell


def run(steps: Steps[T]) -> T:
    value: T = advance(steps)[0]
    return value


async def arun(steps: Steps[T]) -> T:
    value: T = (await aadvance(steps))[0]
    return value


def is_async(function: object) -> bool:
    from inspect import iscoroutinefunction

    return iscoroutinefunction(function) or iscoroutinefunction(getattr(function, "__call__", None))  # noqa: B004


def _resume(steps: Steps[Any], outcome: object, error: BaseException | None) -> Call | Emit | Done:
    try:
        return steps.send(outcome) if error is None else steps.throw(error)
    except StopIteration as end:
        return Done(end.value)


def _without_stop(function: Callable[[], Any]) -> Any:
    try:
        return function()
    except StopIteration as stop:  # a future cannot carry it, and its awaiter would hang
        raise RuntimeError("a function raised StopIteration") from stop


def _refuse_awaitable(outcome: object) -> None:
    if isinstance(outcome, Coroutine):
        outcome.close()
    raise InputError("an async function was used in a sync call; use acheck, aask, astream or an async client")
