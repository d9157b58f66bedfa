"""Reasoning that ends in a lone `</think>`, because the chat template wrote the opening tag into the prompt."""

from __future__ import annotations

from collections.abc import Sequence

from guardrail._engine.codec import Piece

_OPENER, _CLOSER = "<think>", "</think>"
_new_tuple = tuple.__new__


def after_reasoning(text: str) -> str:
    """A tag in code is only spoken of, and one that has its opener is left to the reader of Markdown."""
    before, closer, after = text.partition(_CLOSER)
    is_lone = closer and _OPENER not in before and not before.endswith("`") and before.count("```") % 2 == 0
    return after.lstrip() if is_lone else text


def parts_after_reasoning(texts: Sequence[str]) -> list[str]:
    """Such reasoning can only open a reply."""
    return [*map(after_reasoning, texts[:1]), *texts[1:]]


class StreamedText:
    """One draft's text as it arrives. Its pieces add up to `after_reasoning` of the whole."""

    def __init__(self, choice: int = 0, *, may_restart: bool = True) -> None:
        self._choice = choice
        self._chunks: list[str] = []
        self._tail = ""
        self._is_settled, self._skips_space = not may_restart, False

    @property
    def text(self) -> str:
        return "".join(self._chunks)

    def take(self, chunk: str) -> Piece:
        self._chunks.append(chunk)
        restarts = False
        if not self._is_settled:
            self._is_settled = _CLOSER in (recent := self._tail + chunk)
            self._tail = recent[-len(_CLOSER) :]
            if self._is_settled and (answer := after_reasoning(self.text)) != self.text:
                chunk, restarts, self._skips_space = answer, True, True
        if self._skips_space:
            chunk = chunk.lstrip()
            self._skips_space = not chunk
        return _new_tuple(Piece, (chunk, 0, self._choice, restarts))
