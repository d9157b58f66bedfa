"""A stream of Responses API events. Messages are written anew from cleared text; other items pass, renumbered."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from guardrail._engine.action import Release
from guardrail._engine.codec import Piece
from guardrail.adapters import _response_items as items
from guardrail.adapters._carriers import CarriedCitations
from guardrail.adapters._codec import Json, error_in, only, text_of
from guardrail.adapters._ordered import OrderedTranslator, Slot

_OPENINGS = ("response.created", "response.queued", "response.in_progress")
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


class ResponsesTranslator(OrderedTranslator):
    def __init__(self, blank: Json, own_instructions: Any, refusal: str, carried: CarriedCitations) -> None:
        super().__init__()
        self._response = blank
        self._own_instructions = own_instructions
        self._refusal = refusal
        self._carried = carried
        self._by_key: dict[object, Slot] = {}
        self._places: dict[Slot, int] = {}
        """Our output index of each item that has begun to go out."""
        self._written: dict[Slot, list[str]] = {}
        self._closed: dict[Slot, Json] = {}
        self._has_opened = self._has_calls = False
        self._ending: str | None = None
        self._error: Json | None = None
        self._sequence = 0

    @property
    def has_tool_calls(self) -> bool:
        return self._has_calls

    def take(self, event: Any) -> Iterator[Piece]:
        kind = event.get("type") or ("error" if event.get("error") else event["type"])
        key = _key_of(event)
        if kind == "response.output_text.delta":
            slot = self._by_key.get(key) or self._add(key, items.blank_message())
            yield from self._piece(slot, text_of(event["delta"])) if slot.is_text else ()
        elif kind.startswith("response.output_item.") and event.get("item"):
            yield from self._take_item(kind, key, event["item"])
        elif kind in _OPENINGS:
            self._response, self._has_opened = dict(event["response"].items()), True
            self._held.append({"type": kind, "response": self._enveloped([])})
        elif kind in _ENDINGS:
            self._response, self._ending = dict(event["response"].items()), kind
            if not self._slots:  # a server that does not stream its items
                for index, item in enumerate(self._response.get("output") or ()):
                    yield from self._take_item("response.output_item.added", index, item)
                    yield from self._take_item("response.output_item.done", index, item)
        elif kind == "error":
            self._error = error_in(event) or only(event, ("code", "message", "param"))
        elif (other := self._by_key.get(key)) and other.value["type"] not in ("message", "reasoning"):
            other.events.append(event)

    def _add(self, key: object, item: Json) -> Slot:
        slot = self._by_key[key] = Slot(item, is_text=item["type"] == "message")
        self._slots.append(slot)
        self._has_calls = self._has_calls or items.is_for_caller(item)
        return slot

    def _take_item(self, kind: str, key: object, item: Json) -> Iterator[Piece]:
        slot = self._by_key.get(key) or self._add(key, item)
        slot.is_done = kind.endswith(".done")
        if not slot.is_text:
            slot.value = item
            slot.events.append({"type": kind, "item": item})
        elif slot.is_done:
            text, slot.value = items.text_in(item, self._refusal), item
            if not slot.taken:
                yield from self._piece(slot, text)

    def _as_taken(self, slot: Slot) -> Json:
        """A message with the text that was checked, whatever the event that closed it says."""
        text = "".join(slot.taken)
        if not slot.is_text or (slot.is_done and text == items.text_in(slot.value, self._refusal)):
            return slot.value
        return slot.value | {"status": "incomplete", "content": [{"type": "output_text", "text": text}]}

    def reply(self) -> Json:
        status = self._response.get("status") if self._ending else None
        status = "failed" if self._ending == "response.failed" else status
        output = [self._as_taken(slot) for slot in self._slots]
        return self._response | {
            "output": output,
            "status": status,
            "error": self._error or self._response.get("error"),
        }

    def has_ended(self, choice: int, is_drained: bool) -> bool:
        return bool(self._ending or self._error)

    def give(self, cleared: Sequence[Piece]) -> Iterator[Json]:
        return map(self._numbered, super().give(cleared))

    def _at(self, slot: Slot) -> Json:
        return {"item_id": slot.value.get("id"), "output_index": self._places[slot], "content_index": 0}

    def _write(self, slot: Slot, text: str) -> Iterator[Json]:
        if slot not in self._places:
            place, self._written[slot] = self._places.setdefault(slot, len(self._places)), []
            empty = items.with_text(slot.value | {"content": [], "status": "in_progress"}, "", self._carried)
            yield {"type": "response.output_item.added", "output_index": place, "item": empty | {"content": []}}
            yield {"type": "response.content_part.added", **self._at(slot), "part": empty["content"][0]}
        self._written[slot].append(text)
        yield {
            "type": "response.output_text.delta",
            **self._at(slot),
            "delta": self._carried.plain(text),
            "logprobs": [],
        }

    def _close(self, slot: Slot, release: Release | None) -> Iterator[Json]:
        if slot not in self._places:
            return
        given, at = self._as_taken(slot), self._at(slot)
        if len(given["content"]) != 1 or not slot.is_done:
            given = given | {"content": [], "status": "completed"}
        message = self._closed[slot] = items.with_text(given, "".join(self._written[slot]), self._carried)
        [part] = message["content"]
        for index, annotation in enumerate(part.get("annotations") or ()):
            yield {
                "type": "response.output_text.annotation.added",
                **at,
                "annotation_index": index,
                "annotation": annotation,
            }
        yield {"type": "response.output_text.done", **at, "text": part["text"], "logprobs": []}
        yield {"type": "response.content_part.done", **at, "part": part}
        yield {"type": "response.output_item.done", "output_index": at["output_index"], "item": message}

    def _pass(self, slot: Slot, release: Release | None) -> Iterator[Json]:
        if release and slot not in self._places and items.carried_item(slot.value, release) is None:
            return
        place = self._places.setdefault(slot, len(self._places))
        for event in slot.events:
            yield (
                event
                | {"output_index": place}
                | ({"item": items.without_words(event["item"])} if "item" in event else {})
            )

    def end(self, replies: Sequence[Any], releases: Sequence[Release]) -> Iterator[Json]:
        return map(self._numbered, self._end(replies, releases[0]))

    def _end(self, replies: Sequence[Any], release: Release) -> Iterator[Json]:
        if not (self._has_opened or self._places):
            self._held.append({"type": "response.created", "response": self._enveloped([]) | {"status": "in_progress"}})
        yield from self._finish(release, items.blank_message())
        output = [
            self._closed.get(slot) or (slot.value if release.keeps_reasoning else items.without_words(slot.value))
            for slot in self._places
        ]
        response = items.concluded(self._enveloped(output), replies, release)
        if self._error:
            yield {"type": "error", "code": None, "param": None, "message": "", **self._error}
        if release.result.provider_error and not self._ending:
            error = only(self._error, ("code", "message")) if self._error else items.CUT_OFF
            yield {"type": "response.failed", "response": response | {"status": "failed", "error": error}}
        else:  # a block ends in "completed" whatever its status, since most readers wait for that event
            yield {
                "type": "response.completed" if release.says_blocked or not self._ending else self._ending,
                "response": response,
            }

    def _enveloped(self, output: list[Json]) -> Json:
        return items.enveloped(self._response, output, self._own_instructions)

    def _numbered(self, event: Json) -> Json:
        self._sequence += 1
        return event | {"sequence_number": self._sequence - 1}


def _key_of(event: Json) -> object:
    """Which item it belongs to. llama.cpp's server gives no index."""
    if (index := event.get("output_index")) is not None:
        return index
    item = event.get("item") or {}
    return event.get("item_id") or item.get("id") or item.get("call_id") or 0
