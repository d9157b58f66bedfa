"""A LangChain model's chunks through the gate."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from langchain_core.messages import AIMessageChunk, BaseMessage

from guardrail._engine.exchange import Exchange
from guardrail._engine.prompt import Message
from guardrail._engine.relay import Relay
from guardrail._engine.steps import Emit, Steps
from guardrail._engine.structured import Shape
from guardrail._types.errors import InputError
from guardrail.adapters import _langchain_messages as lc

_FINISH_KEYS = ("finish_reason", "stop_reason", "done_reason", "stopReason", "status")
# These integrations always say why a stream finished, so one that does not was cut off.
_REPORTS_FINISH = ("openai", "anthropic")


class ChunkRelay(Relay):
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
