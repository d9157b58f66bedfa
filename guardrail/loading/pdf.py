"""The text of a PDF's pages, by PDFium, with its printed lines joined into paragraphs."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import closing
from ctypes import c_double
from threading import Lock
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from guardrail.io.files import Path, read_bytes
from guardrail.types.errors import InputError

_FULL_LINE = 0.7
_MARGIN_LINES = 2
_SENTENCE_END = r"[.!?:][\"”’)\]]{0,3}(?:\^\d+)?"
_LONGEST_CARRIED = 600
_LONGEST_STAMP = 100
_RAISED_BY = 1.0
"""In points."""
_PDFIUM = Lock()  # it is not safe in threads, even for different files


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
    with _PDFIUM:
        try:
            document = pypdfium2.PdfDocument(read_bytes(path))
        except pypdfium2.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise InputError(f"{path}: it is protected by a password; save a copy without one") from None
            raise
        with closing(document):
            pages = [_read_page(page) for page in document]
    return [*zip(as_prose([lines for lines, _ in pages]), (is_scanned for _, is_scanned in pages), strict=True)]


def _read_page(page: Any) -> tuple[list[str], bool]:
    with closing(page):
        lines = [line.strip() for line in _text_of(page.get_textpage()).splitlines() if line.strip()]
        if not lines:
            return lines, next(page.get_objects(), None) is not None
        return lines, sum(map(len, lines)) < _LONGEST_STAMP and _is_mostly_picture(page)


def _is_mostly_picture(page: Any) -> bool:
    """Whether a page is a scan. It may still have a line of real text, which scanners stamp on it."""
    boxes = (picture.get_bounds() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _text_of(layer: Any) -> str:
    """A page's text. A raised digit gets a caret, or "€12" with a footnote would be "€121"."""
    letters = [chr(min(raw.FPDFText_GetUnicode(layer.raw, index), 0x10FFFF)) for index in range(layer.count_chars())]
    for index in reversed(range(1, len(letters))):
        if letters[index].isdecimal() and not letters[index - 1].isspace() and _is_raised(layer, index):
            letters[index] = f"^{letters[index]}"
    # PDFium joins the halves of a word at a line's end, and marks the hyphen, which may be the word's own.
    text = "".join(letters).replace("\x02", "-\n").replace("\0", "")
    text = re.sub(r"(\^\d+)\r\n(?=[.,;:)])", r"\1", text)  # it takes the step back down for a new line
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # it gives a pair's halves one by one


def _is_raised(layer: Any, index: int) -> bool:
    x, y, y_before = c_double(), c_double(), c_double()
    raw.FPDFText_GetCharOrigin(layer.raw, index - 1, x, y_before)
    raw.FPDFText_GetCharOrigin(layer.raw, index, x, y)
    return y.value - y_before.value > _RAISED_BY and not raw.FPDFText_GetCharAngle(layer.raw, index)
