"""The routes. They are an allowlist, so that one which a provider adds is refused until it is guarded."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, fields
from functools import partial

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from guardrail._options import Options
from guardrail.adapters.codec import Json
from guardrail.adapters.settings import Settings
from guardrail.adapters.wire import CODECS
from guardrail.engine.codec import MALFORMED, WholeReply
from guardrail.gateway.failures import HttpFailure
from guardrail.gateway.metrics import GatewayMetrics
from guardrail.gateway.pacing import paced, paced_call
from guardrail.gateway.page import build_page
from guardrail.gateway.replies import EventWriter, cited_by_draft, described, send_whole
from guardrail.gateway.request import Access, RequestContext
from guardrail.gateway.retrieval import MODEL, CorpusSearch, ExtractiveUpstream
from guardrail.gateway.setup import GatewaySetup
from guardrail.gateway.upstream import PATHS, UpstreamApi
from guardrail.text.patterns import pattern
from guardrail.types.errors import InputError, no_such
from guardrail.types.evidence import read_evidence
from guardrail.types.result import Blocked

# The last names are how a proxy, such as LiteLLM, is told to call somewhere else.
_OPERATORS_FIELDS = {option.name for option in fields(Options)} | {
    *("guardrail", "upstream"),
    *("api_base", "base_url", "extra_body", "user_config"),
}
_ALSO_THE_APIS = {"responses": {"prompt", "conversation"}}
_CHECK_FIELDS = ("answer", "evidence", "question", "include_draft")
# No part can be "..", so a name cannot lead to another of the upstream's routes.
_MODEL_NAME = pattern(r"(?a)\w[\w.:@+-]*(?:/\w[\w.:@+-]*)*")

_Handler = Callable[[RequestContext, EventWriter], Awaitable[None]]


@dataclass(frozen=True)
class _Served:
    gateway: Gateway
    name: str
    handler: _Handler
    api: str | None = None
    is_open: bool = False
    """Whether it needs no key. Such a route does no work, and tells nothing of the evidence or the traffic."""
    is_limited: bool = True
    """Whether it counts towards the limit on requests, and in the metrics."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.gateway.serve(self, scope, receive, send)


