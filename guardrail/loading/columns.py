"""The names under which a field may appear, in any letter case and with any spacing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def is_blank(value: object) -> bool:
    """Whether a cell is empty, which data frames spell as NaN."""
    return value is None or value != value or (isinstance(value, str) and not value.strip())


class Columns:
    def __init__(self, needed: str, names: Mapping[str, str], stand_ins: str = "(?!)") -> None:
        """`names` gives each field's other names. Those after a `/` are vague, and yield to any name before them.

        A column whose name matches `stand_ins` makes a header too.
        """
        self._stand_ins = stand_ins
        self.needed = needed
        """The field by which a header is recognised."""
        self._fields: dict[str, tuple[str, int]] = {}
        self._spellings: dict[str, list[str]] = {}
        for field, others in names.items():
            exact, _, vague = others.partition("/")
            self._spellings[field] = [field, *exact.split()]
            self._fields |= {plain_name(name): (field, 0) for name in self._spellings[field]}
            self._fields |= {plain_name(name): (field, rank) for rank, name in enumerate(vague.split(), 1)}

    def field_of(self, name: str) -> str | None:
        known = self._fields.get(plain_name(name))
        return known[0] if known else None

    def fields_among(self, names: Iterable[str]) -> set[str]:
        return {field for name in names if (field := self.field_of(name))}

    def is_header(self, names: Iterable[str]) -> bool:
        return any(self.field_of(name) == self.needed or re.fullmatch(self._stand_ins, name) for name in names)

    def spellings(self, field: str) -> str:
        *others, last = (f'"{name}"' for name in self._spellings[field])
        return f"{', '.join(others)} or {last}" if others else last

    def match(self, values: Mapping[str, Any]) -> dict[str, str]:
        """For each field, the key that holds it. Raise `ValueError` if two keys disagree."""
        best: dict[str, tuple[tuple[bool, int], str]] = {}
        for key, value in values.items():
            if not (known := self._fields.get(plain_name(key))):
                continue
            field, rank = known[0], (is_blank(value), known[1])
            if field not in best or rank < best[field][0]:
                best[field] = rank, key
            elif rank == best[field][0] == (False, 0) and values[best[field][1]] != value:
                raise ValueError(f'"{best[field][1]}" and "{key}" both give the {field}, and differ; rename one')
        return {field: key for field, (_, key) in best.items()}
