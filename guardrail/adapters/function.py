"""A model that is a plain function, which takes messages and gives a string or a stream of strings."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from functools import partial
from inspect import isasyncgenfunction, isgeneratorfunction
from typing import TYPE_CHECKING, Any

from guardrail.adapters.codec import StreamedText, after_reasoning
from guardrail.adapters.gathering import results_in_chat
from guardrail.adapters.openai.endpoint import Endpoint
from guardrail.adapters.settings import RequestInfo, Settings
from guardrail.engine.action import Release
from guardrail.engine.codec import Codec, Piece, Translator, Transport, answer
from guardrail.engine.conversation import Message
from guardrail.engine.exchange import Exchange
from guardrail.engine.gate import Draft
from guardrail.engine.judging import JudgeModel
from guardrail.engine.prompt import as_messages, ground
from guardrail.engine.relay import AsyncStream, Stream
from guardrail.engine.replies import attach
from guardrail.engine.steps import Steps, arun, is_async, run
from guardrail.engine.structured import Shape
from guardrail.support.judge.models import FunctionJudge, ProvidersJudge
from guardrail.types.errors import InputError
from guardrail.types.evidence import EvidenceLike
from guardrail.types.result import Result

if TYPE_CHECKING:
    from guardrail.adapters.settings import PreparedCall


class TextCodec(Codec):
    def __init__(self, exchange: Exchange, opened: PreparedCall | None) -> None:
        """Without `opened`, the text is already on its way, so there is no prompt and all of it is the draft."""
        super().__init__(exchange, Shape(), calls_model=opened is None or not exchange.lacks_evidence)
        self._opened = opened

    def grounded(self, added: list[Message]) -> Any:
        if self._opened is None:
            return None
        return ground(self._opened.with_results(), self.exchange.prompt, self._opened.passed) + added

    def read(self, reply: Any) -> list[Draft]:
        if isinstance(reply, Iterator | AsyncIterator):
            raise InputError("the model returned a stream; pass that to Guard.stream(), or wrap a generator function")
        if isinstance(reply, str):
            return [Draft([after_reasoning(reply) if self._opened else reply])]
        return [Draft([], fault=f"the model returned {type(reply).__name__}, not text")]

    def write(self, replies: Sequence[Any], releases: Sequence[Release]) -> Any:
        return releases[0].text

    def translator(self) -> Translator:
        return _TextTranslator(may_restart=self._opened is not None)


class _TextTranslator(Translator):
    is_metered = False

    def __init__(self, *, may_restart: bool) -> None:
        self.may_restart = may_restart
        self._text = StreamedText(may_restart=may_restart)

    def take(self, event: Any) -> Iterable[Piece]:
        if not isinstance(event, str):
            raise InputError(f"a stream's chunks must be strings, not {type(event).__name__}")
        return (self._text.take(event),)

    def give(self, cleared: Sequence[Piece]) -> Iterable[Any]:
        return cleared and [piece.text for piece in cleared]

    def reply(self) -> Any:
        return self._text.text

    def has_ended(self, choice: int, is_drained: bool) -> bool:
        return is_drained

    def end(self, replies: Sequence[Any], releases: Sequence[Release]) -> Iterable[Any]:
        return [text] if (text := releases[0].text) else []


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
    info = RequestInfo(messages, getattr(model, "model_name", None), [*results_in_chat(messages, settings.policy)])
    opened = yield from settings.open(
        info, evidence, in_async=in_async, judge=partial(_judge, settings, model, options or {})
    )
    return TextCodec(opened.exchange, opened)


def _judge(settings: Settings, model: Callable[..., Any], options: dict[str, Any]) -> JudgeModel | None:
    """The function as a judge, only if `support="judge"` asks for it, since it may have state or side effects."""
    name = settings.policy.judge_model
    if isinstance(model, Endpoint):
        return model.judge(name)
    if settings.policy.judge_stage is None:
        return None
    return ProvidersJudge(FunctionJudge(model, name or options.get("model")).complete)