class Gateway:
    def __init__(self, setup: GatewaySetup) -> None:
        self._setup = setup
        self._access = Access(setup)
        self._metrics = GatewayMetrics()
        self._model = UpstreamApi(setup.upstream, setup, self._access) if setup.upstream else ExtractiveUpstream()
        self._search = CorpusSearch(setup.corpus, setup.top) if setup.corpus else None
        self._settings = Settings(setup.guard._policy, self._search and self._search.for_question, setup.prose_fields)
        self._page, self._page_headers = build_page(setup)
        self._running = 0

    def routes(self) -> list[Route]:
        served = partial(_Served, self)
        posted = {f"/v1{path}": served(api, partial(self._answer, api), api) for api, path in PATHS.items()} | {
            "/v1/check": served("check", self._check),
            "/v1/embeddings": served("embeddings", self._pass_on),
            "/v1/messages/count_tokens": served("count_tokens", self._pass_on),
        }
        got = {
            "/v1/models": served("models", self._list_models),
            "/v1/models/{name:path}": served("models", self._list_models),
            "/metrics": served("metrics", self._show_metrics, is_limited=False),
            "/healthz": served("healthz", self._show_health, is_open=True, is_limited=False),
            "/": served("page", self._show_page, is_open=True, is_limited=False),
        }
        return [
            *(Route(path, route, methods=["POST"]) for path, route in posted.items()),
            *(Route(path, route, methods=["GET"]) for path, route in got.items()),
            Route("/{rest:path}", served("other", self._refuse)),
        ]

    @asynccontextmanager
    async def lifespan(self, _: Starlette) -> AsyncIterator[None]:
        async with aclosing(self._model):
            yield

    async def serve(self, route: _Served, scope: Scope, receive: Receive, send: Send) -> None:
        context = RequestContext(scope, receive, send, self._setup.limits)
        writer = EventWriter(context, route.api)
        if failure := await context.attempt(partial(self._admitted, route, writer)):
            await writer.send_failure(failure)
        if route.is_limited:
            self._metrics.count_request(route.name, context.status)
        if context.results:
            self._metrics.count_verdicts(route.name, context.results, context.added_seconds)

    async def _admitted(self, route: _Served, writer: EventWriter, context: RequestContext) -> None:
        if not route.is_open:
            self._access.admit(context.headers)
        if route.is_limited and self._running >= (limit := self._setup.limits.requests):
            message = f"the gateway is at its limit of {limit:,} requests at once; try again"
            raise HttpFailure(429, "too_many_requests", message, headers={"retry-after": "1"})
        self._running += route.is_limited
        try:
            await route.handler(context, writer)
        finally:
            self._running -= route.is_limited

    async def _answer(self, api: str, context: RequestContext, writer: EventWriter) -> None:
        body = _without_policy(await context.json(), api)
        if not isinstance(body.get("stream"), bool | None):
            raise InputError("stream must be true or false")
        evidence = body.pop("evidence", None)
        if not self._setup.upstream:
            body["model"] = MODEL
        try:
            judge = self._model.judge(context, api, body, self._settings)
            codec = await paced(
                context, CODECS[api].open(body, self._settings, evidence, None, in_async=True, judge=judge)
            )
            transport = self._model.transport(context, api, codec)
            out = await paced_call(context, codec, transport, is_stream=bool(body.get("stream")))
        except MALFORMED as error:
            if context.upstream_calls:
                raise
            raise InputError(f"the request is not in this API's format: {error}") from None
        await (send_whole(context, out) if isinstance(out, WholeReply) else writer.send_all(out))

    async def _check(self, context: RequestContext, _: EventWriter) -> None:
        body = _without_policy(await context.json())
        if unknown := body.keys() - set(_CHECK_FIELDS):
            raise no_such("field", min(unknown)[:80], _CHECK_FIELDS)
        answer, evidence, question, include_draft = map(body.get, _CHECK_FIELDS)
        if not (
            isinstance(answer, str) and isinstance(question, str | None) and isinstance(include_draft, bool | None)
        ):
            raise InputError('send {"answer": "…", "evidence": […]}, with any "question" as a string')
        if evidence is None and self._search:
            evidence = await asyncio.to_thread(self._search.for_answer, question or "", answer)
        items = read_evidence(() if evidence is None else evidence)
        try:
            result = await paced(context, self._setup.guard._check(answer, [*items.values()], question or ""))
        except Blocked as blocked:
            result = blocked.result
        [reply] = await described(context, [result], include_draft=bool(include_draft))
        if include_draft:
            reply |= await asyncio.to_thread(cited_by_draft, result, items)
        await context.reply(reply)

    async def _pass_on(self, context: RequestContext, _: EventWriter) -> None:
        body = _without_policy(await context.json())
        body.pop("evidence", None)
        await context.reply(
            await self._model.pass_on(context, context.request.scope["route"].path.removeprefix("/v1"), body)
        )

    async def _list_models(self, context: RequestContext, _: EventWriter) -> None:
        name = context.request.path_params.get("name")
        if name and not _MODEL_NAME.fullmatch(name):
            raise HttpFailure(404, "model_not_found", "no model has such a name")
        context.watch_client()
        await context.reply(await self._model.pass_on(context, f"/models/{name}" if name else "/models", None))

    async def _show_metrics(self, context: RequestContext, _: EventWriter) -> None:
        await context.reply(await asyncio.to_thread(self._metrics.exposition), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def _show_health(self, context: RequestContext, _: EventWriter) -> None:
        await context.reply({"status": "ok"})

    async def _show_page(self, context: RequestContext, _: EventWriter) -> None:
        await context.reply(self._page, media_type="text/html", headers=self._page_headers)

    async def _refuse(self, context: RequestContext, _: EventWriter) -> None:
        served = ", ".join(f"/v1{path}" for path in PATHS.values())
        message = f"the gateway refuses this route, since it could return unchecked text; POST to {served} or /v1/check"
        raise HttpFailure(404, "route_refused", message)


def build_app(setup: GatewaySetup) -> Starlette:
    gateway = Gateway(setup)
    return Starlette(routes=gateway.routes(), lifespan=gateway.lifespan)


def _without_policy(body: Json, api: str = "") -> Json:
    """Refuse a request that sets a policy option, so that no client believes that it took effect."""
    if "prose_fields" in body:
        raise InputError("a request cannot choose what is checked; the gateway's operator sets --prose-field")
    if named := (body.keys() & _OPERATORS_FIELDS).difference(_ALSO_THE_APIS.get(api, ())):
        raise InputError(f"a request cannot set {min(named)}; only the gateway's operator chooses policy and upstream")
    return body
