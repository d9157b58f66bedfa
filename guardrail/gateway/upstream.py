"""Calls to the operator's upstream. Only the routes, headers and parameters listed here pass, in either direction."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from guardrail.adapters.codec import Json, error_in, only, unwrapped
from guardrail.adapters.judge import wire_judge
from guardrail.adapters.settings import Settings
from guardrail.engine.codec import Codec, Transport
from guardrail.engine.judging import JudgeModel
from guardrail.gateway.failures import HttpFailure, log
from guardrail.gateway.request import KEY_HEADERS, Access, RequestContext, encode
from guardrail.gateway.setup import API_VERSION, DEPLOYMENTS, UPSTREAM_KEY, GatewaySetup
from guardrail.text.patterns import pattern
from guardrail.types.version import __version__

_SENT_PARAMETERS = ("beta", "limit", "after_id", "before_id", "lifecycle", "lifecycle[]")
_READ_OWN_HEADERS = (".anthropic.com", ".azure.com")
_BY_DEPLOYMENT = ("/chat/completions", "/embeddings")
_DEPLOYMENT_NAME = pattern(r"(?a)\w[\w.-]*")
_TOKEN = pattern(r"[\w*.…+/=~-]*[\w*=]")
_QUOTED_LENGTH = 8
PATHS = {"chat": "/chat/completions", "responses": "/responses", "messages": "/messages"}

_OWN_HEADERS = {"content-type": "application/json", "user-agent": f"guardrail/{__version__}"}
_SENT_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta", "traceparent", "tracestate")
_RETURNED_HEADERS = (
    b"retry-after",
    b"x-should-retry",
    b"x-request-id",
    b"request-id",
    b"x-ratelimit-",
    b"anthropic-ratelimit-",
)
_MAX_REPLY_BYTES = 200_000_000
_CONNECT_SECONDS = 10
_DRAIN_SECONDS = 0.25
# Many servers drop an idle connection after five seconds, and one that is reused just then is lost.
_IDLE_SECONDS = 4


class Addressing:
    def __init__(self, base_url: str) -> None:
        self.base = URL(base_url)
        self._version = self.base.query.get(API_VERSION)
        root, _, self._deployment = self.base.path.partition(DEPLOYMENTS)
        self._root = self.base.with_path(f"{root}/openai" if self._deployment else root)
        self._may_be_azure = bool(self._version or self._deployment or root == "/openai")

    def call(
        self, path: str, model: object, parameters: Iterable[tuple[str, str]], keys: Mapping[str, str]
    ) -> tuple[URL, dict[str, str]]:
        """The address of one call, and its headers for the `keys` as the client or the operator gave them."""
        given = list(parameters)
        query = [(name, value) for name, value in given if name in _SENT_PARAMETERS]
        version = self._may_be_azure and (self._version or dict(given).get(API_VERSION))
        url, headers = self._root, dict(keys)
        if version:
            query.append((API_VERSION, version))
        if (version or self._deployment) and path in _BY_DEPLOYMENT:
            url = url / "deployments" / (self._deployment or _deployment_of(model))
        if key := next(iter(keys_in(keys)), None):
            if version and not key.startswith("eyJ"):  # there, a Bearer value must be a token from Entra ID
                headers = {name: value for name, value in keys.items() if name not in KEY_HEADERS} | {"api-key": key}
            elif not (self.base.host or "").endswith(_READ_OWN_HEADERS):  # vLLM reads no other header, on any route
                headers.setdefault("authorization", f"Bearer {key}")
        url = url / path[1:]
        return url.with_query(query) if query else url, headers


def _deployment_of(model: object) -> str:
    if not (isinstance(model, str) and _DEPLOYMENT_NAME.fullmatch(model)):
        raise HttpFailure(404, "model_not_found", "model must be the name of one of the Azure resource's deployments")
    return model


def keys_in(headers: Mapping[str, str]) -> list[str]:
    """The keys in a call's headers. Azure's client fills the Bearer header too, so its own header comes first."""
    return [headers[name].rpartition(" ")[2] for name in reversed(KEY_HEADERS) if headers.get(name)]


def hide_keys(reply: Json, keys: Mapping[str, str]) -> Json:
    """Blank out each word of a reply's errors that quotes a key or a part of one, wherever an API puts its errors."""
    choices = reply.get("choices")
    for holder in (reply, reply.get("response"), *(choices if isinstance(choices, list) else ())):
        if isinstance(holder, dict) and holder.get("error"):
            holder["error"] = without_keys(holder["error"], keys)
    return without_keys(reply, keys) if reply.get("type") == "error" else reply


