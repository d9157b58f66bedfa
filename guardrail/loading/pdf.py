"""The text of a PDF's pages, by PDFium, with its printed lines joined into paragraphs."""

from __future__ import annotations

import io
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from ctypes import c_double
from itertools import groupby
from threading import Lock
from typing import Any, NamedTuple

import pdfplumber
import pypdfium2
from pypdfium2 import raw

from guardrail.io.files import Path, read_bytes
from guardrail.loading.pdf_tables import Grid, Word, as_markdown, tables_in
from guardrail.types.caching import cached_property
from guardrail.types.errors import InputError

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
