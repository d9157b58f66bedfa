"""Users' files as text, however they were saved."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import IO, TypeAlias

from guardrail._types.errors import InputError

Path: TypeAlias = str | os.PathLike[str]

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Each further code page of one byte to a letter would take short Windows-1252 files for its own.
_CODE_PAGES = ("cp1252", "cp1251", "cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949")
_MAX_BYTES = 200_000_000
_BLOCK = 1 << 20
_SAMPLE = 2_000
_CONTEXT = 24
# Less than this tells nothing: a lone "à" of Windows-1252 is a word in Windows-1251, and its "é”" a kanji in Shift-JIS.
_TELLING = rb"(?s)(?:\0|[\xc2-\xdf][\x80-\xbf]|[\x80-\xff]{3})(?:.{0,%d}[\0\x80-\xff])*+" % (2 * _CONTEXT)


def decode(data: bytes, name: object, *, code_pages: Sequence[str] = _CODE_PAGES, errors: str = "strict") -> str:
    """Unicode, or else one of `code_pages`. Line ends are kept."""
    encoding = _encoding_of(io.BytesIO(data), name, code_pages)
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
        if not file.seekable():  # a pipe, and the encoding may be known only once all of it is read
            import shutil
            import tempfile

            pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, file)
            file.seek(0)
        encoding = _encoding_of(file, path, _CODE_PAGES)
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


def _encoding_of(file: IO[bytes], name: object, code_pages: Sequence[str]) -> str:
    import chardet

    encoding = chardet.detect(
        _sample(file),
        max_bytes=_SAMPLE,
        include_encodings=(*_UNICODE, *code_pages),
        no_match_encoding=code_pages[0],
        empty_input_encoding=code_pages[0],
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise _not_text(name)
    return encoding


def _sample(file: IO[bytes]) -> bytes:
    """The first stretches that tell encodings apart, which in a suite of any size may be in its last row."""
    stretches = (
        block[max(0, stretch.start() - _CONTEXT) : stretch.end() + _CONTEXT]
        for block in iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
        for stretch in re.finditer(_TELLING, block)
    )
    sample = bytes(islice(chain.from_iterable(stretches), 2 * _SAMPLE))
    return re.sub(rb"\A[A-Z]{2}", b"", sample)  # chardet takes whatever opens like "BMW" for a bitmap


def _line_at(file: IO[bytes], offset: int) -> int:
    file.seek(0)
    return 1 + sum(file.read(min(_BLOCK, offset - start)).count(b"\n") for start in range(0, offset, _BLOCK))


def _not_text(name: object) -> InputError:
    return InputError(f"{name}: not a text file; save it as text in UTF-8")


def _damaged(name: object, line: int, encoding: str) -> InputError:
    return InputError(f"{name}: line {line}: not {encoding.upper()}, unlike the lines before it; retype or remove it")
