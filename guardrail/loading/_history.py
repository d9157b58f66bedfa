"""The turns of a conversation, as logs spell them."""

from __future__ import annotations

from typing import Any, TypeAlias

from guardrail.loading._rows import Row

Turn: TypeAlias = dict[str, str]
"""A `role` and its `content`."""


def history_of(row: Row) -> list[Turn]:
    """A `history` of any other shape is some application's own column, and is ignored like the rest of them."""
    given = row.unpacked("history")
    if not are_messages(given):
        return []
    return [{"role": message["role"], "content": text} for message in given if (text := text_of(message))]


def are_messages(given: object) -> bool:
    return isinstance(given, list) and all(isinstance(one, dict) and isinstance(one.get("role"), str) for one in given)


def text_of(message: dict[str, Any]) -> str:
    """Content is a string, or a list of parts of which some are text."""
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    return "".join(text for text in texts if isinstance(text, str))
