"""The output items of OpenAI's Responses API: which may go out, and in what form."""

from __future__ import annotations

from typing import Any

from openai.types import responses as types

from guardrail.adapters._sdk import without_extras

_TOOL_ITEMS = ("_call", "_output", "_request", "_tools", "compaction")
_RUN_BY_PROVIDER = ("web_search", "file_search", "code_interpreter", "mcp_call", "mcp_list", "compaction")


def is_carried(item: Any) -> bool:
    """Other than messages, only kinds that are known to hold no prose get through."""
    return bool(item.type == "reasoning" or item.type.endswith(_TOOL_ITEMS))


def awaits_caller(item: Any) -> bool:
    return bool(item.type.endswith(("_call", "_request")) and not item.type.startswith(_RUN_BY_PROVIDER))


def cleaned(item: Any) -> Any:
    """A reasoning item stays, without its words, because the next request of a tool loop needs it."""
    if item.type == "reasoning":
        kept = item.to_dict().keys() & {"id", "type", "encrypted_content", "status"}
        return types.ResponseReasoningItem.construct(summary=[], **{name: getattr(item, name) for name in kept})
    if item.type == "message":
        for part in without_extras(item).content:
            without_extras(part)
    return item


def text_message(item_id: str, text: str | None) -> Any:
    content = [] if text is None else [{"type": "output_text", "text": text, "annotations": []}]
    status = "in_progress" if text is None else "completed"
    return types.ResponseOutputMessage.construct(
        id=item_id, type="message", role="assistant", status=status, content=content
    )


def mark_blocked(reply: Any) -> None:
    reply.status, reply.incomplete_details = "incomplete", types.response.IncompleteDetails(reason="content_filter")
