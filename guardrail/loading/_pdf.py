"""The text of a PDF's pages, by PDFium."""

from __future__ import annotations

from contextlib import closing
from ctypes import c_double
from threading import Lock
from typing import Any

import pypdfium2
from pypdfium2 import raw

from guardrail._io.files import Path, read_bytes
from guardrail._types.errors import InputError

_FULL_LINE = 0.7
_RAISED_BY = 1.0
"""In points."""
_PDFIUM = Lock()  # it is not safe in threads, even for different files


def pages_of(path: Path) -> list[tuple[str, bool]]:
    """Each page's text, and whether it shows something but has none."""
    with _PDFIUM:
        try:
            document = pypdfium2.PdfDocument(read_bytes(path))
        except pypdfium2.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise InputError(f"{path}: it is protected by a password; save a copy without one") from None
            raise
        with closing(document):
            return [_read_page(page) for page in document]


def _read_page(page: Any) -> tuple[str, bool]:
    with closing(page):
        lines = [line.strip() for line in _text_of(page.get_textpage()).splitlines() if line.strip()]
        return _as_paragraphs(lines), not lines and next(page.get_objects(), None) is not None


def _text_of(layer: Any) -> str:
    """A raised digit gets a caret, or "€12" with a footnote would be "€121"."""
    letters = [chr(min(raw.FPDFText_GetUnicode(layer.raw, index), 0x10FFFF)) for index in range(layer.count_chars())]
    for index in reversed(range(1, len(letters))):
        if letters[index].isdecimal() and not letters[index - 1].isspace() and _is_raised(layer, index):
            letters[index] = f"^{letters[index]}"
    # PDFium joins the halves of a word at a line's end, and marks the hyphen, which may be the word's own.
    text = "".join(letters).replace("\x02", "-\n").replace("\0", "")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # it gives a pair's halves one by one


def _is_raised(layer: Any, index: int) -> bool:
    x, y, y_before = c_double(), c_double(), c_double()
    raw.FPDFText_GetCharOrigin(layer.raw, index - 1, x, y_before)
    raw.FPDFText_GetCharOrigin(layer.raw, index, x, y)
    return y.value - y_before.value > _RAISED_BY and not raw.FPDFText_GetCharAngle(layer.raw, index)


def _as_paragraphs(lines: list[str]) -> str:
    """A PDF has only lines. One that stops short, before a new start, ends a paragraph, a heading or a row."""
    full = _FULL_LINE * max(map(len, lines), default=0)
    return "".join(
        line + ("\n" if len(line) >= full or after[:1].islower() else "\n\n")
        for line, after in zip(lines, [*lines[1:], ""], strict=False)
    )
