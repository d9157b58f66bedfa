"""Middleware for LangChain's `create_agent`. The evidence is what the agent's tools returned."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, SystemMessage, ToolMessage, convert_to_messages

from guardrail._engine.draft import Draft
from guardrail._engine.exchange import Exchange
from guardrail._engine.prompt import Message, render_item, with_instructions
from guardrail._engine.steps import Call, Steps, arun, run
from guardrail._engine.structured import Shape
from guardrail._types.errors import InputError
from guardrail._types.evidence import Evidence, read_item
from guardrail.adapters import _langchain_messages as lc
from guardrail.adapters._langchain_quiet import quiet_config, unobserved
from guardrail.adapters._settings import Settings


class CheckingMiddleware(AgentMiddleware[Any, Any, Any]):
    def __init__(self, _settings: Settings) -> None:
        self._settings = _settings

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        with unobserved(quiet_config(None)):
            return run(self._call(request, handler))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        with unobserved(quiet_config(None)):
            return await arun(self._call(request, handler))

    def _call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Steps[ModelResponse[Any]]:
        policy = self._settings.policy
        shape = Shape.of(policy, self._settings.prose_fields, request.response_format is not None)
        results = _tool_evidence(request.messages)
        question = next((str(message.text) for message in reversed(request.messages) if message.type == "human"), "")
        # The newest results rank first, so that a token budget drops the oldest.
        evidence = [item for items in reversed(results.values()) for item in items]
        exchange = Exchange(policy, question, evidence, getattr(request.model, "model_name", None))
        yield from exchange.fit_evidence()
        grounded = _grounded(request, results, exchange)
        responses: list[ModelResponse[Any]] = []

        def send(added: list[Message]) -> Steps[Draft]:
            call = partial(handler, grounded.override(messages=[*grounded.messages, *convert_to_messages(added)]))  # type: ignore[list-item]
            try:
                responses.append((yield Call(call, blocking=False)))
            except Exception as error:
                return lc.unparsable(error)
            message = next(
                (message for message in responses[-1].result if isinstance(message, AIMessage)), AIMessage("")
            )
            draft = lc.read_message(
                message, replace(shape, is_json=shape.is_json and not message.tool_calls), exchange.refusal
            )
            if responses[-1].structured_response is not None and not draft.is_structured and policy.profile.is_prose:
                draft.fault, draft.is_structured = "the structured output has none of the prose fields", True
            return draft

        drafts = (yield from exchange.converse(send)) if request.tools or not exchange.lacks_evidence else []
        release = yield from exchange.decide()
        message = lc.checked_message(drafts, release)
        if not drafts or release.result.status == "blocked":
            return ModelResponse([message])
        replies = [reply for reply in responses[-1].result if isinstance(reply, ToolMessage)]
        return ModelResponse([message, *replies], responses[-1].structured_response)


def _grounded(request: ModelRequest[Any], results: dict[int, list[Evidence]], exchange: Exchange) -> ModelRequest[Any]:
    """The model sees each tool result as evidence under its IDs. The agent's own state is not changed."""
    messages = list(request.messages)
    for index, items in results.items():
        shown = "\n".join(render_item(item) for item in items if item.id in exchange.evidence)
        messages[index] = messages[index].model_copy(update={"content": shown or "(no results)"})
    own = request.system_message.content if request.system_message else ""
    content = with_instructions(own, exchange.prompt, offers_tools=True)
    return request.override(messages=messages, system_message=SystemMessage(content))


def _tool_evidence(messages: Sequence[AnyMessage]) -> dict[int, list[Evidence]]:
    """By message index. IDs are given in order of arrival, so that they hold from one turn to the next."""
    results: dict[int, list[Evidence]] = {}
    texts: dict[str, str] = {}
    free_numbers = (number for number in map(str, count(1)) if number not in texts)
    for index, message in enumerate(messages):
        if isinstance(message, ToolMessage) and message.status != "error":
            results[index] = []
            for item in _items_in(message):
                if not item.id or texts.get(item.id, item.text) != item.text:
                    item = replace(item, id=next(free_numbers))
                texts[item.id] = item.text
                results[index].append(item)
    return results


def _items_in(message: ToolMessage) -> list[Evidence]:
    """Documents in the artifact, or JSON in the shape of evidence, or else the whole result as one item."""
    text = str(message.text)
    try:
        parsed = json.loads(text) if text.startswith(("[", "{")) else None
    except (ValueError, RecursionError):
        parsed = None
    for candidate in (message.artifact, parsed, message.content):
        items = candidate if isinstance(candidate, list) else [candidate]
        if not isinstance(candidate, str | None) and not any(_has_other_facts(item) for item in items):
            try:
                return [read_item(item, place) for place, item in enumerate(items, 1)]
            except InputError:
                continue
    return [Evidence("", text)] if text.strip() else []


def _has_other_facts(item: object) -> bool:
    """A record with more fields than an evidence item has is kept whole, so that the model loses none of them."""
    known = {
        "id",
        "semantic_id",
        "text",
        "content",
        "page_content",
        "title",
        "url",
        "metadata",
        "type",
        "score",
        "source",
    }
    return isinstance(item, dict) and not known.issuperset(item)
