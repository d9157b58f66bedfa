"""The clients that speak OpenAI's formats: `OpenAI`, `AzureOpenAI`, their async twins, and LiteLLM's functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

from openai import AsyncOpenAI, OpenAI
from openai._models import construct_type
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import ParsedResponse, Response, ResponseStreamEvent

from guardrail.adapters.openai.chat import ChatCodec
from guardrail.adapters.openai.responses import ResponsesCodec
from guardrail.adapters.proxy import Proxy, Routes
from guardrail.adapters.sdk import Binding, Parser, connection_options
from guardrail.adapters.settings import Settings
from guardrail.engine.action import Release
from guardrail.engine.steps import arun, run
from guardrail.types.evidence import EvidenceLike

# How the names of LiteLLM's arguments for credentials and addresses start. A mock stands for the provider too.
_CONNECTION = tuple(
    "api_ base_url custom_llm_provider deployment_id organization client extra_headers headers timeout num_retries "
    "max_retries ssl_ aws_ azure_ tenant_id vertex_ watsonx_ project region_name space_id oci_ litellm_credential_name "
    "mock_response".split()
)
# The caller's callbacks are not to see the judge's call, and not every provider knows `store`.
_FOR_JUDGE = {"no-log": True, "drop_params": True}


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


def is_completion(target: object) -> bool:
    """Whether this is LiteLLM's function, a `Router`'s method of that name, or a partial of either."""
    function = target.func if isinstance(target, partial) else target
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    return package == "litellm" and getattr(function, "__name__", "") in ("completion", "acompletion")


def wrap_litellm(target: Any, settings: Settings) -> Callable[..., Any]:
    types = import_module("litellm.types.utils")
    binding = Binding(
        ChatCodec, lambda reply: types.ModelResponse(**reply), lambda chunk: types.ModelResponseStream(**chunk)
    )
    function, filled, defaults = (
        (target.func, target.args, target.keywords) if isinstance(target, partial) else (target, (), {})
    )
    in_async = function.__name__ == "acompletion"

    def steps(
        *leading: Any, evidence: EvidenceLike | None = None, prose_fields: Sequence[str] | None = None, **named: Any
    ) -> Any:
        given = (*filled, *leading)
        request = {**defaults, **dict(zip(("model", "messages")[: len(given)], given, strict=True)), **named}
        binding.refuse_overrides(request)
        connection = connection_options(request, [name for name in request if name.startswith(_CONNECTION)])
        return binding.call(
            request,
            lambda sent: function(**sent),
            settings,
            evidence,
            prose_fields,
            in_async=in_async,
            send_to_judge=lambda sent: function(**connection, **_FOR_JUDGE, **sent),
        )

    def completion(*leading: Any, **named: Any) -> Any:
        return run(steps(*leading, **named))

    async def acompletion(*leading: Any, **named: Any) -> Any:
        return await arun(steps(*leading, **named))

    return acompletion if in_async else completion
