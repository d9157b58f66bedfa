"""LangChain's messages in and out of the gate, with a provider's own citations."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.messages.ai import add_usage
from langchain_core.prompt_values import PromptValue

from guardrail.adapters.anthropic import messages as anthropic
from guardrail.adapters.codec import CarriedCitations, Json, only, text_of
from guardrail.adapters.openai.responses import calls_in, without_words
from guardrail.adapters.openai.search import found_by, marked, unmarked
from guardrail.adapters.settings import PreparedCall
from guardrail.engine.action import Release
from guardrail.engine.conversation import blocks_of
from guardrail.engine.replies import attach
from guardrail.types.errors import InputError
from guardrail.types.evidence import Evidence, EvidenceLike

M = TypeVar("M", bound=AIMessage)

FINISH_KEYS = ("finish_reason", "stop_reason", "done_reason", "stopReason", "status")
_SAFE_METADATA = frozenset(
    "model model_name model_provider id service_tier system_fingerprint token_usage usage incomplete_details container "
    "content_filter_results prompt_filter_results".split()
).union(FINISH_KEYS)
_COPIES_OF_TEXT = ("refusal", "parsed", "audio")
_CALL_BLOCKS = ("tool_use", "input_json_delta", "function_call", "tool_call", "tool_call_chunk")
_CITED_BLOCKS = (
    "text",
    "reasoning",
    "file_search_call",
    "web_search_call",
    "server_tool_use",
    "web_search_tool_result",
    "web_fetch_tool_result",
)
"""Text with citations, and the searches that a provider wants back beside it."""


class BlockCitations:
    def __init__(self, opened: PreparedCall, searches: Collection[str]) -> None:
        self.carried = CarriedCitations()
        self._searches = searches
        self._claude = anthropic.NativeCitations(opened, searches, self.carried)
        self.are_expected = bool(searches) or self._claude.has_documents

    def text_of(self, blocks: Sequence[Json]) -> str:
        """A message's text, with a marker for each of its citations."""
        self._claude.pages_in(blocks)
        return "".join(
            marked(text_of(block.get("text")), _annotations(block), self._searches, self.carried)
            if block.get("annotations")
            else self._claude.marked(text_of(block.get("text")), block.get("citations"))
            for block in blocks
            if block["type"] == "text"
        )

    def found_in(self, blocks: Sequence[Json]) -> list[Evidence]:
        if not self._searches:
            return []
        cited = [each for block in blocks for each in _annotations(block)]
        return [*found_by(self._searches, blocks, cited), *self._claude.pages_in(blocks)]

    def with_text(self, blocks: Sequence[Json], released: str) -> list[Json]:
        """Text blocks for what was released, in place of those among `blocks`."""
        given = [block for block in blocks if block["type"] == "text"]
        if not any("annotations" in block for block in given):
            return anthropic.with_text((), released, self.carried)
        text, cited = unmarked(released, self.carried)
        annotations = [_renamed(each, "index", "file_index") for each in cited]
        return [only(given[-1], ("type", "id", "phase")) | {"text": text, "annotations": annotations}] if text else []


def _annotations(block: Json) -> list[Json]:
    return [_renamed(each, "file_index", "index") for each in block.get("annotations") or ()]


def _renamed(annotation: Json, old: str, new: str) -> Json:
    """LangChain keeps "index" for adding up chunks."""
    return {new if name == old else name: value for name, value in annotation.items()}


def total_usage(usages: Sequence[Any]) -> Any:
    given = [usage for usage in usages if usage]
    return reduce(add_usage, given) if given else None


def has_declined(message: BaseMessage) -> bool:
    blocks = blocks_of(message.content)
    return bool(message.additional_kwargs.get("refusal")) or any(
        isinstance(block, dict) and block.get("type") == "refusal" for block in blocks
    )


def blocks_in(message: BaseMessage) -> list[Json]:
    content = [message.content] if isinstance(message.content, str) else message.content
    blocks = ({"type": "text", "text": block} if isinstance(block, str) else block for block in content)
    return [block for block in blocks if block.get("type") not in ("refusal", None)]


def is_state(block: Json) -> bool:
    """Whether it is neither text nor a copy of `tool_calls`: reasoning, say, or the result of a hosted tool."""
    return block["type"] not in ("text", *_CALL_BLOCKS)


def awaits_caller(blocks: Sequence[Json]) -> bool:
    """Whether it asks for something that LangChain does not list as a tool call, such as an approval."""
    return any(map(is_state, calls_in(blocks)))


