"""The one way in which commands write a file, so that no slip, crash or full disk destroys one."""

from __future__ import annotations

import os
import secrets
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from guardrail.types.errors import InputError


@dataclass(frozen=True)
class FileKind:
    """What a command writes. An existing file is of this kind if it has one of the endings or one of the openings."""

    name: str
    """The kind as an error names it, such as "an HTML report"."""
    endings: tuple[str, ...] = ()
    """Endings of the file's name in lower case, such as ".html"."""
    openings: tuple[bytes, ...] = ()
    """First bytes by which an earlier output is known under any name."""

    def matches(self, path: Path) -> bool:
        if path.suffix.lower() in self.endings:
            return True
        with path.open("rb") as file:
            return file.read(max(map(len, self.openings), default=0)).startswith(self.openings)


@contextmanager
def write_file(path: Path, kind: FileKind, *, inputs: Iterable[Path | None]) -> Iterator[TextIO]:
    """Open a draft that takes the place of `path` in one step when the block ends without an error.

        with write_file(out, FileKind("an HTML report", (".html",)), inputs=[*suites, config]) as file:
            file.write(text)  # UTF-8, with line ends as given; bytes go to `file.buffer`

    Until then `path` is untouched, so an exception, a full disk or a kill leaves the earlier file whole. A file that
    is replaced keeps its mode and, where permitted, its owner. A symbolic link is followed, and missing folders are
    made. A device or a pipe, such as /dev/stdout, is written directly.

    `inputs` are the files that the command reads, where "-" is standard input and `None` is passed over. A command that
    is asked to update a file in place leaves that file out. `InputError` is raised for what `check_output` refuses,
    and for any `OSError` in the block.
    """
    check_output(path, kind, inputs=inputs)
    with _naming_errors(path):
        if path.exists() and not path.is_file():
            with path.open("w", encoding="utf-8", newline="") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        earlier = target.stat() if target.exists() else None
        draft = target.with_name(f".guardrail-{secrets.token_hex(8)}.tmp")
        # The draft of a private file must not be readable by others even for a moment.
        descriptor = os.open(
            draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), 0o600 if earlier else 0o666
        )
        try:
            with open(descriptor, "w", encoding="utf-8", newline="") as file:
                yield file
                file.flush()
                os.fsync(descriptor)
            if earlier:
                _copy_permissions(earlier, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def check_output(
    path: Path, kind: FileKind, *, inputs: Iterable[Path | None], other_outputs: Sequence[Path | None] = ()
) -> None:
    """Raise `InputError` unless `write_file` may write `path`. Call it before long work, so that a slip costs nothing.

    It refuses a folder, a place that cannot be written, an input or another output under any of its names, and a file
    that has content and is not of this `kind`.
    """
    with _naming_errors(path):
        if path.is_dir():
            raise InputError(f"{path}: is a folder; give the name of a file")
        if path.exists() and not path.is_file():
            return
        target = Path(os.path.realpath(path))
        if any(_is_same_file(target, each) for each in inputs if each):
            raise InputError(f"{path}: is an input, which is never changed; give another name")
        if any(_is_same_file(target, each) for each in other_outputs if each):
            raise InputError(f"{path}: is given for two outputs; give each its own name")
        if target.exists() and target.stat().st_size and not kind.matches(target):
            raise InputError(f"{path}: exists and is not {kind.name}; give another name, or remove it first")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"{path}: is read-only; give another name, or remove it first")
        folder = next(parent for parent in target.parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"{path}: cannot be written; give a name in a folder that you can write to")


def _is_same_file(target: Path, other: Path) -> bool:
    try:
        return os.path.samestat(target.stat(), os.fstat(0) if str(other) == "-" else other.stat())
    except OSError:
        return str(target) == os.path.realpath(other)


def _copy_permissions(earlier: os.stat_result, draft: Path) -> None:
    if hasattr(os, "chown"):
        # Only root may give a file away, while any member of a group may give it that group.
        for owner in (-1, earlier.st_uid):
            with suppress(OSError):
                os.chown(draft, owner, earlier.st_gid)
    draft.chmod(stat.S_IMODE(earlier.st_mode))


@contextmanager
def _naming_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error
