"""OpenAI's Responses API."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from openai.types import responses as types

from guardrail._engine.action import Release
from guardrail._engine.draft import Draft
from guardrail._engine.prompt import Message, ground
from guardrail._engine.relay import Relay
from guardrail.adapters._openai_response_items import awaits_caller, cleaned, is_carried, mark_blocked, text_message
from guardrail.adapters._openai_response_stream import ResponsesRelay
from guardrail.adapters._sdk import Api, Request, text_of, without_extras


class ResponsesApi(Api):
    conversation_key = "input"
    unguardable: ClassVar[Mapping[str, str]] = {"background": "make the call in the foreground, or stream it"}
    decisive = ("text",)

    def asks_for_json(self) -> bool:
        wanted = (self.request.get("text") or {}).get("format")
        return bool(wanted) and wanted != {"type": "text"}

    def grounded(self, added: list[Message]) -> Request:
        evidence = self.exchange.evidence.values()
        is_continued = bool(self.request.get("previous_response_id") or self.request.get("conversation"))
        items = ground(
            self.conversation,
            self.exchange.prompt,
            evidence,
            offers_tools=self.offers_tools,
            wants_example=not (self.shape.is_json or is_continued),
            text_type="input_text",
        )
        return {**self.request, "input": items + added}

    def read(self, reply: Any) -> list[Draft] | None:
        if not isinstance(reply, types.Response) or reply.status not in ("completed", "incomplete", None):
            return None
        output: list[Any] = reply.output
        texts = [
            "".join(
                text_of(part.text) if part.type == "output_text" else self.exchange.refusal for part in item.content
            )
            for item in output
            if item.type == "message"
        ]
        calls = [(getattr(item, "name", ""), getattr(item, "arguments", {})) for item in output if awaits_caller(item)]
        return [self.shape.read(texts, calls)]

    def blank_reply(self) -> Any:
        return types.Response.construct(
            id="resp_guardrail",
            object="response",
            created_at=time.time(),
            model=self.exchange.model or "",
            status="completed",
            output=[],
            parallel_tool_calls=False,
            tool_choice="none",
            tools=[],
        )

    def write(self, reply: Any, releases: Sequence[Release]) -> None:
        [(result, text, _, withholds_tool_calls)] = releases
        is_blocked = result.status == "blocked"
        messages = [item for item in reply.output if item.type == "message"]
        output = [cleaned(item) for item in reply.output if item.type == "message" or is_carried(item)]
        if withholds_tool_calls:
            output = [item for item in output if not awaits_caller(item)]
        if text is not None or any(part.type != "output_text" for item in messages for part in item.content):
            place = output.index(messages[0]) if messages else len(output)
            output = [item for item in output if item.type != "message"]
            if result.answer:
                output.insert(place, text_message(messages[-1].id if messages else "msg_guardrail", result.answer))
        without_extras(reply).output = output
        if is_blocked:
            mark_blocked(reply)

    def parsed(self, reply: Any, parser: Callable[[Any], Any], is_withheld: list[bool]) -> Any:
        return types.ParsedResponse.construct(**reply.to_dict()) if is_withheld[0] else parser(reply)

    def relay(self, start: Callable[[list[Message]], Any]) -> Relay:
        return ResponsesRelay(self, start)
