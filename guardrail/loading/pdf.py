"""The text of a PDF's pages, with printed lines joined into paragraphs and each value of a table in its column."""

from __future__ import annotations

import io
import logging
import re
from bisect import insort
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from ctypes import c_double
from itertools import groupby, pairwise
from threading import Lock
from typing import Any, NamedTuple, TypeAlias

import pdfplumber
import pypdfium2
from pypdfium2 import raw

from guardrail.io.files import Path, read_bytes
from guardrail.types.caching import cached_property
from guardrail.types.errors import InputError

Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom, from the top left corner of the page as it is shown."""
Grid: TypeAlias = Sequence[Sequence[Box | None]]

_FEWEST_COLUMNS = 3  # with two, the order of the words already tells the columns
_LONGEST_LABEL = 8
"""In words. A row that opens with more is a line of prose."""
_FULL_LINE = 0.7
_MARGIN_LINES = 2
_SENTENCE_END = r"[.!?:][\"”’)\]]{0,3}(?:\^\d+)?"
_LONGEST_CARRIED = 600
_LONGEST_STAMP = 100
_RAISED_BY = 1.0
"""In points."""
_PDFIUM = Lock()  # it is not safe in threads, even for different files
_TABLE = "\ufffc"
_GRID_SEGMENTS = range(10, 20_000)  # fewer make no grid, and more are a drawing

# With no handler of their own, these libraries' remarks on a file would be printed to standard error.
for _library in ("pdfminer", "pdfplumber", "pypdfium2"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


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


class _PrintedPage(NamedTuple):
    head: list[str]
    body: list[str]
    foot: list[str]


def as_prose(pages: list[list[str]]) -> list[str]:
    """Join printed lines into paragraphs.

    A sentence stands whole on the page where it begins. Nothing is dropped but the pages' own numbers.
    """
    printed = _printed(pages)
    bodies = [_as_paragraphs(page.body) for page in printed]
    for place in range(len(bodies) - 1):
        if rest := _rest_of_sentence(printed[place].body, bodies[place + 1]):
            bodies[place : place + 2] = f"{bodies[place]}\n{rest}", bodies[place + 1][len(rest) :].lstrip()
    texts = ["\n\n".join([*page.head, body, *page.foot]) for body, page in zip(bodies, printed, strict=True)]
    words = set(re.findall(r"\w+", "\n".join(texts).lower()))

    def joined(broken: re.Match[str]) -> str:
        """Join a word that is broken over lines. Its hyphen goes only if the document has the word without it."""
        return whole if (whole := broken[1] + broken[2]).lower() in words else broken[0]

    return [re.sub(r"\b([^\W\d]++)-\n([^\W\d]++)", joined, text) for text in texts]


def _printed(pages: list[list[str]]) -> list[_PrintedPage]:
    """Part the pages' running heads and feet from their text.

    A running line is at the edge of most pages, and the same on each but for a number that goes up with them.
    """

    def forms(line: str, place: int) -> set[object]:
        numbers = re.finditer(r"(?<!\d)\d{1,5}(?!\d)", line[:200])
        return {line, *((line[: each.start()], int(each[0]) - place, line[each.end() :]) for each in numbers)}

    seen = Counter(
        form
        for place, lines in enumerate(pages)
        for form in {form for line in (*lines[:_MARGIN_LINES], *lines[-_MARGIN_LINES:]) for form in forms(line, place)}
    )
    running = {form for form, count in seen.items() if count > max(1, len(pages) / 2)}
    printed = []
    for place, lines in enumerate(pages):
        page = _PrintedPage([], body := [*lines], [])
        for edge, margin in ((0, page.head), (-1, page.foot)) * _MARGIN_LINES:
            if body and (found := forms(body[edge], place) & running):
                line = body.pop(edge)
                margin += [] if line.isdecimal() and line not in found else [line]
        printed.append(page)
    return printed


def _is_full(line: str, widest: int) -> bool:
    return len(line) >= _FULL_LINE * widest


def _as_paragraphs(lines: list[str]) -> str:
    """Group lines. One that stops short, before a new start, ends a paragraph, a heading or a row."""
    widest = max(map(len, lines), default=0)
    return "".join(
        line + ("\n" if _is_full(line, widest) or after[:1].islower() else "\n\n")
        for line, after in zip(lines, [*lines[1:], ""], strict=False)
    ).rstrip()


def _rest_of_sentence(lines: list[str], next_page: str) -> str:
    if not lines or not _is_full(lines[-1], max(map(len, lines))) or re.search(rf"{_SENTENCE_END}$", lines[-1]):
        return ""
    if re.match(r"\d+[.)]\W|[•*-]", next_page) or (next_page[:1].isupper() and lines[-1][-1] not in ",-"):
        return ""  # after a row or an item with no full stop, that is a new start
    rest = re.match(rf"(?s)(?:(?!\n\n).){{1,{_LONGEST_CARRIED}}}?{_SENTENCE_END}(?=\s+[^a-z]|$)", next_page)
    return rest[0] if rest else ""


def pages_of(path: Path) -> list[tuple[str, bool]]:
    """Each page's text, and whether what it shows is a picture of text."""
    data, tables = read_bytes(path), list[str]()
    with _PDFIUM:
        try:
            document = pypdfium2.PdfDocument(data)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise InputError(f"{path}: it is protected by a password; save a copy without one") from None
            raise
        with closing(document):
            rules = _Rules(data)
            pages = [_read_page(page, rules.grids(page, place), tables) for place, page in enumerate(document)]
    texts = (
        re.sub(rf"\s*{_TABLE}(\d+){_TABLE}\s*", lambda mark: f"\n\n{tables[int(mark[1])]}\n\n", text)
        for text in as_prose([lines for lines, _ in pages])
    )
    return [*zip(texts, (is_scanned for _, is_scanned in pages), strict=True)]


