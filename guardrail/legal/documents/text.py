"""Footnotes in a text or Markdown file."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from re import Match

from guardrail.io.files import decode, read_text
from guardrail.legal.documents import Markup, Note
from guardrail.legal.manual import form
from guardrail.legal.model_review import Edit, apply_edits
from guardrail.text.patterns import pattern
from guardrail.types.errors import InputError

_MAX_CHARACTERS = 10_000_000
_MAX_GAP = 100
_DEFINITION = pattern(r"(?m)^ {0,3}\[\^([^\]\s]{1,80})\]:[ \t]*+")
_DEFINITION_END = pattern(r"\n[ \t\r]*+\n(?=\S)|\n(?=#)")
_REFERENCE = pattern(r"\[\^([^\]\s]{1,80})\](?!:)")
_NUMBERED = form("text_files.numbered")
_BARE_NUMBER = pattern(r"(?m)^[ \t]{0,8}(\d{1,4}) ++")
_PARAGRAPH = pattern(r"\S(?:[^\n]|\n(?![ \t\r]*+\n))*+")
_LINE = pattern(r"\S[^\n]*+")
_WRAPPED = pattern(r"[^.)\]”\"*\s][ \t\r]*+\n[ \t]*+\S|\n[ \t\r]*+\n")


class TextDocument:
    def __init__(self, path: Path) -> None:
        self._text = decode(sys.stdin.buffer.read(4 * _MAX_CHARACTERS), path) if str(path) == "-" else read_text(path)
        if len(self._text) > _MAX_CHARACTERS:
            raise InputError(f"{path}: longer than {_MAX_CHARACTERS:,} characters; split it")
        # A lone carriage return ends a line too. Offsets stay the same.
        lines = self._text if "\n" in self._text else self._text.replace("\r", "\n")
        places = list(_markdown_notes(lines)) or list(_numbered_notes(lines)) or list(_unnumbered_notes(lines))
        self._starts = [start for _, start, _ in places]
        self.notes = [Note(number, self._text[start:end].rstrip()) for number, start, end in places]
        if not self.notes:
            raise InputError(f"{path}: holds no text to check")

    def marked_up(self, markups: Mapping[int, Markup]) -> bytes:
        moved = (
            Edit(self._starts[index] + edit.start, self._starts[index] + edit.end, edit.text)
            for index, markup in markups.items()
            for edit in markup.edits
        )
        return apply_edits(self._text, moved).encode()


def _markdown_notes(text: str) -> Iterator[tuple[int | None, int, int]]:
    definitions = list(_DEFINITION.finditer(text))
    labels = dict.fromkeys([*_REFERENCE.findall(text), *(match[1] for match in definitions)])
    in_order = {label: number for number, label in enumerate(labels, 1)}
    has_numbers = all(match[1].isdecimal() for match in definitions)
    for match, limit in _with_limits(definitions, text):
        end = _DEFINITION_END.search(text, match.end(), limit)
        yield int(match[1]) if has_numbers else in_order[match[1]], match.end(), end.start() if end else limit


def _numbered_notes(text: str) -> Iterator[tuple[int | None, int, int]]:
    starts: list[Match[str]] = []
    for match in _NUMBERED.finditer(text):
        # A wrapped line may start with a page or a year, so the numbers must rise, or start again from 1.
        if not starts or 0 < int(match[1]) - int(starts[-1][1]) <= _MAX_GAP or match[1] == "1":
            starts.append(match)
    # Without punctuation, a number may be a volume, unless the numbers count up.
    bare = list(_BARE_NUMBER.finditer(text))
    if len(bare) > max(1, len(starts)) and all(int(b[1]) == int(a[1]) + 1 for a, b in pairwise(bare)):
        starts = bare
    if starts and text[: starts[0].start()].strip():
        yield None, 0, starts[0].start()
    for match, limit in _with_limits(starts, text):
        yield int(match[1]), match.end(), limit


def _unnumbered_notes(text: str) -> Iterator[tuple[int | None, int, int]]:
    unit = _PARAGRAPH if _WRAPPED.search(text.strip()) else _LINE
    for number, match in enumerate(unit.finditer(text), 1):
        yield number, *match.span()


def _with_limits(starts: list[Match[str]], text: str) -> Iterator[tuple[Match[str], int]]:
    return zip(starts, [*(match.start() for match in starts[1:]), len(text)], strict=False)
