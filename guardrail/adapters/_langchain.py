"""A LangChain chat model behind the gate, as a `Runnable`."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from langchain_core.exceptions import OutputParserException
from langchain_core.messages import AIMessageChunk, BaseMessage, convert_to_messages
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableConfig
from pydantic import BaseModel, ValidationError

from guardrail._errors import Blocked, InputError
from guardrail._evidence import EvidenceLike
from guardrail._exchange import Draft, Exchange
from guardrail._prompt import Message, ground, question_in
from guardrail._relay import Relay
from guardrail._replies import attach
from guardrail._steps import Call, Emit, Steps, arun, run
from guardrail._streams import AsyncStream, Stream
from guardrail._structured import Shape
from guardrail.adapters import _langchain_messages as lc
from guardrail.adapters._settings import Settings

_FINISH_KEYS = ("finish_reason", "stop_reason", "done_reason", "stopReason", "status")
# These integrations always say why a stream finished, so one that does not was cut off.
_REPORTS_FINISH = ("openai", "anthropic")


class CheckedDict(dict[str, Any]):
    """Structured output that `result_of` can be asked about."""


class GuardedRunnable(Runnable[Any, Any]):
    """Takes `{"question": …, "evidence": …}`, or a question if it has a retriever, and gives an `AIMessage`."""

    def __init__(self, model: Runnable[Any, Any], settings: Settings, *, is_structured: bool = False) -> None:
        self.name = "Guardrail"
        self._model = model
        self._settings = settings
        self._is_structured = is_structured or _ends_in_parser(model)
        self._shape = Shape.of(
            settings.guard, settings.prose_fields, self._is_structured or bool(_bound(model, "response_format"))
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

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        def answer(given: Any, run_manager: Any, config: RunnableConfig) -> Any:
            return run(self._answer(given, config, kwargs, False))

        return self._call_with_config(answer, input, config)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        async def answer(given: Any, run_manager: Any, config: RunnableConfig) -> Any:
            return await arun(self._answer(given, config, kwargs, True))

        return await self._acall_with_config(answer, input, config)

    def stream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Iterator[Any]:
        def chunks(inputs: Iterator[Any], run_manager: Any, config: RunnableConfig) -> Iterator[Any]:
            [given] = inputs
            if self._is_structured:
                yield run(self._answer(given, config, kwargs, False))
                return
            with run(self._stream(given, config, kwargs, False)) as stream:
                yield from stream

        return self._transform_stream_with_config(iter([input]), chunks, config)

    def astream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> AsyncIterator[Any]:
        async def only_input() -> AsyncIterator[Any]:
            yield input

        async def chunks(inputs: AsyncIterator[Any], run_manager: Any, config: RunnableConfig) -> AsyncIterator[Any]:
            [given] = [item async for item in inputs]
            if self._is_structured:
                yield await arun(self._answer(given, config, kwargs, True))
                return
            async with await arun(self._stream(given, config, kwargs, True)) as stream:
                async for chunk in stream:
                    yield chunk

        return self._atransform_stream_with_config(only_input(), chunks, config)

    def _open(
        self, given: Any, config: RunnableConfig, options: dict[str, Any], in_async: bool
    ) -> Steps[tuple[Exchange, Callable[[list[Message]], list[Any]], Shape, bool]]:
        conversation, evidence = _read_input(given)
        evidence = options.pop("evidence", evidence)
        name = getattr(self._model, "model_name", None)
        exchange = yield from self._settings.open(
            question_in(conversation), evidence, name, in_async=in_async, config=config
        )
        offers_tools = bool(options.get("tools") or _bound(self._model, "tools"))
        shape = (
            Shape.of(exchange.guard, self._settings.prose_fields, True)
            if options.get("response_format")
            else self._shape
        )
        grounded = ground(conversation, exchange.guard, exchange.evidence.values(), offers_tools=offers_tools)
        return exchange, lambda added: convert_to_messages([*grounded, *added]), shape, offers_tools

    def _answer(self, given: Any, config: RunnableConfig, options: dict[str, Any], in_async: bool) -> Steps[Any]:
        exchange, messages, shape, offers_tools = yield from self._open(
            given, config, options := dict(options), in_async
        )
        quiet, invoke = lc.quiet_config(config), self._model.ainvoke if in_async else self._model.invoke

        def send(added: list[Message]) -> Steps[Draft]:
            try:
                call = partial(invoke, messages(added), quiet, **options)
                output = yield Call(partial(lc.quietly, call, quiet, in_async), blocking=False)
            except Exception as error:
                if not quotes_draft(error):
                    raise
                return Draft(
                    [], fault=f"the structured output cannot be read: {type(error).__name__}", is_structured=True
                )
            return self._read(output, shape)

        drafts = (yield from exchange.converse(send)) if offers_tools or not exchange.lacks_evidence else []
        result = yield from exchange.decide()
        output = drafts[-1].reply if drafts else None
        if not self._is_structured and isinstance(output, BaseMessage | str | None):
            return lc.checked_message(drafts, result)
        if output is None or result.status == "blocked":
            raise Blocked(result)
        return attach(CheckedDict(output) if isinstance(output, dict) else output, result)

    def _read(self, output: Any, shape: Shape) -> Draft:
        guard = self._settings.guard
        if isinstance(output, BaseMessage):
            return lc.read_message(output, shape, guard.refusal)
        if isinstance(output, str):
            return shape.read([output])
        if isinstance(output, dict) and isinstance(output.get("raw"), BaseMessage):
            raise InputError("include_raw would return the unchecked message; use result_of(output) instead")
        draft = Shape.of(guard, self._settings.prose_fields, True).read([as_json(output)] if output is not None else [])
        draft.reply = output
        return draft

    def _stream(self, given: Any, config: RunnableConfig, options: dict[str, Any], in_async: bool) -> Steps[Any]:
        exchange, messages, shape, offers_tools = yield from self._open(
            given, config, options := dict(options), in_async
        )
        quiet = lc.quiet_config(config)

        def start(added: list[Message]) -> Any:
            if in_async:
                return lc.quiet_astream(self._model.astream(messages(added), quiet, **options), quiet)
            return lc.quiet_stream(self._model.stream(messages(added), quiet, **options), quiet)

        relay = _ChunkRelay(exchange, start, shape)
        relay.awaits_tool_calls = offers_tools
        calls_model = offers_tools or not exchange.lacks_evidence
        return (yield from (AsyncStream if in_async else Stream).opened(relay, calls_model=calls_model))


class _ChunkRelay(Relay):
    def __init__(self, exchange: Exchange, start: Callable[[list[Message]], Any], shape: Shape) -> None:
        super().__init__(exchange, start, shape)
        self._usages: list[Any] = []

    def begin(self) -> None:
        self._metadata: dict[str, Any] = {}
        self._id: str | None = None
        self._usages.append(None)

    def carry(self, item: Any) -> Steps[None]:
        lane = self.lanes[0]
        if not isinstance(item, BaseMessage | str):
            raise InputError("this model streams structured output; wrap it with prose_fields and call invoke()")
        chunk = AIMessageChunk(content=item) if isinstance(item, str) else item
        self._id = self._id or chunk.id
        self._metadata.update(chunk.response_metadata)
        self._usages[-1] = lc.total_usage([self._usages[-1], getattr(chunk, "usage_metadata", None)])
        lane.usage, lane.has_declined = lc.usage_in(self._usages[-1]), lane.has_declined or lc.has_declined(chunk)
        if cleared := (yield from lane.feed(str(chunk.text))):
            yield Emit(AIMessageChunk(content=cleared, id=self._id))
        if not isinstance(chunk, AIMessageChunk):  # a model that cannot stream sends one whole message
            chunk = AIMessageChunk(content="", tool_calls=getattr(chunk, "tool_calls", []))
        for call in chunk.tool_call_chunks:
            lane.feed_tool_call(call["id"] if call["index"] is None else call["index"], call["name"], call["args"])
        if chunk.tool_call_chunks:
            self.awaits_tool_calls = True
            yield from self.forward(
                AIMessageChunk(content="", id=self._id, tool_call_chunks=chunk.tool_call_chunks), lane
            )

    def drained(self) -> Steps[None]:
        has_finished = any(self._metadata.get(key) for key in _FINISH_KEYS)
        self.lanes[0].is_complete = has_finished or self._metadata.get("model_provider") not in _REPORTS_FINISH
        yield from ()

    def end(self) -> Steps[None]:
        lane = self.lanes[0]
        last = AIMessageChunk(
            content=lane.rest, id=self._id, usage_metadata=lc.total_usage(self._usages), chunk_position="last"
        )
        yield Emit(lc.stamped(last, self._metadata, lane.result))


def quotes_draft(error: Exception) -> bool:
    """Whether it is a parser's error, whose message or attributes hold the model's text."""
    name = type(error).__name__
    is_parsing = isinstance(error, OutputParserException | ValidationError | json.JSONDecodeError)
    return is_parsing or name.endswith(("FinishReasonError", "RefusalError")) or "StructuredOutput" in name


def as_json(output: Any) -> str:
    if isinstance(output, BaseModel):
        return output.model_dump_json()
    is_dataclass = dataclasses.is_dataclass(output) and not isinstance(output, type)
    return json.dumps(dataclasses.asdict(output) if is_dataclass else output, default=str)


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


def _read_input(given: Any) -> tuple[list[Any], EvidenceLike | None]:
    if not isinstance(given, Mapping):
        return _as_conversation(given), None
    question = next((given[key] for key in ("question", "input", "messages") if key in given), None)
    if question is None:
        raise InputError(f'the input has no "question" or "input" key; it has {sorted(map(str, given))}')
    evidence = next((given[key] for key in ("evidence", "context") if key in given), None)
    return _as_conversation(given.get("chat_history") or []) + _as_conversation(question), evidence


def _as_conversation(given: Any) -> list[Any]:
    """Questions and system prompts become dicts, which the prompt builder reads; the rest stay as they are."""
    if isinstance(given, PromptValue):
        given = given.to_messages()
    if not isinstance(given, str | BaseMessage | list | tuple):
        raise InputError(f"the input must be a question, messages or a dict, not {type(given).__name__}")
    roles = {"human": "user", "system": "system"}
    return [
        {"role": roles[message.type], "content": message.content, "name": message.name}
        if message.type in roles
        else message
        for message in convert_to_messages([given] if isinstance(given, str | BaseMessage) else given)
    ]
