"""The thin layer between a codec and an SDK: objects to plain dicts and back, and the SDK's `.stream()` helpers."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from guardrail.adapters.codec import Json, WireCodec, error_in, plain, unwrapped
from guardrail.adapters.judge import wire_judge
from guardrail.adapters.settings import Settings
from guardrail.engine.action import Release
from guardrail.engine.codec import Transport
from guardrail.engine.relay import guarded
from guardrail.engine.replies import attach
from guardrail.engine.steps import Call, Steps, arun, run
from guardrail.types.errors import GuardrailError, InputError
from guardrail.types.evidence import EvidenceLike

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
    """The error behind an empty stream.

    An SDK finds no events in an error that came as JSON with status 200, and ends the stream without a word.
    """

    def steps() -> Steps[Json | None]:
        response: Any = getattr(stream, "response", None)
        if "json" not in getattr(response, "headers", {}).get("content-type", "").partition(";")[0].split("/"):
            return None
        try:
            body = unwrapped(json.loads((yield Call(response.aread if in_async else response.read, blocking=False))))
        except (ValueError, RecursionError):
            return None
        return error_in(body) if isinstance(body, dict) else None

    return arun(steps()) if in_async else run(steps())


class StreamManager:
    """The SDK's manager, whose stream is built from checked events and so has the SDK's own type."""

    def __init__(self, manager: Any, checked: list[Any]) -> None:
        self._manager = manager
        self._checked = checked
        self._last_event: Any = None

    def __enter__(self) -> Any:
        return self._adopt(self._manager.__enter__(), run)

    def __exit__(self, *details: object) -> None:
        self._manager.__exit__(*details)

    async def __aenter__(self) -> Any:
        return self._adopt(await self._manager.__aenter__(), arun)

    async def __aexit__(self, *details: object) -> None:
        await self._manager.__aexit__(*details)

    def _results(self) -> Any:
        if not self._checked:
            raise GuardrailError("the stream has no result yet; read it to its end first")
        return self._checked[0].results

    def _adopt(self, stream: Any, drive: Callable[[Steps[Any]], Any]) -> Any:
        if not self._checked:
            raise unsupported("stream")
        checked = self._checked[0]

        def watch(event: Any) -> None:
            self._last_event = event
            if any(release.is_stand_in and not release.keeps_reasoning for release in checked._releases):
                _stop_parsing(stream)

        checked._watchers.append(watch)
        stream._results = self._results
        for name in ("get_final_completion", "get_final_response", "get_final_message"):
            if final := getattr(stream, name, None):
                setattr(stream, name, lambda final=final: drive(self._final(stream, final)))
        return stream

    def _final(self, stream: Any, final: Callable[[], Any]) -> Steps[Any]:
        """The stream's final reply.

        The SDK raises for our finish reason and for a response that did not complete, where `create` would not.
        """
        try:
            reply = yield Call(final, blocking=False)
        except Exception as error:
            if type(error).__name__ == "ContentFilterFinishReasonError":
                reply = stream.current_completion_snapshot
            elif getattr(self._last_event, "type", None) in ("response.failed", "response.incomplete"):
                reply = sys.modules["openai.types.responses"].ParsedResponse.construct(
                    **self._last_event.response.to_dict()
                )
            else:
                raise
        return attach(reply, *self._results())


def _stop_parsing(stream: Any) -> None:
    """Stop the SDK's helper from parsing the text.

    The helper would take the refusal for the start of its JSON, and raise. It has no public switch for that.
    """
    not_given = sys.modules[type(stream).__module__.partition(".")[0]].NOT_GIVEN
    for holder in (stream, getattr(stream, "_state", stream)):
        for name in vars(holder):
            if name.endswith("_format"):
                setattr(holder, name, not_given)
            elif name == "_input_tools":
                setattr(holder, name, [])


def unsupported(helper: str) -> GuardrailError:
    return GuardrailError(f"this version of the SDK's {helper}() cannot be guarded; use create()")
