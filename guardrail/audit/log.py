"""Appending to a log file that threads and processes share, with each record tied to the one before it."""

from __future__ import annotations

import json
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from io import FileIO
from typing import Any, NamedTuple, TypeAlias

from guardrail.types.errors import GuardrailError

Record: TypeAlias = dict[str, Any]

VERSION = 1
_BLOCK = 16_384


class Link(NamedTuple):
    """The sequence number and hash of a chain's last record."""

    sequence: int = 0
    hash: str = "0" * 64

    @classmethod
    def after(cls, record: Record) -> Link:
        return cls(record["sequence"], record["hash"])


def digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def chained(contents: Record, last: Link) -> Record:
    record = {"version": VERSION, "sequence": last.sequence + 1, **contents, "previous_hash": last.hash}
    return {**record, "hash": digest(record)}


def is_intact(record: Record) -> bool:
    return bool(digest({name: value for name, value in record.items() if name != "hash"}) == record["hash"])


def parse_line(line: bytes) -> Any:
    """Parse a line as JSON, or raise `ValueError`. A repeated key is refused, since readers could see either value."""
    try:
        return json.loads(line, object_pairs_hook=lambda pairs: own if len(own := dict(pairs)) == len(pairs) else None)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def could_be_torn(line: bytes) -> bool:
    """Whether a line that is not JSON may be the start of a record, or the zeros that a crash leaves."""
    return line.strip(b"\0 \r\n")[:1] in (b"", b"{")


def is_record(value: object) -> bool:
    fields = {"sequence": int, "hash": str, "previous_hash": str}
    return isinstance(value, dict) and all(type(value.get(name)) is kind for name, kind in fields.items())


def append(path: str, contents: Sequence[Record]) -> None:
    """Append records to the chain.

    All the records are on the disk when this returns. The file is opened anew, so that it can be rotated.
    """
    try:
        with open_private(path) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise _unwritable(path, "it is not a regular file; to send records elsewhere, give audit a function")
            with locked(file):
                _extend(file, path, contents)
            os.fsync(file.fileno())
    except OSError as error:
        raise _unwritable(path, error.strerror or type(error).__name__) from error


def open_private(path: str | os.PathLike[str]) -> FileIO:
    """Open a file for appending. A new one is for its owner alone, since it can hold unreleased drafts."""
    return open(path, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600))


if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def locked(file: FileIO) -> Iterator[None]:
        def set_lock(mode: int) -> None:
            file.seek(2**31 - 2)  # a byte that readers will not want, since the lock keeps them out too
            msvcrt.locking(file.fileno(), mode, 1)

        set_lock(msvcrt.LK_LOCK)
        try:
            yield
        finally:
            set_lock(msvcrt.LK_UNLCK)

else:
    import fcntl

    @contextmanager
    def locked(file: FileIO) -> Iterator[None]:
        """Hold the file's lock.

        The lock belongs to the open file, so it holds between threads, and ends with a killed process.
        """
        fcntl.flock(file, fcntl.LOCK_EX if file.writable() else fcntl.LOCK_SH)
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # closing would not, if a forked child has the file too


def _extend(file: FileIO, path: str, contents: Sequence[Record]) -> None:
    size = file.seek(0, os.SEEK_END)
    last = _last_link(file, size, path)
    file.seek(max(0, size - 1))
    lines = [""] if file.read(1) not in (b"", b"\n") else []  # what a killed writer left stays, on a line of its own
    for fields in contents:
        record = chained(fields, last)
        lines.append(json.dumps(record))
        last = Link.after(record)
    unwritten = memoryview("\n".join([*lines, ""]).encode())
    try:
        while unwritten:
            unwritten = unwritten[file.write(unwritten) :]
    except OSError:
        with suppress(OSError):
            file.truncate(size)  # or the log would tell of a release that did not happen
        raise


def _last_link(file: FileIO, size: int, path: str) -> Link:
    for line in _lines_backwards(file, size):
        try:
            if is_record(value := parse_line(line)):
                return Link.after(value)
        except ValueError:
            if could_be_torn(line):
                continue
        raise _unwritable(path, "it does not end in an audit record; run guardrail audit verify, or use another file")
    return Link()


def _lines_backwards(file: FileIO, position: int) -> Iterator[bytes]:
    pieces: list[bytes] = []
    while position:
        length = min(_BLOCK, position)
        position = file.seek(position - length)
        first, *whole = file.read(length).split(b"\n")
        for piece in reversed(whole):
            yield b"".join([piece, *reversed(pieces)])
            pieces = []
        pieces.append(first)
    yield b"".join(reversed(pieces))


def _unwritable(path: str, cause: str) -> GuardrailError:
    return GuardrailError(f"nothing was released, because the audit log {path} cannot be written: {cause}")
