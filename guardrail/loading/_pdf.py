"""The text of a PDF's pages, by PDFium."""

from __future__ import annotations

import re
from contextlib import closing
from ctypes import c_double
from threading import Lock
from typing import Any

import pypdfium2
from pypdfium2 import raw

from guardrail._io.files import Path, read_bytes
from guardrail._types.errors import InputError
from guardrail.loading._page_flow import as_prose

_LONGEST_STAMP = 100
_RAISED_BY = 1.0
"""In points."""
_PDFIUM = Lock()  # it is not safe in threads, even for different files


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
    """Scanners and filing systems stamp a line of real text on the scan."""
    boxes = (picture.get_bounds() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _text_of(layer: Any) -> str:
    """A raised digit gets a caret, or "€12" with a footnote would be "€121"."""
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
