"""The codec for OpenAI's chat completions, and for the servers that copy them."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from guardrail._engine.action import Release
from guardrail._engine.codec import Translator
from guardrail._engine.conversation import Message, field_of, last_question
from guardrail._engine.draft import PROVIDER_ERROR, Draft
from guardrail._engine.policy import Policy
from guardrail._engine.prompt import ground
from guardrail._engine.structured import ToolCall
from guardrail._types.result import ProviderError
from guardrail.adapters import _chat_fields as fields
from guardrail.adapters._chat_stream import ChatTranslator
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
from guardrail.adapters._gathering import results_in_chat
from guardrail.adapters._openai_search import found_by, marked
from guardrail.adapters._reasoning import after_reasoning
from guardrail.adapters._settings import Brief

_CUT_SHORT = {"length": OUT_OF_TOKENS, "model_length": OUT_OF_TOKENS, "content_filter": FILTERED}


class ChatCodec(WireCodec):
    api = "chat"
    unguardable: ClassVar[Mapping[str, str]] = {"audio": "ask for text, and speak what was released"}
    decisive = ("n", "response_format", "functions")

    @classmethod
    def asks_for_json(cls, request: Json) -> bool:
        wanted = request.get("response_format")
        return bool(wanted) and wanted != {"type": "text"}

    @classmethod
    def brief(cls, request: Json, messages: list[Any], policy: Policy) -> Brief:
        return Brief(messages, request.get("model"), [*results_in_chat(messages, policy)])

    def grounded(self, added: list[Message]) -> Json:
        messages = self.opened.with_results()
        question = last_question(messages) or 0
        messages = ground(
            [*map(fields.without_thinking, messages[:question]), *messages[question:]],
            self.prompt,
            self.opened.passed,
            offers_tools=self.offers_tools,
            wants_example=not (self.shape.is_json or self.searches),
        )
        return {**self.request, "messages": messages + added}

    def read(self, reply: Any) -> list[Draft]:
        usage, has_error = usage_of(reply.get("usage")), bool(reply.get("error"))
        if has_error and not reply.get("choices"):
            return [Draft([], usage, failure=PROVIDER_ERROR)]
        drafts = [self._read(choice, has_error) for choice in reply["choices"]]
        return [draft._replace(usage=usage) for draft in drafts[:1]] + drafts[1:]

    def _read(self, choice: Json, has_error: bool) -> Draft:
        message, reason = choice.get("message"), choice.get("finish_reason")
        has_failed = has_error or choice.get("error") or reason in fields.FAILED
        if message is None and (has_failed or reason in _CUT_SHORT):
            message = {}
        return self._draft(message)._replace(
            failure=PROVIDER_ERROR if has_failed else None, cut_short=_CUT_SHORT.get(str(reason))
        )

    def _draft(self, message: Any) -> Draft:
        calls: list[ToolCall] = [
            (call["custom"].get("name"), {"input": call["custom"].get("input")})
            if call.get("custom")
            else (call["function"].get("name"), call["function"].get("arguments"))
            for call in message.get("tool_calls") or ()
        ]
        if legacy := message.get("function_call"):
            calls.append((legacy.get("name"), legacy.get("arguments")))
        text, cited = fields.text_in(message.get("content")), fields.annotations_in(message) if self.searches else []
        text = after_reasoning(marked(text, cited, self.searches, self.carried) if cited else text)
        # The model's own words of refusal are unchecked text too.
        draft = self.shape.read([text or (self.exchange.refusal if message.get("refusal") else "")], calls)
        return draft._replace(evidence=found_by(self.searches, (), cited)) if cited else draft

    def write(self, replies: Sequence[Any], releases: Sequence[Release]) -> Json:
        reply = (replies and replies[-1]) or self.blank()
        error = error_in(reply)
        if not reply.get("choices"):
            raise ProviderError(releases[0].result, error)
        choices = [self._written(choice, release) for choice, release in zip(reply["choices"], releases, strict=True)]
        return (
            only(reply, fields.REPLY)
            | {"choices": choices}
            | usage_field(replies)
            | ({"error": error} if error else {})
        )

    def _written(self, choice: Json, release: Release) -> Json:
        given = choice.get("message") or {"role": "assistant"}
        message = only(given, fields.MESSAGE | fields.REASONING if release.keeps_reasoning else fields.MESSAGE)
        content = given.get("content")
        if self.carried.plain(release.text) != fields.text_in(content):
            message |= {"content": None, **only({"annotations": None}, given)} | fields.with_text(
                release.text, self.carried
            )
        elif isinstance(content, list) and not release.keeps_reasoning:
            message["content"] = [part for part in content if part["type"] == "text"]
        if given.get("refusal"):
            message["refusal"] = release.text if release.result.status == "refused" else None
        for name in ("audio", *(fields.CALLS if release.withholds_tool_calls else ())):
            if given.get(name):
                message[name] = None
        written = only(choice, fields.CHOICE) | {"message": message}
        if (logprobs := choice.get("logprobs")) and not _spell(logprobs, message.get("content")):
            written["logprobs"] = None
        if error := error_in(choice):
            written["error"] = error
        if release.says_blocked:
            written["finish_reason"] = "content_filter"
        return written

    def blank(self) -> Json:
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": None}}
        identity = {"id": "chatcmpl-guardrail", "created": int(time.time()), "model": self.exchange.model or ""}
        return {**identity, "object": "chat.completion", "choices": [choice]}

    def translator(self) -> Translator:
        return ChatTranslator(self.blank(), self.choices, self.carried)


def _spell(logprobs: Any, text: object) -> bool:
    """Whether these tokens are the released text, and no more."""
    tokens = field_of(logprobs, "content") or ()
    return not field_of(logprobs, "refusal") and "".join(str(field_of(each, "token")) for each in tokens) == text
