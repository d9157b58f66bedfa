"""A LangChain chat model behind the gate, as a `Runnable`."""

from __future__ import annotations

import dataclasses
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig

from guardrail._engine.codec import Transport
from guardrail._engine.replies import attach
from guardrail._engine.steps import Steps, arun, run
from guardrail._engine.streams import guarded
from guardrail._engine.structured import Shape
from guardrail._io.langchain_listeners import quiet_config, quiet_stream, quietly, unobserved
from guardrail._types.errors import InputError
from guardrail.adapters import _langchain_messages as lc
from guardrail.adapters._langchain_codec import MessageCodec, catching, tool_results
from guardrail.adapters._langchain_judge import judge_of
from guardrail.adapters._message_blocks import documents_in
from guardrail.adapters._settings import Brief, Settings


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
        brief = Brief(conversation, lc.name_of(self._model), results, [item for items in found for item in items])
        judge = partial(judge_of, self._unbound, settings, options.get("model"))
        evidence = options.pop("evidence", evidence)
        opened = yield from settings.open(brief, evidence, in_async=in_async, judge=judge, config=config)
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
