"""LiteLLM's `completion` and `acompletion`, which speak OpenAI's chat format for every provider."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

from guardrail.adapters.openai.chat import ChatCodec
from guardrail.adapters.sdk import Binding, connection_options
from guardrail.adapters.settings import Settings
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
