"""Anthropic's Messages API."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from anthropic import types

from guardrail._engine.action import Release
from guardrail._engine.draft import Draft
from guardrail._engine.prompt import Message, with_evidence, with_instructions
from guardrail._engine.relay import Relay
from guardrail._engine.steps import is_async
from guardrail._types.claims import Span
from guardrail._types.evidence import EvidenceLike, read_evidence
from guardrail.adapters._anthropic_citations import NativeCitations
from guardrail.adapters._anthropic_stream import MessagesRelay
from guardrail.adapters._proxy import Proxy, Routes
from guardrail.adapters._sdk import Api, Request, text_of, without_extras
from guardrail.adapters._settings import Settings


class MessagesApi(Api):
    conversation_key = "messages"
    decisive = ("system", "output_config", "output_format")

    @cached_property
    def citations(self) -> NativeCitations:
        return NativeCitations(self.conversation)

    def carriers(self, text: str) -> Sequence[Span]:
        return self.citations.spans_in(text)

    def asks_for_json(self) -> bool:
        return bool((self.request.get("output_config") or {}).get("format"))

    def with_own_evidence(self, evidence: EvidenceLike | None) -> EvidenceLike | None:
        if not self.citations.documents:
            return evidence
        return self.citations.join(read_evidence(() if evidence is None else evidence))

    def grounded(self, added: list[Message]) -> Request:
        system = with_instructions(self.request.get("system"), self.exchange.prompt, offers_tools=self.offers_tools)
        unsent = [item for name, item in self.exchange.evidence.items() if name not in self.citations.added]
        return {**self.request, "system": system, "messages": with_evidence(self.conversation, unsent) + added}

    def read(self, reply: Any) -> list[Draft] | None:
        if not isinstance(reply, types.Message):
            return None
        text = "".join(
            self.citations.marked(text_of(block.text), block.citations, self.exchange.evidence)
            for block in reply.content
            if block.type == "text"
        )
        calls = [(block.name, block.input) for block in reply.content if block.type == "tool_use"]
        return [self.shape.read([text or (self.exchange.refusal if reply.stop_reason == "refusal" else "")], calls)]

    def blank_reply(self) -> Any:
        return types.Message.construct(
            id="msg_guardrail",
            type="message",
            role="assistant",
            model=self.exchange.model or "",
            content=[],
            stop_reason="end_turn",
            stop_sequence=None,
            usage={"input_tokens": 0, "output_tokens": 0},
        )

    def carried(self, block: Any) -> Any:
        """What goes out for a block that is not text. A tool loop needs the signatures of thinking blocks back."""
        if block.type in ("thinking", "redacted_thinking"):
            blanked = block.model_copy(update={"thinking": ""} if block.type == "thinking" else {})
            return without_extras(blanked) if self.offers_tools else None
        return block if block.type.endswith(("tool_use", "tool_result", "container_upload")) else None

    def write(self, reply: Any, releases: Sequence[Release]) -> None:
        [(result, released, _, withholds_tool_calls)] = releases
        is_blocked = result.status == "blocked"
        blocks = [without_extras(b) if b.type == "text" else self.carried(b) for b in reply.content]
        blocks = [b for b in blocks if b and not (withholds_tool_calls and b.type == "tool_use")]
        written = "".join(block.text for block in blocks if block.type == "text")
        if released is not None and written != result.answer:
            place = next((n for n, block in enumerate(blocks) if block.type in ("text", "tool_use")), len(blocks))
            blocks = [block for block in blocks if block.type != "text"]
            blocks[place:place] = [
                types.TextBlock.construct(type="text", text=text, citations=citations or None)
                for text, citations in self.citations.split(released)
            ]
        without_extras(reply).content = blocks
        if is_blocked:
            reply.stop_reason = "refusal"

    def parsed(self, reply: Any, parser: Callable[[Any], Any], is_withheld: list[bool]) -> Any:
        return types.ParsedMessage.construct(**reply.to_dict()) if is_withheld[0] else parser(reply)

    def relay(self, start: Callable[[list[Message]], Any]) -> Relay:
        return MessagesRelay(self, start)


_ROUTES = Routes(guarded={"messages": MessagesApi}, passed=frozenset({"models", "messages.count_tokens"}))


def wrap_anthropic(client: Any, settings: Settings) -> Proxy:
    return Proxy(client, _ROUTES, settings, is_async(client.close))
