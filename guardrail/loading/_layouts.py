"""The ways in which one JSON object holds many rows. Each reader gives the rows, or `None` if it is not its layout."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from guardrail.loading._columns import Columns, plain_name

Rows: TypeAlias = Iterable[Any] | None

_WRAPPERS = ("cases", "testcases", "questions", "goldens", "samples", "rows", "data")


class InnerRow(dict[str, Any]):
    """One of many rows that share their object's line, and so needs a number to be found by."""

    number: int

    def __init__(self, values: dict[str, Any], number: int) -> None:
        super().__init__(values)
        self.number = number


def rows_in(top: dict[str, Any], columns: Columns) -> Rows:
    """Raise `ValueError` if something that concerns every row would be lost."""
    needed = next((value for key, value in top.items() if columns.field_of(key) == columns.needed), None)
    if isinstance(needed, str) or _is_logged_call(top):  # a row of JSON Lines, and there may be millions
        return None
    for read in _LAYOUTS:
        if (rows := read(top, columns)) is not None:
            return (InnerRow(row, n) if isinstance(row, dict) else row for n, row in enumerate(rows, 1))
    return None


def _is_logged_call(top: dict[str, Any]) -> bool:
    """A request beside its response has the shape of a data frame's two columns, or two rows."""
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
