"""The one loader: a JSONL, JSON or CSV file as rows, each of which knows where it came from."""

from __future__ import annotations

import csv
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import IO, Any, NamedTuple, TypeAlias

from guardrail.io.files import Path, open_text
from guardrail.loading.columns import Columns, is_blank, plain_name
from guardrail.loading.history import is_message
from guardrail.loading.json import OnBadRow, Value, read_values, stop, unpack
from guardrail.types.errors import InputError

_LINES_SEARCHED = 100
_LONGEST_HEADER = 20_000
_LONGEST_CELL = 2**31 - 1
Rows: TypeAlias = Iterable[Any] | None

_WRAPPERS = ("cases", "testcases", "questions", "goldens", "samples", "rows", "data")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_OPENING = re.compile(r'[\s\ufeff]*+(?:\{\s*+["}]|\[\s*+["{\]]|$)')


class _Header(NamedTuple):
    line: int
    names: list[str]
    delimiter: str
    is_padded: bool


def read_table(
    file: IO[str], name: object, columns: Columns, on_bad_row: OnBadRow = stop
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row under the header that is not blank, with the line on which it starts."""
    # The limit is one for the whole process, and its default is less than a long document.
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    lines = (line.lstrip("\ufeff") for line in iter(file.readline, ""))
    top = list(islice(lines, _LINES_SEARCHED))
    top += _about(_LONGEST_HEADER, lines)
    header = _find_header(top, name, columns)
    reader = csv.reader(
        chain(top[header.line :], lines), delimiter=header.delimiter, skipinitialspace=header.is_padded, strict=True
    )
    keys = _unique(header.names)
    while True:
        line = header.line + reader.line_num + 1
        try:
            cells = next(reader, None)
        except csv.Error:
            error = InputError(
                f"{name}: line {line}: a quotation mark is not closed, or text follows it; "
                "put the whole cell in quotation marks and double those inside"
            )
            if header.line + reader.line_num > line:  # there is no telling how many rows the cell has swallowed
                raise error from None
            on_bad_row(error)
            continue
        if cells is None:
            return
        filled = [index for index, cell in enumerate(cells) if cell.strip().strip("\x1a")]
        if not filled or cells == header.names:
            continue
        # An unnamed first column is a data frame's index; an unnamed last one is the spill of a stray delimiter.
        if not any(map(str.strip, header.names[filled[-1] :])):
            way_out = f"put quotation marks around a cell that holds {header.delimiter!r}"
            on_bad_row(InputError(f"{name}: line {line}: cell {filled[-1] + 1} is under no column; {way_out}"))
            continue
        yield line, dict(zip(keys, cells, strict=False))


def _about(characters: int, lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        yield line
        if (characters := characters - len(line)) <= 0:
            return


def _record(lines: Iterator[str], delimiter: str) -> tuple[list[str], int]:
    """The first record, and its lines: a whole prompt may name a column, but a title may leave a quotation open."""
    first = next(lines)
    reader = csv.reader(chain([first], lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return next(csv.reader([first], delimiter=delimiter, skipinitialspace=True)), 1


def _unique(names: list[str]) -> list[str]:
    """Number each repeated column name, as pandas does, so that no column hides another."""
    seen: Counter[str] = Counter()
    keys = []
    for name in names:
        keys.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return keys


def _find_header(top: list[str], name: object, columns: Columns) -> _Header:
    best, most = None, (-1, False, False)
    for start, line in enumerate(top[:_LINES_SEARCHED]):
        for delimiter in ",;\t|" if len(line) < _LONGEST_HEADER else "":
            names, length = _record(_about(_LONGEST_HEADER, islice(top, start, None)), delimiter)
            fields = columns.fields_among(names)
            fit = len(fields), columns.needed in fields, len(names) > 1  # a title may be one of the columns' names
            if fit > most and columns.is_header(names):
                is_padded = f"{delimiter} " in re.sub(r'"[^"]*"?', "x", line)
                best, most = _Header(start + length, names, delimiter, is_padded), fit
    if best is None:
        first = next((number for number, line in enumerate(top, 1) if line.strip()), 1)
        raise InputError(
            f"{name}: line {first}: neither JSON nor a table with a column for the {columns.needed}; "
            f"add a header that has {columns.spellings(columns.needed)}"
        )
    for repeated, count in Counter(map(plain_name, best.names)).items():
        if count > 1 and columns.fields_among([repeated]):
            raise InputError(f'{name}: line {best.line}: the column "{repeated}" is there twice; rename one')
    if len(best.names) == 1:  # with nothing to separate, a spreadsheet may leave commas unquoted
        return best._replace(delimiter="\x1f")
    return best


class InnerRow(dict[str, Any]):
    """One of many rows that share their object's line, and so needs a number to be found by."""

    number: int

    def __init__(self, values: dict[str, Any], number: int) -> None:
        super().__init__(values)
        self.number = number


def rows_in(top: dict[str, Any], columns: Columns) -> Rows:
    """The rows that one object holds. Raise `ValueError` if something that concerns every row would be lost."""
    needed = next((value for key, value in top.items() if columns.field_of(key) == columns.needed), None)
    if isinstance(needed, str) or _is_logged_call(top):  # a row of JSON Lines, and there may be millions
        return None
    for read in _LAYOUTS:
        if (rows := read(top, columns)) is not None:
            return (InnerRow(row, n) if isinstance(row, dict) else row for n, row in enumerate(rows, 1))
    return None


def _is_logged_call(top: dict[str, Any]) -> bool:
    """Whether this is a request beside its response, which has the shape of a data frame's two columns."""
    request = top.get("request", top.get("request_body"))
    return isinstance(request, dict) and not {"body", "messages", "input"}.isdisjoint(request)


def _promptfoo(top: dict[str, Any], _: Columns) -> Rows:
    summary = top["results"] if isinstance(top.get("results"), dict) else top
    rows = summary.get("results")
    return rows if isinstance(rows, list) and ("stats" in summary or "evalId" in top) else None


def _deepeval(top: dict[str, Any], _: Columns) -> Rows:
    run = top["testRunData"] if isinstance(top.get("testRunData"), dict) else top
    lists = [run[key] for key in ("testCases", "conversationalTestCases") if isinstance(run.get(key), list)]
    return [row for rows in lists for row in rows] if lists and (run is not top or len(lists) > 1) else None


def _split_frame(top: dict[str, Any], _: Columns) -> Rows:
    names, rows = top.get("columns"), top.get("data")
    if not (isinstance(names, list) and isinstance(rows, list)):
        return None
    if not all(isinstance(row, list) and len(row) == len(names) for row in rows):
        return None
    return (dict(zip(map(str, names), row, strict=True)) for row in rows)


def _frame_by_column(top: dict[str, Any], columns: Columns) -> Rows:
    """What `DataFrame.to_json()` writes: for each column, its cells by index."""
    index = next((cells for cells in top.values() if isinstance(cells, dict)), None)
    if not (isinstance(index, dict) and columns.is_header(top)) or columns.fields_among(index):
        return None
    tables = {name: cells for name, cells in top.items() if isinstance(cells, dict)}
    if not all(cells.keys() & index.keys() for cells in tables.values()) or columns.fields_among(top.keys() - tables):
        return None
    keys = dict.fromkeys(key for cells in tables.values() for key in cells)
    return ({name: cells[key] for name, cells in tables.items() if key in cells} for key in keys)


def _frame_by_index(top: dict[str, Any], columns: Columns) -> Rows:
    is_frame = all(isinstance(row, dict) and columns.is_header(row) for row in top.values())
    # A log of one request and its response is one row.
    return top.values() if top and is_frame and "request" not in top and not columns.fields_among(top) else None


def _data_set(top: dict[str, Any], columns: Columns) -> Rows:
    """What `Dataset.to_dict()` gives: a list for each column."""
    if len(top) < 2 or columns.needed not in columns.fields_among(top):
        return None
    if not all(isinstance(cells, list) for cells in top.values()) or len(set(map(len, top.values()))) > 1:
        return None
    return (dict(zip(top, cells, strict=True)) for cells in zip(*top.values(), strict=True))


def _wrapped(top: dict[str, Any], columns: Columns) -> Rows:
    wrapped = [rows for key, rows in top.items() if isinstance(rows, list) and plain_name(key) in _WRAPPERS]
    if len(wrapped) != 1 or any(top[key] is not None for key in top if columns.field_of(key) == columns.needed):
        return None
    if shared := [key for key in top if columns.field_of(key) not in (None, "id", "version")]:
        raise ValueError(f"{shared[0]}: stands outside the list of rows; move it into each row")
    return wrapped[0]


def frame_rows(top: dict[str, Any], columns: Columns) -> Rows:
    """The layouts that cannot be taken for a mapping of ID to passage."""
    return _split_frame(top, columns) or _frame_by_column(top, columns)


_LAYOUTS: tuple[Callable[[dict[str, Any], Columns], Rows], ...] = (
    _promptfoo,
    _deepeval,
    frame_rows,
    _frame_by_index,
    _data_set,
    _wrapped,
)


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
        """A field's value, or `None` where it is absent or blank."""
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
    """A value as text. A number is spelled as it was before a data frame made a float of it."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def without_point(name: str) -> str:
    """A float that is whole as an integer, since a data frame writes 1.0 once a cell of the column is empty."""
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
    """Whether a file is JSON. What it holds counts for more than its name."""
    start = file.read(4096)
    file.seek(0)
    if _JSON_OPENING.match(start):
        return True
    return os.fspath(path).lower().endswith(_JSON_SUFFIXES)
