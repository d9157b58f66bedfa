"""What `--evidence` gives: passages for a request that brings none, and quoted answers where there is no upstream."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from guardrail.adapters.codec import Json
from guardrail.adapters.openai.responses import blank_message
from guardrail.engine.codec import Transport
from guardrail.gateway.failures import HttpFailure
from guardrail.gateway.request import RequestContext
from guardrail.loading.retrieval import ExtractiveAnswerer, Retriever
from guardrail.text.patterns import pattern
from guardrail.types.evidence import Evidence

_NAME = pattern(r"\w+(?:[.#:/-]\w+)*")
_MOST_NAMED = 100
MODEL = "guardrail-extractive"

# With the fields that either provider's clients look for.
_ABOUT = {"id": MODEL, "object": "model", "type": "model", "owned_by": "guardrail", "created": 0}
_ABOUT |= {"display_name": ExtractiveAnswerer.model_name, "created_at": "1970-01-01T00:00:00Z", "lifecycle": "active"}
_LISTINGS: dict[str, Json] = {
    "/models": {"object": "list", "data": [_ABOUT], "has_more": False, "first_id": MODEL, "last_id": MODEL},
    f"/models/{MODEL}": _ABOUT,
}


class CorpusSearch(Retriever):
    for_question = Retriever.__call__

    def __init__(self, corpus: Sequence[Evidence], top: int) -> None:
        # The server's folders are no business of its clients, who could not open the file anyway.
        corpus = [replace(item, url=None) if item.url and os.path.isfile(item.url) else item for item in corpus]
        super().__init__(corpus, top=top)
        self._by_id = {item.id: item for item in corpus}

    def for_answer(self, question: str, answer: str) -> list[Evidence]:
        """Find the passages for a written answer, which may cite any of them by ID."""
        named = (self._by_id[name] for name in dict.fromkeys(_NAME.findall(answer)) if name in self._by_id)
        return list(dict.fromkeys(chain(islice(named, _MOST_NAMED), self._best(answer, question))))


class ExtractiveUpstream:
    async def aclose(self) -> None:
        pass

    def transport(self, context: RequestContext, api: str, codec: Any) -> Transport:
        """The quoter as a transport. It reads no prompt, and takes the evidence from the codec."""
        exchange = codec.exchange
        answerer = ExtractiveAnswerer([*exchange.evidence.values()], exchange.question, exchange.refusal)

        async def send(grounded: Json) -> Any:
            text = await context.waiting(asyncio.to_thread(answerer))
            reply, *events = _FORMS[api](codec.blank(), text, codec.choices)
            return events if grounded.get("stream") else reply

        return Transport(send)

    def judge(self, *_: object) -> None:
        """There is no judge, since the quoter is no model."""

    async def pass_on(self, context: RequestContext, path: str, body: Json | None) -> Json | bytes:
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
