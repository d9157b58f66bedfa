"""A stream of Anthropic's events through the gate."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from anthropic import types

from guardrail._engine.prompt import Message
from guardrail._engine.relay import Relay
from guardrail._engine.steps import Emit, Steps
from guardrail._types.claims import Span
from guardrail.adapters._sdk import UNREADABLE, total_usage, usage_of, without_extras

if TYPE_CHECKING:
    from guardrail.adapters._anthropic import MessagesApi


class MessagesRelay(Relay):
    """Released text goes into blocks of our own. Other blocks pass, renumbered."""

    def __init__(self, api: MessagesApi, start: Callable[[list[Message]], Any]) -> None:
        super().__init__(api.exchange, start, api.shape)
        self.awaits_tool_calls = api.offers_tools
        self._api = api
        self._usages: list[Any] = []

    def carriers(self, text: str) -> Sequence[Span]:
        return self._api.carriers(text)

    def begin(self) -> None:
        self._usage: Any = None
        self._ending: Any = {"stop_reason": "end_turn", "stop_sequence": None}
        self._block: Any = None
        self._unfed: list[str] = []
        self._citations: list[Any] = []
        self._count = 0
        self._is_writing = self._has_started = False
        self._after_text: list[list[Any]] = []
        """The events of blocks that follow text. Blocks cannot interleave, so these wait for its last sentence."""

    def carry(self, item: Any) -> Steps[None]:
        lane = self.lanes[0]
        if item.type == "message_start":
            self._usage, self._has_started = item.message.usage, True
            message = without_extras(item.message).model_copy(update={"content": []})
            yield from self.forward(types.RawMessageStartEvent.construct(type="message_start", message=message))
        elif item.type == "message_delta":
            counts = {name: count for name, count in item.usage if count is not None}
            self._usage = self._usage.model_copy(update=counts) if self._usage else item.usage
            self._ending, lane.usage = without_extras(item.delta), usage_of(self._usage)
            self._usages.append(self._usage)
            lane.has_declined = item.delta.stop_reason == "refusal"
        elif item.type == "message_stop":
            lane.is_complete = True
        elif item.type.startswith("content_block_"):
            self._block = getattr(item, "content_block", self._block)
            if self._block is not None:
                yield from self._carry_text(item) if self._block.type == "text" else self._carry_other(item)

    def _carry_text(self, event: Any) -> Steps[None]:
        part: Any = getattr(event, "content_block", None) or getattr(event, "delta", None)
        self._citations += getattr(part, "citations", None) or ([part.citation] if hasattr(part, "citation") else [])
        if not isinstance(text := getattr(part, "text", ""), str):
            return self.lanes[0].gate.fail(UNREADABLE)
        self._unfed.append(text)
        # A block's citations may come after its text, so a block that could have some waits for its end.
        if part is None or not (self._citations or self._api.citations.documents):
            text = self._api.citations.marked("".join(self._unfed), self._citations, self.exchange.evidence)
            self._unfed, self._citations = [], []
            yield from self._write((yield from self.lanes[0].feed(text)))
        return None

    def _carry_other(self, event: Any) -> Steps[None]:
        block, lane = self._api.carried(self._block), self.lanes[0]
        delta = getattr(event, "delta", None)
        if block is None or (delta and delta.type not in ("input_json_delta", "signature_delta")):
            return
        is_start = event.type == "content_block_start"
        if block.type == "tool_use":
            self.awaits_tool_calls = True
            given = json.dumps(block.input) if is_start and block.input else getattr(delta, "partial_json", None)
            lane.feed_tool_call(event.index, block.name if is_start else None, given)
        event = event.model_copy(update={"content_block": block} if is_start else {})
        if is_start and (lane.gate.context.draft or block.type == "tool_use" or self._after_text):
            self._after_text.append([])
        if self._after_text:
            self._after_text[-1].append(event)
        else:
            yield from self.forward(self._numbered(event))

    def _numbered(self, event: Any) -> Any:
        self._count += event.type == "content_block_start"
        event.index = self._count - 1
        return event

    def _write(self, cleared: str) -> Steps[None]:
        for text, citations in self._api.citations.split(cleared):
            if not self._is_writing:
                self._is_writing = True
                yield self._emit(types.RawContentBlockStartEvent, "start", content_block={"type": "text", "text": ""})
            yield self._emit(types.RawContentBlockDeltaEvent, "delta", delta={"type": "text_delta", "text": text})
            for citation in citations:
                delta = {"type": "citations_delta", "citation": citation}
                yield self._emit(types.RawContentBlockDeltaEvent, "delta", delta=delta)
            if citations:
                yield from self._close_text()

    def _close_text(self) -> Steps[None]:
        if self._is_writing:
            self._is_writing = False
            yield self._emit(types.RawContentBlockStopEvent, "stop")

    def _emit(self, event_type: Any, name: str, **fields: Any) -> Emit:
        return Emit(self._numbered(event_type.construct(type=f"content_block_{name}", index=0, **fields)))

    def end(self) -> Steps[None]:
        lane, blank = self.lanes[0], self._api.blank_reply()
        if not self._has_started:
            yield Emit(types.RawMessageStartEvent.construct(type="message_start", message=blank))
        yield from self._write(lane.rest)
        yield from self._close_text()
        for events in self._after_text:
            is_whole = events[-1].type == "content_block_stop"
            if is_whole and not (lane.withholds_tool_calls and events[0].content_block.type == "tool_use"):
                for event in events:
                    yield Emit(self._numbered(event))
        ending = {"stop_reason": "refusal", "stop_sequence": None} if lane.result.status == "blocked" else self._ending
        usage = (total_usage(self._usages) or self._usage or blank.usage).to_dict()
        yield Emit(types.RawMessageDeltaEvent.construct(type="message_delta", delta=ending, usage=usage))
        yield Emit(types.RawMessageStopEvent.construct(type="message_stop"))
