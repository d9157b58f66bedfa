"""How a record is tied to the one before it."""

from __future__ import annotations

import json
from hashlib import sha256
from typing import Any, NamedTuple, TypeAlias

Record: TypeAlias = dict[str, Any]

VERSION = 1


class Link(NamedTuple):
    """The end of a chain."""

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
    """Raises `ValueError` unless it is JSON. A repeated key, which could show readers another value, spoils it."""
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
