"""One guarded SDK call, whole or streamed. An `Api` knows one wire format, and nothing else differs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, TypeAlias, TypeVar

from guardrail._engine.action import Release
from guardrail._engine.draft import Draft
from guardrail._engine.exchange import Exchange
from guardrail._engine.prompt import Message, as_messages, question_in
from guardrail._engine.relay import Relay
from guardrail._engine.replies import attach
from guardrail._engine.steps import Call, Steps
from guardrail._engine.streams import AsyncStream, Stream
from guardrail._engine.structured import Shape
from guardrail._types.claims import Span
from guardrail._types.errors import InputError
from guardrail._types.evidence import EvidenceLike
from guardrail._types.result import Usage
from guardrail.adapters._settings import Settings

T = TypeVar("T")

Request: TypeAlias = dict[str, Any]
UNREADABLE = "the provider's reply is not in the expected format"


class Api(ABC):
    """One request. Subclasses read and write the SDK's objects."""

    conversation_key: ClassVar[str]
    unguardable: ClassVar[Mapping[str, str]] = {}
    """Parameters that cannot be guarded, each with the way out."""
    decisive: ClassVar[tuple[str, ...]]
    """The other parameters that the guard depends on, and that `extra_body` would change behind its back."""

    exchange: Exchange

    def __init__(self, request: Request, settings: Settings, prose_fields: Sequence[str] | None) -> None:
        for name, way_out in self.unguardable.items():
            if request.get(name):
                raise InputError(f"{name}= cannot be guarded; {way_out}")
        self.request = {**request, "tools": list(request["tools"])} if request.get("tools") else request
        self.policy = settings.policy
        self.conversation = as_messages(request.get(self.conversation_key) or [])
        self.offers_tools = bool(self.request.get("tools") or request.get("functions"))
        self.choices = request.get("n") or 1
        self.shape = Shape.of(self.policy, prose_fields or settings.prose_fields, self.asks_for_json())
        if self.choices > 1 and self.policy.repairs:
            raise InputError("repairs mend one draft, and n asks for several; set n=1 or repairs=0")

    @classmethod
    def refuse_overrides(cls, arguments: Request) -> None:
        hidden = {cls.conversation_key, "stream", "tools", *cls.unguardable, *cls.decisive}
        for name in hidden.intersection(arguments.get("extra_body") or ()):
            raise InputError(f"extra_body must not set {name!r} on a guarded call; pass it as an argument")
        if any(str(name).lower() == "x-stainless-raw-response" for name in arguments.get("extra_headers") or ()):
            raise InputError("a raw response cannot be guarded; remove the X-Stainless-Raw-Response header")

    def with_own_evidence(self, evidence: EvidenceLike | None) -> EvidenceLike | None:
        """Add any evidence that the request itself carries."""
        return evidence

    def carriers(self, text: str) -> Sequence[Span]:
        return ()

    @abstractmethod
    def asks_for_json(self) -> bool: ...

    @abstractmethod
    def grounded(self, added: list[Message]) -> Request:
        """The request to send: the caller's, with our prompt and the `added` messages."""

    @abstractmethod
    def read(self, reply: Any) -> list[Draft] | None:
        """One draft for each choice, or `None` if the reply is not of the expected type and shape."""

    @abstractmethod
    def blank_reply(self) -> Any:
        """A reply of the SDK's type, to hold the refusal where the model gave none."""

    @abstractmethod
    def write(self, reply: Any, releases: Sequence[Release]) -> None:
        """Remove from the reply all that was not released."""

    @abstractmethod
    def parsed(self, reply: Any, parser: Callable[[Any], Any], is_withheld: list[bool]) -> Any:
        """Apply the SDK's `parse` step to the choices that were released."""

    @abstractmethod
    def relay(self, start: Callable[[list[Message]], Any]) -> Relay: ...


def guarded_call(
    api: Api,
    send: Callable[[Request], Any],
    settings: Settings,
    evidence: EvidenceLike | None,
    in_async: bool,
    parser: Callable[[Any], Any] | None = None,
) -> Steps[Any]:
    question = question_in(api.conversation)
    api.exchange = yield from settings.open(
        question, api.with_own_evidence(evidence), api.request.get("model"), in_async=in_async
    )
    calls_model = api.offers_tools or not api.exchange.lacks_evidence

    def start(added: list[Message]) -> Any:
        return send(api.grounded(added))

    if api.request.get("stream"):
        return (yield from (AsyncStream if in_async else Stream).opened(api.relay(start), calls_model=calls_model))
    reply, _, exchanges = (yield from _converse(api, start)) if calls_model else (None, [Draft([])], [api.exchange])
    releases = []
    for exchange in exchanges:
        releases.append((yield from exchange.decide(carriers=api.carriers)))
    results = [release.result for release in releases]
    api.write(reply := reply or api.blank_reply(), releases)
    if parser:
        is_withheld = [release.is_stand_in for release in releases]
        reply = api.parsed(reply, parser, is_withheld)
    for choice, result in zip(getattr(reply, "choices", ()), results, strict=False):
        attach(choice, result)
        attach(choice.message, result)
    return attach(reply, *results)


def _converse(api: Api, start: Callable[[list[Message]], Any]) -> Steps[tuple[Any, list[Draft], list[Exchange]]]:
    reply: Any = None
    usages: list[Any] = []
    drafts: list[Draft] = []

    def send(added: list[Message]) -> Steps[Draft]:
        nonlocal reply, drafts
        reply = yield Call(partial(start, added), blocking=False)
        try:
            drafts = api.read(reply) or []
        except (AttributeError, TypeError):  # the SDKs do not validate replies
            drafts = []
        if not drafts:
            reply, drafts = None, [Draft([], fault=UNREADABLE)]
        usages.append(getattr(reply, "usage", None))
        drafts[0].usage = usage_of(usages[-1])
        return drafts[0]

    yield from api.exchange.converse(send)
    exchanges = [api.exchange, *(api.exchange.fork() for _ in drafts[1:])]
    for exchange, draft in zip(exchanges[1:], drafts[1:], strict=True):
        yield from exchange.check(draft)
    if len(usages) > 1 and reply is not None:
        reply.usage = total_usage(usages)
    return reply, drafts, exchanges


def usage_of(usage: Any) -> Usage | None:
    for names in (("prompt_tokens", "completion_tokens"), ("input_tokens", "output_tokens")):
        read, written = (getattr(usage, name, None) for name in names)
        if isinstance(read, int) and isinstance(written, int):
            return Usage(read, written)
    return None


def total_usage(usages: Sequence[Any]) -> Any:
    """The SDK's usage objects added up, field by field."""
    given = [usage for usage in usages if usage is not None]
    if not given or not hasattr(last := given[-1], "model_copy"):
        return sum(given) if given and all(type(count) is int for count in given) else next(reversed(given), None)
    return last.model_copy(
        update={name: total_usage([getattr(usage, name, None) for usage in given]) for name, _ in last}
    )


def without_extras(model: T, *kept: str) -> T:
    """Compatible servers put reasoning and other copies of the text in fields that the SDK does not declare."""
    extras = getattr(model, "model_extra", None) or {}
    for name in extras.keys() - set(kept):
        del extras[name]
    return model


def text_of(value: object) -> str:
    if value is not None and not isinstance(value, str):
        raise TypeError("not text")
    return value or ""
