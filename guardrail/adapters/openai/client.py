"""`OpenAI`, `AzureOpenAI` and their async twins."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from openai import AsyncOpenAI, OpenAI
from openai._models import construct_type
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import ParsedResponse, Response, ResponseStreamEvent

from guardrail.adapters.openai.chat import ChatCodec
from guardrail.adapters.openai.responses import ResponsesCodec
from guardrail.adapters.proxy import Proxy, Routes
from guardrail.adapters.sdk import Binding, Parser
from guardrail.adapters.settings import Settings
from guardrail.engine.action import Release


def _unparsed_completion(reply: Any, parser: Parser, releases: Sequence[Release]) -> Any:
    """Parse a blocked completion as an empty one, since the SDK's parser would raise for it."""
    shown = reply.model_copy(deep=True)
    replaced = [n for n, release in enumerate(releases) if release.is_stand_in and not release.result.provider_error]
    for index in replaced:
        shown.choices[index].finish_reason, shown.choices[index].message.content = "stop", None
    parsed = parser(shown)
    for index in replaced:
        choice, original = parsed.choices[index], reply.choices[index]
        choice.finish_reason = original.finish_reason
        choice.message.content = choice.message.refusal = original.message.content
    return parsed


def _unparsed_response(reply: Any, parser: Parser, releases: Sequence[Release]) -> Any:
    """Parse a blocked response without its text, so that its tool calls are still read."""
    return ParsedResponse.construct(**reply.to_dict()) if reply.output_text else parser(reply)


_CHAT = Binding(
    ChatCodec,
    lambda reply: ChatCompletion.construct(**reply),
    lambda chunk: ChatCompletionChunk.construct(**chunk),
    _unparsed_completion,
)
_RESPONSES = Binding(
    ResponsesCodec,
    lambda reply: Response.construct(**reply),
    lambda event: construct_type(value=event, type_=ResponseStreamEvent),
    _unparsed_response,
)
_ROUTES = Routes(
    guarded={"chat.completions": _CHAT, "responses": _RESPONSES, "beta.chat.completions": _CHAT},
    passed=frozenset(
        {"embeddings", "models", "moderations", "vector_stores", "uploads"}
        | {f"files.{method}" for method in ("create", "delete", "list", "retrieve")}
    ),
)


def wrap_openai(client: OpenAI | AsyncOpenAI, settings: Settings) -> Proxy:
    return Proxy(client, _ROUTES, settings, isinstance(client, AsyncOpenAI))
