"""The one loader: a JSONL, JSON or CSV file as rows, each of which knows where it stands."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

from guardrail._io.files import Path, open_text
from guardrail._types.errors import InputError
from guardrail.loading._cells import unpack
from guardrail.loading._columns import Columns, is_blank
from guardrail.loading._csv import read_table
from guardrail.loading._faults import OnBadRow, stop
from guardrail.loading._history import is_message
from guardrail.loading._json import Value, read_values
from guardrail.loading._layouts import InnerRow, rows_in

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_OPENING = re.compile(r'[\s\ufeff]*+(?:\{\s*+["}]|\[\s*+["{\]]|$)')


class Row:
    def __init__(self, path: Path, line: int, values: object, columns: Columns) -> None:
        self.place = place_of(path, line, values)
        self.line = line
        if not isinstance(values, Mapping):
            raise InputError(f'{self.place}: a row must be an object with "{columns.needed}", not {kind_of(values)}')
        self.values = values
        self._columns = columns
        try:
            self.keys = columns.match(values)
            """By field, the key or column that holds it."""
        except ValueError as error:
            raise InputError(f"{self.place}: {error}") from None

    def get(self, field: str) -> Any:
        """`None` where the field is absent or blank."""
        value = self.values[self.keys[field]] if field in self.keys else None
        return None if is_blank(value) else value

    def text(self, field: str) -> str:
        value = self.get(field)
        if value is None:
            given = self.values.get(self.keys.get(field))
            return given if isinstance(given, str) else ""
        if (text := as_text(value)) is None:
            raise self.fault(field, f"must be text, not {kind_of(value)}")
        return text

    def unpacked(self, field: str) -> Any:
        try:
            return unpack(self.get(field))
        except ValueError as error:
            raise self.fault(field, str(error)) from None

    def require(self, field: str) -> None:
        if field not in self.keys:
            raise InputError(f"{self.place}: {field}: missing; give it as {self._columns.spellings(field)}")

    def fault(self, field: str, cause: object) -> InputError:
        return InputError(f"{self.place}: {self.keys.get(field, field).strip()}: {cause}")


def place_of(path: Path, line: int, values: object) -> str:
    return f"{path}: line {line}: row {values.number}" if isinstance(values, InnerRow) else f"{path}: line {line}"


def as_text(value: object) -> str | None:
    """A number is spelled as it was before a data frame made a float of it."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def without_point(name: str) -> str:
    """A data frame writes a column of whole numbers as 1.0 and 2.0 once one of its cells is empty."""
    return name[:-2] if name.endswith(".0") and name[:-2].isdecimal() else name


def kind_of(value: object) -> str:
    kinds = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "null"}
    return kinds.get(type(value), "a number" if isinstance(value, int | float) else type(value).__name__)


def read_rows(
    path: Path, columns: Columns, on_progress: Callable[[int], object] | None = None, on_bad_row: OnBadRow = stop
) -> Iterator[tuple[int, Any]]:
    """Each row's line and values, from which to make a `Row`."""
    for line, value, is_in_array, _ in _with_conversations(read_file(path, columns, on_progress, on_bad_row), columns):
        try:
            inner = None if is_in_array or not isinstance(value, dict) else rows_in(value, columns)
        except ValueError as error:
            raise InputError(f"{path}: line {line}: {error}") from None
        yield from ((line, row) for row in ([value] if inner is None else inner))


def _with_conversations(values: Iterator[Value], columns: Columns) -> Iterator[Value]:
    """An array of chat messages is one row."""
    conversation: Value | None = None
    for value in values:
        is_turn = value.is_in_array and is_message(value.value) and not columns.is_header(value.value)
        if conversation and (value.opens_array or not is_turn):
            yield conversation
            conversation = None
        if is_turn and value.opens_array:
            conversation = Value(value.line, {"messages": []}, True)
        if conversation:
            conversation.value["messages"].append(value.value)
        else:
            yield value
    if conversation:
        yield conversation


def read_file(
    path: Path, columns: Columns, on_progress: Callable[[int], object] | None = None, on_bad_row: OnBadRow = stop
) -> Iterator[Value]:
    """The file's top-level values, or its table's rows. `on_progress` is told how many bytes have been read."""
    with open_text(path) as file:
        values = (
            read_values(file, path, on_bad_row)
            if _is_json(file, path)
            else (Value(line, cells, True) for line, cells in read_table(file, path, columns, on_bad_row))
        )
        for value in values:
            if on_progress:
                on_progress(file.buffer.tell())
            yield value


def _is_json(file: IO[str], path: Path) -> bool:
    """What a file holds counts for more than its name."""
    start = file.read(4096)
    file.seek(0)
    if _JSON_OPENING.match(start):
        return True
    return os.fspath(path).lower().endswith(_JSON_SUFFIXES)
