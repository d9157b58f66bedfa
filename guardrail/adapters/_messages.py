"""The codec for Anthropic's Messages API."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from guardrail._engine.action import Release
from guardrail._engine.codec import Translator
from guardrail._engine.conversation import Message, blocks_of, field_of, last_question
from guardrail._engine.draft import PROVIDER_ERROR, Draft
from guardrail._engine.policy import Policy
from guardrail._engine.prompt import with_evidence, with_instructions
from guardrail._engine.structured import Shape
from guardrail._types.result import ProviderError
from guardrail.adapters import _message_blocks as blocks
from guardrail.adapters._codec import (
    FILTERED,
    OUT_OF_TOKENS,
    Json,
    WireCodec,
    error_in,
    only,
    usage_field,
    usage_of,
)
from guardrail.adapters._gathering import ToolCalls, ToolResult
from guardrail.adapters._messages_stream import MessagesTranslator
from guardrail.adapters._reasoning import parts_after_reasoning
from guardrail.adapters._settings import Brief, Opened

_CUT_SHORT = {"max_tokens": OUT_OF_TOKENS, "model_context_window_exceeded": OUT_OF_TOKENS}
_FAILED = {"schema_enforcement_failed": "it could not hold the reply to its schema"}


class MessagesCodec(WireCodec):
    api = "messages"
    decisive = ("system", "output_config", "output_format")

    def __init__(self, request: Json, opened: Opened, shape: Shape) -> None:
        super().__init__(request, opened, shape)
        self._citations = blocks.NativeCitations(
            blocks.documents_in(opened.brief.messages),
            opened.gathered.document_ids,
            self.exchange.evidence,
            self.carried,
            trusts_web=bool(self.searches),
        )

    @classmethod
    def asks_for_json(cls, request: Json) -> bool:
        return bool((request.get("output_config") or {}).get("format"))

    @classmethod
    def brief(cls, request: Json, messages: list[Any], policy: Policy) -> Brief:
        documents = [item for items in blocks.documents_in(messages).values() for item in items]
        results = [*_tool_results(messages, policy)] if policy.tool_evidence else ()
        return Brief(messages, request.get("model"), results, documents)

    def grounded(self, added: list[Message]) -> Json:
        """Thinking is signed with all that came before it, so every request of a turn must begin as the last did."""
        request, messages = dict(self.request), list(self.opened.brief.messages)
        question = last_question(messages) or 0
        for index, message in enumerate(messages):
            if isinstance(message, Mapping) and (content := blocks_of(message.get("content"))):
                content = [self._with_result((index, place), block) for place, block in enumerate(content)]
                messages[index] = {
                    **message,
                    "content": blocks.without_thinking(content) if index < question else content,
                }
        passed = self.opened.passed
        messages = with_evidence(messages, passed, goes_last=True)
        if passed and request.get("cache_control") and question == len(messages) - 1:
            # The automatic cache point would fall on the evidence, which no later turn has.
            *own, last, evidence = [None, *blocks_of(messages[-1]["content"])]
            if isinstance(last, Mapping):
                last = {"cache_control": request.pop("cache_control"), **last}
                messages[-1] = {**messages[-1], "content": [*own[1:], last, evidence]}
        system = with_instructions(request.get("system"), self.prompt, offers_tools=self.offers_tools)
        return {**request, "system": system, "messages": messages + added}

    def _with_result(self, place: tuple[int, int], block: Any) -> Any:
        if not self.opened.gathered.of_tools.get(place):
            return block
        return {**block, "content": self.opened.shown(place, block.get("content"))}

    def read(self, reply: Any) -> list[Draft]:
        usage, reason = usage_of(reply.get("usage")), str(reply.get("stop_reason"))
        if reply.get("error"):
            return [Draft([], usage, failure=PROVIDER_ERROR)]
        content = reply["content"]
        texts = [text for is_text, run in blocks.runs_in(content) if is_text and (text := self._citations.text_of(run))]
        calls = [(block["name"], block["input"]) for block in content if block["type"] == "tool_use"]
        draft = self.shape.read(parts_after_reasoning(texts) or [self.exchange.refusal] * (reason == "refusal"), calls)
        return [
            draft._replace(
                usage=usage,
                has_tool_calls=draft.has_tool_calls or reason == "pause_turn",
                failure=_FAILED.get(reason),
                ran_tool=any(block["type"] == "mcp_tool_result" for block in content),
                cut_short=FILTERED if reason == "refusal" and texts else _CUT_SHORT.get(reason),
                evidence=blocks.pages_cited(content) if self.searches else (),
            )
        ]

    def write(self, replies: Sequence[Any], releases: Sequence[Release]) -> Json:
        [release], reply = releases, (replies and replies[-1]) or self.blank()
        if reply.get("error"):
            raise ProviderError(release.result, error_in(reply))
        content, rest, part = [], dict(release.rest), 0
        for is_text, run in blocks.runs_in(reply["content"]):
            if not is_text:
                content += [block for block in run if blocks.is_carried(block, release, len(replies))]
            elif any(block["text"] for block in run):
                content += blocks.with_text(run, rest.pop(part, ""), self.carried)
                part += 1
        content += [block for text in rest.values() for block in blocks.with_text((), text, self.carried)]
        ending = {"stop_reason": "refusal"} if release.says_blocked else {}
        return only(reply, blocks.MESSAGE) | {"content": content} | usage_field(replies) | ending

    def blank(self) -> Json:
        return {
            "id": "msg_guardrail",
            "type": "message",
            "role": "assistant",
            "model": self.exchange.model or "",
            "content": [],
            "stop_reason": "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }

    def translator(self) -> Translator:
        return MessagesTranslator(self.blank(), self._citations, self.carried, offers_tools=self.offers_tools)


def _tool_results(messages: Sequence[Any], policy: Policy) -> Iterator[ToolResult]:
    calls = ToolCalls()
    question = last_question(messages) or 0
    for index, message in enumerate(messages):
        for place, block in enumerate(blocks_of(field_of(message, "content"))):
            if field_of(block, "type") == "tool_use":
                calls[field_of(block, "id")] = field_of(block, "name"), field_of(block, "input")
            is_result = isinstance(block, Mapping) and block.get("type") == "tool_result" and not block.get("is_error")
            if is_result and policy.trusts_tool(calls.name(call_id := block.get("tool_use_id"))):
                yield ToolResult((index, place), block.get("content"), index < question, call=calls.describe(call_id))
