"""`guardrail serve`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from guardrail._config import read_config
from guardrail._options import OptionValues
from guardrail.cli.arguments import EVIDENCE_HELP, Config, corpus_at, guard_from
from guardrail.cli.terminal import complain
from guardrail.gateway.setup import OWN_KEY, UPSTREAM_KEY, GatewayLimits, GatewaySetup
from guardrail.types.errors import GuardrailError, InputError, missing_extra

_LIMITS = GatewayLimits()
_IN_EXTRA = ("aiohttp", "httptools", "prometheus_client", "starlette", "uvicorn", "yarl")


def command(
    upstream: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The provider's base URL. Without one, the best evidence is quoted."),
    ] = None,
    evidence: Annotated[Path | None, typer.Option(metavar="PATH", help=EVIDENCE_HELP)] = None,
    config: Config = None,
    host: Annotated[str, typer.Option(metavar="H", help=f"Beyond loopback, {OWN_KEY} must be set.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8400,
    workers: Annotated[int, typer.Option(metavar="N", min=1, help="Processes.")] = 1,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="How many passages of --evidence a request gets.")] = 8,
    prose_field: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A field of JSON replies to check as prose. Repeatable.")
    ] = None,
    prompt_sources: Annotated[
        Literal["all", "system", "off"],
        typer.Option(
            help="Whose passages are evidence: the system prompt's and else the last user message's, or fewer."
        ),
    ] = "all",
    unchecked_model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A model that is not checked, for titles and search queries. Repeatable."),
    ] = None,
    renumber: Annotated[
        bool, typer.Option("--renumber", help="Show markers as links numbered from 1, above a list of sources.")
    ] = False,
    max_body: Annotated[int, typer.Option(metavar="BYTES", min=1, help="A larger body gets 413.")] = _LIMITS.body_bytes,
    max_requests: Annotated[
        int, typer.Option(metavar="N", min=1, help="At once, in each worker. One more gets 429.")
    ] = _LIMITS.requests,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.001, max=86_400, help="A longer request gets 504.")
    ] = _LIMITS.seconds,
    client_timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.001, max=86_400, help="A client that stalls this long is dropped.")
    ] = _LIMITS.client_seconds,
    keep_alive: Annotated[
        int, typer.Option(metavar="SECONDS", min=1, max=86_400, help="For idle connections. Exceed a load balancer's.")
    ] = _LIMITS.keep_alive_seconds,
) -> None:
    """Serve the guard as an OpenAI- and Anthropic-compatible gateway.

    A client's key is passed upstream. To keep the provider's key here instead, set GUARDRAIL_UPSTREAM_KEY, and give
    clients the key in GUARDRAIL_KEY.
    """
    try:
        from guardrail.gateway.server import serve
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _IN_EXTRA:
            raise
        raise missing_extra("the gateway", "serve") from None
    chosen = read_config(config) if config else {}
    defaults = OptionValues(
        conversation=chosen.get("conversation", True), tool_evidence=chosen.get("tool_evidence", True)
    )
    if chosen.get("repairs") and "release" not in chosen:  # or every client that streams would get an error
        defaults["release"] = "answer"
    corpus = corpus_at(evidence) if evidence else []
    if evidence and not corpus:
        raise InputError(f"{evidence}: it has no passages; give another --evidence, or none")
    setup = GatewaySetup(
        guard=guard_from(config, **defaults),
        upstream=upstream,
        corpus=corpus,
        top=top,
        prose_fields=prose_field,
        prompt_sources=prompt_sources,
        unchecked_models=unchecked_model or (),
        renumbers=renumber,
        limits=GatewayLimits(
            body_bytes=max_body,
            seconds=timeout,
            client_seconds=client_timeout,
            requests=max_requests,
            keep_alive_seconds=keep_alive,
        ),
        own_key=os.environ.get(OWN_KEY, "").strip() or None,
        upstream_key=os.environ.get(UPSTREAM_KEY, "").strip() or None,
    )

    def announce(address: str) -> None:
        answerer = setup.upstream or "the built-in extractive answerer"
        passages = f", over {len(setup.corpus):,} passage{'s' * (len(setup.corpus) > 1)}" if setup.corpus else ""
        complain(f"listening on {address}, with answers from {answerer}{passages}")

    if not serve(setup, host, port, workers, announce):
        raise GuardrailError("a worker could not start; the log above says where it failed")
