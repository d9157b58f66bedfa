"""Middleware for LangChain's `create_agent`. The evidence is what the agent's tools returned."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, SystemMessage, ToolMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig

from guardrail.adapters.anthropic.messages import documents_in
from guardrail.adapters.langchain import messages as lc
from guardrail.adapters.langchain.codec import MessageCodec, Unparsable, catching, tool_results
from guardrail.adapters.langchain.runnable import judge_of
from guardrail.adapters.settings import PreparedCall, RequestInfo, Settings
from guardrail.engine.action import Release
from guardrail.engine.codec import Transport, answer
from guardrail.engine.conversation import Message
from guardrail.engine.gate import Draft
from guardrail.engine.prompt import with_instructions
from guardrail.engine.steps import Steps, arun, run
from guardrail.engine.structured import Shape
from guardrail.io.langchain_listeners import middleware_config, quiet_config, quietly, unobserved


class CheckingMiddleware(AgentMiddleware[Any, Any, Any]):
    def __init__(self, _settings: Settings) -> None:
        self._settings = _settings

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        steps = self._call(request, handler, middleware_config(), False)
        with unobserved(quiet_config(None)):
            return run(steps)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        steps = self._call(request, handler, middleware_config(), True)
        with unobserved(quiet_config(None)):
            return await arun(steps)

    def _call(
        self, request: ModelRequest[Any], handler: Callable[..., Any], config: RunnableConfig, in_async: bool
    ) -> Steps[ModelResponse[Any]]:
        def send(grounded: ModelRequest[Any]) -> Any:
            return quietly(partial(handler, grounded), config, in_async)

        policy, messages = self._settings.policy, lc.as_conversation(request.messages)
        shape = Shape.of(policy, self._settings.prose_fields, request.response_format is not None)
        results = [*tool_results(messages, policy.trusts_tool if policy.tool_evidence else lambda name: True)]
        documents = [item for items in documents_in(messages).values() for item in items]
        info = RequestInfo(messages, lc.name_of(request.model), results, documents)
        judge = partial(judge_of, request.model, self._settings, request.model_settings.get("model"))
        codec = _AgentCodec(request, (yield from self._settings.open(info, (), in_async=in_async, judge=judge)), shape)
        response: ModelResponse[Any] = (yield from answer(codec, Transport(catching(send, in_async)))).reply
        return response


class _AgentCodec(MessageCodec):
    def __init__(self, request: ModelRequest[Any], opened: PreparedCall, shape: Shape) -> None:
        super().__init__(opened, shape, tools=request.tools)
        self._request = request

    def grounded(self, added: list[Message]) -> Any:
        request = self._request
        messages = self.with_results(request.messages, is_rewritten=self.exchange.policy.conversation)
        own = request.system_message.content if request.system_message else ""
        system = SystemMessage(with_instructions(own, self.prompt, offers_tools=True))
        settings = request.model_settings | self.search_options(request.model, request.model_settings)
        messages += convert_to_messages(added)
        return request.override(messages=messages, system_message=system, model_settings=settings)

    def read(self, reply: Any) -> list[Draft]:
        if isinstance(reply, Unparsable):
            return super().read(reply)
        message = _message_in(reply)
        draft = self.read_message(message, replace(self.shape, is_json=self.shape.is_json and not message.tool_calls))
        if reply.structured_response is not None and not draft.is_structured and self.exchange.policy.profile.is_prose:
            return [draft._replace(fault="the structured output has none of the prose fields", is_structured=True)]
        return [draft]

    def write(self, replies: Sequence[Any], releases: Sequence[Release]) -> Any:
        message = lc.checked_message([*map(_message_in, replies)], releases[0], self.citations)
        if not replies or releases[0].result.status == "blocked":
            return ModelResponse([message])
        return _with_message(replies[-1], message)

    def monitored(self, reply: Any, releases: Sequence[Release]) -> Any:
        shown = reply if isinstance(reply, Unparsable) else _message_in(reply)
        return _with_message(reply, super().monitored(shown, releases))


def _message_in(response: Any) -> AIMessage:
    messages = getattr(response, "result", ())
    return next((message for message in messages if isinstance(message, AIMessage)), AIMessage(""))


def _with_message(response: ModelResponse[Any], message: AIMessage) -> ModelResponse[Any]:
    replies = [reply for reply in response.result if isinstance(reply, ToolMessage)]
    return ModelResponse([message, *replies], response.structured_response)
