"""A wrapped LangChain chat model as its own judge, without anything that the caller has bound to it or set on it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel

from guardrail._engine.judging import JudgeModel
from guardrail.adapters import _langchain_messages as lc
from guardrail.adapters._judge import ANTHROPIC_MAX_TOKENS
from guardrail.adapters._settings import Settings
from guardrail.support.judge.models import LangChainJudge, ProvidersJudge

# The fields by which integrations shape a reply, or listen to it. The others hold the client and its credentials.
_CALLERS_FIELDS = frozenset(
    """
    max_tokens max_completion_tokens max_output_tokens max_new_tokens num_predict stop stop_sequences n temperature
    top_p top_k seed frequency_penalty presence_penalty logit_bias logprobs top_logprobs model_kwargs extra_body
    response_format response_schema response_mime_type format output_config system cached_content mcp_servers
    reasoning reasoning_effort thinking verbosity include use_previous_response_id context_management streaming
    callbacks
    """.split()
)
_NAME_FIELDS = ("model_name", "model", "model_id", "deployment_name")


def judge_of(runnable: Any, settings: Settings, name: object = None) -> JudgeModel | None:
    """`name` is a model that the call chose. A runnable with no chat model in it is treated as a function is."""
    name = settings.policy.judge_model or name or lc.bound(runnable, "model")
    first, *fallbacks = [*_chat_models(runnable)] or [None]
    if first is None:
        is_asked = settings.policy.judge_stage is not None
        return ProvidersJudge(LangChainJudge(runnable, settings.accepted).complete) if is_asked else None
    models = [_as_judge(first, name), *(_as_judge(fallback, None) for fallback in fallbacks)]
    return ProvidersJudge(*(LangChainJudge(model, settings.accepted).complete for model in models))


def _chat_models(runnable: Any) -> Iterator[Any]:
    """The chat model under any bindings, retries and steps of a chain, and then its fallbacks."""
    fields = getattr(runnable, "__dict__", {})
    # What `init_chat_model` gives for a configurable model is no `BaseChatModel`, but acts as one.
    if isinstance(runnable, BaseChatModel) or hasattr(type(runnable), "with_structured_output"):
        yield runnable
        return
    inner = [fields.get(name) for name in ("bound", "runnable", "default", "first")]
    steps = [*inner, *fields.get("middle", ()), fields.get("last"), *fields.get("steps__", {}).values()]
    yield from next(filter(None, ([*_chat_models(step)] for step in steps if step is not None)), ())
    for fallback in fields.get("fallbacks", ()):
        yield from _chat_models(fallback)


def _as_judge(model: Any, name: object) -> Any:
    if not isinstance(model, BaseChatModel):
        return model.with_config(model=name) if name else model
    fields = type(model).model_fields
    update = {key: fields[key].get_default(call_default_factory=True) for key in _CALLERS_FIELDS & fields.keys()}
    update["cache"] = False  # a second try would be given the first one's reply
    if "store" in fields:
        update["store"] = False
    if "anthropic_api_url" in fields:
        update["max_tokens"] = ANTHROPIC_MAX_TOKENS
    if name:
        update |= {key: name for key in _NAME_FIELDS if key in fields and getattr(model, key)}
    return model.model_copy(update=update)
