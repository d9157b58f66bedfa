"""The way in for a caller that has a provider's JSON, and no SDK."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from guardrail._engine.codec import Transport
from guardrail._engine.steps import arun
from guardrail._engine.streams import guarded
from guardrail._types.evidence import EvidenceLike
from guardrail.adapters._chat import ChatCodec
from guardrail.adapters._codec import Json, WireCodec
from guardrail.adapters._messages import MessagesCodec
from guardrail.adapters._responses import ResponsesCodec
from guardrail.adapters._settings import Settings

CODECS: dict[str, type[WireCodec]] = {"chat": ChatCodec, "responses": ResponsesCodec, "messages": MessagesCodec}


async def exchange(
    api: str,
    body: Json,
    send: Callable[[Json], Awaitable[Any]],
    settings: Settings,
    evidence: EvidenceLike | None = None,
    prose_fields: Sequence[str] | None = None,
) -> Any:
    """One guarded request. `send` gives the provider's reply or, for a stream, an async iterable of its events.

    This gives an `Answered` with the reply to pass on or, for a stream, an `AsyncStream` of events.
    """
    codec = await arun(CODECS[api].open(body, settings, evidence, prose_fields, in_async=True))
    return await arun(guarded(codec, Transport(send), is_stream=bool(body.get("stream")), in_async=True))
