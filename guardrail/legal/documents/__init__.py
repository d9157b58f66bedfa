"""Manuscripts as lists of footnotes that can be written back with their fixes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from guardrail.legal.model_review import Edit
from guardrail.types.claims import Span
from guardrail.types.errors import InputError, missing_extra

_NOT_SUPPORTED = (".doc", ".docm", ".dot", ".odt", ".pages", ".pdf", ".rtf", ".wpd")


class CrossReference(NamedTuple):
    """The value of a field that Word keeps up to date."""

    span: Span
    """In the note's text."""
    target: int | None
    """The number of the footnote that it points to, where that is known."""


class Note(NamedTuple):
    number: int | None
    """As a reader sees it. `None` for an author's starred note, or for text before the first footnote."""
    text: str
    """With its formatting marked."""
    fields: tuple[CrossReference, ...] = ()

    @property
    def place(self) -> str:
        return "unnumbered text" if self.number is None else f"footnote {self.number}"


class Remark(NamedTuple):
    span: Span
    text: str


class Markup(NamedTuple):
    """What to do to one note. The places are in its text."""

    edits: Sequence[Edit]
    remarks: Sequence[Remark]


class Document(Protocol):
    notes: list[Note]

    def marked_up(self, markups: Mapping[int, Markup]) -> bytes:
        """A fixed copy of the file, with the remarks if its format has comments. The keys are positions in `notes`."""


def open_document(path: Path, *, underlining_counts: bool = False, comments_in_notes: bool = False) -> Document:
    if path.suffix.lower() in _NOT_SUPPORTED:
        raise InputError(f"{path}: {path.suffix} files cannot be checked; save it as .docx or as text")
    if path.suffix.lower() != ".docx":
        from guardrail.legal.documents.text import TextDocument

        return TextDocument(path)
    try:
        from guardrail.legal.documents.word import WordDocument
    except ImportError:
        raise missing_extra("reading Word files", "legal") from None
    return WordDocument(path, underlining_counts=underlining_counts, comments_in_notes=comments_in_notes)
