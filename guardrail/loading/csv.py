"""Tables as spreadsheets save them: with any common delimiter, and the header wherever it stands."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, NamedTuple

from guardrail.loading.columns import Columns, plain_name
from guardrail.loading.json import OnBadRow, stop
from guardrail.types.errors import InputError

_LINES_SEARCHED = 100
_LONGEST_HEADER = 20_000
_LONGEST_CELL = 2**31 - 1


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
