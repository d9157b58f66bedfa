"""The codec for OpenAI's Responses API, whole and streamed."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar
from uuid import uuid4

from guardrail.adapters.codec import (
    FILTERED,
    OUT_OF_TOKENS,
    CarriedCitations,
    Json,
    WireCodec,
    error_in,
    only,
    parts_after_reasoning,
    text_of,
    usage_field,
    usage_of,
)
from guardrail.adapters.gathering import ToolCalls, ToolResult
from guardrail.adapters.openai.search import found_by, including_results, marked, unmarked
from guardrail.adapters.ordered import OrderedTranslator, Slot
from guardrail.adapters.settings import RequestInfo
from guardrail.engine.action import Release
from guardrail.engine.codec import Piece, Translator
from guardrail.engine.conversation import Message, field_of, last_question, text_in
from guardrail.engine.gate import PROVIDER_ERROR, Draft
from guardrail.engine.policy import Policy
from guardrail.engine.prompt import ground, with_evidence, with_instructions
from guardrail.types.errors import InputError
from guardrail.types.result import ProviderError

RESPONSE = frozenset(
    "id object created_at completed_at status error incomplete_details model instructions metadata usage tools "
    "tool_choice tool_usage parallel_tool_calls max_tool_calls max_output_tokens temperature top_p top_logprobs text "
    "reasoning truncation background conversation previous_response_id prompt prompt_cache_key prompt_cache_options "
    "prompt_cache_retention prompt_cache_diagnostics input_transformations moderation image access_programs "
    "safety_identifier service_tier user store billing frequency_penalty presence_penalty content_filters".split()
)
_MESSAGE = frozenset("id type role status phase content".split())
_TEXT = frozenset("type text annotations logprobs".split())
_FOR_CALLER = frozenset(
    "function_call custom_tool_call computer_call local_shell_call shell_call apply_patch_call tool_search_call "
    "mcp_approval_request".split()
)
CUT_OFF = {"code": "server_error", "message": "The provider's stream was cut off before its end."}
_OPENINGS = ("response.created", "response.queued", "response.in_progress")
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_CUT_SHORT = {"max_output_tokens": OUT_OF_TOKENS, "content_filter": FILTERED}
_MAX_TOPIC = 2_000
_UNCALLED = "resp_guardrail"
"""The ID of a refusal that the provider never saw. It ends in the ID before it, from which the next request goes on."""


def is_for_caller(item: Json) -> bool:
    return item["type"] in _FOR_CALLER and item.get("execution") != "server"


def calls_in(output: Sequence[Json]) -> list[Json]:
    """The tool calls that the caller has to answer. A hosted shell's call already has its output."""
    answered = {item.get("call_id") for item in output if item["type"].endswith("_output")} - {None}
    return [item for item in output if is_for_caller(item) and item.get("call_id") not in answered]


def message_text(message: Json, refusal: str) -> str:
    """A message's text, with our refusal in place of the model's, whose words are unchecked."""
    return "".join([text_of(part["text"]) if part["type"] == "output_text" else refusal for part in message["content"]])


def without_words(item: Json) -> Json:
    """A reasoning item without its text. The item itself stays, because later requests refer to it."""
    if item["type"] != "reasoning":
        return item
    return only(item, ("id", "type", "encrypted_content", "status")) | {"summary": []}


def carried_item(item: Json, release: Release) -> Json | None:
    """What goes out for an item that is not a message. Kinds that we do not know pass as tool calls do."""
    if release.withholds_tool_calls and is_for_caller(item):
        return None
    return item if release.keeps_reasoning else without_words(item)


def is_reasoning(item: Json | None) -> bool:
    """Whether an item is reasoning, which the API takes back only together with the item that followed it."""
    return item is not None and item["type"] == "reasoning"


def without_orphans(output: Sequence[Json | None]) -> list[Json]:
    """The items that go out, without reasoning whose next item is withheld. `None` stands for such an item."""
    kept: list[Json] = []
    for item in output:
        while item is None and kept and is_reasoning(kept[-1]):
            kept.pop()
        kept += [item] if item else []
    return kept


def with_text(message: Json, released: str, carried: CarriedCitations) -> Json:
    """The message as it was if this is its text, and otherwise with this text in its place."""
    text, annotations = unmarked(released, carried)
    parts = message["content"]
    if parts and all(part["type"] == "output_text" for part in parts) and text == message_text(message, ""):
        parts = [only(part, _TEXT) for part in parts]
    else:
        parts = [{"type": "output_text", "text": text, "annotations": annotations}]
    for part in parts:
        if links := carried.links(text_of(part["text"]), 0):
            part["annotations"] = [*(part.get("annotations") or ()), *links]
    return only(message, _MESSAGE) | {"content": parts}


def blank_message() -> Json:
    """An empty message with a new ID, since a history may not hold one ID twice."""
    return {
        "id": f"msg_guardrail{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [],
    }


