"""The codec for LangChain's messages and chunks, and for the structured output of its chat models."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from langchain_core.exceptions import OutputParserException
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolMessage, convert_to_messages
from langchain_core.messages.ai import add_ai_message_chunks
from pydantic import BaseModel, ValidationError

from guardrail.adapters.anthropic.messages import THINKING, is_carried
from guardrail.adapters.codec import (
    FAILED,
    FILTERED,
    OUT_OF_TOKENS,
    Json,
    StreamedText,
    after_reasoning,
    kind_of_finish,
    prompt_for,
    searches_in,
)
from guardrail.adapters.gathering import ToolCalls, ToolResult
from guardrail.adapters.langchain import messages as lc
from guardrail.adapters.langchain.messages import BlockCitations
from guardrail.adapters.openai.search import including_results
from guardrail.adapters.settings import PreparedCall
from guardrail.engine.action import Release
from guardrail.engine.codec import Codec, Piece, Translator
from guardrail.engine.conversation import Message, last_question
from guardrail.engine.gate import PROVIDER_ERROR, Draft
from guardrail.engine.prompt import ground
from guardrail.engine.replies import attach
from guardrail.engine.structured import Shape
from guardrail.types.claims import Span
from guardrail.types.errors import InputError
from guardrail.types.result import Blocked, ProviderError, Usage

# These integrations always say why a stream finished, so one that does not was cut off.
_REPORTS_FINISH = ("openai", "anthropic")
_FAILED = {*FAILED, "failed", "cancelled", "schema_enforcement_failed"}
_CUT_SHORT = {
    **dict.fromkeys(("length", "max_tokens", "model_context_window_exceeded"), OUT_OF_TOKENS),
    "incomplete": "the response is incomplete",
    "content_filter": FILTERED,
}


class ChunkTranslator(Translator):
    def __init__(self, *, offers_tools: bool) -> None:
        self._offers_tools = offers_tools
        self._text = StreamedText()
        self._metadata: Json = {}
        self._id: str | None = None
        self._usage: Any = None
        self._has_declined = self._has_thinking = self._has_words = False
        self._calls: dict[object, tuple[list[str], list[str]]] = {}
        self._unsent_calls: list[AIMessageChunk] = []
        self._unsent_text: list[str] = []
        self._state: list[tuple[list[Json], Json]] = []
        """Each chunk's other blocks and fields, which go out only if the turn goes on."""
        self._other_blocks: list[Json] = []

    @property
    def has_tool_calls(self) -> bool:
        return bool(self._calls)

    def take(self, event: Any) -> Iterator[Piece]:
        chunk = _as_chunk(event)
        self._id = self._id or chunk.id
        self._metadata.update(chunk.response_metadata)
        self._usage = lc.total_usage([self._usage, chunk.usage_metadata])
        self._has_declined = self._has_declined or lc.has_declined(chunk)
        self._take_state(chunk)
        if text := str(chunk.text):
            yield self._text.take(text)
        for call in chunk.tool_call_chunks:
            name, arguments = self._calls.setdefault(call["id"] if call["index"] is None else call["index"], ([], []))
            name.append(call["name"] or "")
            arguments.append(call["args"] or "")
        if chunk.tool_call_chunks:
            self._unsent_calls.append(AIMessageChunk(content="", id=self._id, tool_call_chunks=chunk.tool_call_chunks))

    def _take_state(self, chunk: BaseMessage) -> None:
        blocks, fields = [block for block in lc.blocks_in(chunk) if block["type"] != "text"], lc.state_in(chunk)
        if blocks or fields:
            self._state.append((blocks, fields))
            self._other_blocks += filter(lc.is_state, blocks)
        is_claude = self._metadata.get("model_provider") == "anthropic"
        for block in blocks if self._offers_tools else ():
            if block["type"] in THINKING or (is_claude and block["type"] == "reasoning"):
                self._has_thinking = True
                self._has_words = self._has_words or bool(block.get("thinking") or block.get("reasoning"))

    def give(self, cleared: Sequence[Piece]) -> Iterator[Any]:
        """The chunks that may go out now.

        Claude's thinking must come before the text of a turn that calls a tool, so its words hold that text back.
        """
        self._unsent_text += [piece.text for piece in cleared]
        if self._unsent_text and not self._has_words:
            if self._has_thinking:
                blocks = [block for each, _ in self._state for block in each]
                self._state, self._has_thinking = [([], fields) for _, fields in self._state], False
                yield from (AIMessageChunk(content=[block], id=self._id) for block in blocks)
            text, self._unsent_text = "".join(self._unsent_text), []
            yield AIMessageChunk(content=text, id=self._id)
        if not self._other_blocks:  # or the calls' chunks would put an empty string before the blocks
            calls, self._unsent_calls = self._unsent_calls, []
            yield from calls

    def reply(self) -> Any:
        calls = [
            {"name": "".join(name), "args": "".join(rest), "id": None, "error": None}
            for name, rest in self._calls.values()
        ]
        return AIMessage(
            [self._text.text, *self._other_blocks],
            additional_kwargs={"refusal": self._has_declined},
            invalid_tool_calls=calls,  # the one list whose arguments may be unparsed
            response_metadata=self._metadata,
            usage_metadata=self._usage,
        )

    def has_ended(self, choice: int, is_drained: bool) -> bool:
        has_finished = any(self._metadata.get(key) not in (None, "", "in_progress") for key in lc.FINISH_KEYS)
        return has_finished or (is_drained and self._metadata.get("model_provider") not in _REPORTS_FINISH)

    def end(self, replies: Sequence[Any], releases: Sequence[Release]) -> Iterator[Any]:
        [release] = releases
        has_state = any(lc.is_state(block) for blocks, _ in self._state for block in blocks)
        state = self._state if release.keeps_reasoning else []
        blocks = [
            block for each, _ in state for block in each if has_state and is_carried(block, release, len(replies))
        ]
        first_call = next((n for n, block in enumerate(blocks) if not lc.is_state(block)), len(blocks))
        text = "".join([*self._unsent_text, release.text])
        if blocks:
            said = [{"type": "text", "text": text}] if text else []
            ordered, text = [*blocks[:first_call], *said, *blocks[first_call:]], ""
            yield from (AIMessageChunk(content=[block], id=self._id) for block in ordered)
        yield from (AIMessageChunk(content="", id=self._id, additional_kwargs=fields) for _, fields in state if fields)
        yield from () if release.withholds_tool_calls else self._unsent_calls
        usage = lc.total_usage([getattr(reply, "usage_metadata", None) for reply in replies])
        last = AIMessageChunk(content=text, id=self._id, usage_metadata=usage, chunk_position="last")
        yield lc.stamped(last, self._metadata, release, has_blocks=bool(blocks))

    def end_monitored(self, releases: Sequence[Release]) -> Iterator[Any]:
        result = releases[0].result
        yield attach(AIMessageChunk(content="", id=self._id, response_metadata={"guardrail": result.to_dict()}), result)


