"""Choosing the adapter for what `wrap()` was given."""

from __future__ import annotations

import sys
from typing import Any

from guardrail.adapters.settings import Settings
from guardrail.types.errors import InputError


def wrap_target(target: Any, settings: Settings) -> Any:
    if _is_instance(target, "openai", "OpenAI", "AsyncOpenAI"):
        from guardrail.adapters.openai.client import wrap_openai

        return wrap_openai(target, settings)
    if _is_instance(target, "anthropic._base_client", "BaseClient"):
        from guardrail.adapters.anthropic.client import wrap_anthropic

        return wrap_anthropic(target, settings)
    if _is_instance(target, "langchain_core.runnables.base", "Runnable"):
        from guardrail.adapters.langchain.runnable import GuardedRunnable

        return GuardedRunnable(target, settings)
    if isinstance(target, type):
        raise InputError(f"{target.__name__} is a class; wrap an instance, {target.__name__}()")
    if not callable(target):
        raise InputError(
            f"{type(target).__name__} cannot be wrapped; pass an OpenAI or Anthropic client, a LangChain chat model, "
            "or a function from messages to text"
        )
    if "litellm" in sys.modules:
        from guardrail.adapters.openai.client import is_completion, wrap_litellm

        if is_completion(target):
            return wrap_litellm(target, settings)
    from guardrail.adapters.function import wrap_function

    return wrap_function(target, settings)


def _is_instance(target: object, module: str, *classes: str) -> bool:
    """An `isinstance` that imports nothing, since whoever made the target has already imported its SDK."""
    return module in sys.modules and isinstance(target, tuple(getattr(sys.modules[module], name) for name in classes))
