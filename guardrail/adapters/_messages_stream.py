"""A stream of Anthropic's events. Text blocks are written anew from cleared text; other blocks pass, renumbered."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from guardrail._engine.action import Release
from guardrail._engine.codec import Piece
from guardrail.adapters import _message_blocks as blocks
from guardrail.adapters._carriers import CarriedCitations
from guardrail.adapters._codec import Json, error_in, only, text_of, usage_field
from guardrail.adapters._ordered import OrderedTranslator, Slot


@dataclass
class _StreamedBlock:
    slot: Slot
    value: Json
    texts: list[str] = field(default_factory=list)
    """Its text or its JSON, as it came."""
    fed: int = 0
    """How many of those the gate has had."""

    def whole(self) -> Json:
        text = "".join(self.texts)
        return self.value | ({"text": text} if self.slot.is_text else {"input": text or self.value.get("input")})


class MessagesTranslator(OrderedTranslator):
    def __init__(
        self, blank: Json, citations: blocks.NativeCitations, carried: CarriedCitations, *, offers_tools: bool
    ) -> None:
        super().__init__()
        self._blank = blank
        self._citations = citations
        self._carried = carried
        self._offers_tools = offers_tools
        self._blocks: list[_StreamedBlock] = []
        self._by_index: dict[object, _StreamedBlock] = {}
        """Some compatible servers stop their blocks only at the end."""
        self._usage: Json | None = None
        self._ending: Json = {}
        self._error: Json | None = None
        self._has_started = self._has_stopped = self._has_calls = self._is_writing = False
        self._attempts = 1
        self._count = 0

    @property
    def has_tool_calls(self) -> bool:
        return self._has_calls

    def take(self, event: Any) -> Iterator[Piece]:
        kind = event["type"]
        if kind.startswith("content_block_"):
            if kind == "content_block_start":
                self._open(event["content_block"])
                self._by_index[event.get("index")] = self._blocks[-1]
            if self._blocks:
                block = self._by_index.get(event.get("index"), self._blocks[-1])
                yield from (self._take_text if block.slot.is_text else self._take_other)(block, event)
        elif kind == "message_start":
            self._usage, self._has_started = dict((event["message"].get("usage") or {}).items()), True
            self._held.append({"type": kind, "message": only(event["message"], blocks.MESSAGE) | {"content": []}})
        elif kind == "message_delta":
            counts = {name: count for name, count in (event.get("usage") or {}).items() if count is not None}
            self._usage, self._ending = (self._usage or {}) | counts, only(event["delta"], blocks.MESSAGE)
        elif kind == "message_stop":
            self._has_stopped = True
        elif kind == "error":
            self._error = error_in(event) or {"type": "api_error", "message": ""}
        elif kind == "ping" and not self._held:
            self._held.append({"type": "ping"})

    def _open(self, block: Json) -> None:
        is_text = block["type"] == "text"
        if not (is_text and self._slots and self._slots[-1].is_text):
            if self._slots and self._slots[-1].is_text:
                self._slots[-1].is_done = True
            self._slots.append(Slot(block, is_text))
        self._blocks.append(_StreamedBlock(self._slots[-1], block | {"citations": []} if is_text else block))
        self._has_calls = self._has_calls or block["type"] == "tool_use"

    def _take_text(self, block: _StreamedBlock, event: Json) -> Iterator[Piece]:
        part, cited = event.get("content_block") or event.get("delta") or {}, block.value["citations"]
        cited += part.get("citations") or ([part["citation"]] if part.get("citation") else [])
        block.texts.append(text_of(part.get("text")))
        # A block's citations may come after its text, so a block that could have some waits for its end.
        if not part or not (cited or self._citations.has_documents):
            text, block.fed = "".join(block.texts[block.fed :]), len(block.texts)
            yield from self._piece(block.slot, self._citations.marked(text, cited))

    def _take_other(self, block: _StreamedBlock, event: Json) -> Iterator[Piece]:
        block.slot.events.append(event)
        block.slot.is_done = event["type"] == "content_block_stop"
        block.texts.append(text_of((event.get("delta") or {}).get("partial_json")))
        return iter(())

    def reply(self) -> Json:
        content = [block.whole() for block in self._blocks]
        return {"content": content, "usage": self._usage, "error": self._error, **self._ending}

    def has_ended(self, choice: int, is_drained: bool) -> bool:
        return self._has_stopped or bool(self._error)

    def _waits(self, slot: Slot) -> bool:
        """Thinking must come first in a turn that calls a tool, and its words must not come at all in any other."""
        if slot.value["type"] not in blocks.THINKING or not self._offers_tools:
            return bool(slot.value["type"] == "tool_use")
        return not slot.is_done or _has_words(slot)

    def _pass(self, slot: Slot, release: Release | None) -> Iterator[Json]:
        if release is None:
            is_carried = self._offers_tools or slot.value["type"] not in blocks.THINKING
        else:
            has_begun = not slot.events or slot.events[0]["type"] != "content_block_start"
            is_carried = has_begun or (slot.is_done and blocks.is_carried(slot.value, release, self._attempts))
            is_carried = is_carried and not (has_begun and slot.value["type"] in blocks.THINKING)
        return map(self._numbered, slot.events if is_carried else ())

    def _write(self, slot: Slot, text: str) -> Iterator[Json]:
        for stretch, citations in self._carried.split(text):
            if not self._is_writing:
                self._is_writing = True
                yield self._numbered({"type": "content_block_start", "content_block": {"type": "text", "text": ""}})
            deltas = [{"type": "citations_delta", "citation": citation} for citation in citations]
            for delta in ({"type": "text_delta", "text": stretch}, *deltas):
                yield self._numbered({"type": "content_block_delta", "delta": delta})
            if citations:
                yield from self._close(slot, None)

    def _close(self, slot: Slot, release: Release | None) -> Iterator[Json]:
        if self._is_writing:
            self._is_writing = False
            yield self._numbered({"type": "content_block_stop"})

    def _numbered(self, event: Json) -> Json:
        self._count += event["type"] == "content_block_start"
        return event | {"index": self._count - 1}

    def end(self, replies: Sequence[Any], releases: Sequence[Release]) -> Iterator[Json]:
        [release], self._attempts = releases, len(replies)
        if not (self._has_started or self._count):
            self._held.append({"type": "message_start", "message": self._blank | {"stop_reason": None}})
        yield from self._finish(release, {"type": "text"})
        if self._error:
            yield {"type": "error", "error": self._error}
            return
        ending = {"stop_reason": None if replies else "end_turn", "stop_sequence": None, **self._ending}
        if release.says_blocked:
            ending |= {"stop_reason": "refusal", "stop_sequence": None}
        yield {"type": "message_delta", "delta": ending, "usage": self._blank["usage"], **usage_field(replies)}
        yield {"type": "message_stop"}


def _has_words(slot: Slot) -> bool:
    return bool(slot.value.get("thinking")) or any((event.get("delta") or {}).get("thinking") for event in slot.events)