class WholeMessageTranslator(ChunkTranslator):
    """Adds up a stream that has the provider's own citations, and sends it on as one checked chunk."""

    def __init__(self, citations: BlockCitations) -> None:
        super().__init__(offers_tools=False)
        self._citations = citations
        self._chunks: list[AIMessageChunk] = []

    def take(self, event: Any) -> Iterator[Piece]:
        self._chunks.append(chunk := _as_chunk(event))
        return super().take(chunk)

    def reply(self) -> Any:
        return add_ai_message_chunks(*self._chunks) if self._chunks else AIMessage("")

    def end(self, replies: Sequence[Any], releases: Sequence[Release]) -> Iterator[Any]:
        chunk = _as_chunk(lc.checked_message(replies, releases[0], self._citations))
        yield attach(chunk.model_copy(update={"chunk_position": "last"}), releases[0].result)


def _as_chunk(event: object) -> AIMessageChunk:
    if isinstance(event, AIMessageChunk):
        return event
    if isinstance(event, BaseMessage):  # a model that cannot stream sends one whole message
        return AIMessageChunk(**{name: value for name, value in event if name != "type"})
    if isinstance(event, str):
        return AIMessageChunk(content=event)
    raise InputError("this model streams structured output; wrap it with prose_fields and call invoke()")


class Unparsable(NamedTuple):
    """Stands in for a reply that a parser refused, since the parser's error holds the model's text."""

    error: Exception


class MessageCodec(Codec):
    def __init__(self, opened: PreparedCall, shape: Shape, *, tools: Sequence[Any], is_parsed: bool = False) -> None:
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
        """Whether the stream is checked only at its end, as when a provider's citations may follow their text."""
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
        earlier = (last_question(self.opened.info.messages) or 0) if is_rewritten else 0
        messages = [*map(lc.without_thinking, given[:earlier]), *given[earlier:]]
        for place in self.opened.gathered.of_tools:
            assert isinstance(place, int)
            content = self.opened.shown(place, messages[place].content)
            messages[place] = messages[place].model_copy(update={"content": content})
        return messages

    def grounded(self, added: list[Message]) -> Any:
        messages = ground(
            self.with_results(self.opened.info.messages, is_rewritten=True),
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
        reasons = [kind_of_finish(message.response_metadata.get(key)) for key in lc.FINISH_KEYS]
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
    """Make the call, and return an `Unparsable` if its parser raises."""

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
