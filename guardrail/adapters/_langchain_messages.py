"""LangChain's messages in and out of the gate, and keeping a draft from LangChain's own listeners."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.ai import add_usage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config

from guardrail._exchange import Draft
from guardrail._replies import attach
from guardrail._result import Result, Usage
from guardrail._structured import Shape

M = TypeVar("M", bound=AIMessage)

_SAFE_METADATA = frozenset(
    "finish_reason stop_reason done_reason status model model_name model_provider id service_tier system_fingerprint "
    "token_usage usage".split()
)


def quiet_config(config: RunnableConfig | None) -> RunnableConfig:
    """The caller's config without its callbacks, and without the handles that let LangGraph listen in."""
    given = config or var_child_runnable_config.get() or {}
    configurable = {key: value for key, value in given.get("configurable", {}).items() if not key.startswith("__")}
    return {"callbacks": [], "tags": given.get("tags", []), "configurable": configurable}


@contextmanager
def unobserved(config: RunnableConfig) -> Iterator[None]:
    """An inner model inherits callbacks through a context variable, whatever config it is passed."""
    token = var_child_runnable_config.set(config)
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


def quietly(function: Callable[[], Any], config: RunnableConfig, in_async: bool) -> Any:
    async def awaited() -> Any:
        with unobserved(config):
            return await function()

    if in_async:
        return awaited()
    with unobserved(config):
        return function()


def quiet_stream(chunks: Any, config: RunnableConfig) -> Iterator[Any]:
    try:
        while (chunk := quietly(lambda: next(chunks, None), config, False)) is not None:
            yield chunk
    finally:
        quietly(chunks.close, config, False)


async def quiet_astream(chunks: Any, config: RunnableConfig) -> AsyncIterator[Any]:
    try:
        while (chunk := await quietly(lambda: anext(chunks, None), config, True)) is not None:
            yield chunk
    finally:
        await quietly(chunks.aclose, config, True)


def usage_in(usage: Any) -> Usage | None:
    return Usage(usage["input_tokens"], usage["output_tokens"]) if usage else None


def total_usage(usages: Sequence[Any]) -> Any:
    given = [usage for usage in usages if usage]
    return reduce(add_usage, given) if given else None


def has_declined(message: BaseMessage) -> bool:
    blocks = message.content if isinstance(message.content, list) else ()
    return bool(message.additional_kwargs.get("refusal")) or any(
        isinstance(block, dict) and block.get("type") == "refusal" for block in blocks
    )


def read_message(message: BaseMessage, shape: Shape, refusal: str) -> Draft:
    calls = [*getattr(message, "tool_calls", ()), *getattr(message, "invalid_tool_calls", ())]
    text = str(message.text) or (refusal if has_declined(message) else "")
    draft = shape.read([text], [(call["name"] or "", call["args"]) for call in calls])
    draft.usage, draft.reply = usage_in(getattr(message, "usage_metadata", None)), message
    return draft


def stamped(message: M, metadata: dict[str, Any], result: Result) -> M:
    """Only metadata known to hold no text is kept: logprobs and reasoning fields are copies of the draft."""
    kept = {key: value for key, value in metadata.items() if key in _SAFE_METADATA}
    blocked = {"finish_reason": "content_filter"} if result.status == "blocked" else {}
    message.response_metadata = {**kept, **blocked, "guardrail": result.to_dict()}
    return attach(message, result)


def checked_message(drafts: Sequence[Draft], result: Result) -> AIMessage:
    """A new message with what was released, and the usage of every attempt."""
    draft = drafts[-1] if drafts else Draft([])
    original = draft.reply if isinstance(draft.reply, AIMessage) else AIMessage("")
    keeps_calls = not (draft.is_structured and result.status == "blocked")
    message = AIMessage(
        result.answer if draft.is_replaced_in(result) or not draft.is_structured else str(original.text),
        id=original.id,
        name=original.name,
        tool_calls=original.tool_calls if keeps_calls else [],
        invalid_tool_calls=original.invalid_tool_calls if keeps_calls else [],
        usage_metadata=total_usage([getattr(each.reply, "usage_metadata", None) for each in drafts]),
    )
    return stamped(message, original.response_metadata, result)
