"""OpenAI's Responses API."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from openai.types import responses as types

from guardrail._exchange import Draft
from guardrail._prompt import Message, ground
from guardrail._relay import Relay
from guardrail._result import Result
from guardrail._steps import Emit, Steps
from guardrail.adapters._sdk import UNREADABLE, Api, Request, text_of, total_usage, usage_of, without_extras

_TOOL_ITEMS = ("_call", "_output", "_request", "_tools", "compaction")
_RUN_BY_PROVIDER = ("web_search", "file_search", "code_interpreter", "mcp_call", "mcp_list", "compaction")
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


class ResponsesApi(Api):
    conversation_key = "input"
    unguardable: ClassVar[Mapping[str, str]] = {"background": "make the call in the foreground, or stream it"}
    decisive = ("text",)

    def asks_for_json(self) -> bool:
        wanted = (self.request.get("text") or {}).get("format")
        return bool(wanted) and wanted != {"type": "text"}

    def grounded(self, added: list[Message]) -> Request:
        evidence = self.exchange.evidence.values()
        items = ground(self.conversation, self.guard, evidence, offers_tools=self.offers_tools, text_type="input_text")
        return {**self.request, "input": items + added}

    def read(self, reply: Any) -> list[Draft] | None:
        if not isinstance(reply, types.Response) or reply.status not in ("completed", "incomplete", None):
            return None
        output: list[Any] = reply.output
        texts = [
            "".join(text_of(part.text) if part.type == "output_text" else self.guard.refusal for part in item.content)
            for item in output
            if item.type == "message"
        ]
        calls = [(getattr(item, "name", ""), getattr(item, "arguments", {})) for item in output if _awaits_caller(item)]
        return [self.shape.read(texts, calls)]

    def blank_reply(self) -> Any:
        return types.Response.construct(
            id="resp_guardrail",
            object="response",
            created_at=time.time(),
            model=self.exchange.model or "",
            status="completed",
            output=[],
            parallel_tool_calls=False,
            tool_choice="none",
            tools=[],
        )

    def write(self, reply: Any, verdicts: Sequence[tuple[Draft, Result]]) -> None:
        [(draft, result)] = verdicts
        is_blocked = result.status == "blocked"
        messages = [item for item in reply.output if item.type == "message"]
        output = [_cleaned(item) for item in reply.output if item.type == "message" or _is_carried(item)]
        if is_blocked and draft.is_structured:
            output = [item for item in output if not _awaits_caller(item)]
        if draft.is_replaced_in(result) or any(
            part.type != "output_text" for item in messages for part in item.content
        ):
            place = output.index(messages[0]) if messages else len(output)
            output = [item for item in output if item.type != "message"]
            if result.answer:
                output.insert(place, _message(messages[-1].id if messages else "msg_guardrail", result.answer))
        without_extras(reply).output = output
        if is_blocked:
            _mark_blocked(reply)

    def parsed(self, reply: Any, parser: Callable[[Any], Any], is_withheld: list[bool]) -> Any:
        return types.ParsedResponse.construct(**reply.to_dict()) if is_withheld[0] else parser(reply)

    def relay(self, start: Callable[[list[Message]], Any]) -> Relay:
        return _ResponsesRelay(self, start)


def _is_carried(item: Any) -> bool:
    """Other than messages, only kinds that are known to hold no prose get through."""
    return bool(item.type == "reasoning" or item.type.endswith(_TOOL_ITEMS))


def _awaits_caller(item: Any) -> bool:
    return bool(item.type.endswith(("_call", "_request")) and not item.type.startswith(_RUN_BY_PROVIDER))


def _cleaned(item: Any) -> Any:
    """A reasoning item stays, without its words, because the next request of a tool loop needs it."""
    if item.type == "reasoning":
        kept = item.to_dict().keys() & {"id", "type", "encrypted_content", "status"}
        return types.ResponseReasoningItem.construct(summary=[], **{name: getattr(item, name) for name in kept})
    if item.type == "message":
        for part in without_extras(item).content:
            without_extras(part)
    return item


def _message(item_id: str, text: str | None) -> Any:
    content = [] if text is None else [{"type": "output_text", "text": text, "annotations": []}]
    status = "in_progress" if text is None else "completed"
    return types.ResponseOutputMessage.construct(
        id=item_id, type="message", role="assistant", status=status, content=content
    )


def _mark_blocked(reply: Any) -> None:
    reply.status, reply.incomplete_details = "incomplete", types.response.IncompleteDetails(reason="content_filter")


class _ResponsesRelay(Relay):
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
        elif _is_carried(item):
            if (place := self._places.setdefault(event.output_index, len(self._items))) == len(self._items):
                self._items.append(None)
            self._items[place] = _cleaned(item)
            if _awaits_caller(item):
                self.awaits_tool_calls = True
                lane.feed_tool_call(place, None, None) if is_new else lane.feed_tool_call(
                    place, getattr(item, "name", ""), getattr(item, "arguments", "")
                )
            yield from self.forward(
                self._renumbered(event, item=self._items[place]), lane if _awaits_caller(item) else None
            )

    def _write(self, text: str) -> Steps[None]:
        if not self._text_at:
            place = len(self._items)
            self._text_at = {"item_id": self._message_id, "output_index": place, "content_index": 0}
            self._items.append(_message(self._message_id, None))
            yield Emit(
                self._event(
                    types.ResponseOutputItemAddedEvent, "output_item.added", output_index=place, item=self._items[place]
                )
            )
            part = _message("", "").content[0]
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
            self._items = [item for item in self._items if not _awaits_caller(item)]
        if lane.rest:
            yield from self._write(lane.rest)
        if self._text_at:
            yield from self._close_message()
        response = self._response.model_copy(update={"output": self._items, "usage": total_usage(self._usages)})
        if lane.result.status == "blocked":
            _mark_blocked(response)
        # Always "completed", whatever the status: the SDK's helper and most readers wait for that event.
        yield Emit(self._event(types.ResponseCompletedEvent, "completed", response=response))

    def _close_message(self) -> Steps[None]:
        text, at = "".join(self._text), self._text_at
        message = self._items[at["output_index"]] = _message(self._message_id, text)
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
