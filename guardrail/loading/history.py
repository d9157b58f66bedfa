"""The turns of a conversation, as logs spell them."""

from __future__ import annotations

from typing import Any, TypeAlias

from guardrail.engine.conversation import text_in

Turn: TypeAlias = dict[str, str]
"""A `role` and its `content`."""

_ITEMS_WITH_NO_ROLE = ("_call", "_call_output", "reasoning")


def turns_of(given: Any) -> list[Turn]:
    """Read a `history` as turns. One of any other shape is an application's own column, and is ignored."""
    spoken = [one for one in given if one.get("role") in ("user", "assistant")] if are_messages(given) else []
    return [{"role": message["role"], "content": text} for message in spoken if (text := text_of(message))]


def are_messages(given: object) -> bool:
    return isinstance(given, list) and all(map(is_message, given))


def is_message(given: object) -> bool:
    if not isinstance(given, dict):
        return False
    return isinstance(given.get("role"), str) or str(given.get("type")).endswith(_ITEMS_WITH_NO_ROLE)


def text_of(message: dict[str, Any]) -> str:
    """A message's text. An answer's parts may be cut in mid-sentence, and so are joined with nothing between."""
    content = message.get("content")
    if message.get("role") == "assistant" and isinstance(content, list):
        return "".join(text_in([part]) for part in content)
    return text_in(content)
