"""Manuscripts as lists of footnotes that can be written back with their fixes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from guardrail._types.errors import InputError, missing_extra
from guardrail.parsing._review import Edit

_NOT_SUPPORTED = (".doc", ".docm", ".dot", ".odt", ".pages", ".pdf", ".rtf", ".wpd")


class Note(NamedTuple):
    number: int | None
    """As a reader sees it. `None` for an author's starred note, or for text before the first footnote."""
    text: str
    """With its formatting marked."""


class Document(Protocol):
    notes: list[Note]

    def with_fixes(self, fixes: Mapping[int, Sequence[Edit]]) -> bytes:
        """A fixed copy of the file. The keys are positions in `notes`, and each edit is to that note's text."""


def open_document(path: Path) -> Document:
    if path.suffix.lower() in _NOT_SUPPORTED:
        raise InputError(f"{path}: {path.suffix} files cannot be checked; save it as .docx or as text")
    if path.suffix.lower() != ".docx":
        from guardrail.legal.documents._text import TextDocument

        return TextDocument(path)
    try:
        from guardrail.legal.documents._word import WordDocument
    except ImportError:
        raise missing_extra("reading Word files", "legal") from None
    return WordDocument(path)
