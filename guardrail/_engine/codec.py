"""What the call, repair and stream loops need of an adapter. A codec translates, and decides nothing."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from guardrail._engine.action import Release
from guardrail._engine.conversation import Message
from guardrail._engine.draft import UNREADABLE, Draft
from guardrail._engine.exchange import Exchange
from guardrail._engine.structured import Shape
from guardrail._types.claims import Span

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
        """The request to send: the caller's, with our prompt and the `added` messages."""

    @abstractmethod
    def read(self, reply: Any) -> list[Draft]:
        """One draft for each choice. It may raise any of `MALFORMED`."""

    @abstractmethod
    def write(self, replies: Sequence[Any], releases: Sequence[Release]) -> Any:
        """A new reply like the last, with only what was released and the usage of all.

        There is one for each attempt, and so none if the model was not called. `None` is one that could not be read.
        """

    @abstractmethod
    def translator(self) -> Translator:
        """For one attempt of a stream."""

    def monitored(self, reply: Any, releases: Sequence[Release]) -> Any:
        """What goes out under `on_block="monitor"`."""
        return reply

    def carriers(self, text: str) -> Sequence[Span]:
        """Where `text` has the markers that stand for the provider's own citations."""
        return ()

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
        """It may raise any of `MALFORMED`."""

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
