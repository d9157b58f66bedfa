"""What `wrap()` was given, and the exchange that it opens for each call."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from guardrail.adapters.gathering import Gathered, PromptSources, ToolResult, gather, shown, sources_in_prompt
from guardrail.engine.conversation import Message, follows_tool, history_in, question_in, text_in
from guardrail.engine.exchange import Exchange
from guardrail.engine.judging import JudgeModel
from guardrail.engine.policy import Policy
from guardrail.engine.steps import Call, Steps, is_async
from guardrail.support.judge.models import AcceptedForms
from guardrail.types.caching import cached_property
from guardrail.types.errors import InputError
from guardrail.types.evidence import Evidence, EvidenceLike


class RequestInfo(NamedTuple):
    """What an adapter can tell of a request before there is any evidence."""

    messages: Sequence[Any]
    model: object = None
    tool_results: Sequence[ToolResult] = ()
    """Those that count as evidence."""
    documents: Sequence[Evidence] = ()
    """What the request holds for the provider's own citations."""
    is_continued: bool = False
    """Whether the provider keeps earlier turns that we cannot see."""
    topic: str = ""
    """What a retriever is asked when the question is in one of those."""
    system: object = None
    """The system prompt, where the API has it apart from the messages."""


class PreparedCall(NamedTuple):
    info: RequestInfo
    exchange: Exchange
    gathered: Gathered

    @property
    def passed(self) -> list[Evidence]:
        """The evidence that is nowhere in the request yet."""
        return [self.exchange.evidence[name] for name in self.gathered.passed if name in self.exchange.evidence]

    def shown(self, place: Hashable, content: Any, text_type: str = "text") -> Any:
        """The content of the tool's result at `place`, with its text as evidence under IDs."""
        return shown(content, self.gathered.of_tools[place], self.exchange.evidence.__contains__, text_type)

    def with_results(self, key: str = "content", text_type: str = "text") -> list[Any]:
        """The conversation, where each message that is a tool's result shows it under `key` as evidence."""
        messages = list(self.info.messages)
        for place in self.gathered.of_tools:
            assert isinstance(place, int)
            messages[place] = {**messages[place], key: self.shown(place, messages[place].get(key), text_type)}
        return messages


@dataclass(frozen=True)
class Settings:
    policy: Policy
    retriever: Any = None
    prose_fields: Sequence[str] | None = None
    prompt_sources: PromptSources | None = None
    """`None` is "all", or "system" under `tool_evidence`, where the caller has said what the evidence is."""
    annotates: bool = False
    """Whether each marker of a source that has an address is given as a `url_citation` annotation too."""
    renumbers: bool = False
    """Whether markers go out as links that are numbered from 1, above a list of their sources."""
    accepted: AcceptedForms = field(default_factory=AcceptedForms)
    """Which form of the judge's request each model has taken."""

    def __post_init__(self) -> None:
        retriever = self.retriever
        if not (
            retriever is None or callable(retriever) or hasattr(retriever, "invoke") or hasattr(retriever, "retrieve")
        ):
            raise InputError(
                "retriever must be a function from a question to evidence, or a LangChain or LlamaIndex retriever"
            )

    def open(
        self,
        info: RequestInfo,
        evidence: EvidenceLike | None,
        *,
        in_async: bool,
        judge: Callable[[], JudgeModel | None] | None = None,
        config: Any = None,
    ) -> Steps[PreparedCall]:
        """Gather a call's evidence and start its exchange.

        `judge` makes a judge of the called model. `config` is LangChain's, for a retriever of its own.
        """
        policy = self.policy
        question, history = question_in(info.messages), history_in(info.messages)
        if evidence is None and self.retriever is not None and (policy.conversation or not info.documents):
            evidence = yield self._retrieval(question or info.topic, history, in_async, config)
            if evidence is None:
                raise InputError("the retriever returned None; return a list of evidence, which may be empty")
        in_prompt: Sequence[Evidence] = ()
        if evidence is None and not info.documents and policy.profile.refuses_without_evidence:
            system = [message["content"] for message in history if message["role"] in ("system", "developer")]
            allowed = self.prompt_sources or ("system" if policy.tool_evidence else "all")
            in_prompt, question, _ = sources_in_prompt(
                [text_in(info.system), *system], question, allowed, has_results=bool(info.tool_results)
            )
        may_have_none = policy.conversation or policy.tool_evidence or info.documents or in_prompt
        if evidence is None and policy.profile.needs_evidence and not may_have_none:
            raise InputError("this call has no evidence; pass evidence=[…], or give wrap() a retriever")
        gathered = gather(
            () if evidence is None else evidence,
            info.tool_results,
            info.documents,
            history if policy.conversation else None,
            is_continued=info.is_continued,
            in_prompt=in_prompt,
        )
        model = info.model if isinstance(info.model, str) else None
        exchange = Exchange(
            policy,
            question,
            gathered.ranked,
            model,
            history=history,
            judge=judge() if judge and policy.wants_called_model else None,
            tool_calls={
                item.id: result.call
                for result in info.tool_results
                for item in gathered.of_tools[result.place]
                if result.call
            },
            follows_tool=follows_tool(info.messages),
            in_prompt={item.id for item in in_prompt},
        )
        yield from exchange.fit_evidence()
        return PreparedCall(info, exchange, gathered)

    def _retrieval(self, question: str, history: list[Message], in_async: bool, config: Any) -> Call:
        retriever = self.retriever
        if in_async and hasattr(retriever, "ainvoke"):
            return Call(partial(retriever.ainvoke, question, config), blocking=False)
        if hasattr(retriever, "invoke"):
            return Call(partial(retriever.invoke, question, config))
        if not callable(retriever):
            is_awaited = in_async and hasattr(retriever, "aretrieve")
            return Call(partial(retriever.aretrieve if is_awaited else retriever.retrieve, question), not is_awaited)
        call = partial(retriever, question)
        if "messages" in self._parameters:
            messages = [*history, {"role": "user", "content": question}] if question else history
            call = (
                partial(retriever, messages) if self._parameters[0] == "messages" else partial(call, messages=messages)
            )
        return Call(call, blocking=not is_async(retriever))

    @cached_property
    def _parameters(self) -> list[str]:
        from inspect import signature

        with suppress(TypeError, ValueError):  # a built-in, such as a dict's `get`, may have none to show
            return list(signature(self.retriever).parameters)
        return []
