"""Users' files as text, however they were saved."""

from __future__ import annotations

import codecs
import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, TypeAlias

from guardrail._types.errors import InputError

Path: TypeAlias = str | os.PathLike[str]

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_MAX_BYTES = 200_000_000
_CHUNK = 1 << 20


def decode(data: bytes, name: object) -> str:
    """UTF-8, UTF-16 or UTF-32 by its byte-order mark, or else Windows-1252. Line ends are kept."""
    return data.decode(_encoding_of(io.BytesIO(data), name))


def read_text(path: str | os.PathLike[str]) -> str:
    with _open(path) as file:
        data = file.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise InputError(f"{path}: larger than {_MAX_BYTES // 1_000_000} MB; split it")
    return decode(data, path)


@contextmanager
def open_text(path: str | os.PathLike[str]) -> Iterator[io.TextIOWrapper[IO[bytes]]]:
    """A file of any size, in the encodings of `decode`, that can be rewound. Every line end reads as a line feed."""
    with ExitStack() as stack:
        file = stack.enter_context(_open(path))
        if not file.seekable():  # a pipe, and the encoding is known only once all of it is read
            import shutil
            import tempfile

            pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, file)
        encoding = _encoding_of(file, path)
        file.seek(0)
        yield stack.enter_context(io.TextIOWrapper(file, encoding))


def _open(path: str | os.PathLike[str]) -> IO[bytes]:
    try:
        return open(path, "rb")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def _encoding_of(file: IO[bytes], name: object) -> str:
    file.seek(0)
    start = file.read(4)
    marked = [encoding for mark, encoding in _BYTE_ORDER_MARKS if start.startswith(mark)]
    if not marked and start.count(0) == 2 and start[0::2].count(0) != 1:
        marked = ["utf-16-le" if start[0] else "utf-16-be"]
    for encoding in marked[:1] or ["utf-8-sig", "cp1252"]:
        if encoding == "cp1252":
            _refuse_damaged_utf8(file, name)
        if _is_text_in(encoding, file):
            return encoding
    raise InputError(f"{name}: not a text file in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")


def _is_text_in(encoding: str, file: IO[bytes]) -> bool:
    file.seek(0)
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        while chunk := file.read(_CHUNK):
            if "\0" in decoder.decode(chunk):
                return False
        decoder.decode(b"", final=True)
    except UnicodeError:
        return False
    return not decoder.getstate()[0]


def _refuse_damaged_utf8(file: IO[bytes], name: object) -> None:
    """Read as Windows-1252 for the sake of one stray byte, every other accent and quotation mark would be garbled."""
    file.seek(0)
    good = bad = first_bad = 0
    for number, line in enumerate(file, 1):
        if b"\0" in line:
            return
        try:
            good += not line.decode().isascii()
        except UnicodeDecodeError:
            bad, first_bad = bad + 1, first_bad or number
    if good > bad:
        raise InputError(f"{name}: line {first_bad}: not UTF-8, unlike the lines around it; retype or remove it")
