"""`guardrail audit`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from guardrail.cli.arguments import AsJson
from guardrail.cli.terminal import BLOCKED, complain, flat, print_json, printable
from guardrail.types.errors import InputError, no_such
from guardrail.types.result import Status
from guardrail.types.rules import RULES

if TYPE_CHECKING:
    from guardrail.audit.reading import LoggedDecision

_UNITS = {"m": "minutes", "h": "hours", "d": "days"}
_LogFile = Annotated[Path, typer.Argument(metavar="FILE", help="The JSONL file that audit= names.")]

command = typer.Typer(help="Work with an audit log.", no_args_is_help=True, rich_markup_mode=None)


@command.command("verify")
def verify_log(
    file: _LogFile,
    head: Annotated[
        str | None, typer.Option(metavar="HASH", help="A head from an earlier run, which must still be in the log.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check the hash chain, and name each altered, removed or torn record, the first one first."""
    from guardrail.audit import verify

    found = verify(file, head=head)
    if as_json:
        faults = [fault._asdict() for fault in found.faults]
        print_json({"is_intact": found.is_intact, "records": found.records, "head": found.head, "faults": faults})
    elif found.is_intact:
        print(f"intact: {found.records} record{'s' * (found.records != 1)}" + f", head {found.head}" * bool(found.head))
    else:
        for fault in found.faults:
            print(printable(f"{file}:{fault.line}: {fault.message}"))
    if not found.is_intact:
        raise typer.Exit(BLOCKED)


@command.command("show")
def show_log(
    file: _LogFile,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="From this day or time in UTC, or this long ago, as in 2h or 7d.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time, or the end of this day.")] = None,
    statuses: Annotated[
        list[str] | None, typer.Option("--status", metavar="STATUS", help="Only this status. It can be repeated.")
    ] = None,
    rules: Annotated[
        list[str] | None, typer.Option("--rule", metavar="RULE", help="Only where this rule fired. It can be repeated.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print each decision with its findings and citations, oldest first."""
    from guardrail.audit import verify
    from guardrail.audit.reading import read_decisions

    for status in statuses or ():
        if status not in get_args(Status):
            raise no_such("status", status, get_args(Status))
    first, last = (
        _moment("--since", since or str(date.min), time.min),
        _moment("--until", until or str(date.max), time.max),
    )
    if first > last:
        raise InputError("--since is later than --until; exchange them")
    if file.exists() and not file.is_file():
        raise InputError(f"{file}: is not a regular file; give the log itself")
    faults = verify(file).faults
    shown = total = 0
    known_rules = set(RULES)
    for decision in read_decisions(file):
        total += 1
        known_rules |= decision.rules
        has_status = not statuses or decision.record["status"] in statuses
        if has_status and first <= decision.time <= last and not (rules and decision.rules.isdisjoint(rules)):
            shown += 1
            if as_json:
                print(json.dumps({**decision.record, "citations": decision.citations}))
            else:
                print(*map(flat, _described(decision)), "", sep="\n")
    if not shown and (unknown := set(rules or ()) - known_rules):
        raise no_such("rule", min(unknown), sorted(known_rules))
    if not as_json:
        print(f"{shown} of {total} decision{'s' * (total != 1)}")
    if faults:
        complain(f"{file}:{faults[0].line}: {faults[0].message}; damaged records are not shown, so run audit verify")
        raise typer.Exit(BLOCKED)


def _moment(option: str, text: str, time_of_day: time) -> datetime:
    """Read a time. A day alone stands for `time_of_day` on it."""
    if ago := re.fullmatch(r"(\d{1,5})([mhd])", text):
        return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    try:
        is_day = len(text) <= len("YYYY-MM-DD")
        moment = datetime.combine(date.fromisoformat(text), time_of_day) if is_day else datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"{option} {text!r} is not a time; write it as 2025-03-14, 2025-03-14T09:30 or 2h") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _described(decision: LoggedDecision) -> Iterator[str]:
    record = decision.record
    status = record["status"] + f", {record['action']}" * (record["action"] != record["status"])
    yield f"{decision.time:%Y-%m-%d %H:%M:%S} UTC  {status}{' (monitored)' * ('monitored' in record)}"
    names = {"request_id": "request", "profile": "profile", "model": "model", "checked_by": "checked by"}
    yield "  " + ", ".join(f"{name} {record[key]}" for key, name in names.items() if record.get(key))
    for key in ("provider_error", "question", "answer"):
        if record.get(key):
            yield f"  {key.replace('_', ' ')}: {record[key]}"
    for revision in record["revisions"]:
        faults = ", ".join(dict.fromkeys(finding["rule"] for finding in revision["findings"]))
        yield f"  draft {revision['attempt']} was sent back for {faults}"
    for finding in record["findings"]:
        start, end = finding["span"]
        yield f"  {finding['severity']}[{finding['rule']}] at {start}-{end}: {finding['message']}"
    for cited in decision.citations:
        if cited["attempt"] == record["attempts"]:
            checks = "".join(f", {check} {found}" for check, found in cited.get("content_checks", {}).items())
            yield f"  {cited['validation_result']} [{cited['citation']}]: {cited['source_status']}{checks}"
