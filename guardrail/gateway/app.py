"""The routes. They are an allowlist, so that one which a provider adds is refused until it is guarded."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, fields
from functools import partial
from html import escape
from itertools import islice

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from guardrail._options import Options
from guardrail.adapters.anthropic.messages import MessagesCodec
from guardrail.adapters.codec import Json, WireCodec
from guardrail.adapters.openai.chat import ChatCodec
from guardrail.adapters.openai.responses import ResponsesCodec
from guardrail.adapters.settings import Settings
from guardrail.engine.codec import MALFORMED, WholeReply
from guardrail.engine.gate import UNREADABLE
from guardrail.gateway.failures import HttpFailure
from guardrail.gateway.metrics import GatewayMetrics
from guardrail.gateway.pacing import paced, paced_call
from guardrail.gateway.replies import EventWriter, cited_by_draft, described, send_whole
from guardrail.gateway.request import Access, RequestContext, encode
from guardrail.gateway.retrieval import MODEL, CorpusSearch, ExtractiveUpstream
from guardrail.gateway.setup import DEPLOYMENTS, GatewaySetup
from guardrail.gateway.upstream import PATHS, UpstreamApi
from guardrail.io.resources import fill, page_file, page_style, script_hash
from guardrail.text.patterns import pattern
from guardrail.types.errors import InputError, no_such
from guardrail.types.evidence import Evidence, read_evidence
from guardrail.types.result import Blocked, ProviderError

CODECS: dict[str, type[WireCodec]] = {"chat": ChatCodec, "responses": ResponsesCodec, "messages": MessagesCodec}
_PLACE_IN_FILE = pattern(r"(?s)(?:, page \d+)?(?:: .*)?\Z")
"""What follows the file's name in the title of a passage that was cut from a document."""
# The last names are how a proxy, such as LiteLLM, is told to call somewhere else.
_OPERATORS_FIELDS = {option.name for option in fields(Options)} | {
    *("guardrail", "upstream"),
    *("api_base", "base_url", "extra_body", "user_config"),
}
_ALSO_THE_APIS = {"responses": {"prompt", "conversation"}}
# With these, a router such as OpenRouter or LiteLLM would answer from another model than the one named.
_OTHER_MODELS = ("models", "fallbacks", "context_window_fallbacks", "content_policy_fallbacks")
_MOST_LISTED = 500
_CHECK_FIELDS = ("answer", "evidence", "question", "include_draft")
# No part can be "..", so a name cannot lead to another of the upstream's routes.
_MODEL_NAME = pattern(r"(?a)\w[\w.:@+-]*(?:/\w[\w.:@+-]*)*")

_Handler = Callable[[RequestContext, EventWriter], Awaitable[None]]


def documents_in(corpus: Iterable[Evidence]) -> Counter[str]:
    """How many passages each loaded document has."""
    return Counter(_PLACE_IN_FILE.sub("", item.title or item.url or item.id) for item in corpus)


