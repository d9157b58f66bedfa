"""The one loop for a call that is not streamed, for every provider and for sync and async alike."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from guardrail._engine.action import Release
from guardrail._engine.codec import Codec, Transport
from guardrail._engine.conversation import Message
from guardrail._engine.steps import Call, Steps
from guardrail._types.result import Result


class Answered(NamedTuple):
    reply: Any
    releases: Sequence[Release]
    """One for each choice."""

    @property
    def results(self) -> list[Result]:
        return [release.result for release in self.releases]


def answer(codec: Codec, transport: Transport) -> Steps[Answered]:
    exchanges = [codec.exchange]
    replies: list[Any] = []
    original = decoded = None

    def attempt(added: list[Message]) -> Steps[None]:
        nonlocal original, decoded
        original = yield Call(partial(transport.send, codec.grounded(added)), transport.is_blocking)
        drafts, reply = codec.drafts_in(decoded := transport.decode(original))
        replies.append(reply)
        exchanges[1:] = [codec.exchange.fork() for _ in drafts[1:]]
        for exchange, draft in zip(exchanges, drafts, strict=True):
            yield from exchange.check(draft)

    if codec.calls_model:
        yield from codec.exchange.converse(attempt)
    releases = []
    for exchange in exchanges:
        releases.append((yield from exchange.decide(carriers=codec.carriers)))
    written = codec.monitored(decoded, releases) if codec.exchange.policy.monitors else codec.write(replies, releases)
    return Answered(original if written == decoded else transport.encode(written, original), releases)
