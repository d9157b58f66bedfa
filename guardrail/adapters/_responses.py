"""The codec for OpenAI's Responses API."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from guardrail._engine.action import Release
from guardrail._engine.codec import Translator
from guardrail._engine.conversation import Message, field_of, last_question, text_in
from guardrail._engine.draft import PROVIDER_ERROR, Draft
from guardrail._engine.policy import Policy
from guardrail._engine.prompt import ground, with_evidence, with_instructions
from guardrail._types.errors import InputError
from guardrail._types.result import ProviderError
from guardrail.adapters import _response_items as items
from guardrail.adapters._codec import FILTERED, OUT_OF_TOKENS, Json, WireCodec, error_in, usage_of
from guardrail.adapters._gathering import ToolCalls, ToolResult
from guardrail.adapters._openai_search import found_by, including_results, marked
from guardrail.adapters._reasoning import parts_after_reasoning
from guardrail.adapters._responses_stream import ResponsesTranslator
from guardrail.adapters._settings import Brief

_RESULTS = ("function_call_output", "custom_tool_call_output")
_CUT_SHORT = {"max_output_tokens": OUT_OF_TOKENS, "content_filter": FILTERED}
_MAX_TOPIC = 2_000
_UNCALLED = "resp_guardrail"
"""The ID of a refusal that the provider never saw. It ends in the ID before it, from which the next request goes on."""


class ResponsesCodec(WireCodec):
    api = "responses"
    conversation_key = "input"
    text_type = "input_text"
    unguardable: ClassVar[Mapping[str, str]] = {"background": "make the call in the foreground, or stream it"}
    decisive = ("text", "instructions", "previous_response_id", "conversation")

    @classmethod
    def asks_for_json(cls, request: Json) -> bool:
        wanted = (request.get("text") or {}).get("format")
        return bool(wanted) and wanted != {"type": "text"}

    @classmethod
    def brief(cls, request: Json, messages: list[Any], policy: Policy) -> Brief:
        if request.get("prompt") and policy.wants_called_model and not (request.get("model") or policy.judge_model):
            raise InputError("the judge cannot use a stored prompt's model; add model= to the call, or set judge_model")
        results = [*_tool_results(messages, policy)] if policy.tool_evidence else ()
        is_continued = bool(request.get("previous_response_id") or request.get("conversation"))
        outputs = (text_in(field_of(item, "output")) for item in messages if is_continued)
        topic = "\n".join(filter(None, outputs))[:_MAX_TOPIC]
        return Brief(messages, request.get("model"), results, is_continued=is_continued, topic=topic)

    @property
    def _previous(self) -> str:
        """The last response that the provider has."""
        previous = str(self.request.get("previous_response_id") or "")
        return previous.removeprefix(_UNCALLED).removeprefix("_") if previous.startswith(_UNCALLED) else previous

    def grounded(self, added: list[Message]) -> Json:
        request, messages, passed = (
            dict(self.request),
            self.opened.with_results("output", self.text_type),
            self.opened.passed,
        )
        if request.pop("previous_response_id", None) and self._previous:
            request["previous_response_id"] = self._previous
        # A system message would be a second one, or be stored again on every turn, or part a call from its output.
        if request.get("instructions") or (self.opened.brief.is_continued and not request.get("prompt")):
            own = request.get("instructions")
            request["instructions"] = with_instructions(own, self.prompt, offers_tools=self.offers_tools)
            messages = with_evidence(messages, passed, text_type=self.text_type)
        else:
            wants_example = not (self.shape.is_json or self.opened.brief.is_continued)
            messages = ground(
                messages,
                self.prompt,
                passed,
                offers_tools=self.offers_tools,
                wants_example=wants_example,
                text_type=self.text_type,
            )
        if "file_search" in self.searches:
            request["include"] = including_results(request.get("include"))
        # llama.cpp cannot tell what an assistant's turn is without its type.
        typed = [
            {"type": "message", **item} if isinstance(item, dict) and item.get("role") == "assistant" else item
            for item in messages + added
        ]
        return {**request, "input": typed}

    def read(self, reply: Any) -> list[Draft]:
        status, usage = reply.get("status"), usage_of(reply.get("usage"))
        if reply.get("error") or status not in ("completed", "incomplete", None):
            if not all(isinstance(item["type"], str) for item in reply.get("output") or ()):
                return []
            return [Draft([], usage, failure=PROVIDER_ERROR if reply.get("error") else "the response did not complete")]
        output = reply["output"]
        messages = [item for item in output if item["type"] == "message"]
        calls = [(call.get("name", ""), call.get("arguments", {})) for call in items.calls_in(output)]
        draft = self.shape.read(parts_after_reasoning([*filter(None, map(self._marked, messages))]), calls)
        reason = (reply.get("incomplete_details") or {}).get("reason")
        cut_short = _CUT_SHORT.get(str(reason), "the response is incomplete") if status == "incomplete" else None
        if self.searches:
            cited = [each for item in messages for part in item["content"] for each in part.get("annotations") or ()]
            draft = draft._replace(evidence=found_by(self.searches, [*self.opened.brief.messages, *output], cited))
        ran_tool = any(item["type"] == "mcp_call" for item in output)
        return [draft._replace(usage=usage, cut_short=cut_short, ran_tool=ran_tool)]

    def _marked(self, message: Json) -> str:
        if not self.searches or any(part["type"] != "output_text" for part in message["content"]):
            return items.text_in(message, self.exchange.refusal)
        parts = message["content"]
        return "".join(
            marked(part["text"], part.get("annotations") or (), self.searches, self.carried) for part in parts
        )

    def write(self, replies: Sequence[Any], releases: Sequence[Release]) -> Json:
        [release], reply = releases, (replies and replies[-1]) or self.blank()
        if reply.get("error") and not reply.get("id"):
            raise ProviderError(release.result, error_in(reply))
        output, rest, part = [], dict(release.rest), 0
        for item in reply.get("output") or ():
            if item["type"] != "message":
                output.append(items.carried_item(item, release))
            elif rest and items.text_in(item, self.exchange.refusal):
                text, part = rest.pop(part, ""), part + 1
                output.append(items.with_text(item, text, self.carried) if text else None)
        output += [items.with_text(items.blank_message(), text, self.carried) for text in rest.values() if text]
        response = items.enveloped(reply, [item for item in output if item], self.request.get("instructions"))
        return items.concluded(response, replies, release)

    def blank(self) -> Json:
        return {
            "id": "_".join(filter(None, [_UNCALLED, self._previous])),
            "object": "response",
            "created_at": int(time.time()),
            "model": self.exchange.model or "",
            "status": "completed",
            "output": [],
            "parallel_tool_calls": False,
            "tool_choice": "none",
            "tools": [],
        }

    def translator(self) -> Translator:
        return ResponsesTranslator(self.blank(), self.request.get("instructions"), self.exchange.refusal, self.carried)


def _tool_results(messages: Sequence[Any], policy: Policy) -> Iterator[ToolResult]:
    calls = ToolCalls()
    question = last_question(messages) or 0
    for place, item in enumerate(messages):
        call, name = field_of(item, "call_id"), field_of(item, "name")
        if not (isinstance(item, Mapping) and item.get("type") in _RESULTS):
            calls[call] = name, field_of(item, "arguments") or field_of(item, "input")
        elif policy.trusts_tool(calls.name(call) or name):
            yield ToolResult(place, item.get("output"), place < question, call=calls.describe(call))
