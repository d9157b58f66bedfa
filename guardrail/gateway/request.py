"""One request from its first byte to its last: who may send it, whose key goes upstream, and its limits."""

from __future__ import annotations

import asyncio
import hashlib
import hmac
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from ipaddress import ip_address
from time import perf_counter
from typing import NoReturn, TypeVar
from urllib.parse import urlsplit

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from guardrail.adapters.codec import Json
from guardrail.gateway.failures import HttpFailure, failure_of
from guardrail.gateway.setup import OWN_KEY, GatewayLimits, GatewaySetup
from guardrail.types.result import Result

OWN_KEY_HEADER = "x-guardrail-key"
KEY_HEADERS = ("authorization", "x-api-key", "api-key")
_ACCOUNT_HEADERS = ("openai-organization", "openai-project", "anthropic-workspace-id", "anthropic-user-profile-id")
T = TypeVar("T")

CLIENT_LEFT = 499
"""In the metrics only, as proxies log it."""

_ALWAYS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
# A held stream is silent until its verdict, and load balancers close what is silent for a minute.
_HEARTBEAT_SECONDS = 15
_LARGE_BYTES = 30_000

encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
"""ASCII, so that half of a surrogate pair can be carried too."""


class Access:
    def __init__(self, setup: GatewaySetup) -> None:
        self._digest = _digest(setup.own_key) if setup.own_key else None
        self._upstream_key = setup.upstream_key

    def admit(self, headers: Mapping[str, str]) -> None:
        """Refuse a request that may not use the gateway.

        With no key, any web page that the operator opens could reach loopback, so such requests are refused too.
        """
        if self._digest:
            if not any(self._is_own(headers.get(name, "")) for name in (*KEY_HEADERS, OWN_KEY_HEADER)):
                message = "this gateway needs its own key; send it as the API key, or in the header X-Guardrail-Key"
                if any(headers.get(name) for name in (*KEY_HEADERS, OWN_KEY_HEADER)):
                    message = f"the key is wrong: {message}"
                raise HttpFailure(
                    401, "invalid_api_key", message, headers={"www-authenticate": 'Bearer realm="guardrail"'}
                )
            return
        host = headers.get("host", "")
        if not names_loopback(host):  # a site's own name can be made to resolve to 127.0.0.1
            message = f"without a key, the gateway answers only as localhost; for other names, set {OWN_KEY}"
            raise HttpFailure(403, "foreign_host", message)
        is_own_page = headers.get("origin", f"http://{host}") == f"http://{host}"
        if not is_own_page or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            raise HttpFailure(403, "foreign_origin", "the gateway takes no requests from other sites' pages")

    def credentials(self, headers: Mapping[str, str], is_anthropic: bool) -> dict[str, str]:
        """The key to send upstream: the operator's or else the client's, and never the gateway's own."""
        if key := self._upstream_key:
            return {"x-api-key": key} if is_anthropic else {"authorization": f"Bearer {key}"}
        given = ((name, headers.get(name)) for name in (*KEY_HEADERS, *_ACCOUNT_HEADERS))
        return {name: value for name, value in given if value and not self._is_own(value)}

    def _is_own(self, value: str) -> bool:
        """Whether this is the gateway's key.

        Digests are compared, so that timing tells nothing, not even its length.
        """
        return self._digest is not None and hmac.compare_digest(_digest(value.rpartition(" ")[2]), self._digest)


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def names_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname
        return name == "localhost" or ip_address(name or "").is_loopback
    except ValueError:
        return False


