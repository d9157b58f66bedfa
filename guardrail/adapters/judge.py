"""The judge's call in each wire format. It has our prompt and the model's name, and nothing else of the caller's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from guardrail.adapters.codec import FAILED, Json, after_reasoning, content_text, kind_of_finish, plain, usage_of
from guardrail.adapters.settings import Settings
from guardrail.engine.codec import MALFORMED
from guardrail.engine.conversation import Message
from guardrail.engine.steps import Call, Steps
from guardrail.support.judge.models import AcceptedForms, ProvidersJudge
from guardrail.support.judge.protocol import Reply, reply_schema

# Anthropic needs a limit. This one leaves room for thinking, and is under the most that its SDK takes without a stream.
ANTHROPIC_MAX_TOKENS = 8_192


class ErrorReply(Exception):
    """The provider answered with status 200, but with an error or with no completion at all."""


class JudgeFormat(NamedTuple):
    requests: Callable[[list[Message]], Sequence[Json]]
    """The forms of one request, the strictest first. None has a sampling parameter, which reasoning models refuse."""
    text_of: Callable[[Json], str]

    def judge(self, send: Callable[[Json], Any], model: object, accepted: AcceptedForms) -> ProvidersJudge:
        """Make a judge of `model`. `send` makes one request, and may be async."""

        def ask(request: Json) -> Steps[Reply]:
            reply = plain((yield Call(partial(send, {"model": model, **request} if model else request), False)))
            try:
                if not reply.get("error"):
                    return Reply(after_reasoning(self.text_of(reply)), usage_of(reply.get("usage")))
            except (*MALFORMED, IndexError):
                pass
            raise ErrorReply

        return ProvidersJudge(
            lambda messages: accepted.first_accepted(
                (self, str(model)), [partial(ask, request) for request in self.requests(messages)]
            )
        )


def wire_judge(
    api: str, send: Callable[[Json], Any], request: Json, settings: Settings
) -> Callable[[], ProvidersJudge]:
    """Return a function that makes a judge of the model that `request` is for."""
    return partial(FORMATS[api].judge, send, settings.policy.judge_model or request.get("model"), settings.accepted)


def _strict_format() -> Json:
    return {"name": "verdicts", "strict": True, "schema": reply_schema()}


def _chat_requests(messages: list[Message]) -> list[Json]:
    """Some compatible servers refuse `store`, as they do any field that they do not know."""
    strict = {"response_format": {"type": "json_schema", "json_schema": _strict_format()}}
    return [{"messages": messages, **more} for more in (strict | {"store": False}, {"store": False}, {})]


def _chat_text(reply: Json) -> str:
    choice = reply["choices"][0]
    if choice.get("error") or kind_of_finish(choice.get("finish_reason")) in FAILED:
        raise ErrorReply
    return content_text((choice.get("message") or {}).get("content"))


def _responses_requests(messages: list[Message]) -> list[Json]:
    """This API stores by default, so no form leaves `store` out."""
    request = {"input": messages, "store": False}
    return [request | {"text": {"format": {"type": "json_schema", **_strict_format()}}}, request]


def _responses_text(reply: Json) -> str:
    parts = [part for item in reply["output"] if item["type"] == "message" for part in item["content"]]
    return "".join([part["text"] for part in parts if part["type"] == "output_text"])


def _messages_requests(messages: list[Message]) -> list[Json]:
    request = {"system": messages[0]["content"], "messages": messages[1:], "max_tokens": ANTHROPIC_MAX_TOKENS}
    return [request | {"output_config": {"format": {"type": "json_schema", "schema": reply_schema()}}}, request]


FORMATS = {
    "chat": JudgeFormat(_chat_requests, _chat_text),
    "responses": JudgeFormat(_responses_requests, _responses_text),
    "messages": JudgeFormat(_messages_requests, lambda reply: content_text(reply["content"])),
}
