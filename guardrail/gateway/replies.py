"""Writing what the guard released, whole or as server-sent events, with its result in the `guardrail` field."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterable, Mapping, Sequence
from typing import Any

from guardrail.adapters.codec import Json
from guardrail.engine.codec import WholeReply
from guardrail.engine.relay import AsyncStream
from guardrail.gateway.failures import HttpFailure
from guardrail.gateway.metrics import outcome_of
from guardrail.gateway.request import RequestContext, encode
from guardrail.text.passages import passage_of
from guardrail.types.evidence import Evidence
from guardrail.types.result import Result

_ENDINGS = ("response.completed", "response.incomplete", "response.failed", "message_delta")
_LONG_DRAFT = 5_000


async def described(context: RequestContext, results: Sequence[Result], *, include_draft: bool = False) -> list[Json]:
    """The verdict as JSON for the reply.

    Finding quotes in much evidence takes long enough to hold up the other requests.
    """

    def describe() -> list[Json]:
        return [result.to_dict(include_draft) for result in results]

    is_slow = context.is_large or any(len(result.draft) > _LONG_DRAFT for result in results)
    context.results = results
    context.reply_headers["x-guardrail-status"] = ", ".join(map(outcome_of, results))
    return await asyncio.to_thread(describe) if is_slow else describe()


def cited_by_draft(result: Result, evidence: Mapping[str, Evidence]) -> Json:
    """The sources and citations of every claim of the draft, and not only of the released text."""
    cited = {name: evidence[name] for claim in result.claims for name in claim.cited_sources if name in evidence}
    passages = {name: passage_of(item.text) for name, item in cited.items()}
    quotes = [
        {
            name: passages[name].quote_for(claim.prose, claim.supporting_text)
            for name in claim.cited_sources
            if name in cited
        }
        for claim in result.claims
    ]
    return {"evidence": [item.to_dict() for item in cited.values()], "quotes": quotes}


async def send_whole(context: RequestContext, answered: WholeReply) -> None:
    verdicts = await described(context, answered.results)
    reply = {**answered.reply, "guardrail": verdicts[0]}
    if len(verdicts) > 1:
        reply["choices"] = [{**each, "guardrail": own} for each, own in zip(reply["choices"], verdicts, strict=True)]
    await context.reply(reply)


class EventWriter:
    """Writes server-sent events. It also ends a failed request, since only it knows how far a stream had come."""

    def __init__(self, context: RequestContext, api: str | None) -> None:
        self._context = context
        self._api = api or ""
        self._count = 0

    async def send_all(self, stream: AsyncStream[Any]) -> None:
        closing: list[Json] = []
        async with stream:
            await self._context.open_stream()
            try:
                async for event in stream:
                    if not isinstance(event, dict):
                        continue
                    # Under on_block="monitor" the verdict comes after the last event, so the closing ones wait for it.
                    if _closes(event) or (closing and not event.get("choices")):
                        closing.append(event)
                    else:
                        await self._context.write(self._framed(event))
            except HttpFailure as failure:
                failure.result = stream.result if stream.has_results else None
                raise
        verdicts = await described(self._context, stream.results)
        text = "".join([self._framed(_with_verdict(event, verdicts)) for event in closing])
        await self._end(text)

    async def send_unchecked(self, events: AsyncIterable[Any]) -> None:
        await self._context.open_stream()
        async for event in events:
            if isinstance(event, dict):
                await self._context.write(self._framed(event))
        await self._end("")

    async def _end(self, text: str) -> None:
        await self._context.write(text + "data: [DONE]\n\n" * (self._api == "chat"), is_last=True)

    async def send_failure(self, failure: HttpFailure) -> None:
        context = self._context
        verdict = {"guardrail": (await described(context, [failure.result]))[0]} if failure.result else {}
        if context.is_streaming:
            context.status = failure.status_code
            await context.write(self._framed(failure.event(self._api, self._count) | verdict), is_last=True)
        else:
            await context.reply(
                failure.body(context.is_anthropic) | verdict, failure.status_code, headers=failure.headers
            )

    def _framed(self, event: Json) -> str:
        self._count += 1
        name = event.get("type")
        is_named = self._api != "chat" and isinstance(name, str) and name.isprintable()
        return f"event: {name}\ndata: {encode(event)}\n\n" if is_named else f"data: {encode(event)}\n\n"


def _finished_choice(event: Json) -> Json | None:
    choices = event.get("choices")
    for choice in choices if isinstance(choices, list) else ():
        if isinstance(choice, dict) and choice.get("finish_reason"):
            return choice
    return None


def _closes(event: Json) -> bool:
    return event.get("type") in (*_ENDINGS, "error") or bool(event.get("error") or _finished_choice(event))


def _with_verdict(event: Json, verdicts: Sequence[Json]) -> Json:
    if not _closes(event):
        return event
    if isinstance(response := event.get("response"), dict):
        return {**event, "response": {**response, "guardrail": verdicts[0]}}
    index = (_finished_choice(event) or {}).get("index")
    return {**event, "guardrail": verdicts[index if type(index) is int and 0 <= index < len(verdicts) else 0]}
