"""Choosing the adapter for what `wrap()` was given."""

from __future__ import annotations

import sys
from typing import Any

from guardrail._types.errors import InputError
from guardrail.adapters._settings import Settings


def wrap_target(target: Any, settings: Settings) -> Any:
    if _is_instance(target, "openai", "OpenAI", "AsyncOpenAI"):
        from guardrail.adapters._openai import wrap_openai

        return wrap_openai(target, settings)
    if _is_instance(target, "anthropic._base_client", "BaseClient"):
        from guardrail.adapters._anthropic import wrap_anthropic

        return wrap_anthropic(target, settings)
    if _is_instance(target, "langchain_core.runnables.base", "Runnable"):
        from guardrail.adapters._langchain import GuardedRunnable

        return GuardedRunnable(target, settings)
    if isinstance(target, type):
        raise InputError(f"{target.__name__} is a class; wrap an instance, {target.__name__}()")
    if not callable(target):
        raise InputError(
            f"{type(target).__name__} cannot be wrapped; pass an OpenAI or Anthropic client, a LangChain chat model, "
            "or a function from messages to text"
        )
    if "litellm" in sys.modules:
        from guardrail.adapters._litellm import is_completion, wrap_litellm

        if is_completion(target):
            return wrap_litellm(target, settings)
    from guardrail.adapters._function import wrap_function

    return wrap_function(target, settings)


def _is_instance(target: object, module: str, *classes: str) -> bool:
    """Whoever made the target has imported its SDK, so no other SDK need be imported to ask."""
    return module in sys.modules and isinstance(target, tuple(getattr(sys.modules[module], name) for name in classes))