class _Rules:
    """Finds the cells of ruled tables with pdfplumber. It is slow, so it sees only pages that have lines on them."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    @cached_property
    def _pages(self) -> Any:
        return pdfplumber.open(io.BytesIO(self._data)).pages

    def grids(self, page: Any, place: int) -> list[Grid]:
        paths = page.get_objects([raw.FPDF_PAGEOBJ_PATH])
        if sum(raw.FPDFPath_CountSegments(path.raw) for path in paths) not in _GRID_SEGMENTS:
            return []
        try:
            with closing(self._pages[place]) as drawn:
                x, y = drawn.bbox[:2]
                return [
                    [
                        [box and (box[0] - x, box[1] - y, box[2] - x, box[3] - y) for box in row.cells]
                        for row in table.rows
                    ]
                    for table in drawn.find_tables()
                ]
        except Exception:  # PDFium reads files that pdfplumber cannot, and the words' positions still give the columns
            return []


def _read_page(page: Any, grids: list[Grid], tables: list[str]) -> tuple[list[str], bool]:
    """A page's lines. Each of its tables is added to `tables`, and leaves a line with its number there."""
    with closing(page):
        letters = _letters_of(layer := page.get_textpage())
        is_sparse = sum(letter not in "\r\n" for letter in letters) < _LONGEST_STAMP
        for table in tables_in([*_words_of(page, layer, letters)], grids):
            places = [place for row in table for cell in row for word in cell for place in word.places]
            for place in places:
                letters[place] = ""
            letters[min(places)] = f"\n{_TABLE}{len(tables)}{_TABLE}\n"
            tables.append(_whole_characters(as_markdown(table)))
        lines = [line.strip() for line in _text_of(letters).splitlines() if line.strip()]
        if not lines:
            return lines, next(page.get_objects(), None) is not None
        return lines, is_sparse and _is_mostly_picture(page)


def _words_of(page: Any, layer: Any, letters: list[str]) -> Iterator[Word]:
    left, bottom, right, top = page.get_mediabox()
    turns = page.get_rotation() // 90

    def corners(place: int) -> Iterator[tuple[float, float]]:
        box = layer.get_charbox(place, loose=True)
        for x, y in (box[:2], box[2:]):
            yield ((x - left, top - y), (y - bottom, x - left), (right - x, y - bottom), (top - y, right - x))[turns]

    for is_word, run in groupby(range(len(letters)), lambda place: bool(letters[place].strip())):
        if is_word:
            places = [*run]
            xs, ys = zip(*corners(places[0]), *corners(places[-1]), strict=True)
            text = "".join(letters[place] for place in places)
            yield Word(text, range(places[0], places[-1] + 1), min(xs), min(ys), max(xs), max(ys))


def _is_mostly_picture(page: Any) -> bool:
    """Whether a page is a scan. It may still have a line of real text, which scanners stamp on it."""
    boxes = (picture.get_bounds() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _letters_of(layer: Any) -> list[str]:
    """A page's characters. A raised digit gets a caret, or "€12" with a footnote would be "€121"."""
    letters = [chr(min(raw.FPDFText_GetUnicode(layer.raw, index), 0x10FFFF)) for index in range(layer.count_chars())]
    for index in reversed(range(1, len(letters))):
        if letters[index].isdecimal() and not letters[index - 1].isspace() and _is_raised(layer, index):
            letters[index] = f"^{letters[index]}"
    return ["" if letter in ("\0", _TABLE) else letter for letter in letters]


def _text_of(letters: list[str]) -> str:
    # PDFium joins the halves of a word at a line's end, and marks the hyphen, which may be the word's own.
    text = "".join(letters).replace("\x02", "-\n")
    text = re.sub(r"(\^\d+)\r\n(?=[.,;:)])", r"\1", text)  # it takes the step back down for a new line
    return _whole_characters(text)


def _whole_characters(text: str) -> str:
    """PDFium gives the halves of a surrogate pair one by one."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _is_raised(layer: Any, index: int) -> bool:
    x, y, y_before = c_double(), c_double(), c_double()
    raw.FPDFText_GetCharOrigin(layer.raw, index - 1, x, y_before)
    raw.FPDFText_GetCharOrigin(layer.raw, index, x, y)
    return y.value - y_before.value > _RAISED_BY and not raw.FPDFText_GetCharAngle(layer.raw, index)
