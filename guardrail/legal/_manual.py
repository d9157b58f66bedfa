"""What the citation manual knows: its tables, the forms that citations take, and the topics of its rules.

A key such as "months.names" is a table and an entry, in any of the TOML files in data/.
"""

from __future__ import annotations

import os
import re
import tomllib
from functools import cache
from typing import Any

from guardrail._text.language import phrases
from guardrail._text.patterns import pattern

DATA = os.path.join(os.path.dirname(__file__), "data")
_REFERENCE = re.compile(r"\{([a-z_]+\.[a-z_]+)\}")


@cache
def _tables() -> dict[str, dict[str, Any]]:
    tables: dict[str, dict[str, Any]] = {}
    for name in ("manual.toml", "forms.toml", "topics.toml"):
        with open(os.path.join(DATA, name), "rb") as file:
            tables |= tomllib.load(file)
    return tables


def table(name: str) -> dict[str, Any]:
    return _tables()[name]


def listed(key: str) -> list[str]:
    """An entry that is an array, or that lists words between spaces."""
    name, _, entry = key.partition(".")
    items = table(name)[entry]
    return items.split() if isinstance(items, str) else list(items)


@cache
def source(key: str) -> str:
    """An entry as a regular expression. Each line is one choice, and an indented line goes on from the one above.

    An array is a choice of plain texts. `{table.entry}` stands for that entry, of the manual or else of the languages.
    """
    name, _, entry = key.partition(".")
    if name not in _tables():
        return phrases(key)
    written = table(name)[entry]
    if isinstance(written, list):
        return "|".join(map(re.escape, sorted(written, key=len, reverse=True)))
    choices = "|".join(written.replace("\n  ", "").strip("\n").split("\n"))
    return _REFERENCE.sub(lambda reference: f"(?:{source(reference[1])})", choices)


def form(key: str) -> re.Pattern[str]:
    return pattern(source(key))
