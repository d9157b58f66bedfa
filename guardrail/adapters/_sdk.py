"""The thin layer between a codec and an SDK: objects to plain dicts, and back."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from guardrail._engine.action import Release
from guardrail._engine.codec import Transport
from guardrail._engine.replies import attach
from guardrail._engine.steps import Call, Steps, arun, run
from guardrail._engine.streams import guarded
from guardrail._types.errors import InputError
from guardrail._types.evidence import EvidenceLike
from guardrail.adapters._codec import Json, WireCodec, error_in, plain
from guardrail.adapters._judge import wire_judge
from guardrail.adapters._settings import Settings

Parser = Callable[[Any], Any]

_HIDDEN_COPIES = ("original_response", "provider_specific_fields")
"""Where LiteLLM keeps the provider's own reply, beside its cost and headers."""


@dataclass(frozen=True)
class Binding:
    """One API as one SDK offers it."""

    codec: type[WireCodec]
    build: Callable[[Json], Any]
    build_event: Callable[[Json], Any]
    unparsed: Callable[[Any, Parser, Sequence[Release]], Any] | None = None
    """What `parse` gives where there is nothing to parse, and the SDK's own parser would raise."""

    def refuse_overrides(self, arguments: Json) -> None:
        codec = self.codec
        hidden = {codec.conversation_key, "stream", "tools", *codec.unguardable, *codec.decisive}
        for name in hidden.intersection(arguments.get("extra_body") or ()):
            raise InputError(f"extra_body must not set {name!r} on a guarded call; pass it as an argument")
        if any(str(name).lower() == "x-stainless-raw-response" for name in arguments.get("extra_headers") or ()):
            raise InputError("a raw response cannot be guarded; remove the X-Stainless-Raw-Response header")

    def call(
        self,
        request: Json,
        send: Callable[[Json], Any],
        settings: Settings,
        evidence: EvidenceLike | None,
        prose_fields: Sequence[str] | None,
        *,
        in_async: bool,
        send_to_judge: Callable[[Json], Any],
        parser: Parser | None = None,
    ) -> Steps[Any]:
        judge = wire_judge(self.codec.api, send_to_judge, request, settings)
        codec = yield from self.codec.open(request, settings, evidence, prose_fields, in_async=in_async, judge=judge)
        error_body = partial(_error_body, in_async)
        transport = Transport(
            send, decode=plain, encode=self._built, encode_event=self.build_event, error_body=error_body
        )
        is_stream = bool(request.get("stream"))
        outcome = yield from guarded(codec, transport, is_stream=is_stream, in_async=in_async)
        if is_stream:
            return outcome
        reply, releases = outcome
        if not hasattr(reply, "__dict__"):  # what could not be read goes out as it came only when monitored
            return reply
        if parser:
            has_stand_in = any(release.is_stand_in for release in releases)
            reply = self.unparsed(reply, parser, releases) if has_stand_in and self.unparsed else parser(reply)
        for choice, result in zip(getattr(reply, "choices", None) or (), outcome.results, strict=False):
            for holder in filter(None, (choice, getattr(choice, "message", None))):
                attach(holder, result)
        return attach(reply, *outcome.results)

    def _built(self, reply: Json, original: Any) -> Any:
        built = self.build(reply)
        for name in ("_request_id", "_response_headers"):
            if (value := getattr(original, name, None)) is not None:
                setattr(built, name, value)
        if hidden := getattr(original, "_hidden_params", None):
            built._hidden_params = {name: value for name, value in hidden.items() if name not in _HIDDEN_COPIES}
        return built


def connection_options(arguments: Json, names: Iterable[str]) -> Json:
    """The arguments of a call that say how to reach the provider, which the judge's call needs too."""
    options = {name: arguments[name] for name in names if name in arguments}
    for name in options.keys() & {"extra_headers", "headers"}:
        # Under the caller's idempotency key, the provider would answer the judge with the draft again.
        options[name] = {key: value for key, value in (options[name] or {}).items() if "idempotency" not in key.lower()}
    return options


def _error_body(in_async: bool, stream: Any) -> Any:
    """An SDK finds no events in an error that came as JSON with status 200, and ends the stream without a word."""

    def steps() -> Steps[Json | None]:
        response: Any = getattr(stream, "response", None)
        if "json" not in getattr(response, "headers", {}).get("content-type", "").partition(";")[0].split("/"):
            return None
        try:
            body = json.loads((yield Call(response.aread if in_async else response.read, blocking=False)))
        except (ValueError, RecursionError):
            return None
        return error_in(body) if isinstance(body, dict) else None

    return arun(steps()) if in_async else run(steps())