def enveloped(response: Json, output: list[Json], own_instructions: Any) -> Json:
    """The response's own fields, with the caller's instructions in place of those that we added to."""
    restored = {"instructions": own_instructions or None} if response.get("instructions") else {}
    error = {"error": error_in(response)} if response.get("error") else {}
    return only(response, RESPONSE) | restored | error | {"output": output}


def concluded(response: Json, replies: Sequence[Any], release: Release) -> Json:
    blocked = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
    return response | usage_field(replies) | (blocked if release.says_blocked else {})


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
            slot = self._by_key.get(key) or self._add(key, blank_message())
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
        self._has_calls = self._has_calls or is_for_caller(item)
        return slot

    def _take_item(self, kind: str, key: object, item: Json) -> Iterator[Piece]:
        slot = self._by_key.get(key) or self._add(key, item)
        slot.is_done = kind.endswith(".done")
        if not slot.is_text:
            slot.value = item
            slot.events.append({"type": kind, "item": item})
        elif slot.is_done:
            text, slot.value = message_text(item, self._refusal), item
            if not slot.taken:
                yield from self._piece(slot, text)

    def _as_taken(self, slot: Slot) -> Json:
        """A message with the text that was checked, whatever the event that closed it says."""
        text = "".join(slot.taken)
        if not slot.is_text or (slot.is_done and text == message_text(slot.value, self._refusal)):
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
            empty = with_text(slot.value | {"content": [], "status": "in_progress"}, "", self._carried)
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
            place = self._slots.index(slot)
            if not (place and is_reasoning(self._slots[place - 1].value)):
                return
            yield from self._write(slot, "")
        given, at = self._as_taken(slot), self._at(slot)
        if len(given["content"]) != 1 or not slot.is_done:
            given = given | {"content": [], "status": "completed"}
        message = self._closed[slot] = with_text(given, "".join(self._written[slot]), self._carried)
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
        if release and slot not in self._places and carried_item(slot.value, release) is None:
            return
        place = self._places.setdefault(slot, len(self._places))
        for event in slot.events:
            yield (
                event | {"output_index": place} | ({"item": without_words(event["item"])} if "item" in event else {})
            )

    def end(self, replies: Sequence[Any], releases: Sequence[Release]) -> Iterator[Json]:
        return map(self._numbered, self._end(replies, releases[0]))

    def _end(self, replies: Sequence[Any], release: Release) -> Iterator[Json]:
        if not (self._has_opened or self._places):
            self._held.append({"type": "response.created", "response": self._enveloped([]) | {"status": "in_progress"}})
        yield from self._finish(release, blank_message())
        output = without_orphans(
            [
                self._closed.get(slot) or (slot.value if release.keeps_reasoning else without_words(slot.value))
                if slot in self._places
                else None
                for slot in self._slots
            ]
        )
        response = concluded(self._enveloped(output), replies, release)
        if self._error:
            yield {"type": "error", "code": None, "param": None, "message": "", **self._error}
        if release.result.provider_error and not (self._ending or release.says_blocked):
            error = only(self._error, ("code", "message")) if self._error else CUT_OFF
            yield {"type": "response.failed", "response": response | {"status": "failed", "error": error}}
        else:  # a block ends in "completed" whatever its status, since most readers wait for that event
            yield {
                "type": "response.completed" if release.says_blocked or not self._ending else self._ending,
                "response": response,
            }

    def _enveloped(self, output: list[Json]) -> Json:
        return enveloped(self._response, output, self._own_instructions)

    def _numbered(self, event: Json) -> Json:
        self._sequence += 1
        return event | {"sequence_number": self._sequence - 1}


def _key_of(event: Json) -> object:
    """The key of the item that an event belongs to. llama.cpp's server gives no index."""
    if (index := event.get("output_index")) is not None:
        return index
    item = event.get("item") or {}
    return event.get("item_id") or item.get("id") or item.get("call_id") or 0