def without_keys(value: Any, keys: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {name: without_keys(each, keys) for name, each in value.items()}
    if isinstance(value, list):
        return [without_keys(each, keys) for each in value]
    if not isinstance(value, str):
        return value
    secrets = [key for key in keys_in(keys) if len(key) >= _QUOTED_LENGTH]
    parts = {key[start : start + _QUOTED_LENGTH] for key in secrets for start in range(len(key) - _QUOTED_LENGTH + 1)}
    for key in secrets:
        value = value.replace(key, "[key]")
    return _TOKEN.sub(lambda word: "[key]" if any(part in word[0] for part in parts) else word[0], value)


class UpstreamApi:
    """The client for the upstream.

    It retries nothing, since the gateway's clients do, and keeps no cookie, since they all share it. It uses aiohttp,
    because a call by httpx2 costs as much as all else that the gateway adds.
    """

    def __init__(self, base_url: str, setup: GatewaySetup, access: Access) -> None:
        self._addressing = Addressing(base_url)
        self._key = setup.upstream_key
        self._access = access
        self._session = _session_for(self._addressing.base)

    async def aclose(self) -> None:
        await self._session.close()

    def transport(self, context: RequestContext, api: str, codec: Codec) -> Transport:
        return Transport(partial(self.send, context, api))

    async def send(self, context: RequestContext, api: str, body: Json) -> Any:
        """Call a model. This gives its reply, which is empty if it is no JSON object, or the events of its stream."""
        response, keys = await self._open(context, PATHS[api], body), self._keys(context)
        if body.get("stream") and response.content_type == "text/event-stream":
            return _UpstreamEvents(response, context, keys)
        reply = hide_keys(_parsed(await _read(response, context)), keys)
        if not body.get("stream"):
            return reply
        if error_in(reply):
            raise self._refusal(502, reply, context)
        raise HttpFailure(502, "upstream_failed", "the upstream answered a request for a stream with something else")

    def _keys(self, context: RequestContext) -> dict[str, str]:
        return self._access.credentials(context.headers, context.is_anthropic)

    def judge(self, context: RequestContext, api: str, request: Json, settings: Settings) -> Callable[[], JudgeModel]:
        async def send(asked: Json) -> Json:
            headers = dict(context.reply_headers)
            try:
                return _parsed(await _read(await self._open(context, PATHS[api], asked), context))
            finally:
                context.reply_headers = headers  # the request ID that the client is told is that of its own call

        return wire_judge(api, send, request, settings)

    async def pass_on(self, context: RequestContext, path: str, body: Json | None) -> Json | bytes:
        """Forward a request unchecked, for a route that returns no text of a model's."""
        return await _read(await self._open(context, path, body), context)

    async def _open(self, context: RequestContext, path: str, body: Json | None) -> aiohttp.ClientResponse:
        parameters = context.request.query_params.multi_items() if context.request.scope["query_string"] else ()
        url, keys = self._addressing.call(path, body and body.get("model"), parameters, self._keys(context))
        headers = _OWN_HEADERS | only(context.headers, _SENT_HEADERS) | keys
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise HttpFailure(400, "invalid_header", "keys and other headers for the upstream must be printable ASCII")
        method, content = ("GET", None) if body is None else ("POST", encode(body).encode())
        context.upstream_calls += 1
        try:
            call = self._session.request(method, url, headers=headers, data=content, allow_redirects=False)
            response = await context.waiting(call)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise _broken("could not be reached", error) from None
        context.at_end(response.close)
        for name, value in response.raw_headers:
            if name.lower().startswith(_RETURNED_HEADERS) and value.isascii():
                context.reply_headers[name.lower().decode()] = value.decode()
        if response.status >= 300:
            raise self._refusal(response.status, _parsed(await _read(response, context)), context)
        return response

    def _refusal(self, status: int, reply: Json, context: RequestContext) -> HttpFailure:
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
        elif context.upstream_calls > 1 or not isinstance(message, str):  # it may quote a repair, which has the draft
            message = f"the upstream answered {status}"
        keys = self._keys(context)
        return HttpFailure(status, None, without_keys(message, keys), given=without_keys(given, keys))


def _session_for(base_url: URL) -> aiohttp.ClientSession:
    """A session with the certificates and the proxy that the providers' own clients would use."""
    from httpx2 import create_ssl_context

    # `trust_env` would look it up for every call, and send the passwords in ~/.netrc.
    proxy = None if proxy_bypass(base_url.authority) else getproxies().get(base_url.scheme)
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=create_ssl_context()),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS),
        proxy=f"http://{proxy}" if proxy and "://" not in proxy else proxy,
    )


