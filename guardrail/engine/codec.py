"""What the engine needs of an adapter, and the one loop that runs a call that is not streamed through it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from guardrail.engine.action import Release
from guardrail.engine.conversation import Message
from guardrail.engine.exchange import Exchange
from guardrail.engine.gate import UNREADABLE, Draft
from guardrail.engine.steps import Call, Steps
from guardrail.engine.structured import Shape
from guardrail.types.claims import Span
from guardrail.types.result import Result

MALFORMED = (AttributeError, KeyError, TypeError)
"""What reading a reply of the wrong shape raises. Neither servers nor SDKs validate one."""


def _as_it_is(value: Any, original: Any = None) -> Any:
    return value


class Transport(NamedTuple):
    """How a request reaches the model and, where an SDK is in between, how its objects become plain and back."""

    send: Callable[[Any], Any]
    is_blocking: bool = False
    decode: Callable[[Any], Any] = _as_it_is
    encode: Callable[[Any, Any], Any] = _as_it_is
    """Also given the provider's own object, if there was one."""
    encode_event: Callable[[Any], Any] = _as_it_is
    error_body: Callable[[Any], Any] | None = None
    """Given what was sent for a stream, the provider's error if it is that and no stream. It may be async."""


class Piece(NamedTuple):
    """A stretch of a streamed draft."""

    text: str
    part: int = 0
    choice: int = 0
    restarts: bool = False
    """Whether all the text before it has turned out to be reasoning."""


class Codec(ABC):
    """One request to one provider."""

    def __init__(
        self,
        exchange: Exchange,
        shape: Shape,
        *,
        calls_model: bool = True,
        offers_tools: bool = False,
        choices: int = 1,
    ) -> None:
        self.exchange = exchange
        self.shape = shape
        self.calls_model = calls_model
        self.offers_tools = offers_tools
        self.choices = choices

    @property
    def reads_whole(self) -> bool:
        """Whether a stream's text means nothing before its end, as with JSON."""
        return bool(self.shape.prose_fields)

    @abstractmethod
    def grounded(self, added: list[Message]) -> Any:
        """Build the request to send: the caller's, with our prompt and the `added` messages."""

    @abstractmethod
    def read(self, reply: Any) -> list[Draft]:
        """Read a reply as one draft for each choice. It may raise any of `MALFORMED`."""

    @abstractmethod
    def write(self, replies: Sequence[Any], releases: Sequence[Release]) -> Any:
        """Build a reply like the last, with only what was released and the usage of every attempt.

        The replies are one for each attempt, and so none if the model was not called. `None` is a reply that could not
        be read.
        """

    @abstractmethod
    def translator(self) -> Translator:
        """Make the translator for one attempt of a stream."""

    def monitored(self, reply: Any, releases: Sequence[Release]) -> Any:
        """What goes out under `on_block="monitor"`."""
        return reply

    def carriers(self, text: str) -> Sequence[Span]:
        """Where `text` has the markers that stand for the provider's own citations."""
        return ()

    def shown(self, text: str, choice: int) -> str:
        """Released text as its reader is to see it. The stretches of a choice come in order, each once."""
        return text

    def shown_rest(self, release: Release, choice: int) -> Release:
        """A release with the last of its text as its reader is to see it."""
        return release

    def drafts_in(self, reply: Any) -> tuple[list[Draft], Any]:
        """The drafts, and the reply or `None` if it could not be read."""
        try:
            if drafts := self.read(reply):
                return drafts, reply
        except MALFORMED:
            pass
        return [Draft([], fault=UNREADABLE)], None


class Translator(ABC):
    """A provider's stream events to text, and cleared text back to events. None passes unless it builds or lists it."""

    is_metered = True
    """Whether the end of the stream tells what it cost."""
    may_restart = True
    """Whether text that has come can yet turn out to be reasoning."""

    @property
    def has_tool_calls(self) -> bool:
        return False

    @abstractmethod
    def take(self, event: Any) -> Iterable[Piece]:
        """Read one event of the provider's. It may raise any of `MALFORMED`."""

    @abstractmethod
    def give(self, cleared: Sequence[Piece]) -> Iterable[Any]:
        """The events that may go out now. It is not called while a stream is held."""

    @abstractmethod
    def reply(self) -> Any:
        """All that was taken as one reply, for `Codec.read`."""

    @abstractmethod
    def has_ended(self, choice: int, is_drained: bool) -> bool:
        """Whether the draft is known to be whole. If it never is, its tail is not released."""

    @abstractmethod
    def end(self, replies: Sequence[Any], releases: Sequence[Release]) -> Iterable[Any]:
        """All that is left to go out. The arguments are those of `Codec.write`."""

    def end_monitored(self, releases: Sequence[Release]) -> Iterable[Any]:
        """What follows the provider's own events under `on_block="monitor"`."""
        return ()


class WholeReply(NamedTuple):
    reply: Any
    releases: Sequence[Release]
    """One for each choice."""

    @property
    def results(self) -> list[Result]:
        return [release.result for release in self.releases]


def answer(codec: Codec, transport: Transport) -> Steps[WholeReply]:
    exchanges = [codec.exchange]
    replies: list[Any] = []
    original = decoded = None

    def attempt(added: list[Message]) -> Steps[None]:
        nonlocal original, decoded
        original = yield Call(partial(transport.send, codec.grounded(added)), transport.is_blocking)
        drafts, reply = codec.drafts_in(decoded := transport.decode(original))
        replies.append(reply)
        exchanges[1:] = [codec.exchange.fork() for _ in drafts[1:]]
        for exchange, draft in zip(exchanges, drafts, strict=True):
            yield from exchange.check(draft)

    if codec.calls_model:
        yield from codec.exchange.converse(attempt)
    releases = []
    for exchange in exchanges:
        releases.append((yield from exchange.decide(carriers=codec.carriers)))
    if codec.exchange.policy.monitors:
        written = codec.monitored(decoded, releases)
    else:
        written = codec.write(replies, [codec.shown_rest(release, choice) for choice, release in enumerate(releases)])
    return WholeReply(original if written == decoded else transport.encode(written, original), releases)
