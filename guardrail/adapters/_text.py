"""The codec for a model that takes messages and gives a string, or strings."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from typing import Any

from guardrail._engine.action import Release
from guardrail._engine.codec import Codec, Piece, Translator
from guardrail._engine.conversation import Message
from guardrail._engine.draft import Draft
from guardrail._engine.exchange import Exchange
from guardrail._engine.prompt import ground
from guardrail._engine.structured import Shape
from guardrail._types.errors import InputError


class TextCodec(Codec):
    def __init__(self, exchange: Exchange, messages: Sequence[Any] | None) -> None:
        """With no `messages`, the text is already on its way, and there is no prompt to build."""
        super().__init__(exchange, Shape(), calls_model=messages is None or not exchange.lacks_evidence)
        self._messages = messages

    def grounded(self, added: list[Message]) -> Any:
        if self._messages is None:
            return None
        return ground(self._messages, self.exchange.prompt, self.exchange.evidence.values()) + added

    def read(self, reply: Any) -> list[Draft]:
        if isinstance(reply, Iterator | AsyncIterator):
            raise InputError("the model returned a stream; pass that to Guard.stream(), or wrap a generator function")
        if isinstance(reply, str):
            return [Draft([reply])]
        return [Draft([], fault=f"the model returned {type(reply).__name__}, not text")]

    def write(self, replies: Sequence[Any], releases: Sequence[Release]) -> Any:
        return releases[0].text

    def translator(self) -> Translator:
        return _TextTranslator()


class _TextTranslator(Translator):
    is_metered = False

    def __init__(self) -> None:
        self._chunks: list[str] = []

    def take(self, event: Any) -> Iterable[Piece]:
        if not isinstance(event, str):
            raise InputError(f"a stream's chunks must be strings, not {type(event).__name__}")
        self._chunks.append(event)
        return (Piece(event),)

    def give(self, cleared: Sequence[Piece]) -> Iterable[Any]:
        return [piece.text for piece in cleared]

    def reply(self) -> Any:
        return "".join(self._chunks)

    def has_ended(self, choice: int, is_drained: bool) -> bool:
        return is_drained

    def end(self, replies: Sequence[Any], releases: Sequence[Release]) -> Iterable[Any]:
        return [text] if (text := releases[0].text) else []
