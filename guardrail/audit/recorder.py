"""Traffic as eval cases, appended to a JSONL suite that other threads and processes may share."""

from __future__ import annotations

import codecs
import json
import logging
import os
import uuid
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from io import FileIO
from typing import Any

from guardrail.audit.log import locked, open_private
from guardrail.engine.chain import Context
from guardrail.engine.policy import Decision
from guardrail.io.files import Path
from guardrail.support.judge.recorded import recorded_verdicts
from guardrail.types.errors import InputError
from guardrail.types.evidence import Evidence
from guardrail.types.result import Result
from guardrail.types.version import FORMAT_VERSION

_BLOCK = 1 << 16


def case_row(
    name: str, checked: tuple[Result, Context], evidence: Sequence[Evidence], profile: str, **others: Any
) -> dict[str, Any]:
    """One checked draft as an eval case. The policy is left out, so that it can be replayed under another."""
    result, context = checked
    others["lookups"] = context._lookups and context._lookups.to_json()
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
    """Move half a row, left by a writer that was killed, to a file beside the suite."""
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


class TrafficRecorder:
    def __init__(self, path: Path) -> None:
        self._path = os.path.abspath(path)
        if os.path.isdir(self._path) or not os.path.isdir(os.path.dirname(self._path)):
            raise InputError(f"record: {path} must be a file in a folder that exists")

    def __call__(self, decision: Decision) -> None:
        """Record a case for each draft. Unlike an audit log, a suite that cannot be written holds back no answer."""
        name = uuid.uuid4().hex[:16]
        rows = [
            case_row(
                f"{name}-repair-{index}" if index else name,
                checked,
                decision.evidence,
                decision.profile,
                model=decision.model,
                tags=["repair"] * bool(index) + ["cut-short"] * bool(draft.cut_short or draft.failure),
                history=[message for message in decision.history if message["role"] in ("user", "assistant")],
                fault=fault_in(checked[0]),
            )
            for index, (checked, draft) in enumerate(zip(decision.checks, decision.drafts, strict=True))
            if checked[0].draft.strip() or checked[0].status != "neutral"  # only tool calls: no answer to score
        ]
        try:
            if rows:
                append_rows(self._path, rows)
        except (OSError, InputError) as error:
            logging.getLogger("guardrail").error("a case was not recorded: %s", error)


def fault_in(result: Result) -> str | None:
    """Why the reply as a whole could not be checked, such as that it was cut off. Its text alone would not show it."""
    end = len(result.draft)
    faults = (found for found in result.findings if found.rule == "check-failed" and found.span == (end, end))
    return next((fault.message for fault in faults), None)