class _UpstreamEvents:
    def __init__(self, response: aiohttp.ClientResponse, context: RequestContext, keys: dict[str, str]) -> None:
        self._keys = keys
        self._content = response.content
        self._context = context
        self.close = response.close

    async def __aiter__(self) -> AsyncIterator[Any]:
        pending, data = bytearray(), bytearray()
        try:
            while piece := await self._context.waiting(self._content.readany()):
                pending += piece
                _check_size(len(pending) + len(data))
                *lines, pending = pending.split(b"\n") if b"\n" in piece else [pending]
                for line in lines:
                    if line.startswith(b"data:"):
                        data += line[5:]
                    elif not line.strip() and (event := data.strip()):
                        if event == b"[DONE]":
                            await self._drain()
                            return
                        data.clear()
                        parsed = json.loads(event.decode())
                        if b'"error"' in event and isinstance(parsed := unwrapped(parsed), dict):
                            parsed = hide_keys(parsed, self._keys)
                        yield parsed
        except (aiohttp.ClientError, ValueError, RecursionError) as error:
            raise _broken("broke off its stream", error) from None

    async def _drain(self) -> None:
        """Read a response to its end, since only then is its connection reused."""
        with suppress(TimeoutError, aiohttp.ClientError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                await self._context.waiting(self._content.readany())


async def _read(response: aiohttp.ClientResponse, context: RequestContext) -> bytes:
    content = bytearray()
    try:
        while piece := await context.waiting(response.content.readany()):
            content += piece
            _check_size(len(content))
    except aiohttp.ClientError as error:
        raise _broken("broke off its reply", error) from None
    return bytes(content)


def _check_size(size: int) -> None:
    if size > _MAX_REPLY_BYTES:
        raise HttpFailure(502, "upstream_failed", f"the upstream's reply is over {_MAX_REPLY_BYTES:,} bytes")


def _parsed(content: bytes) -> Json:
    """The body as a JSON object, or else an empty one, which a codec takes for the provider's failure."""
    try:
        reply = unwrapped(json.loads(content))
    except (ValueError, RecursionError):
        return {}
    return reply if isinstance(reply, dict) else {}


def _broken(what: str, error: Exception) -> HttpFailure:
    """The failure for a broken connection, without the error's own words, which may quote a header or the reply."""
    message = f"the upstream {what} ({type(error).__name__})"
    log.warning("%s", message)
    return HttpFailure(504 if isinstance(error, TimeoutError) else 502, "upstream_failed", message)
