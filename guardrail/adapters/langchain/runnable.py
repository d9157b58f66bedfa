"""A LangChain chat model behind the gate, as a `Runnable` that is also its own judge."""

from __future__ import annotations

import dataclasses
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig

from guardrail.adapters.anthropic.messages import documents_in
from guardrail.adapters.judge import ANTHROPIC_MAX_TOKENS
from guardrail.adapters.langchain import messages as lc
from guardrail.adapters.langchain.codec import MessageCodec, catching, tool_results
from guardrail.adapters.settings import RequestInfo, Settings
from guardrail.engine.codec import Transport
from guardrail.engine.judging import JudgeModel
from guardrail.engine.relay import guarded
from guardrail.engine.replies import attach
from guardrail.engine.steps import Steps, arun, run
from guardrail.engine.structured import Shape
from guardrail.io.langchain_listeners import quiet_config, quiet_stream, quietly, unobserved
from guardrail.support.judge.models import LangChainJudge, ProvidersJudge
from guardrail.types.errors import InputError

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
    """Make a judge of the runnable's chat model.

    `name` is a model that the call chose. A runnable with no chat model in it is treated as a function is.
    """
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


class CheckedDict(dict[str, Any]):
    """Structured output that `result_of` can be asked about."""


class GuardedRunnable(Runnable[Any, Any]):
    """Takes `{"question": …, "evidence": …}`, or a question if it has a retriever, and gives an `AIMessage`."""

    def __init__(
        self, model: Runnable[Any, Any], settings: Settings, *, is_structured: bool = False, unbound: Any = None
    ) -> None:
        """`unbound` is the model before tools or a schema were bound to it here."""
        self.name = "Guardrail"
        self._unbound = unbound or model
        self._model = model
        self._settings = settings
        self._is_structured = is_structured or _ends_in_parser(model)
        self._shape = Shape.of(
            settings.policy, settings.prose_fields, self._is_structured or bool(lc.bound(model, "response_format"))
        )

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> GuardedRunnable:
        model = self._model.bind_tools(tools, **options)  # type: ignore[attr-defined]
        return GuardedRunnable(model, self._settings, unbound=self._unbound)

    def with_structured_output(
        self, schema: Any, *, prose_fields: Sequence[str] | None = None, **options: Any
    ) -> GuardedRunnable:
        """A blocked draft raises `Blocked`, since the schema has no place for the refusal."""
        if options.get("include_raw"):
            raise InputError("include_raw would return the unchecked message; use result_of(output) instead")
        settings = dataclasses.replace(self._settings, prose_fields=prose_fields or self._settings.prose_fields)
        model = self._model.with_structured_output(schema, **options)  # type: ignore[attr-defined]
        return GuardedRunnable(model, settings, is_structured=True, unbound=self._unbound)

    # Not only the model runs unobserved: a validator or a judge may hand the draft to another model.

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        def answer(given: Any, run_manager: Any, config: RunnableConfig) -> Any:
            with unobserved(quiet_config(config)):
                return run(self._answer(given, config, kwargs, False))

        return self._call_with_config(answer, input, config)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        async def answer(given: Any, run_manager: Any, config: RunnableConfig) -> Any:
            with unobserved(quiet_config(config)):
                return await arun(self._answer(given, config, kwargs, True))

        return await self._acall_with_config(answer, input, config)

    def stream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Iterator[Any]:
        def chunks(inputs: Iterator[Any], run_manager: Any, config: RunnableConfig) -> Iterator[Any]:
            [given], quiet = inputs, quiet_config(config)
            with unobserved(quiet):
                stream = run(self._call(given, config, kwargs, False, "stream"))
            yield from quiet_stream(stream, quiet)

        if self._is_structured:
            return super().stream(input, config, **kwargs)
        return self._transform_stream_with_config(iter([input]), chunks, config)

    def astream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> AsyncIterator[Any]:
        async def only_input() -> AsyncIterator[Any]:
            yield input

        async def chunks(inputs: AsyncIterator[Any], run_manager: Any, config: RunnableConfig) -> AsyncIterator[Any]:
            [given], quiet = [item async for item in inputs], quiet_config(config)
            with unobserved(quiet):
                stream = await arun(self._call(given, config, kwargs, True, "stream"))
            async with aclosing(stream):
                while (chunk := await quietly(partial(anext, stream, None), quiet, True)) is not None:
                    yield chunk

        if self._is_structured:
            return super().astream(input, config, **kwargs)
        return self._atransform_stream_with_config(only_input(), chunks, config)

    def _call(
        self, given: Any, config: RunnableConfig, options: dict[str, Any], in_async: bool, method: str
    ) -> Steps[Any]:
        conversation, evidence = lc.read_input(given)
        settings, options, policy = self._settings, dict(options), self._settings.policy
        results = [*tool_results(conversation, policy.trusts_tool)] if policy.tool_evidence else ()
        found = documents_in(conversation).values() if policy.tool_evidence else ()
        info = RequestInfo(conversation, lc.name_of(self._model), results, [item for items in found for item in items])
        judge = partial(judge_of, self._unbound, settings, options.get("model"))
        evidence = options.pop("evidence", evidence)
        opened = yield from settings.open(info, evidence, in_async=in_async, judge=judge, config=config)
        shape = Shape.of(policy, settings.prose_fields, True) if options.get("response_format") else self._shape
        tools = options.get("tools") or lc.bound(self._model, "tools") or ()
        codec = MessageCodec(opened, shape, tools=tools, is_parsed=self._is_structured)
        options |= codec.search_options(self._model, options)
        send = partial(
            getattr(self._model, f"a{method}" if in_async else method), config=quiet_config(config), **options
        )
        transport = Transport(send if method == "stream" else catching(send, in_async))
        return (yield from guarded(codec, transport, is_stream=method == "stream", in_async=in_async))

    def _answer(self, given: Any, config: RunnableConfig, options: dict[str, Any], in_async: bool) -> Steps[Any]:
        output, [release] = yield from self._call(given, config, options, in_async, "invoke")
        if output is None or isinstance(output, BaseMessage):
            return output
        return attach(CheckedDict(output) if isinstance(output, dict) else output, release.result)


def _ends_in_parser(model: Any) -> bool:
    """Whether it came from `with_structured_output`."""
    return bool(lc.bound(model, "ls_structured_output_format"))
