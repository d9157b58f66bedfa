"""A model that is a plain function: messages in, text out."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from inspect import isasyncgenfunction, isgeneratorfunction
from typing import Any

from guardrail._engine.call import answer
from guardrail._engine.codec import Transport
from guardrail._engine.judging import JudgeModel
from guardrail._engine.prompt import as_messages
from guardrail._engine.replies import attach
from guardrail._engine.steps import Steps, arun, is_async, run
from guardrail._engine.streams import AsyncStream, Stream
from guardrail._types.errors import InputError
from guardrail._types.evidence import EvidenceLike
from guardrail._types.result import Result
from guardrail.adapters._endpoint import Endpoint
from guardrail.adapters._gathering import results_in_chat
from guardrail.adapters._settings import Brief, Settings
from guardrail.adapters._text import TextCodec
from guardrail.support.judge.models import FunctionJudge, ProvidersJudge


class CheckedText(str):
    """The released text of a wrapped function. `result_of` gives its result."""


def ask(
    settings: Settings,
    model: Callable[..., Any],
    question: object,
    evidence: EvidenceLike | None,
    in_async: bool,
    options: dict[str, Any] | None = None,
) -> Steps[Result]:
    codec = yield from _open(settings, model, question, evidence, in_async, options)
    transport = Transport(partial(model, **options or {}), is_blocking=not is_async(model))
    return (yield from answer(codec, transport)).results[0]


def wrap_function(model: Callable[..., Any], settings: Settings) -> Callable[..., Any]:
    """The wrapper takes a question or messages, and `evidence`. Other keyword arguments go to the function."""
    if settings.prose_fields:
        raise InputError("a wrapped function returns text, which is checked whole; leave prose_fields out")

    def text(messages: object, evidence: EvidenceLike | None, options: dict[str, Any]) -> Steps[CheckedText]:
        result = yield from ask(settings, model, messages, evidence, is_async(model), options)
        return attach(CheckedText(result.answer), result)

    def guarded(messages: object, evidence: EvidenceLike | None = None, **options: Any) -> CheckedText:
        return run(text(messages, evidence, options))

    async def async_guarded(messages: object, evidence: EvidenceLike | None = None, **options: Any) -> CheckedText:
        return await arun(text(messages, evidence, options))

    def streaming(messages: object, evidence: EvidenceLike | None = None, **options: Any) -> Any:
        codec = run(_open(settings, model, messages, evidence, False, options))
        stream = AsyncStream if isasyncgenfunction(model) else Stream
        return stream.started(codec, Transport(partial(model, **options)))

    if isgeneratorfunction(model) or isasyncgenfunction(model):
        return streaming
    return async_guarded if is_async(model) else guarded


def _open(
    settings: Settings,
    model: Callable[..., Any],
    question: object,
    evidence: EvidenceLike | None,
    in_async: bool,
    options: dict[str, Any] | None = None,
) -> Steps[TextCodec]:
    if not callable(model):
        raise InputError(f"the model must be a function from messages to text, not {type(model).__name__}")
    messages = as_messages(question)
    brief = Brief(messages, getattr(model, "model_name", None), [*results_in_chat(messages, settings.policy)])
    opened = yield from settings.open(
        brief, evidence, in_async=in_async, judge=partial(_judge, settings, model, options or {})
    )
    return TextCodec(opened.exchange, opened)


def _judge(settings: Settings, model: Callable[..., Any], options: dict[str, Any]) -> JudgeModel | None:
    """A function may have state or side effects, so it is called a second time only if `support="judge"` asks."""
    name = settings.policy.judge_model
    if isinstance(model, Endpoint):
        return model.judge(name)
    if settings.policy.judge_stage is None:
        return None
    return ProvidersJudge(FunctionJudge(model, name or options.get("model")).complete)
