"""Users' files and web pages as text, however they were saved."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, TypeAlias

from guardrail.types.errors import InputError

Path: TypeAlias = str | os.PathLike[str]

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Each further code page of one byte to a letter would take short Windows-1252 files for its own.
_CODE_PAGES = ("cp1252", "cp1251", "cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949")
_MAX_BYTES = 200_000_000
_BLOCK = 1 << 20
_EXAMINED = 16_000_000
_IN_HEADER = r"""(?i)charset=["']?([\w-]{1,30})"""
_IN_PAGE = rb"""(?i)<(?:meta\s[^<>]{0,200}charset|\?xml\s[^<>]{0,200}encoding)\s{0,9}=\s{0,9}["']?([\w-]{1,30})"""
# Browsers read these as the Windows code pages that extend them, and pages rely on it for quotation marks and the euro.
_EXTENDED = {"ascii": "cp1252", "iso8859-1": "cp1252", "iso8859-9": "cp1254", "shift_jis_2004": "cp932"}
# A page that really is in one of these shows it by its bytes, so the label alone is a mistake.
_EXTENDED |= dict.fromkeys(("utf-16", "utf-16-le", "utf-16-be", "utf-32"), "utf-8")


def decode(data: bytes, name: object, *, code_pages: Sequence[str] = _CODE_PAGES, errors: str = "strict") -> str:
    """Unicode, or else one of `code_pages`. Line ends are kept."""
    encoding = _encoding_of(data, name, code_pages)
    try:
        text = data.decode(encoding, errors)
    except UnicodeDecodeError as error:
        raise _damaged(name, data.count(b"\n", 0, error.start) + 1, encoding) from None
    if "\0" in text and errors == "strict":
        raise _not_text(name)
    return text


def read_bytes(path: Path) -> bytes:
    with _open(path) as file:
        data = file.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise InputError(f"{path}: larger than {_MAX_BYTES // 1_000_000} MB; split it")
    return data


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


@contextmanager
def open_text(path: Path) -> Iterator[io.TextIOWrapper[IO[bytes]]]:
    """A file of any size, in the encodings of `decode`, that can be rewound. Every line end reads as a line feed."""
    with ExitStack() as stack:
        file = stack.enter_context(_open(path))
        if not file.seekable():  # a pipe cannot be rewound
            import shutil
            import tempfile

            pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, file)
            file.seek(0)
        encoding = _encoding_of(file.read(_EXAMINED + 1), path, _CODE_PAGES)
        file.seek(0)
        try:
            yield stack.enter_context(io.TextIOWrapper(file, encoding))
        except UnicodeDecodeError as error:
            raise _damaged(path, _line_at(file, file.tell() - len(error.object) + error.start), encoding) from None


def _open(path: Path) -> IO[bytes]:
    try:
        return open(path, "rb")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def _encoding_of(data: bytes, name: object, code_pages: Sequence[str]) -> str:
    import chardet

    listed = (*_UNICODE, *code_pages)
    encoding = chardet.detect(
        data, max_bytes=_EXAMINED, include_encodings=listed, no_match_encoding=code_pages[0], compat_names=False
    )["encoding"]
    if encoding is None:
        raise _not_text(name)
    return encoding


def _line_at(file: IO[bytes], offset: int) -> int:
    file.seek(0)
    return 1 + sum(file.read(min(_BLOCK, offset - start)).count(b"\n") for start in range(0, offset, _BLOCK))


def _not_text(name: object) -> InputError:
    return InputError(f"{name}: not a text file; save it as text in UTF-8")


def _damaged(name: object, line: int, encoding: str) -> InputError:
    return InputError(f"{name}: line {line}: not {encoding.upper()}, unlike the lines before it; retype or remove it")


def decode_page(data: bytes, name: object, content_type: str = "") -> str:
    """As in a browser, a byte that means nothing in the page's encoding does not make the page unreadable."""
    from chardet.registry import lookup_encoding

    in_header, in_page = re.search(_IN_HEADER, content_type), re.search(_IN_PAGE, data)
    label = in_header[1] if in_header else in_page[1].decode() if in_page else ""
    if declared := lookup_encoding(label):
        return decode(data, name, code_pages=[_EXTENDED.get(declared, declared)], errors="replace")
    return decode(data, name, errors="replace")
