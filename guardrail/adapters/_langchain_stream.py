"""A LangChain model's chunks. Those that go out are built anew."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import add_ai_message_chunks

from guardrail._engine.action import Release
from guardrail._engine.codec import Piece, Translator
from guardrail._engine.replies import attach
from guardrail._types.errors import InputError
from guardrail.adapters import _langchain_messages as lc
from guardrail.adapters._codec import Json
from guardrail.adapters._langchain_citations import BlockCitations
from guardrail.adapters._message_blocks import THINKING, is_carried
from guardrail.adapters._reasoning import StreamedText

# These integrations always say why a stream finished, so one that does not was cut off.
_REPORTS_FINISH = ("openai", "anthropic")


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
        """Claude's thinking must come before the text of a turn that calls a tool, so its words hold that text back."""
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
    """For a reply with the provider's own citations, which is added up, checked, and sent on as one chunk."""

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
