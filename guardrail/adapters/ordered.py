"""Streams whose reply is a row of items. Text goes out later than it came, and the row keeps its order."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from guardrail.adapters.codec import Json, StreamedText
from guardrail.engine.action import Release
from guardrail.engine.codec import Piece, Translator


@dataclass(eq=False)
class Slot:
    """One item: a stretch of text, or anything else."""

    value: Json
    is_text: bool = False
    is_done: bool = False
    taken: list[str] = field(default_factory=list)
    part: int | None = None
    """Which of the draft's parts it is, once it has any text."""
    cleared: list[str] = field(default_factory=list)
    events: list[Json] = field(default_factory=list)
    """Of an item that is not text, those that have yet to go out."""


class OrderedTranslator(Translator):
    def __init__(self) -> None:
        self._slots: list[Slot] = []
        self._parts: list[Slot] = []
        self._opening = StreamedText()
        self._next = 0
        self._latest_part = 0
        self._held: list[Json] = []
        """What goes before all items."""

    @abstractmethod
    def _write(self, slot: Slot, text: str) -> Iterable[Json]: ...

    @abstractmethod
    def _close(self, slot: Slot, release: Release | None) -> Iterable[Json]:
        """The events that close a slot, after the last of its text."""

    @abstractmethod
    def _pass(self, slot: Slot, release: Release | None) -> Iterable[Json]:
        """The events of a slot that is not text, if they may go out. `release` is given once the verdict is in."""

    def _waits(self, slot: Slot) -> bool:
        """Whether an item that is not text must wait for the verdict, and with it all that follows."""
        return False

    def _piece(self, slot: Slot, text: str) -> Iterator[Piece]:
        if text:
            if slot.part is None:
                slot.part = len(self._parts)
                self._parts.append(slot)
            if slot is not self._parts[-1]:
                raise TypeError("text for an item that has been left behind")
            slot.taken.append(text)
            yield Piece(text, slot.part) if slot.part else self._opening.take(text)

    def give(self, cleared: Sequence[Piece]) -> Iterator[Json]:
        for piece in cleared:
            self._parts[piece.part].cleared.append(piece.text)
            self._latest_part = piece.part
        return self._flush(None)

    def _finish(self, release: Release, blank: Json) -> Iterator[Json]:
        """The events that are left at the end.

        `blank` is the item for text that has no place, such as the refusal where the model wrote nothing.
        """
        for part, text in release.rest.items():
            if text and not self._latest_part <= part < len(self._parts):
                self._slots.append(Slot(blank, is_text=True, cleared=[text]))
            elif text:
                self._parts[part].cleared.append(text)
        return self._flush(release)

    def _flush(self, release: Release | None) -> Iterator[Json]:
        held, self._held = self._held, []
        yield from held
        while self._next < len(self._slots):
            slot = self._slots[self._next]
            if slot.is_text:
                text, slot.cleared = "".join(slot.cleared), []
                yield from self._write(slot, text) if text else ()
                is_over = slot.is_done if slot.part is None else slot.part < self._latest_part
                if not (release or is_over):
                    return
                yield from self._close(slot, release)
            else:
                if not release and self._waits(slot):
                    return
                yield from self._pass(slot, release)
                slot.events = []
                if not (release or slot.is_done):
                    return
            self._next += 1
