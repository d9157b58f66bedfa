"""The tables on a PDF's page, so that each value stays in its column though cells beside it are empty."""

from __future__ import annotations

from bisect import insort
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple, TypeAlias

Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom, from the top left corner of the page as it is shown."""
Grid: TypeAlias = Sequence[Sequence[Box | None]]

_FEWEST_COLUMNS = 3  # with two, the order of the words already tells the columns
_LONGEST_LABEL = 8
"""In words. A row that opens with more is a line of prose."""


class Word(NamedTuple):
    text: str
    places: range
    """Where its letters stand among those of the page."""
    left: float
    top: float
    right: float
    bottom: float

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def is_level_with(self, other: Word) -> bool:
        return self.top < other.middle < self.bottom or other.top < self.middle < other.bottom


Span: TypeAlias = tuple[float, float]
Cell: TypeAlias = list[Word]
Table: TypeAlias = list[list[Cell]]


def tables_in(words: list[Word], grids: Sequence[Grid]) -> Iterator[Table]:
    """The tables that the ruled `grids` hold, and then those that the other words form by standing in columns."""
    for grid in grids:
        if table := _ruled(words, grid):
            yield table
            taken = {word for row in table for cell in row for word in cell}
            words = [word for word in words if word not in taken]
    yield from _aligned([_cells(line) for line in _lines(words)])


def as_markdown(table: Table) -> str:
    def text(cell: Cell) -> str:
        return " ".join(word.text for word in cell).replace("|", r"\|").replace("\x02", "-")

    head, *rows = ([text(cell) for cell in row] for row in table)
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def _lines(words: list[Word]) -> list[list[Word]]:
    lines: list[list[Word]] = []
    for word in words:
        if lines and word.is_level_with(lines[-1][-1]):
            lines[-1].append(word)
        else:
            lines.append([word])
    return lines


def _ruled(words: list[Word], grid: Grid) -> Table:
    """A grid has `None` where a cell is merged with another. One that spans rows stands in each."""
    table: Table = []
    tall: dict[int, tuple[float, Cell]] = {}
    for boxes in grid:
        top = min(box[1] for box in boxes if box)
        bottom = max(box[3] for box in boxes if box)
        near = [word for word in words if top <= word.middle < bottom]
        for column, box in enumerate(boxes):
            if box:
                inside = (word for word in near if box[0] <= (word.left + word.right) / 2 < box[2])
                tall[column] = box[3], [word for word in inside if word.middle < box[3]]
        row = [tall[column][1] if column in tall and tall[column][0] > top + 1 else [] for column in range(len(boxes))]
        table += _unruled_rows(row) if any(row) else []
    return table if sum(sum(map(bool, row)) > 1 for row in table) > 1 else []


def _unruled_rows(row: list[Cell]) -> Table:
    """Part a row that is several with no rules between them.

    In such a row, values stand beside more than one line of the first cell, and no line goes on in lower case.
    """
    labels, *others = lines = [_lines(cell) for cell in row]
    values = [line[0] for cell in others for line in cell]
    beside = sum(any(value.is_level_with(label[0]) for value in values) for label in labels)
    if beside < 2 or any(line[0].text[0].islower() for cell in lines for line in cell[1:]):
        return [row]
    levels = _lines(sorted((word for cell in row for word in cell), key=lambda word: word.middle))
    return [[[word for word in cell if word in level] for cell in row] for level in map(set, levels)]


def _cells(line: list[Word]) -> list[Cell]:
    """Cut a line wherever a gap is wider than a space could be."""
    cells = [line[:1]]
    for before, word in pairwise(line):
        letter = min((each.right - each.left) / len(each.places) for each in (before, word))
        if word.left - before.right > max(0.75 * (word.bottom - word.top), 1.5 * letter):
            cells.append([])
        cells[-1].append(word)
    return cells


def _aligned(lines: list[list[Cell]]) -> Iterator[Table]:
    def may_be_row(place: int) -> bool:
        """A line of one cell is a row only between other rows."""
        around = lines[max(place - 1, 0) : place] + lines[place + 1 : place + 2]
        is_between = len(around) == 2 and all(len(line) > 1 for line in around)
        line = lines[place]
        if len(line) == 1:
            return is_between and line[0][-1].right < around[0][1][0].left
        return len(line[0]) <= _LONGEST_LABEL

    for is_table, places in groupby(range(len(lines)), may_be_row):
        if is_table and (table := _in_columns([lines[place] for place in places])):
            yield table


def _in_columns(rows: Table) -> Table:
    """Put each cell in the column that it overlaps most. Rows that do not line up are no table."""
    if len(rows) < 2 or not _lines_up(rows):
        return []
    columns = _columns(rows)
    table: Table = []
    crowded = 0
    for row in rows:
        table.append(cells := [list[Word]() for _ in columns])
        for cell in row:
            overlaps = [_overlap(column, cell) for column in columns]
            cells[overlaps.index(max(overlaps))] += cell
        crowded += sum(map(bool, cells)) < len(row) or any(
            sum(_overlap(each, cell) > 0 for each in columns) > 1 for cell in row
        )
    return table if len(columns) >= _FEWEST_COLUMNS and crowded <= len(rows) / 4 else []


def _lines_up(rows: Table) -> bool:
    """Whether half the cells share an edge or a centre with another. The gaps of justified prose fall anywhere."""
    spans = [(cell[0].left, cell[-1].right) for row in rows for cell in row[1:]]
    marks = [[*enumerate(map(round, (left, right, (left + right) / 2)))] for left, right in spans]
    seen = Counter(mark for each in marks for mark in each)
    shared = sum(any(sum(seen[kind, x + step] for step in (-1, 0, 1)) > 1 for kind, x in each) for each in marks)
    return 2 * shared >= len(spans)


def _columns(rows: Table) -> list[Span]:
    """Where the columns are, by the fullest rows first. A cell that lies across several says nothing about them."""
    columns: list[Span] = []
    for row in sorted(rows, key=len, reverse=True):
        # In a full row the order decides, since a centred heading need not overlap the values under it.
        is_full = len(row) == len(columns) >= _FEWEST_COLUMNS and all(
            _overlap(column, cell) <= 0 or at == place
            for at, column in enumerate(columns)
            for place, cell in enumerate(row)
        )
        for place, cell in enumerate(row):
            met = [place] if is_full else [at for at, column in enumerate(columns) if _overlap(column, cell) > 0]
            if not met:
                insort(columns, (cell[0].left, cell[-1].right))
            elif len(met) == 1:
                left, right = columns[met[0]]
                columns[met[0]] = min(left, cell[0].left), max(right, cell[-1].right)
    return columns


def _overlap(column: Span, cell: Cell) -> float:
    return min(column[1], cell[-1].right) - max(column[0], cell[0].left)
