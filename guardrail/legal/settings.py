"""The `[legal]` table of guardrail.toml."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from guardrail.io.files import Path
from guardrail.types.claims import Level
from guardrail.types.errors import InputError, no_such

Book: TypeAlias = Literal["redbook", "bluebook"]
Style: TypeAlias = Literal["academic", "practitioner"]
Config: TypeAlias = Path | Mapping[str, Any] | None

BOOKS: tuple[Book, ...] = ("redbook", "bluebook")
"""In order of rank."""


class Authority(NamedTuple):
    book: Book
    number: str

    @property
    def evidence_id(self) -> str:
        return f"{'RB' if self.book == 'redbook' else 'BB'}_{self.number}"

    def __str__(self) -> str:
        return f"{self.book.title()} {self.number}"


_AUTHORITIES = {
    "parenthetical-capital": Authority("bluebook", "10.2.1"),
    "straight-quote": Authority("redbook", "24.4"),
    "breaking-space": Authority("redbook", "24.8"),
    "judge-initials": Authority("redbook", "10.12"),
    "page-range": Authority("bluebook", "3.2"),
    "signal": Authority("bluebook", "1.2"),
    "short-form": Authority("bluebook", "4"),
    "abbreviation": Authority("bluebook", "6.1"),
    "double-space": Authority("redbook", "24.8"),
    "cross-reference": Authority("bluebook", "3.5"),
    "supra": Authority("bluebook", "4.2"),
    "id": Authority("bluebook", "4.1"),
    "short-case": Authority("bluebook", "10.9"),
    "pinpoint": Authority("bluebook", "3.2"),
    "reporter": Authority("bluebook", "10.3"),
    "court": Authority("bluebook", "10.4"),
    "database-citation": Authority("bluebook", "10.8.1"),
    "section-sign": Authority("bluebook", "3.3"),
    "month": Authority("bluebook", "10.5"),
    "typeface": Authority("bluebook", "2.1"),
    "ellipsis": Authority("bluebook", "5.3"),
    "unbalanced-mark": Authority("bluebook", "1.1"),
    "final-period": Authority("bluebook", "1.1"),
    "placeholder": Authority("bluebook", "1.1"),
    "incomplete-citation": Authority("bluebook", "10.1"),
    "case-name": Authority("bluebook", "10.2"),
    "author": Authority("bluebook", "15.1"),
    "legislative-report": Authority("bluebook", "13.4"),
}
SPACING_CHECKS = ("breaking-space", "double-space")
"""These are a journal's house rules, which court papers do not follow."""


@dataclass(frozen=True, kw_only=True)
class LegalSettings:
    rules: str | None = None
    page_range_dash: Literal["en-dash", "hyphen"] = "en-dash"
    style: Style = "academic"
    labels: tuple[str, ...] = ()
    max_tokens: int = 4096
    timeout: float = 120
    max_rule_characters: int = 24_000
    batch_size: int = 8
    checks: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def level(self, check: str) -> Level | None:
        level: Level | None = self.checks[check].get("severity") if check in self.checks else None
        if not level and check in SPACING_CHECKS and self.style == "practitioner":
            return "off"
        # Both need the tables of the `legal` extra, so one setting spares an install that lacks it.
        return "off" if not level and check == "reporter" and self.level("abbreviation") == "off" else level

    def is_numbered(self, check: str) -> bool:
        """Whether the config says which rule the check enforces."""
        return any(book in self.checks.get(check, ()) for book in BOOKS)

    def authority(self, check: str) -> Authority:
        if not (numbers := self.checks.get(check)):
            return _AUTHORITIES[check]
        return next((Authority(book, numbers[book]) for book in BOOKS if book in numbers), _AUTHORITIES[check])


def read_settings(config: Config) -> LegalSettings:
    if config is None:
        return LegalSettings()
    if isinstance(config, Mapping):
        table = _checked(dict(config))
    elif isinstance(config, str | os.PathLike):
        from guardrail._config import read_config

        table = read_config(config).get("legal", {})
        if "rules" in table:
            table["rules"] = os.path.join(os.path.dirname(os.path.abspath(config)), os.path.expanduser(table["rules"]))
    else:
        raise InputError(
            f"config must be the path of a guardrail.toml, or its [legal] table, not {type(config).__name__}"
        )
    return LegalSettings(**{**table, "labels": tuple(table.get("labels", ()))})


def _checked(table: dict[str, Any]) -> dict[str, Any]:
    from guardrail.io.resources import schema_validator

    for fault in schema_validator("config-legal").iter_errors(table):
        rules: Any = fault.schema
        given: Any = fault.instance
        if fault.validator == "additionalProperties":
            raise no_such("legal setting", min(map(str, given.keys() - rules["properties"])), rules["properties"])
        raise InputError(f"config: {'.'.join(map(str, fault.absolute_path))}: {fault.message}")
    return table
