"""The fields of a chat completion that hold no copy of its text, and so may go out."""

from __future__ import annotations

from typing import Any

from guardrail._engine.conversation import blocks_of, field_of
from guardrail.adapters._carriers import CarriedCitations
from guardrail.adapters._codec import Json, plain, text_of
from guardrail.adapters._openai_search import unmarked

IDENTITY = frozenset("id created model system_fingerprint service_tier provider".split())
ABOUT_REPLY = frozenset(
    "metadata moderation prompt_filter_results prompt_annotations timings citations search_results".split()
)
REPLY = IDENTITY | ABOUT_REPLY | {"object", "usage"}
ABOUT_CHOICE = frozenset(
    "content_filter_results content_filter_result content_filter_offsets native_finish_reason stop_reason".split()
)
CHOICE = ABOUT_CHOICE | {"index", "finish_reason", "logprobs"}
CALLS = ("tool_calls", "function_call")
MESSAGE = frozenset({"role", "content", "refusal", "annotations", "audio", *CALLS})
REASONING = frozenset(
    "reasoning reasoning_content reasoning_details reasoning_items thinking_blocks extra_content "
    "provider_specific_fields".split()
)
"""What compatible servers need back in the next request of a tool loop."""
FAILED = ("error", "abort", "aborted", "insufficient_system_resource", "network_error")
"""Finish reasons of compatible servers."""


def text_in(content: Any) -> str:
    """Some servers send a list of parts, with reasoning among them."""
    if isinstance(content, list):
        return "".join([text_of(part["text"]) for part in content if part["type"] == "text"])
    return text_of(content)


def without_thinking(message: Any) -> Any:
    """For a finished turn of Claude's, by way of LiteLLM or OpenRouter. Other models want their reasoning back."""
    details = blocks_of(field_of(message, "reasoning_details"))
    is_claudes = any(str(field_of(each, "format")).startswith("anthropic") for each in details)
    if not (is_claudes or field_of(message, "thinking_blocks")):
        return message
    return {name: value for name, value in plain(message).items() if name not in REASONING}


def annotations_in(message: Json) -> list[Json]:
    """In the flat form that the Responses API has."""
    cited = (each for each in message.get("annotations") or () if each["type"] == "url_citation")
    return [{"type": "url_citation", **each["url_citation"]} for each in cited]


def with_text(released: str, carried: CarriedCitations) -> Json:
    """The fields of a message or a delta that holds this text."""
    text, cited = unmarked(released, carried)
    nested = [{"type": each.pop("type"), "url_citation": each} for each in cited]
    return ({"content": text} if text else {}) | ({"annotations": nested} if nested else {})
