"""A LangChain chat model behind the gate, as a `Runnable`."""

from __future__ import annotations

import dataclasses
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig

from guardrail._engine.draft import Draft
from guardrail._engine.exchange import Exchange
from guardrail._engine.prompt import Message, ground, question_in
from guardrail._engine.replies import attach
from guardrail._engine.steps import Call, Steps, arun, run
from guardrail._engine.streams import AsyncStream, Stream
from guardrail._engine.structured import Shape
from guardrail._types.errors import InputError
from guardrail._types.result import Blocked
from guardrail.adapters import _langchain_messages as lc
from guardrail.adapters._langchain_quiet import quiet_config, quiet_stream, quietly, unobserved
from guardrail.adapters._langchain_stream import ChunkRelay
from guardrail.adapters._settings import Settings


class CheckedDict(dict[str, Any]):
    """Structured output that `result_of` can be asked about."""


class _Request(NamedTuple):
    exchange: Exchange
    start: Callable[[list[Message]], Any]
    shape: Shape
    offers_tools: bool


class GuardedRunnable(Runnable[Any, Any]):
    """Takes `{"question": …, "evidence": …}`, or a question if it has a retriever, and gives an `AIMessage`."""

    def __init__(self, model: Runnable[Any, Any], settings: Settings, *, is_structured: bool = False) -> None:
        self.name = "Guardrail"
        self._model = model
        self._settings = settings
        self._is_structured = is_structured or _ends_in_parser(model)
        self._shape = Shape.of(
            settings.policy, settings.prose_fields, self._is_structured or bool(_bound(model, "response_format"))
        )

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> GuardedRunnable:
        return GuardedRunnable(self._model.bind_tools(tools, **options), self._settings)  # type: ignore[attr-defined]

    def with_structured_output(
        self, schema: Any, *, prose_fields: Sequence[str] | None = None, **options: Any
    ) -> GuardedRunnable:
        """A blocked draft raises `Blocked`, since the schema has no place for the refusal."""
        if options.get("include_raw"):
            raise InputError("include_raw would return the unchecked message; use result_of(output) instead")
        settings = dataclasses.replace(self._settings, prose_fields=prose_fields or self._settings.prose_fields)
        model = self._model.with_structured_output(schema, **options)  # type: ignore[attr-defined]
        return GuardedRunnable(model, settings, is_structured=True)

    # Not only the model runs unobserved: a validator or a judge may hand the draft to another model.

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        def answer(given: Any, run_manager: Any, config: RunnableConfig) -> Any:
            with unobserved(quiet_config(config)):
                return run(self._answer(given, config, kwargs, False))

        return self._call_with_config(answer, input, config)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        async def answer(given: Any, run_manager: Any, config: RunnableConfig) -> Any:
            with unobserved(quiet_config(config)):
                return await arun(self._answer(given, config, kwargs, True))

        return await self._acall_with_config(answer, input, config)

    def stream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Iterator[Any]:
        def chunks(inputs: Iterator[Any], run_manager: Any, config: RunnableConfig) -> Iterator[Any]:
            [given], quiet = inputs, quiet_config(config)
            with unobserved(quiet):
                stream = run(self._stream(given, config, kwargs, False))
            yield from quiet_stream(stream, quiet)

        if self._is_structured:
            return super().stream(input, config, **kwargs)
        return self._transform_stream_with_config(iter([input]), chunks, config)

    def astream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> AsyncIterator[Any]:
        async def only_input() -> AsyncIterator[Any]:
            yield input

        async def chunks(inputs: AsyncIterator[Any], run_manager: Any, config: RunnableConfig) -> AsyncIterator[Any]:
            [given], quiet = [item async for item in inputs], quiet_config(config)
            with unobserved(quiet):
                stream = await arun(self._stream(given, config, kwargs, True))
            async with aclosing(stream):
                while (chunk := await quietly(partial(anext, stream, None), quiet, True)) is not None:
                    yield chunk

        if self._is_structured:
            return super().astream(input, config, **kwargs)
        return self._atransform_stream_with_config(only_input(), chunks, config)

    def _open(
        self, given: Any, config: RunnableConfig, options: dict[str, Any], in_async: bool, method: str
    ) -> Steps[_Request]:
        conversation, evidence = lc.read_input(given)
        settings, options = self._settings, dict(options)
        name, evidence = getattr(self._model, "model_name", None), options.pop("evidence", evidence)
        exchange = yield from settings.open(question_in(conversation), evidence, name, in_async=in_async, config=config)
        offers_tools = bool(options.get("tools") or _bound(self._model, "tools"))
        shape = (
            Shape.of(settings.policy, settings.prose_fields, True) if options.get("response_format") else self._shape
        )
        messages = ground(
            conversation,
            exchange.prompt,
            exchange.evidence.values(),
            offers_tools=offers_tools,
            wants_example=not shape.is_json,
        )
        call = getattr(self._model, f"a{method}" if in_async else method)
        return _Request(
            exchange,
            lambda added: call(convert_to_messages([*messages, *added]), quiet_config(config), **options),
            shape,
            offers_tools,
        )

    def _answer(self, given: Any, config: RunnableConfig, options: dict[str, Any], in_async: bool) -> Steps[Any]:
        exchange, start, shape, offers_tools = yield from self._open(given, config, options, in_async, "invoke")

        def send(added: list[Message]) -> Steps[Draft]:
            try:
                output = yield Call(partial(start, added), blocking=False)
            except Exception as error:
                return lc.unparsable(error)
            return self._read(output, shape, exchange.refusal)

        drafts = (yield from exchange.converse(send)) if offers_tools or not exchange.lacks_evidence else []
        release = yield from exchange.decide()
        result = release.result
        output = drafts[-1].reply if drafts else None
        if not self._is_structured and isinstance(output, BaseMessage | str | None):
            return lc.checked_message(drafts, release)
        if output is None or result.status == "blocked":
            raise Blocked(result)
        return attach(CheckedDict(output) if isinstance(output, dict) else output, result)

    def _read(self, output: Any, shape: Shape, refusal: str) -> Draft:
        if isinstance(output, BaseMessage):
            return lc.read_message(output, shape, refusal)
        if isinstance(output, str):
            return shape.read([output])
        if isinstance(output, dict) and isinstance(output.get("raw"), BaseMessage):
            raise InputError("include_raw would return the unchecked message; use result_of(output) instead")
        draft = Shape.of(self._settings.policy, self._settings.prose_fields, True).read(
            [lc.as_json(output)] if output is not None else []
        )
        draft.reply = output
        return draft

    def _stream(self, given: Any, config: RunnableConfig, options: dict[str, Any], in_async: bool) -> Steps[Any]:
        exchange, start, shape, offers_tools = yield from self._open(given, config, options, in_async, "stream")
        relay = ChunkRelay(exchange, start, shape)
        relay.awaits_tool_calls = offers_tools
        calls_model = offers_tools or not exchange.lacks_evidence
        return (yield from (AsyncStream if in_async else Stream).opened(relay, calls_model=calls_model))


def _bound(model: Any, name: str) -> Any:
    """An argument bound to the model, under any retries, fallbacks and further bindings."""
    while model is not None:
        fields = getattr(model, "__dict__", {})
        if value := (fields.get("kwargs") or {}).get(name):
            return value
        model = fields.get("bound") or fields.get("runnable") or fields.get("first")
    return None


def _ends_in_parser(model: Any) -> bool:
    """Whether it came from `with_structured_output`."""
    return bool(_bound(model, "ls_structured_output_format"))
