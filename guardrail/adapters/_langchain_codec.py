"""The codec for LangChain's messages, and for the structured output of its parsers."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from langchain_core.exceptions import OutputParserException
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_messages
from pydantic import BaseModel, ValidationError

from guardrail._engine.action import Release
from guardrail._engine.codec import Codec, Translator
from guardrail._engine.conversation import Message, last_question
from guardrail._engine.draft import PROVIDER_ERROR, Draft
from guardrail._engine.prompt import ground
from guardrail._engine.replies import attach
from guardrail._engine.structured import Shape
from guardrail._types.claims import Span
from guardrail._types.errors import InputError
from guardrail._types.result import Blocked, ProviderError, Usage
from guardrail.adapters import _langchain_messages as lc
from guardrail.adapters._chat_fields import FAILED
from guardrail.adapters._codec import FILTERED, OUT_OF_TOKENS, prompt_for, searches_in
from guardrail.adapters._gathering import ToolCalls, ToolResult
from guardrail.adapters._langchain_citations import BlockCitations
from guardrail.adapters._langchain_stream import ChunkTranslator, WholeMessageTranslator
from guardrail.adapters._openai_search import including_results
from guardrail.adapters._reasoning import after_reasoning
from guardrail.adapters._settings import Opened

_FAILED = {*FAILED, "failed", "cancelled", "schema_enforcement_failed"}
_CUT_SHORT = {
    **dict.fromkeys(("length", "max_tokens", "model_context_window_exceeded"), OUT_OF_TOKENS),
    "incomplete": "the response is incomplete",
    "content_filter": FILTERED,
}


class Unparsable(NamedTuple):
    """What stands for a reply that a parser refused. Its error holds the model's text."""

    error: Exception


class MessageCodec(Codec):
    def __init__(self, opened: Opened, shape: Shape, *, tools: Sequence[Any], is_parsed: bool = False) -> None:
        """`is_parsed` says that the model ends in a parser."""
        exchange, offers_tools = opened.exchange, bool(tools)
        super().__init__(
            exchange, shape, calls_model=offers_tools or not exchange.lacks_evidence, offers_tools=offers_tools
        )
        self.opened = opened
        self.searches = searches_in({"tools": tools}, exchange.policy)
        self.prompt = prompt_for(exchange, self.searches)
        self.citations = BlockCitations(opened, self.searches)
        self._is_parsed = is_parsed

    @property
    def reads_whole(self) -> bool:
        """A provider's citations may come after the text that rests on them."""
        return super().reads_whole or self.citations.are_expected

    def search_options(self, model: Any, given: Mapping[str, Any]) -> dict[str, Any]:
        """What the call needs besides the `given` arguments, so that a hosted search returns its text."""
        if "file_search" not in self.searches:
            return {}
        own = given.get("include") or lc.bound(model, "include") or getattr(lc.layers_of(model)[-1], "include", None)
        return {"include": including_results(own)}

    def carriers(self, text: str) -> Sequence[Span]:
        return self.citations.carried.spans_in(text)

    def with_results(self, given: Sequence[Any], *, is_rewritten: bool) -> list[Any]:
        """The model sees each tool result as evidence under its IDs. The caller's own messages are not changed.

        `is_rewritten` says that earlier turns are no longer as the model saw them.
        """
        earlier = (last_question(self.opened.brief.messages) or 0) if is_rewritten else 0
        messages = [*map(lc.without_thinking, given[:earlier]), *given[earlier:]]
        for place in self.opened.gathered.of_tools:
            assert isinstance(place, int)
            content = self.opened.shown(place, messages[place].content)
            messages[place] = messages[place].model_copy(update={"content": content})
        return messages

    def grounded(self, added: list[Message]) -> Any:
        messages = ground(
            self.with_results(self.opened.brief.messages, is_rewritten=True),
            self.prompt,
            self.opened.passed,
            offers_tools=self.offers_tools,
            wants_example=not self.shape.is_json,
        )
        return convert_to_messages([*messages, *added])

    def read(self, reply: Any) -> list[Draft]:
        if isinstance(reply, Unparsable):
            return [_unparsable(reply.error)]
        if isinstance(reply, BaseMessage | str):
            return [self.read_message(AIMessage(reply) if isinstance(reply, str) else reply, self.shape)]
        if isinstance(reply, dict) and isinstance(reply.get("raw"), BaseMessage):
            raise InputError("include_raw would return the unchecked message; use result_of(output) instead")
        shape = Shape.of(self.exchange.policy, self.shape.prose_fields, True)
        return [shape.read([] if reply is None else [_as_json(reply)])]

    def read_message(self, message: BaseMessage, shape: Shape) -> Draft:
        calls = [*getattr(message, "tool_calls", ()), *getattr(message, "invalid_tool_calls", ())]
        blocks = lc.blocks_in(message)
        text = self.citations.text_of(blocks) if self.citations.are_expected else str(message.text)
        text = after_reasoning(text) or (self.exchange.refusal if lc.has_declined(message) else "")
        draft = shape.read([text], [(call["name"] or "", call["args"]) for call in calls])
        reasons = [str(message.response_metadata.get(key)).lower() for key in lc.FINISH_KEYS]
        usage = getattr(message, "usage_metadata", None)
        return draft._replace(
            usage=Usage(usage["input_tokens"], usage["output_tokens"]) if usage else None,
            has_tool_calls=draft.has_tool_calls or "pause_turn" in reasons or lc.awaits_caller(blocks),
            evidence=self.citations.found_in(blocks),
            failure=PROVIDER_ERROR if _FAILED.intersection(reasons) else None,
            cut_short=next(filter(None, map(_CUT_SHORT.get, reasons)), None),
        )

    def write(self, replies: Sequence[Any], releases: Sequence[Release]) -> Any:
        [release], output = releases, replies[-1] if replies else None
        if not self._is_parsed and isinstance(output, BaseMessage | str | Unparsable | None):
            return lc.checked_message(replies, release, self.citations)
        if output is None or release.result.status == "blocked":
            raise (ProviderError if release.result.provider_error else Blocked)(release.result)
        return output

    def monitored(self, reply: Any, releases: Sequence[Release]) -> Any:
        if isinstance(reply, Unparsable):
            raise reply.error
        if not isinstance(reply, BaseMessage | str):
            return reply
        message = AIMessage(reply) if isinstance(reply, str) else reply
        metadata = {**message.response_metadata, "guardrail": releases[0].result.to_dict()}
        return attach(message.model_copy(update={"response_metadata": metadata}), releases[0].result)

    def translator(self) -> Translator:
        if self.citations.are_expected:
            return WholeMessageTranslator(self.citations)
        return ChunkTranslator(offers_tools=self.offers_tools)


