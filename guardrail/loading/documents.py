"""The text of a document, as Markdown. All but plain text need the `documents` extra."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import TYPE_CHECKING, NamedTuple

from guardrail.io.files import Path, decode_page, read_bytes, read_text
from guardrail.types.errors import InputError, missing_extra

if TYPE_CHECKING:
    from bs4 import Tag

_MAX_MARKUP = 50_000_000
_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"
_HIDDEN = '[hidden], [style*="display:none" i], [style*="display: none" i]'
_NOT_CONTENT = f"title, script, style, template, noscript, svg, nav, {_HIDDEN}"
_STRUCK_OUT = "del, s, strike"
# markdownify would run the text of these into that of the next.
_BLOCKS = ["address", "aside", "button", "details", "footer", "header", "label", "legend", "main", "option", "summary"]
# The number of a note would read as a citation, or run into the number before it.
_NOTE_LINKS = 'a[href^="#footnote-"], a[href^="#endnote-"]'


class DocumentPart(NamedTuple):
    text: str
    page: int | None = None
    is_scanned: bool = False


def _read_plain(path: Path) -> list[DocumentPart]:
    return [DocumentPart(read_text(path))]


def _read_html(path: Path) -> list[DocumentPart]:
    with _reading(path, "HTML"):
        data = read_bytes(path)
        _check_size(len(data), path)
        return [DocumentPart(_as_markdown(decode_page(data, path), _NOT_CONTENT))]


def _read_word(path: Path) -> list[DocumentPart]:
    from zipfile import ZipFile

    with _reading(path, "Word"):
        import mammoth

        data = read_bytes(path)
        if data.startswith(_OFFICE_CONTAINER):
            raise InputError(f"{path}: it is protected by a password, or is an old .doc; save it as a plain .docx")
        with ZipFile(io.BytesIO(data)) as package:
            _check_size(sum(part.file_size for part in package.infolist() if part.filename.endswith(".xml")), path)
        markup = mammoth.convert_to_html(io.BytesIO(data), convert_image=lambda _: [], include_embedded_style_map=False)
        return [DocumentPart(_as_markdown(markup.value, _NOTE_LINKS))]


def _read_pdf(path: Path) -> list[DocumentPart]:
    with _reading(path, "PDF"):
        from guardrail.loading.pdf import pages_of

        return [DocumentPart(text, page, is_scanned) for page, (text, is_scanned) in enumerate(pages_of(path), 1)]


def _as_markdown(markup: str, left_out: str) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(markup, "lxml")
    for element in page.select(f"{left_out}, {_STRUCK_OUT}"):
        element.extract()
    for element in page.find_all(_BLOCKS):
        element.name = "div"
    for table in {
        id(table): table for cell in page.select("[rowspan]") if (table := cell.find_parent("table"))
    }.values():
        _repeat_tall_cells(table)
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        strip=["a", "img", "b", "strong", "i", "em"],
        sup_symbol="^",  # or 10³ would be 103
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
    )
    return str(converter.convert_soup(page))


def _repeat_tall_cells(table: Tag) -> None:
    """Repeat a cell in each row that it spans. Otherwise Markdown would put its neighbours in wrong columns."""
    above: list[tuple[int, int, Tag]] = []  # the column, the rows left, and the cell
    for row in table.select(":scope > tr, :scope > * > tr"):
        cells, column, below = [*row.find_all(["td", "th"], recursive=False)][::-1], 0, []
        while cells or above:
            if above and (above[0][0] <= column or not cells):
                _, height, cell = above.pop(0)
                cell = copy(cell)
            else:
                height = _span(cell := cells.pop(), "rowspan")
            row.append(cell)
            below += [(column, height - 1, cell)] * (height > 1)
            column += _span(cell, "colspan")
        above = below


def _span(cell: Tag, name: str) -> int:
    given = str(cell.get(name, "")).strip()
    return int(given[:3]) if given.isdecimal() else 1


def _check_size(size: int, path: Path) -> None:
    if size > _MAX_MARKUP:
        raise InputError(f"{path}: it has more than {_MAX_MARKUP // 1_000_000} MB of markup; split it")


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except ImportError:
        raise missing_extra(f"{path}: reading {kind}", "documents") from None
    except Exception as error:  # the libraries name no set of errors for a damaged file
        raise InputError(f"{path}: it is damaged, or is not {kind}; open it and save it again") from error


PLAIN_TEXT = (".txt", ".md", ".markdown")
READERS: dict[str, Callable[[Path], list[DocumentPart]]] = {
    **dict.fromkeys(PLAIN_TEXT, _read_plain),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _read_html),
    ".docx": _read_word,
    ".pdf": _read_pdf,
}
