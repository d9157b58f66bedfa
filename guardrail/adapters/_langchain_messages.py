"""LangChain's messages in and out of the gate."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, TypeVar

from langchain_core.exceptions import OutputParserException
from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.messages.ai import add_usage
from langchain_core.prompt_values import PromptValue
from pydantic import BaseModel, ValidationError

from guardrail._engine.action import Release
from guardrail._engine.draft import Draft
from guardrail._engine.replies import attach
from guardrail._engine.structured import Shape
from guardrail._types.errors import InputError
from guardrail._types.evidence import EvidenceLike
from guardrail._types.result import Result, Usage

M = TypeVar("M", bound=AIMessage)

_SAFE_METADATA = frozenset(
    "finish_reason stop_reason done_reason status model model_name model_provider id service_tier system_fingerprint "
    "token_usage usage".split()
)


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


def checked_message(drafts: Sequence[Draft], release: Release) -> AIMessage:
    """A new message with what was released, and the usage of every attempt."""
    draft = drafts[-1] if drafts else Draft([])
    original = draft.reply if isinstance(draft.reply, AIMessage) else AIMessage("")
    result, keeps_calls = release.result, not release.withholds_tool_calls
    message = AIMessage(
        result.answer if release.text is not None or not draft.is_structured else str(original.text),
        id=original.id,
        name=original.name,
        tool_calls=original.tool_calls if keeps_calls else [],
        invalid_tool_calls=original.invalid_tool_calls if keeps_calls else [],
        usage_metadata=total_usage([getattr(each.reply, "usage_metadata", None) for each in drafts]),
    )
    return stamped(message, original.response_metadata, result)


def _quotes_draft(error: Exception) -> bool:
    """Whether it is a parser's error, whose message or attributes hold the model's text."""
    name = type(error).__name__
    is_parsing = isinstance(error, OutputParserException | ValidationError | json.JSONDecodeError)
    return is_parsing or name.endswith(("FinishReasonError", "RefusalError")) or "StructuredOutput" in name


def unparsable(error: Exception) -> Draft:
    """What stands for a reply that a parser refused. Any other error is raised again."""
    if not _quotes_draft(error):
        raise error
    return Draft([], fault=f"the structured output cannot be read: {type(error).__name__}", is_structured=True)


def as_json(output: Any) -> str:
    if isinstance(output, BaseModel):
        return output.model_dump_json()
    is_dataclass = dataclasses.is_dataclass(output) and not isinstance(output, type)
    return json.dumps(dataclasses.asdict(output) if is_dataclass else output, default=str)


def read_input(given: Any) -> tuple[list[Any], EvidenceLike | None]:
    if not isinstance(given, Mapping):
        return _as_conversation(given), None
    question = next((given[key] for key in ("question", "input", "messages") if key in given), None)
    if question is None:
        raise InputError(f'the input has no "question" or "input" key; it has {sorted(map(str, given))}')
    evidence = next((given[key] for key in ("evidence", "context") if key in given), None)
    return _as_conversation(given.get("chat_history") or []) + _as_conversation(question), evidence


def _as_conversation(given: Any) -> list[Any]:
    """Questions and system prompts become dicts, which the prompt builder reads; the rest stay as they are."""
    if isinstance(given, PromptValue):
        given = given.to_messages()
    if not isinstance(given, str | BaseMessage | list | tuple):
        raise InputError(f"the input must be a question, messages or a dict, not {type(given).__name__}")
    roles = {"human": "user", "system": "system"}
    return [
        {"role": roles[message.type], "content": message.content, "name": message.name}
        if message.type in roles
        else message
        for message in convert_to_messages([given] if isinstance(given, str | BaseMessage) else given)
    ]
