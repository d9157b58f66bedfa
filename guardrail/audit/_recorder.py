"""Live traffic as eval cases: the observer behind `Guard(record=PATH)`."""

from __future__ import annotations

import logging
import os
import uuid

from guardrail._engine.policy import Decision
from guardrail._io.files import Path
from guardrail._types.errors import InputError
from guardrail._types.result import Result
from guardrail.audit._suite_file import append_rows, case_row


class TrafficRecorder:
    def __init__(self, path: Path) -> None:
        self._path = os.path.abspath(path)
        if os.path.isdir(self._path) or not os.path.isdir(os.path.dirname(self._path)):
            raise InputError(f"record: {path} must be a file in a folder that exists")

    def __call__(self, decision: Decision) -> None:
        """A case for each draft. Unlike an audit log, a suite that cannot be written holds back no answer."""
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