def state_in(message: BaseMessage) -> Json:
    return {name: value for name, value in message.additional_kwargs.items() if name not in _COPIES_OF_TEXT}


def stamped(message: M, metadata: Mapping[str, Any], release: Release, *, has_blocks: bool) -> M:
    """The message with its verdict and safe metadata. Logprobs and reasoning are dropped as copies of the draft."""
    kept = only(metadata, _SAFE_METADATA | {"output_version"} if has_blocks else _SAFE_METADATA)
    blocked = {"finish_reason": "content_filter"} if release.says_blocked else {}
    message.response_metadata = {**kept, **blocked, "guardrail": release.result.to_dict()}
    return attach(message, release.result)


def checked_message(replies: Sequence[Any], release: Release, citations: BlockCitations) -> AIMessage:
    """A new message with what was released, and the usage of every attempt."""
    original = replies[-1] if replies and isinstance(replies[-1], AIMessage) else AIMessage("")
    keeps_calls = not release.withholds_tool_calls
    message = AIMessage(
        _content(original, release, citations, len(replies)),
        id=original.id,
        name=original.name,
        additional_kwargs=state_in(original) if release.keeps_reasoning else {},
        tool_calls=original.tool_calls if keeps_calls else [],
        invalid_tool_calls=original.invalid_tool_calls if keeps_calls else [],
        usage_metadata=total_usage([getattr(reply, "usage_metadata", None) for reply in replies]),
    )
    return stamped(message, original.response_metadata, release, has_blocks=isinstance(message.content, list))


def _content(original: AIMessage, release: Release, citations: BlockCitations, attempts: int) -> Any:
    """A string, unless there are citations, or state that the next request needs in its place among the blocks."""
    blocks, carried = blocks_in(original), citations.carried
    keeps_state = release.keeps_reasoning and any(map(is_state, blocks))
    if not (keeps_state or carried.spans_in(release.text)):
        return release.text
    if keeps_state:
        kept = [block for block in blocks if anthropic.is_carried(block, release, attempts)]
    else:
        kept = [without_words(block) for block in blocks if block["type"] in _CITED_BLOCKS]
    if carried.plain(release.text) == original.text:
        return kept
    place = next((n for n, block in enumerate(kept) if not is_state(block)), len(kept))
    others = [block for block in kept if block["type"] != "text"]
    return [*others[:place], *citations.with_text(blocks, release.text), *others[place:]]


def without_thinking(message: Any) -> Any:
    if not isinstance(message, AIMessage):
        return message
    return message.model_copy(update={"content": anthropic.without_thinking(message.content)})


def read_input(given: Any) -> tuple[list[Any], EvidenceLike | None]:
    if not isinstance(given, Mapping):
        return as_conversation(given), None
    question = next((given[key] for key in ("question", "input", "messages") if key in given), None)
    if question is None:
        raise InputError(f'the input has no "question" or "input" key; it has {sorted(map(str, given))}')
    evidence = next((given[key] for key in ("evidence", "context") if key in given), None)
    return as_conversation(given.get("chat_history") or []) + as_conversation(question), evidence


def as_conversation(given: Any) -> list[Any]:
    """Questions and system prompts become dicts, which the prompt builder reads; the rest stay as they are."""
    if isinstance(given, PromptValue):
        given = given.to_messages()
    if not isinstance(given, str | BaseMessage | list | tuple):
        raise InputError(f"the input must be a question, messages or a dict, not {type(given).__name__}")
    roles = {"human": "user", "system": "system"}
    return [
        {**message.additional_kwargs, "role": roles[message.type], "content": message.content, "name": message.name}
        if message.type in roles
        else message
        for message in convert_to_messages([given] if isinstance(given, str | BaseMessage) else given)
    ]


def layers_of(model: Any) -> list[Any]:
    """The model under any bindings, retries and fallbacks, from the outside in."""
    layers = []
    while model is not None:
        layers.append(model)
        fields = getattr(model, "__dict__", {})
        model = fields.get("bound") or fields.get("runnable") or fields.get("first")
    return layers


def bound(model: Any, name: str) -> Any:
    """An argument bound to the model, under any retries, fallbacks and further bindings."""
    bindings = (getattr(layer, "__dict__", {}).get("kwargs") or {} for layer in layers_of(model))
    return next((arguments[name] for arguments in bindings if arguments.get(name)), None)


def name_of(model: Any) -> str | None:
    """The model's name, for which each integration has a field of its own."""
    names = (getattr(layers_of(model)[-1], name, None) for name in ("model_name", "model", "model_id"))
    return next((name for name in names if isinstance(name, str)), None)
