"""`guardrail audit`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from guardrail.cli.arguments import AsJson
from guardrail.cli.terminal import BLOCKED, print_json, printable

command = typer.Typer(help="Work with an audit log.", no_args_is_help=True, rich_markup_mode=None)


@command.command("verify")
def verify_log(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The JSONL file that audit= names.")],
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