class ResponsesCodec(WireCodec):
    api = "responses"
    conversation_key = "input"
    text_type = "input_text"
    unguardable: ClassVar[Mapping[str, str]] = {"background": "make the call in the foreground, or stream it"}
    decisive = ("text", "instructions", "previous_response_id", "conversation")

    @classmethod
    def asks_for_json(cls, request: Json) -> bool:
        wanted = (request.get("text") or {}).get("format")
        return bool(wanted) and wanted != {"type": "text"}

    @classmethod
    def info(cls, request: Json, messages: list[Any], policy: Policy) -> RequestInfo:
        if request.get("prompt") and policy.wants_called_model and not (request.get("model") or policy.judge_model):
            raise InputError("the judge cannot use a stored prompt's model; add model= to the call, or set judge_model")
        results = [*_tool_results(messages, policy)] if policy.tool_evidence else ()
        is_continued = bool(request.get("previous_response_id") or request.get("conversation"))
        outputs = (text_in(field_of(item, "output")) for item in messages if is_continued)
        topic = "\n".join(filter(None, outputs))[:_MAX_TOPIC]
        model, system = request.get("model"), request.get("instructions")
        return RequestInfo(messages, model, results, is_continued=is_continued, topic=topic, system=system)

    @property
    def _previous(self) -> str:
        """The last response that the provider has."""
        previous = str(self.request.get("previous_response_id") or "")
        return previous.removeprefix(_UNCALLED).removeprefix("_") if previous.startswith(_UNCALLED) else previous

    def grounded(self, added: list[Message]) -> Json:
        request, messages, passed = (
            dict(self.request),
            self.opened.with_results("output", self.text_type),
            self.opened.passed,
        )
        if request.pop("previous_response_id", None) and self._previous:
            request["previous_response_id"] = self._previous
        # A system message would be a second one, or be stored again on every turn, or part a call from its output.
        if request.get("instructions") or (self.opened.info.is_continued and not request.get("prompt")):
            own = request.get("instructions")
            request["instructions"] = with_instructions(own, self.prompt, offers_tools=self.offers_tools)
            messages = with_evidence(messages, passed, text_type=self.text_type)
        else:
            wants_example = not (self.shape.is_json or self.opened.info.is_continued)
            messages = ground(
                messages,
                self.prompt,
                passed,
                offers_tools=self.offers_tools,
                wants_example=wants_example,
                text_type=self.text_type,
            )
        if "file_search" in self.searches:
            request["include"] = including_results(request.get("include"))
        # llama.cpp cannot tell what an assistant's turn is without its type.
        typed = [
            {"type": "message", **item} if isinstance(item, dict) and item.get("role") == "assistant" else item
            for item in messages + added
        ]
        return {**request, "input": typed}

    def read(self, reply: Any) -> list[Draft]:
        status, usage = reply.get("status"), usage_of(reply.get("usage"))
        if reply.get("error") or status not in ("completed", "incomplete", None):
            if not all(isinstance(item["type"], str) for item in reply.get("output") or ()):
                return []
            return [Draft([], usage, failure=PROVIDER_ERROR if reply.get("error") else "the response did not complete")]
        output = reply["output"]
        messages = [item for item in output if item["type"] == "message"]
        calls = [(call.get("name", ""), call.get("arguments", {})) for call in calls_in(output)]
        draft = self.shape.read(parts_after_reasoning([*filter(None, map(self._marked, messages))]), calls)
        reason = (reply.get("incomplete_details") or {}).get("reason")
        cut_short = _CUT_SHORT.get(str(reason), "the response is incomplete") if status == "incomplete" else None
        if self.searches:
            cited = [each for item in messages for part in item["content"] for each in part.get("annotations") or ()]
            draft = draft._replace(evidence=found_by(self.searches, [*self.opened.info.messages, *output], cited))
        ran_tool = any(item["type"] == "mcp_call" for item in output)
        return [draft._replace(usage=usage, cut_short=cut_short, ran_tool=ran_tool)]

    def _marked(self, message: Json) -> str:
        if not self.searches or any(part["type"] != "output_text" for part in message["content"]):
            return message_text(message, self.exchange.refusal)
        parts = message["content"]
        return "".join(
            marked(part["text"], part.get("annotations") or (), self.searches, self.carried) for part in parts
        )

    def write(self, replies: Sequence[Any], releases: Sequence[Release]) -> Json:
        [release], reply = releases, (replies and replies[-1]) or self.blank()
        if reply.get("error") and not reply.get("id"):
            raise ProviderError(release.result, error_in(reply))
        output, rest, part = [], dict(release.rest), 0
        for item in reply.get("output") or ():
            if item["type"] != "message":
                output.append(carried_item(item, release))
                continue
            text = ""
            if rest and message_text(item, self.exchange.refusal):
                text, part = rest.pop(part, ""), part + 1
            if text or (output and is_reasoning(output[-1]) and item.get("content") is not None):
                output.append(with_text(item if text else item | {"content": []}, text, self.carried))
        output += [with_text(blank_message(), text, self.carried) for text in rest.values() if text]
        response = enveloped(reply, without_orphans(output), self.request.get("instructions"))
        return concluded(response, replies, release)

    def blank(self) -> Json:
        return {
            "id": "_".join(filter(None, [_UNCALLED, self._previous])),
            "object": "response",
            "created_at": int(time.time()),
            "model": self.exchange.model or "",
            "status": "completed",
            "output": [],
            "parallel_tool_calls": False,
            "tool_choice": "none",
            "tools": [],
        }

    def translator(self) -> Translator:
        return ResponsesTranslator(self.blank(), self.request.get("instructions"), self.exchange.refusal, self.carried)


def _tool_results(messages: Sequence[Any], policy: Policy) -> Iterator[ToolResult]:
    calls = ToolCalls()
    question = last_question(messages) or 0
    for place, item in enumerate(messages):
        call, name = field_of(item, "call_id"), field_of(item, "name")
        if not (isinstance(item, Mapping) and item.get("type") in _RESULTS):
            calls[call] = name, field_of(item, "arguments") or field_of(item, "input")
        elif policy.trusts_tool(calls.name(call) or name):
            yield ToolResult(place, item.get("output"), place < question, call=calls.describe(call))
