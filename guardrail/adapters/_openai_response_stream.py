"""A stream of Responses API events through the gate."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from openai.types import responses as types

from guardrail._engine.prompt import Message
from guardrail._engine.relay import Relay
from guardrail._engine.steps import Emit, Steps
from guardrail.adapters._openai_response_items import awaits_caller, cleaned, is_carried, mark_blocked, text_message
from guardrail.adapters._sdk import UNREADABLE, total_usage, usage_of, without_extras

if TYPE_CHECKING:
    from guardrail.adapters._openai_responses import ResponsesApi

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


class ResponsesRelay(Relay):
    """All released text goes into one message of our own. Tool items pass, renumbered."""

    def __init__(self, api: ResponsesApi, start: Callable[[list[Message]], Any]) -> None:
        super().__init__(api.exchange, start, api.shape)
        self.awaits_tool_calls = api.offers_tools
        self._api = api
        self._usages: list[Any] = []

    def begin(self) -> None:
        self._response: Any = None
        self._items: list[Any] = []
        self._places: dict[int, int] = {}
        """From the upstream's output index to ours."""
        self._message_id = "msg_guardrail"
        self._text_at: dict[str, Any] = {}
        self._text: list[str] = []
        self._sequence = -1

    def carry(self, item: Any) -> Steps[None]:
        kind, lane = item.type, self.lanes[0]
        if kind == "response.output_text.delta":
            if not isinstance(item.delta, str):
                lane.gate.fail(UNREADABLE)
            elif cleared := (yield from lane.feed(item.delta)):
                yield from self._write(cleared)
        elif kind == "response.created":
            self._response = without_extras(item.response).model_copy(update={"output": []})
            yield from self.forward(self._event(types.ResponseCreatedEvent, "created", response=self._response))
        elif kind in _ENDINGS:
            self._response, lane.is_complete = without_extras(item.response), kind != "response.failed"
            self._usages.append(item.response.usage)
            lane.usage = usage_of(item.response.usage)
        elif kind.startswith("response.output_item.") and getattr(item, "item", None):
            yield from self._carry_item(item)
        elif kind.startswith("response.refusal."):
            lane.has_declined = True
        elif getattr(item, "output_index", None) in self._places and "_call" in kind:
            yield from self.forward(self._renumbered(item), lane)

    def _carry_item(self, event: Any) -> Steps[None]:
        item, lane, is_new = event.item, self.lanes[0], event.type.endswith("added")
        if item.type == "message":
            if is_new and self._message_id != "msg_guardrail":
                if cleared := (yield from lane.feed("\n\n")):
                    yield from self._write(cleared)
            elif is_new and not self._text_at:
                self._message_id = item.id
        elif is_carried(item):
            if (place := self._places.setdefault(event.output_index, len(self._items))) == len(self._items):
                self._items.append(None)
            self._items[place] = cleaned(item)
            if awaits_caller(item):
                self.awaits_tool_calls = True
                lane.feed_tool_call(
                    place, *("", "") if is_new else (getattr(item, "name", ""), getattr(item, "arguments", ""))
                )
            yield from self.forward(
                self._renumbered(event, item=self._items[place]), lane if awaits_caller(item) else None
            )

    def _write(self, text: str) -> Steps[None]:
        if not self._text_at:
            place = len(self._items)
            self._text_at = {"item_id": self._message_id, "output_index": place, "content_index": 0}
            self._items.append(text_message(self._message_id, None))
            yield Emit(
                self._event(
                    types.ResponseOutputItemAddedEvent, "output_item.added", output_index=place, item=self._items[place]
                )
            )
            part = text_message("", "").content[0]
            yield Emit(
                self._event(types.ResponseContentPartAddedEvent, "content_part.added", **self._text_at, part=part)
            )
        self._text.append(text)
        yield Emit(
            self._event(types.ResponseTextDeltaEvent, "output_text.delta", **self._text_at, delta=text, logprobs=[])
        )

    def end(self) -> Steps[None]:
        lane = self.lanes[0]
        if self._response is None:
            self._response = self._api.blank_reply()
            yield Emit(self._event(types.ResponseCreatedEvent, "created", response=self._response))
        if lane.withholds_tool_calls:
            self._items = [item for item in self._items if not awaits_caller(item)]
        if lane.rest:
            yield from self._write(lane.rest)
        if self._text_at:
            yield from self._close_message()
        response = self._response.model_copy(update={"output": self._items, "usage": total_usage(self._usages)})
        if lane.result.status == "blocked":
            mark_blocked(response)
        # Always "completed", whatever the status: the SDK's helper and most readers wait for that event.
        yield Emit(self._event(types.ResponseCompletedEvent, "completed", response=response))

    def _close_message(self) -> Steps[None]:
        text, at = "".join(self._text), self._text_at
        message = self._items[at["output_index"]] = text_message(self._message_id, text)
        yield Emit(self._event(types.ResponseTextDoneEvent, "output_text.done", **at, text=text, logprobs=[]))
        yield Emit(self._event(types.ResponseContentPartDoneEvent, "content_part.done", **at, part=message.content[0]))
        yield Emit(
            self._event(
                types.ResponseOutputItemDoneEvent, "output_item.done", output_index=at["output_index"], item=message
            )
        )

    def _event(self, event_type: Any, name: str, **fields: Any) -> Any:
        self._sequence += 1
        return event_type.construct(type=f"response.{name}", sequence_number=self._sequence, **fields)

    def _renumbered(self, event: Any, **changes: Any) -> Any:
        self._sequence += 1
        place = self._places[event.output_index]
        return event.model_copy(update={"output_index": place, "sequence_number": self._sequence, **changes})
