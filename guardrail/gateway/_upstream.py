"""Calls to the operator's upstream. Only the routes, headers and parameters listed here pass, in either direction."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import urlencode

import httpx2

from guardrail._engine.codec import MALFORMED
from guardrail._types.evidence import EvidenceLike
from guardrail._types.version import __version__
from guardrail.adapters._codec import Json, error_in, only
from guardrail.adapters._settings import Settings
from guardrail.adapters._wire import exchange
from guardrail.gateway._access import Access
from guardrail.gateway._failures import HttpFailure, log
from guardrail.gateway._setup import UPSTREAM_KEY, GatewaySetup
from guardrail.gateway._visit import Visit, encode

PATHS = {"chat": "/chat/completions", "responses": "/responses", "messages": "/messages"}

_OWN_HEADERS = {"content-type": "application/json", "user-agent": f"guardrail/{__version__}"}
_SENT_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta", "traceparent", "tracestate")
_SENT_PARAMETERS = ("beta", "limit", "after_id", "before_id")
_RETURNED_HEADERS = (
    "retry-after",
    "x-should-retry",
    "x-request-id",
    "request-id",
    "x-ratelimit-",
    "anthropic-ratelimit-",
)
_MAX_REPLY_BYTES = 200_000_000
_CONNECT_SECONDS = 10
_DRAIN_SECONDS = 0.25


class UpstreamApi:
    """It retries nothing, since the clients do, and keeps no cookie, since all clients share it."""

    def __init__(self, base_url: str, setup: GatewaySetup, access: Access) -> None:
        self._base_url = base_url
        self._key = setup.upstream_key
        self._access = access
        self._urls = {path: httpx2.URL(base_url + path) for path in PATHS.values()}
        # Many servers drop an idle connection after five seconds, and one that is reused just then is lost.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=4)
        self._client = httpx2.AsyncClient(limits=limits, timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS))

    async def aclose(self) -> None:
        await self._client.aclose()

    async def answer(
        self, visit: Visit, api: str, body: Json, settings: Settings, evidence: EvidenceLike | None
    ) -> Any:
        calls = 0

        async def send(grounded: Json) -> Any:
            nonlocal calls
            calls += 1
            response = await self._open(visit, PATHS[api], grounded, holds_draft=calls > 1)
            if grounded.get("stream"):
                return _Events(response, visit)
            return _parsed(await visit.waiting(_read(response)))

        try:
            return await exchange(api, body, send, settings, evidence)
        except MALFORMED as error:
            if calls:
                raise
            raise HttpFailure(400, "invalid_request", f"the request is not in this API's format: {error}") from None

    async def pass_on(self, visit: Visit, path: str, body: Json | None) -> Json | bytes:
        """For a route that returns no text of a model's."""
        return await visit.waiting(_read(await self._open(visit, path, body)))

    async def _open(self, visit: Visit, path: str, body: Json | None, *, holds_draft: bool = False) -> httpx2.Response:
        headers = _OWN_HEADERS | only(visit.headers, _SENT_HEADERS)
        headers |= self._access.credentials(visit.headers, visit.is_anthropic)
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise HttpFailure(400, "invalid_header", "keys and other headers for the upstream must be printable ASCII")
        url = self._urls.get(path) or httpx2.URL(self._base_url + path)
        if visit.request.scope["query_string"] and (query := only(visit.request.query_params, _SENT_PARAMETERS)):
            url = url.copy_with(query=urlencode(query).encode())
        content = None if body is None else encode(body).encode()
        # A request that the client did not build is given none of its cookies.
        request = httpx2.Request("GET" if body is None else "POST", url, headers=headers, content=content)
        try:
            response = await visit.waiting(self._client.send(request, stream=True))
        except httpx2.HTTPError as error:
            raise _broken("could not be reached", error) from None
        returned = {name: value for name, value in response.headers.items() if name.startswith(_RETURNED_HEADERS)}
        visit.reply_headers |= {name: value for name, value in returned.items() if value.isascii()}
        if not response.is_success:
            raise self._refusal(response.status_code, _parsed(await visit.waiting(_read(response))), holds_draft)
        return response

    def _refusal(self, status: int, reply: Json, holds_draft: bool) -> HttpFailure:
        if status < 400:
            return HttpFailure(
                502, "upstream_failed", f"the upstream answered {status}, and redirects are not followed"
            )
        # Some compatible servers give the fields bare, or a `detail`.
        bare = {**reply, "message": reply["detail"]} if isinstance(reply.get("detail"), str) else reply
        given = error_in(reply) or error_in({"error": bare}) or {}
        message = given.pop("message", None)
        if self._key and (status == 401 or self._key in str(message)):  # providers quote the key, or part of it
            message = f"the upstream answered {status} to the gateway's key; its operator must check {UPSTREAM_KEY}"
        elif holds_draft or not isinstance(message, str):  # an error may quote a repair, which has the blocked draft
            message = f"the upstream answered {status}"
        return HttpFailure(status, None, message, given=given)


class _Events:
    def __init__(self, response: httpx2.Response, visit: Visit) -> None:
        self._response = response
        self._visit = visit

    async def __aiter__(self) -> AsyncIterator[Any]:
        if "text/event-stream" not in self._response.headers.get("content-type", "").lower():
            return  # a stream with no events is blocked as unreadable
        events: Any = aiter(httpx2.EventSource(self._response, _MAX_REPLY_BYTES))
        async with aclosing(events):
            try:
                while (event := await self._visit.waiting(anext(events, None))) and event.data != "[DONE]":
                    if event.data:
                        yield json.loads(event.data)
            except (httpx2.HTTPError, ValueError, RecursionError) as error:
                raise _broken("broke off its stream", error) from None
            # A connection is reused only if it was read to its end.
            with suppress(TimeoutError, httpx2.HTTPError):
                async with asyncio.timeout(_DRAIN_SECONDS):
                    await self._visit.waiting(anext(events, None))

    async def aclose(self) -> None:
        await self._response.aclose()


async def _read(response: httpx2.Response) -> bytes:
    content = bytearray()
    try:
        async for piece in response.aiter_bytes():
            content += piece
            if len(content) > _MAX_REPLY_BYTES:
                raise HttpFailure(502, "upstream_failed", f"the upstream's reply is over {_MAX_REPLY_BYTES:,} bytes")
    except httpx2.HTTPError as error:
        raise _broken("broke off its reply", error) from None
    finally:
        await response.aclose()
    return bytes(content)


def _parsed(content: bytes) -> Json:
    """What is not a JSON object is an empty one, which a codec blocks as unreadable."""
    try:
        reply = json.loads(content)
    except (ValueError, RecursionError):
        return {}
    return dict(reply) if isinstance(reply, Mapping) else {}


def _broken(what: str, error: Exception) -> HttpFailure:
    """The error's own words may quote a header or the reply."""
    message = f"the upstream {what} ({type(error).__name__})"
    log.warning("%s", message)
    return HttpFailure(504 if isinstance(error, httpx2.TimeoutException) else 502, "upstream_failed", message)
