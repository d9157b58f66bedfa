"""The codec for a model that takes messages and gives a string, or strings."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from guardrail._engine.action import Release
from guardrail._engine.codec import Codec, Piece, Translator
from guardrail._engine.conversation import Message
from guardrail._engine.draft import Draft
from guardrail._engine.exchange import Exchange
from guardrail._engine.prompt import ground
from guardrail._engine.structured import Shape
from guardrail._types.errors import InputError
from guardrail.adapters._reasoning import StreamedText, after_reasoning

if TYPE_CHECKING:
    from guardrail.adapters._settings import Opened


class TextCodec(Codec):
    def __init__(self, exchange: Exchange, opened: Opened | None) -> None:
        """With nothing `opened`, the text is already on its way: there is no prompt, and all of it is the draft."""
        super().__init__(exchange, Shape(), calls_model=opened is None or not exchange.lacks_evidence)
        self._opened = opened

    def grounded(self, added: list[Message]) -> Any:
        if self._opened is None:
            return None
        return ground(self._opened.with_results(), self.exchange.prompt, self._opened.passed) + added

    def read(self, reply: Any) -> list[Draft]:
        if isinstance(reply, Iterator | AsyncIterator):
            raise InputError("the model returned a stream; pass that to Guard.stream(), or wrap a generator function")
        if isinstance(reply, str):
            return [Draft([after_reasoning(reply) if self._opened else reply])]
        return [Draft([], fault=f"the model returned {type(reply).__name__}, not text")]

    def write(self, replies: Sequence[Any], releases: Sequence[Release]) -> Any:
        return releases[0].text

    def translator(self) -> Translator:
        return _TextTranslator(may_restart=self._opened is not None)


class _TextTranslator(Translator):
    is_metered = False

    def __init__(self, *, may_restart: bool) -> None:
        self.may_restart = may_restart
        self._text = StreamedText(may_restart=may_restart)

    def take(self, event: Any) -> Iterable[Piece]:
        if not isinstance(event, str):
            raise InputError(f"a stream's chunks must be strings, not {type(event).__name__}")
        return (self._text.take(event),)

    def give(self, cleared: Sequence[Piece]) -> Iterable[Any]:
        return cleared and [piece.text for piece in cleared]

    def reply(self) -> Any:
        return self._text.text

    def has_ended(self, choice: int, is_drained: bool) -> bool:
        return is_drained

    def end(self, replies: Sequence[Any], releases: Sequence[Release]) -> Iterable[Any]:
        return [text] if (text := releases[0].text) else []
