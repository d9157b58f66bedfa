"""The output of OpenAI's Responses API: what may go out, and in what form."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from guardrail._engine.action import Release
from guardrail.adapters._carriers import CarriedCitations
from guardrail.adapters._codec import Json, error_in, only, text_of, usage_field
from guardrail.adapters._openai_search import unmarked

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


def is_for_caller(item: Json) -> bool:
    return item["type"] in _FOR_CALLER and item.get("execution") != "server"


def calls_in(output: Sequence[Json]) -> list[Json]:
    """Those that the caller has to answer. A hosted shell's call comes with its output."""
    answered = {item.get("call_id") for item in output if item["type"].endswith("_output")} - {None}
    return [item for item in output if is_for_caller(item) and item.get("call_id") not in answered]


def text_in(message: Json, refusal: str) -> str:
    """The model's own words of refusal are unchecked text too."""
    return "".join([text_of(part["text"]) if part["type"] == "output_text" else refusal for part in message["content"]])


def without_words(item: Json) -> Json:
    """A reasoning item stays, because later requests refer to it."""
    if item["type"] != "reasoning":
        return item
    return only(item, ("id", "type", "encrypted_content", "status")) | {"summary": []}


def carried_item(item: Json, release: Release) -> Json | None:
    """What goes out for an item that is not a message. Kinds that we do not know pass as tool calls do."""
    if release.withholds_tool_calls and is_for_caller(item):
        return None
    return item if release.keeps_reasoning else without_words(item)


def with_text(message: Json, released: str, carried: CarriedCitations) -> Json:
    """The message as it was if this is its text, and otherwise with this text in its place."""
    text, annotations = unmarked(released, carried)
    parts = message["content"]
    if parts and all(part["type"] == "output_text" for part in parts) and text == text_in(message, ""):
        return only(message, _MESSAGE) | {"content": [only(part, _TEXT) for part in parts]}
    return only(message, _MESSAGE) | {"content": [{"type": "output_text", "text": text, "annotations": annotations}]}


def blank_message() -> Json:
    """Its ID is its own, since a history may not hold one twice."""
    return {
        "id": f"msg_guardrail{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [],
    }


def enveloped(response: Json, output: list[Json], own_instructions: Any) -> Json:
    """A response repeats its instructions, to which we may have added ours."""
    restored = {"instructions": own_instructions or None} if response.get("instructions") else {}
    error = {"error": error_in(response)} if response.get("error") else {}
    return only(response, RESPONSE) | restored | error | {"output": output}


def concluded(response: Json, replies: Sequence[Any], release: Release) -> Json:
    blocked = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
    return response | usage_field(replies) | (blocked if release.says_blocked else {})
