"""Appending cases to a JSONL suite that other threads and processes may share, and that a crash may have torn."""

from __future__ import annotations

import codecs
import json
import os
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from io import FileIO
from typing import Any

from guardrail._engine.chain import Context
from guardrail._io.files import Path
from guardrail._types.errors import InputError
from guardrail._types.evidence import Evidence
from guardrail._types.result import Result
from guardrail._types.version import FORMAT_VERSION
from guardrail.audit._log import locked, open_private
from guardrail.support.judge.recorded import recorded_verdicts

_BLOCK = 1 << 16


def case_row(
    name: str, checked: tuple[Result, Context], evidence: Sequence[Evidence], profile: str, **others: Any
) -> dict[str, Any]:
    """The policy is left out, so that the case can be replayed under another."""
    result, context = checked
    if profile == "report":
        from guardrail.sources._replay import recorded_lookups

        others["lookups"] = recorded_lookups(context)
    others["verdicts"] = recorded_verdicts(context)
    return {
        "version": FORMAT_VERSION,
        "id": name,
        "profile": profile,
        "question": result.question,
        "evidence": [item.to_dict() for item in evidence],
        "answer": result.draft,
        **{field: value for field, value in others.items() if value},
        "recorded": {"at": datetime.now(UTC).isoformat(timespec="seconds"), "status": result.status},
    }


def append_rows(path: Path, rows: Sequence[Mapping[str, Any]], *, is_durable: bool = False) -> None:
    """With no rows, only check that the file can be appended to, and mend its end."""
    # ASCII reads the same in whatever encoding the rows before it have.
    data = "".join(json.dumps(row) + "\n" for row in rows).encode("ascii")
    with open_private(path) as file, locked(file):
        _mend_end(file, path)
        _write(file, data)
        if is_durable:
            os.fsync(file.fileno())


def _write(file: FileIO, data: bytes) -> None:
    while data:
        data = data[file.write(data) :]


def _mend_end(file: FileIO, path: Path) -> None:
    """Half a row, from a writer that was killed, is moved to a file beside the suite."""
    file.seek(0)
    start = file.read(256).removeprefix(codecs.BOM_UTF8).lstrip()
    if start and (not start.startswith(b"{") or b"\0" in start):
        raise InputError(f"{path}: not JSON Lines in UTF-8, so no case can be added to it; give another file")
    end = file.seek(0, os.SEEK_END)
    file.seek(line_start := _last_line_start(file, end))
    last = file.read()
    if not last:
        return
    if _is_torn(last):
        with open_private(f"{os.fspath(path)}.torn") as aside:
            _write(aside, last + b"\n")
        file.truncate(line_start)
    else:
        _write(file, b"\n")


def _last_line_start(file: FileIO, end: int) -> int:
    size = 1
    while end > 0:
        start = file.seek(max(0, end - size))
        if (found := file.read(end - start).rfind(b"\n")) >= 0:
            return start + found + 1
        end, size = start, _BLOCK
    return 0


def _is_torn(line: bytes) -> bool:
    try:
        json.JSONDecoder().raw_decode(line.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return line.startswith((b"{", b"\0"))  # a power cut can leave zeros
    return False
