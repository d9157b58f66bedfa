"""A model that is a plain function: messages in, text out."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator
from functools import partial
from inspect import isasyncgenfunction, isgeneratorfunction
from typing import Any

from guardrail._engine.draft import Draft
from guardrail._engine.exchange import Exchange
from guardrail._engine.prompt import Message, as_messages, ground, question_in
from guardrail._engine.relay import TextRelay
from guardrail._engine.replies import attach
from guardrail._engine.steps import Call, Steps, arun, is_async, run
from guardrail._engine.streams import AsyncStream, Stream
from guardrail._engine.structured import Shape
from guardrail._types.errors import InputError
from guardrail._types.evidence import EvidenceLike
from guardrail._types.result import Result
from guardrail.adapters._settings import Settings


class CheckedText(str):
    """The released text of a wrapped function. `result_of` gives its result."""


def ask(
    settings: Settings, model: Callable[..., Any], question: object, evidence: EvidenceLike | None, in_async: bool
) -> Steps[Result]:
    exchange, call = yield from _open(settings, model, question, evidence, in_async)

    def send(added: list[Message]) -> Steps[Draft]:
        text = yield Call(partial(call, added), blocking=not is_async(model))
        if isinstance(text, str):
            return Draft([text])
        if isinstance(text, Iterator | AsyncIterator):
            raise InputError("the model returned a stream; pass that to Guard.stream(), or wrap a generator function")
        return Draft([], fault=f"the model returned {type(text).__name__}, not text")

    if not exchange.lacks_evidence:
        yield from exchange.converse(send)
    return (yield from exchange.decide()).result


def wrap_function(model: Callable[..., Any], settings: Settings) -> Callable[..., Any]:
    """The wrapper takes a question or messages, and `evidence`. Other keyword arguments go to the function."""
    if settings.prose_fields:
        raise InputError("a wrapped function returns text, which is checked whole; leave prose_fields out")

    def answer(messages: object, evidence: EvidenceLike | None, options: dict[str, Any]) -> Steps[CheckedText]:
        result = yield from ask(
            settings, partial(model, **options) if options else model, messages, evidence, is_async(model)
        )
        return attach(CheckedText(result.answer), result)

    def guarded(messages: object, evidence: EvidenceLike | None = None, **options: Any) -> CheckedText:
        return run(answer(messages, evidence, options))

    async def async_guarded(messages: object, evidence: EvidenceLike | None = None, **options: Any) -> CheckedText:
        return await arun(answer(messages, evidence, options))

    def streaming(messages: object, evidence: EvidenceLike | None = None, **options: Any) -> Any:
        exchange, call = run(_open(settings, partial(model, **options), messages, evidence, False))
        stream = AsyncStream if isasyncgenfunction(model) else Stream
        return stream.started(TextRelay(exchange, call, Shape()), calls_model=not exchange.lacks_evidence)

    if isgeneratorfunction(model) or isasyncgenfunction(model):
        return streaming
    return async_guarded if is_async(model) else guarded


def _open(
    settings: Settings, model: Callable[..., Any], question: object, evidence: EvidenceLike | None, in_async: bool
) -> Steps[tuple[Exchange, Callable[[list[Message]], Any]]]:
    if not callable(model):
        raise InputError(f"the model must be a function from messages to text, not {type(model).__name__}")
    conversation = as_messages(question)
    name = getattr(model, "model_name", None)
    exchange = yield from settings.open(question_in(conversation), evidence, name, in_async=in_async)
    return exchange, lambda added: model(ground(conversation, exchange.prompt, exchange.evidence.values()) + added)