def tool_results(messages: Sequence[Any], is_trusted: Callable[[object], bool]) -> Iterator[ToolResult]:
    calls = ToolCalls()
    question = last_question(messages) or 0
    for place, message in enumerate(messages):
        calls.update({call["id"]: (call["name"], call["args"]) for call in getattr(message, "tool_calls", ())})
        is_result = isinstance(message, ToolMessage) and message.status != "error"
        if is_result and is_trusted(calls.name(message.tool_call_id) or message.name):
            yield ToolResult(
                place, message.content, place < question, message.artifact, calls.describe(message.tool_call_id)
            )


def catching(call: Callable[[Any], Any], in_async: bool) -> Callable[[Any], Any]:
    """The call, with an `Unparsable` in place of a parser's error."""

    def sent(request: Any) -> Any:
        try:
            return call(request)
        except Exception as error:
            return _caught(error)

    async def awaited(request: Any) -> Any:
        try:
            return await call(request)
        except Exception as error:
            return _caught(error)

    return awaited if in_async else sent


def _caught(error: Exception) -> Unparsable:
    name = type(error).__name__
    is_parsing = isinstance(error, OutputParserException | ValidationError | json.JSONDecodeError)
    if is_parsing or name.endswith(("FinishReasonError", "RefusalError")) or "StructuredOutput" in name:
        return Unparsable(error)
    raise error


def _unparsable(error: Exception) -> Draft:
    name = type(error).__name__
    if name == "LengthFinishReasonError" and not error.completion.choices[0].message.content:  # type: ignore[attr-defined]
        return Draft([], cut_short=OUT_OF_TOKENS, is_structured=True)
    return Draft([], fault=f"the structured output cannot be read: {name}", is_structured=True)


def _as_json(output: Any) -> str:
    if isinstance(output, BaseModel):
        return output.model_dump_json()
    is_dataclass = dataclasses.is_dataclass(output) and not isinstance(output, type)
    return json.dumps(dataclasses.asdict(output) if is_dataclass else output, default=str)
