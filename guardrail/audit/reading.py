"""Reading a log back: checking its chain, and giving each decision with the records of its citations."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from io import BufferedReader, FileIO
from pathlib import Path
from typing import Literal, NamedTuple

from guardrail.audit.log import VERSION, Link, Record, could_be_torn, is_intact, is_record, locked, parse_line
from guardrail.types.errors import InputError

_MAX_FAULTS = 100


class Fault(NamedTuple):
    kind: Literal["altered", "removed", "torn"]
    line: int
    message: str


@dataclass(frozen=True)
class Verification:
    records: int
    head: str | None
    """The last record's hash. Keep it elsewhere: a chain cannot show that its own end was cut off."""
    faults: tuple[Fault, ...]
    """In the file's order, and at most 100."""

    @property
    def is_intact(self) -> bool:
        return not self.faults


def verify(path: str | os.PathLike[str], *, head: str | None = None) -> Verification:
    """Read the log once, in constant memory. `head` is a hash from an earlier check, which must still be in it."""
    try:
        with FileIO(path) as file:
            if file.seekable():
                with locked(file):  # so that a record which is being written is not taken for a torn one
                    size = os.fstat(file.fileno()).st_size
                file.seek(0)
                return _Walk(path, head).over(_lines_up_to(BufferedReader(file), size))
            return _Walk(path, head).over(BufferedReader(file))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def _lines_up_to(file: BufferedReader, size: int) -> Iterator[bytes]:
    while size > 0 and (line := file.readline(size)):
        size -= len(line)
        yield line


class _Walk:
    def __init__(self, path: object, head: str | None) -> None:
        self._path = path
        self._wanted = head and head.strip().lower()
        self._faults: list[Fault] = []
        self._last = Link()
        self._count = 0
        self._unreadable: list[int] = []
        """The lines since the last record that only start like one."""
        self._is_last_sound = True
        self._undecided: Record | None = None
        """The last record, if it is a citation's, whose decision has yet to come."""

    def over(self, lines: Iterable[bytes]) -> Verification:
        number, has_hashes = 0, False
        for number, line in enumerate(lines, 1):
            if number == 1 and line.startswith((b"\xff\xfe", b"\xfe\xff")):
                raise InputError(f"{self._path}: this is UTF-16, and an audit log is ASCII; check the original file")
            if line.strip():
                self._read(number, line)
                has_hashes = has_hashes or b'hash"' in line
        if self._faults and not has_hashes:
            raise InputError(f"{self._path}: not an audit log: no line of it is a record")
        self._note_unreadable("torn")
        if self._undecided and not any(fault.line >= number for fault in self._faults):
            self._note("removed", number + 1, f"record {self._last.sequence + 1} is missing: the log ends mid-decision")
        if self._wanted:
            self._note("removed", number + 1, "no record has the given head: the end was removed, or the log rewritten")
        return Verification(self._count, self._last.hash if self._count else None, tuple(self._faults))

    def _read(self, number: int, line: bytes) -> None:
        try:
            record = parse_line(line)
        except ValueError:
            if could_be_torn(line):
                self._unreadable = [*self._unreadable[:_MAX_FAULTS], number]
                return
            record = None
        if is_record(record):
            self._check(number, record)
        else:
            self._note_unreadable("torn")
            self._note("altered", number, "this line was altered or added: it is not a record")
            self._is_last_sound, self._undecided = False, None

    def _check(self, number: int, record: Record) -> None:
        expected, is_sound = self._last.sequence + 1, is_intact(record)
        is_linked = (record["sequence"], record["previous_hash"]) == (expected, self._last.hash)
        if is_sound and record.get("version") != VERSION:
            raise InputError(f"{self._path}:{number}: this record's format is not version {VERSION}; upgrade guardrail")
        if self._unreadable:  # a writer chains past a torn line, but not past one that was damaged later
            self._note_unreadable("torn" if is_linked else "altered")
        elif is_sound and self._is_last_sound and not is_linked:
            self._note_break(number, record["sequence"], expected)
        elif is_linked and self._undecided and self._undecided.get("request_id") != record.get("request_id"):
            self._note("torn", number, f"the decision after record {expected - 1} is missing: its write was torn")
        if not is_sound:
            self._note("altered", number, f"record {expected} was altered: it does not match its hash")
        self._last = Link.after(record) if is_sound else Link(expected, record["hash"])
        self._is_last_sound, self._count = is_sound, self._count + 1
        self._undecided = record if is_sound and record.get("type") == "citation" else None
        if is_sound and record["hash"] == self._wanted:
            self._wanted = None

    def _note_break(self, number: int, sequence: int, expected: int) -> None:
        if sequence > expected:
            which = (
                f"record {expected} was" if sequence == expected + 1 else f"records {expected} to {sequence - 1} were"
            )
            self._note("removed", number, f"{which} removed, or moved, from before this line")
        elif sequence < expected:
            self._note("altered", number, f"the order was altered: record {sequence} follows record {expected - 1}")
        else:
            self._note("altered", number, f"record {max(1, expected - 1)} or this one was altered, and hashed anew")

    def _note_unreadable(self, kind: Literal["altered", "torn"]) -> None:
        what = "is torn: its write did not finish" if kind == "torn" else "was altered: it is no longer JSON"
        for line in self._unreadable:
            self._note(kind, line, f"record {self._last.sequence + 1} {what}")
        self._unreadable = []

    def _note(self, kind: Literal["altered", "removed", "torn"], line: int, message: str) -> None:
        if len(self._faults) < _MAX_FAULTS:
            self._faults.append(Fault(kind, line, message))


class LoggedDecision(NamedTuple):
    time: datetime
    rules: frozenset[str]
    """Those that fired on any of its drafts."""
    record: Record
    citations: list[Record]


def read_decisions(path: Path) -> Iterator[LoggedDecision]:
    """The decisions in the file's order. Torn and altered lines are passed over, and `verify` names them."""
    waiting: dict[str, list[Record]] = defaultdict(list)
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                record = parse_line(line)
            except ValueError:
                continue
            if not (is_record(record) and is_intact(record)):
                continue
            try:
                if record["type"] == "citation":
                    waiting[record["request_id"]].append(record)
                    continue
                drafts = [record, *record["revisions"]]
                rules = frozenset(finding["rule"] for draft in drafts for finding in draft["findings"])
                time = datetime.fromisoformat(record["timestamp"])
                yield LoggedDecision(time, rules, record, waiting.pop(record["request_id"], []))
            except (KeyError, TypeError, ValueError):
                raise InputError(f"{path}:{number}: this record is not in the format that guardrail writes") from None
