"""The text of a document, as Markdown. All but plain text need the `documents` extra."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple, TypeAlias

from guardrail.io.files import Path, decode_page, read_bytes, read_text
from guardrail.types.errors import InputError, missing_extra

Syntax: TypeAlias = Literal["markdown", "text", "print"]
"""Plain text may have headings and fences as in Markdown. Printed text has only paragraphs and tables."""

_MAX_MARKUP = 50_000_000
_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"


class Page(NamedTuple):
    text: str
    number: int | None = None
    is_scanned: bool = False


class Document(NamedTuple):
    pages: list[Page]
    syntax: Syntax = "markdown"
    unread: Sequence[str] = ()
    """The kinds of content that it has and that cannot be read, such as "charts"."""


def _read_plain(path: Path) -> Document:
    return Document([Page(read_text(path))], "text" if str(path).lower().endswith(".txt") else "markdown")


def _read_html(path: Path) -> Document:
    with _reading(path, "HTML"):
        from guardrail.loading.html import page_as_markdown

        data = read_bytes(path)
        _check_size(len(data), path)
        text, unread = page_as_markdown(decode_page(data, path))
        return Document([Page(text)], unread=unread)


def _read_word(path: Path) -> Document:
    from zipfile import ZipFile

    with _reading(path, "Word"):
        from guardrail.loading.html import page_as_markdown
        from guardrail.loading.word import word_as_html

        data = read_bytes(path)
        if data.startswith(_OFFICE_CONTAINER):
            raise InputError(f"{path}: it is protected by a password, or is an old .doc; save it as a plain .docx")
        with ZipFile(io.BytesIO(data)) as package:
            parts = (part for part in package.infolist() if part.filename.endswith((".xml", ".rels")))
            _check_size(sum(part.file_size for part in parts), path)
            markup, unread = word_as_html(package)
        return Document([Page(page_as_markdown(markup)[0])], unread=unread)


def _read_pdf(path: Path) -> Document:
    with _reading(path, "PDF"):
        from guardrail.loading.pdf import pages_of

        pages = [Page(text, number, is_scanned) for number, (text, is_scanned) in enumerate(pages_of(path), 1)]
        return Document(pages, "print")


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
READERS: dict[str, Callable[[Path], Document]] = {
    **dict.fromkeys(PLAIN_TEXT, _read_plain),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _read_html),
    ".docx": _read_word,
    ".pdf": _read_pdf,
}
