"""Reading a conversation: its question, what was said before it, and the IDs that were cited there."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from guardrail.text.patterns import pattern
from guardrail.types.errors import LimitExceeded

Message: TypeAlias = dict[str, Any]

_FROM_MODEL = ("ai", "AIMessageChunk")
"""Messages that have a type and no role."""
_BRACKETS = pattern(r"(?:[\[［【〔〖⟦]|&#91;)([^\[\]［］【】〔〕〖〗⟦⟧\n]{1,200})|[(（]([^()（）\[\]\n]{1,200})")
_NUMBER = pattern(r"(?<![0-9])[0-9]{1,18}(?![0-9])")


def field_of(item: object, name: str) -> Any:
    """A field of a message, which may be a dict or, where a reply was put back into the history, an SDK's object."""
    return item.get(name) if isinstance(item, dict | Mapping) else getattr(item, name, None)


def blocks_of(content: object) -> Sequence[Any]:
    return content if isinstance(content, list | tuple) else ()


def text_in(content: object) -> str:
    if isinstance(content, str):
        return content
    texts = (part if isinstance(part, str) else field_of(part, "text") for part in blocks_of(content))
    return "\n".join(text for text in texts if isinstance(text, str))


def last_question(messages: Sequence[Any]) -> int | None:
    """The place of the last user message that holds no tool's result."""
    for index in reversed(range(len(messages))):
        message = messages[index]
        is_users = isinstance(message, Mapping) and message.get("role") == "user"
        if is_users and all(field_of(part, "type") != "tool_result" for part in blocks_of(message.get("content"))):
            return index
    return None


def follows_tool(messages: Sequence[Any]) -> bool:
    """Whether a tool's result, in any provider's format, comes after the question."""
    since = messages[last_question(messages) or 0 :]
    holders = (holder for message in since for holder in (message, *blocks_of(field_of(message, "content"))))
    kinds = (str(field_of(holder, "role") or field_of(holder, "type")) for holder in holders)
    return any(kind in ("tool", "function") or kind.endswith(("tool_result", "_call_output")) for kind in kinds)


def question_in(messages: Sequence[Any]) -> str:
    index = last_question(messages)
    return "" if index is None else text_in(messages[index].get("content"))


def history_in(messages: Sequence[Any]) -> list[Message]:
    """The messages before the question as plain text, without tools' results. It holds still through a tool loop."""
    history = []
    for message in messages[: last_question(messages)]:
        role = field_of(message, "role") or ("assistant" if field_of(message, "type") in _FROM_MODEL else None)
        if role in ("user", "assistant", "system", "developer") and (text := text_in(field_of(message, "content"))):
            history.append({"role": role, "content": text})
    return history


def highest_cited(history: Sequence[Message]) -> int:
    """The highest number that a marker in an earlier answer would resolve to, however it is spelled."""
    from guardrail.reading.markers import Ids

    highest = 0
    for message in history:
        for square, round_ in _BRACKETS.findall(message["content"]) if message["role"] == "assistant" else ():
            content = (square or round_).partition("&#93;")[0].removesuffix("\\")
            numbers = {str(int(number)) for number in _NUMBER.findall(content)}
            if any(int(number) > highest for number in numbers):
                try:
                    named = Ids(numbers).resolve(content, needs_label=not square)
                except LimitExceeded:
                    continue  # it would not resolve in this turn either
                highest = max([highest, *map(int, named.known if named else ())])
    return highest
