"""`guardrail rules`."""

from __future__ import annotations

import textwrap
from typing import Annotated

import typer

from guardrail.cli.arguments import AsJson
from guardrail.cli.terminal import console, print_json
from guardrail.legal.catalogue import LINT_RULES
from guardrail.types.errors import no_such
from guardrail.types.rules import RULES


def command(
    rule_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="One rule; all of them if left out.")] = None,
    as_json: AsJson = False,
) -> None:
    """Explain each rule, and what it misses."""
    known = RULES | LINT_RULES
    if rule_id is not None and rule_id not in known:
        raise no_such("rule", rule_id, known)
    rules = [known[rule_id]] if rule_id else list(known.values())
    if as_json:
        print_json([rule._asdict() for rule in rules])
        return
    out = console()
    for rule in rules:
        out.print(f"{rule.id}: {rule.summary}", style="bold")
        for paragraph in (rule.fires, f"Misses: {rule.misses}", f"Used by: {rule.profiles}"):
            out.print(textwrap.fill(paragraph, 100, initial_indent="  ", subsequent_indent="  "))
        out.print()
