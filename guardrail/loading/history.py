"""The turns of a conversation, as logs spell them."""

from __future__ import annotations

from typing import Any, TypeAlias

from guardrail.engine.conversation import text_in
from guardrail.loading.columns import plain_name

Turn: TypeAlias = dict[str, str]
"""A `role` and its `content`."""

_ITEMS_WITH_NO_ROLE = ("_call", "_call_output", "reasoning")
_OTHER_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "bot": "assistant"}
# LangChain and ragas give a message one of these as its `type`, and no `role`.
_TYPES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant", "system": "system", "tool": "tool"}


def turns_of(given: Any) -> list[Turn]:
    """Read a `history` as turns. One of any other shape is an application's own column, and is ignored."""
    messages = map(plain_message, given) if are_messages(given) else ()
    spoken = [one for one in messages if one.get("role") in ("user", "assistant")]
    return [{"role": message["role"], "content": text} for message in spoken if (text := text_of(message))]


def are_messages(given: object) -> bool:
    return isinstance(given, list) and all(map(is_message, given))


def is_message(given: object) -> bool:
    if not isinstance(given, dict):
        return False
    return isinstance(plain_message(given).get("role"), str) or str(given.get("type")).endswith(_ITEMS_WITH_NO_ROLE)


def plain_message(given: dict[str, Any]) -> dict[str, Any]:
    """A message with its fields at the top, and its role under OpenAI's name for it."""
    message: dict[str, Any] = unserialised(given)
    if str(message.get("type")) in _TYPES and isinstance(message.get("data"), dict):
        message = {**message["data"], "type": message["type"]}
    if isinstance(role := message.get("role"), str):
        return {**message, "role": _OTHER_ROLES.get(plain_name(role), plain_name(role))}
    role = _TYPES.get(str(message.get("type"))) if "content" in message else None
    return {**message, "role": role} if role else message


def unserialised(given: Any) -> Any:
    """The fields of an object that LangChain serialised, and anything else as it is."""
    is_serialised = isinstance(given, dict) and "lc" in given and isinstance(given.get("kwargs"), dict)
    return given["kwargs"] if is_serialised else given


def text_of(message: dict[str, Any]) -> str:
    """A message's text. An answer's parts may be cut in mid-sentence, and so are joined with nothing between."""
    content = message.get("content")
    if message.get("role") == "assistant" and isinstance(content, list):
        return "".join(text_in([part]) for part in content)
    return text_in(content)
