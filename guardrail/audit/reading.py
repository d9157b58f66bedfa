"""Reading a log's decisions back, each with the records of its citations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from guardrail.audit.log import Record, is_intact, is_record, parse_line
from guardrail.types.errors import InputError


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
