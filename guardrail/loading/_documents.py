"""The text of a document, as Markdown. All but plain text need the `documents` extra."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from guardrail._io.files import Path, read_bytes, read_text
from guardrail._io.markup import decode_page
from guardrail._types.errors import InputError, missing_extra

_MAX_MARKUP = 50_000_000
_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"
_NOT_CONTENT = "title, script, style, template, noscript, svg, nav, [hidden]"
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
        from guardrail.loading._pdf import pages_of

        return [DocumentPart(text, page, is_scanned) for page, (text, is_scanned) in enumerate(pages_of(path), 1)]


def _as_markdown(markup: str, left_out: str) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(markup, "lxml")
    for element in page.select(left_out):
        element.extract()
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
