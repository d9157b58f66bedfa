"""Writing to the terminal. Users' and models' text stays text: no escape codes, and no rich markup."""

from __future__ import annotations

import json
import sys
from typing import TYPE_CHECKING

from guardrail._text.patterns import pattern

if TYPE_CHECKING:
    from rich.console import Console

RELEASED, BLOCKED, BAD_INPUT, UNREACHABLE = range(4)

_UNSAFE = pattern(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Control characters become U+FFFD, one for one, so that offsets hold. Tabs and line feeds stay."""
    return _UNSAFE.sub("\ufffd", text)


def console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def complain(message: str) -> None:
    print(f"guardrail: {printable(' '.join(message.splitlines()))}", file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))
