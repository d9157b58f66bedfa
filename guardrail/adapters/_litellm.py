"""LiteLLM's `completion` and `acompletion`, which speak OpenAI's chat format for every provider."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

from guardrail._engine.steps import arun, run
from guardrail._types.evidence import EvidenceLike
from guardrail.adapters._chat import ChatCodec
from guardrail.adapters._sdk import Binding
from guardrail.adapters._settings import Settings


def is_completion(target: object) -> bool:
    """The function, a `Router`'s method of that name, or either with some of its arguments filled in."""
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
        return binding.call(request, lambda sent: function(**sent), settings, evidence, prose_fields, in_async=in_async)

    def completion(*leading: Any, **named: Any) -> Any:
        return run(steps(*leading, **named))

    async def acompletion(*leading: Any, **named: Any) -> Any:
        return await arun(steps(*leading, **named))

    return acompletion if in_async else completion
