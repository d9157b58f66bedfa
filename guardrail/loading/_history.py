"""The turns of a conversation, as logs spell them."""

from __future__ import annotations

from typing import Any, TypeAlias

Turn: TypeAlias = dict[str, str]
"""A `role` and its `content`."""

_ITEMS_WITH_NO_ROLE = ("function_call", "function_call_output", "reasoning")


def turns_of(given: Any) -> list[Turn]:
    """A `history` of any other shape is some application's own column, and is ignored like the rest of them."""
    spoken = [one for one in given if one.get("role") in ("user", "assistant")] if are_messages(given) else []
    return [{"role": message["role"], "content": text} for message in spoken if (text := text_of(message))]


def are_messages(given: object) -> bool:
    return isinstance(given, list) and all(map(is_message, given))


def is_message(given: object) -> bool:
    return isinstance(given, dict) and (isinstance(given.get("role"), str) or given.get("type") in _ITEMS_WITH_NO_ROLE)


def text_of(message: dict[str, Any]) -> str:
    """Content is a string, or a list of parts of which some are text."""
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    return ("" if message.get("role") == "assistant" else "\n").join(text for text in texts if isinstance(text, str))