def build_page(setup: GatewaySetup) -> tuple[bytes, dict[str, str]]:
    """The page and its headers. It needs no key, so it names neither the upstream nor any evidence."""
    guard, style, script = setup.guard, page_style(__package__), page_file(__package__, "page.js")
    policy = {
        "profile": guard.profile,
        "coverage": guard.coverage or "sentence",
        "on_block": guard.on_block,
        "support": guard.support,
    }
    facts = {
        "policy": {name: value for name, value in policy.items() if isinstance(value, str)},
        "hasCorpus": bool(setup.corpus),
        "hasUpstream": bool(setup.upstream),
        "needsOwnKey": bool(setup.own_key),
        "passesKey": bool(setup.upstream and not setup.upstream_key),
    }
    page = fill(page_file(__package__, "page.html"), style=style, script=script, facts=escape(encode(facts)))
    allowed = f"script-src 'sha256-{script_hash(script)}'; style-src 'sha256-{script_hash(style)}'; connect-src 'self'"
    forbidden = "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    headers = {
        "content-security-policy": f"default-src 'none'; img-src data:; {allowed}; {forbidden}",
        "referrer-policy": "same-origin",
    }
    return page.encode(), headers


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
        self._settings = Settings(
            setup.guard._policy,
            self._search and self._search.for_question,
            setup.prose_fields,
            setup.prompt_sources,
            annotates=True,
            renumbers=setup.renumbers,
        )
        self._documents = documents_in(setup.corpus)
        self._page, self._page_headers = build_page(setup)
        self._running = 0

    def routes(self) -> list[Route]:
        served = partial(_Served, self)
        passed = {"embeddings": "/embeddings", "count_tokens": "/messages/count_tokens"}
        calls = {path: served(api, partial(self._answer, api), api) for api, path in PATHS.items()}
        calls |= {path: served(name, partial(self._pass_on, path)) for name, path in passed.items()}
        roots = ("/v1", "/openai/v1", "/openai", f"{DEPLOYMENTS}{{deployment}}")  # all but the first are Azure's
        posted = {root + path: route for root in roots for path, route in calls.items()}
        posted["/v1/check"] = served("check", self._check)
        models = served("models", self._list_models)
        got = {root + path: models for root in roots for path in ("/models", "/models/{name:path}")} | {
            "/v1/documents": served("documents", self._list_documents),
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
        # With a thread for each request, slow checks leave none of the others waiting for one.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(self._setup.limits.requests + 4))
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
        body = await _request_for_model(context, api)
        if not isinstance(body.get("stream"), bool | None):
            raise InputError("stream must be true or false")
        evidence = body.pop("evidence", None)
        if not self._setup.upstream:
            body["model"] = MODEL
        if body.get("model") in self._setup.unchecked_models:
            await self._answer_unchecked(api, body, context, writer)
            return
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
        if isinstance(out, WholeReply) and out.results[0].provider_error == UNREADABLE:
            raise ProviderError(out.results[0])
        await (send_whole(context, out) if isinstance(out, WholeReply) else writer.send_all(out))

    async def _answer_unchecked(self, api: str, body: Json, context: RequestContext, writer: EventWriter) -> None:
        assert isinstance(self._model, UpstreamApi)
        if named := body.keys() & _OTHER_MODELS:
            raise InputError(f"a request for an unchecked model cannot set {min(named)}, which names other models")
        self._metrics.count_unchecked(api, body["model"])
        context.reply_headers["x-guardrail-status"] = "unchecked"
        if not (reply := await self._model.send(context, api, body)):
            raise HttpFailure(502, "upstream_failed", UNREADABLE)
        await (context.reply(reply) if isinstance(reply, dict) else writer.send_unchecked(reply))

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

    async def _pass_on(self, path: str, context: RequestContext, _: EventWriter) -> None:
        body = await _request_for_model(context)
        body.pop("evidence", None)
        await context.reply(await self._model.pass_on(context, path, body))

    async def _list_documents(self, context: RequestContext, _: EventWriter) -> None:
        listed = [{"name": name, "passages": count} for name, count in islice(self._documents.items(), _MOST_LISTED)]
        await context.reply({"data": listed, "total": len(self._documents)})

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


async def _request_for_model(context: RequestContext, api: str = "") -> Json:
    """The request's body. Where an Azure client names a deployment in the address, that is its model."""
    body = _without_policy(await context.json(), api)
    return body | {"model": name} if (name := context.request.path_params.get("deployment")) else body


def _without_policy(body: Json, api: str = "") -> Json:
    """Refuse a request that sets a policy option, so that no client believes that it took effect."""
    if "prose_fields" in body:
        raise InputError("a request cannot choose what is checked; the gateway's operator sets --prose-field")
    named = (body.keys() & _OPERATORS_FIELDS).difference(_ALSO_THE_APIS.get(api, ()))
    if isinstance(extra := body.get("extra_body"), dict) and extra.keys() <= {"google"}:  # Gemini's own options
        named.discard("extra_body")
    if named:
        raise InputError(f"a request cannot set {min(named)}; only the gateway's operator chooses policy and upstream")
    return body