class RequestContext:
    def __init__(self, scope: Scope, receive: Receive, send: Send, limits: GatewayLimits) -> None:
        self.request = Request(scope, receive)
        self.headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        self.is_anthropic = "anthropic-version" in self.headers or scope["path"].startswith("/v1/messages")
        self.reply_headers = dict(_ALWAYS)
        self.status = CLIENT_LEFT
        self.results: Sequence[Result] = ()
        self.is_large = False
        self.upstream_calls = 0
        self.is_streaming = False
        self._send = send
        self._limits = limits
        self._deadline = asyncio.timeout(limits.seconds)
        self._closers: list[Callable[[], object]] = []
        self._has_left = False
        self._started = perf_counter()
        self._waited = 0.0

    @property
    def added_seconds(self) -> float:
        return perf_counter() - self._started - self._waited

    async def waiting(self, outside: Awaitable[T]) -> T:
        """Await the upstream or the client, without counting that time as the gateway's own."""
        started = perf_counter()
        try:
            return await outside
        finally:
            self._waited += perf_counter() - started

    async def attempt(self, work: Callable[[RequestContext], Awaitable[None]]) -> HttpFailure | None:
        """Run the work until it ends, its time is up or the client leaves. Give the failure that the client is owed."""
        try:
            async with self._deadline:
                await work(self)
        except ClientDisconnect:
            pass
        except Exception as error:
            if not self._deadline.expired():
                return failure_of(error)
            if not self._has_left:
                message = f"the request took more than the gateway's limit of {self._limits.seconds:g} seconds"
                return HttpFailure(504, "timeout", message)
            self.status = CLIENT_LEFT
        finally:
            for close in self._closers:
                close()
        return None

    def at_end(self, close: Callable[[], object]) -> None:
        self._closers.append(close)

    async def json(self) -> Json:
        """Read the body as JSON. Other types are refused, since a form in any web page can post those."""
        if self.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise HttpFailure(415, "unsupported_media_type", "send JSON, with Content-Type: application/json")
        if self.headers.get("content-encoding", "identity") != "identity":
            raise HttpFailure(415, "unsupported_media_type", "send the body without compression")
        content = await self.waiting(self._read())
        self.is_large = len(content) > _LARGE_BYTES
        self.watch_client()
        try:
            body = json.loads(content, parse_constant=_refuse_constant)
        except (ValueError, RecursionError) as error:
            raise HttpFailure(400, "invalid_json", f"the body is not valid JSON: {error}") from None
        if not isinstance(body, dict):
            raise HttpFailure(400, "invalid_json", "the body must be a JSON object")
        return body

    async def _read(self) -> bytearray:
        content, limit = bytearray(), self._limits.body_bytes
        if int(self.headers.get("content-length", 0)) <= limit:
            async for piece in self.request.stream():
                content += piece
                if len(content) > limit:
                    break
            else:
                return content
        raise HttpFailure(413, "request_too_large", f"the body is over the gateway's limit of {limit:,} bytes")

    def watch_client(self) -> None:
        """From now on, a client that leaves cancels the work."""
        self.at_end(asyncio.create_task(self._watch()).cancel)

    async def _watch(self) -> None:
        while (await self.request.receive())["type"] != "http.disconnect":
            pass
        if not self._deadline.expired():
            self._has_left = True
            self._deadline.reschedule(0)

    async def reply(
        self,
        content: Json | bytes,
        status: int = 200,
        media_type: str = "application/json",
        headers: Mapping[str, str] | None = None,
    ) -> None:
        body = content if isinstance(content, bytes) else encode(content)
        response = Response(body, status, {**self.reply_headers, **(headers or {})}, media_type)
        self.status = status
        await self.waiting(response(self.request.scope, self.request.receive, self._send))

    async def open_stream(self) -> None:
        headers = {**self.reply_headers, "content-type": "text/event-stream; charset=utf-8", "x-accel-buffering": "no"}
        encoded = [(name.encode(), value.encode("latin-1")) for name, value in headers.items()]
        self.status, self.is_streaming = 200, True
        await self._send({"type": "http.response.start", "status": 200, "headers": encoded})
        self.at_end(asyncio.create_task(self._beat()).cancel)

    async def write(self, text: str, *, is_last: bool = False) -> None:
        await self.waiting(self._send({"type": "http.response.body", "body": text.encode(), "more_body": not is_last}))

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(_HEARTBEAT_SECONDS)
            await self._send({"type": "http.response.body", "body": b":\n\n", "more_body": True})


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")
