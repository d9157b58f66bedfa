"""The extractive answerer in an upstream's place, so that the gateway can be tried with no model and no key."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from typing import Any

from guardrail._engine.codec import Transport
from guardrail.adapters._codec import Json
from guardrail.adapters._response_items import blank_message
from guardrail.gateway._failures import HttpFailure
from guardrail.gateway._visit import Visit
from guardrail.loading._extractive import ExtractiveAnswerer

MODEL = "guardrail-extractive"

# With the fields that either provider's clients look for.
_ABOUT = {"id": MODEL, "object": "model", "type": "model", "owned_by": "guardrail", "created": 0}
_ABOUT |= {"display_name": ExtractiveAnswerer.model_name, "created_at": "1970-01-01T00:00:00Z", "lifecycle": "active"}
_LISTINGS: dict[str, Json] = {
    "/models": {"object": "list", "data": [_ABOUT], "has_more": False, "first_id": MODEL, "last_id": MODEL},
    f"/models/{MODEL}": _ABOUT,
}


class Quoter:
    async def aclose(self) -> None:
        pass

    def transport(self, visit: Visit, api: str, codec: Any) -> Transport:
        """It reads no prompt, so it takes the evidence from the codec, under the IDs that the guard knows."""
        exchange = codec.exchange
        answerer = ExtractiveAnswerer([*exchange.evidence.values()], exchange.question, exchange.refusal)

        async def send(grounded: Json) -> Any:
            text = await visit.waiting(asyncio.to_thread(answerer))
            reply, *events = _FORMS[api](codec.blank(), text, codec.choices)
            return events if grounded.get("stream") else reply

        return Transport(send)

    def judge(self, *_: object) -> None:
        """It only quotes, and cannot judge."""

    async def pass_on(self, visit: Visit, path: str, body: Json | None) -> Json | bytes:
        if path not in _LISTINGS:
            raise HttpFailure(404, "no_upstream", f"this gateway has no --upstream, and only the model {MODEL}")
        return _LISTINGS[path]


# Each gives the whole reply, and then its events.


def _chat(blank: Json, text: str, choices: int) -> Iterator[Json]:
    def with_text(field: str) -> Json:
        choice = {field: {"role": "assistant", "content": text}, "finish_reason": "stop"}
        return blank | {"choices": [{"index": index, **choice} for index in range(choices)]}

    yield with_text("message") | {"usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}}
    yield with_text("delta") | {"object": "chat.completion.chunk"}


def _responses(blank: Json, text: str, choices: int) -> Iterator[Json]:
    item, part = blank_message(), {"type": "output_text", "text": "", "annotations": []}
    reply = blank | {"output": [item | {"content": [part | {"text": text}]}]}
    at = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    yield reply
    yield {"type": "response.created", "response": blank | {"status": "in_progress"}}
    yield {"type": "response.output_item.added", "output_index": 0, "item": item}
    yield {"type": "response.content_part.added", **at, "part": part}
    yield {"type": "response.output_text.delta", **at, "delta": text}
    yield {"type": "response.output_item.done", "output_index": 0, "item": reply["output"][0]}
    yield {"type": "response.completed", "response": reply}


def _messages(blank: Json, text: str, choices: int) -> Iterator[Json]:
    yield blank | {"content": [{"type": "text", "text": text}]}
    yield {"type": "message_start", "message": blank | {"stop_reason": None}}
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": blank["usage"]}
    yield {"type": "message_stop"}


_FORMS = {"chat": _chat, "responses": _responses, "messages": _messages}
