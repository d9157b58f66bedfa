"""A journal's rule file (schemas/rules.schema.json), read as evidence."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from guardrail._io.files import Path, read_text
from guardrail._io.resources import schema_validator
from guardrail._text.patterns import pattern
from guardrail._types.errors import InputError
from guardrail._types.evidence import Evidence
from guardrail.legal._manual import DATA
from guardrail.legal._settings import BOOKS, Authority, Book

RuleSource: TypeAlias = Path | Mapping[str, Any] | None

_DEFAULT = os.path.join(DATA, "rules.json")
_STEP = pattern(r"[.(]")


class RuleFile(NamedTuple):
    rules: dict[str, Evidence]
    """By ID, house rules first."""
    tables: dict[str, list[str]]
    """Each table's rows, by its ID."""
    parents: dict[str, str]


def load_rules(rules: RuleSource = None) -> list[Evidence]:
    """Every rule and table of a rule file, or of the default one, as evidence for the `review` profile."""
    file = read_rule_file(rules)
    return [*file.rules.values(), *(Evidence(name, "\n".join(rows)) for name, rows in file.tables.items())]


def read_rule_file(source: RuleSource) -> RuleFile:
    if not isinstance(source, str | os.PathLike | Mapping | None):
        raise InputError(f"rules must be the path of a rule file, or its contents, not {type(source).__name__}")
    name = "rules" if isinstance(source, Mapping) else _DEFAULT if source is None else source
    try:
        # As a float, rule 10.10 would become rule 10.1.
        books = dict(source) if isinstance(source, Mapping) else json.loads(read_text(name), parse_float=str)
        for fault in () if source is None else schema_validator("rules").iter_errors(books):
            expected = f"expected {fault.validator} {fault.validator_value}"
            raise InputError(
                f"{name}: at {fault.json_path}: {fault.message if fault.validator == 'required' else expected}"
            )
        file = _flattened(books)
    except RecursionError:
        raise InputError(f"{name}: nested too deeply; flatten it") from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{name}: not valid JSON: {error}") from None
    if not file.rules:
        raise InputError(f'{name}: holds no rules; put them under {{"redbook": {{"rules": [...]}}}} or "bluebook"')
    return file


def _flattened(books: dict[str, Any]) -> RuleFile:
    file = RuleFile({}, {}, {})
    for book in BOOKS:
        for rule, parent in _with_parents(books.get(book, {}).get("rules", ())):
            name, title = _id_of(book, rule), rule.get("title")
            if parent:
                file.parents[name] = _id_of(book, parent)
            text = rule.get("text") or title or ""
            if earlier := file.rules.get(name):  # a rule that runs over several entries
                text, title = f"{earlier.text}\n{text}", earlier.title
            file.rules[name] = Evidence(name, text, title)
        for table, rows in (books.get(book, {}).get("tables") or {}).items():
            if (name := Authority(book, str(table)).evidence_id) not in file.rules:
                file.tables[name] = list(_rows(rows))
    # In a flat list, the numbers tell: 10.2.1(c) is under 10.2.1, or else under 10.2.
    for name in file.rules.keys() - file.parents.keys():
        above = (name[: step.start()] for step in reversed([*_STEP.finditer(name[:100])]))
        if parent_id := next((shorter for shorter in above if shorter in file.rules), None):
            file.parents[name] = parent_id
    return file


def _id_of(book: Book, rule: dict[str, Any]) -> str:
    return Authority(book, str(rule["id"]).strip().rstrip(".")).evidence_id


def _with_parents(
    rules: list[dict[str, Any]], parent: dict[str, Any] | None = None
) -> Iterator[tuple[dict[str, Any], dict[str, Any] | None]]:
    for rule in rules:
        yield rule, parent
        yield from _with_parents(rule.get("children") or [], rule)


def _rows(table: object) -> Iterator[str]:
    if isinstance(table, Mapping):
        for key, value in table.items():
            yield from _rows(value) if isinstance(value, Mapping | list) else [f"{key}: {value}"]
    elif isinstance(table, list):
        for entry in table:
            cells = list(entry.values()) if isinstance(entry, Mapping) else entry
            is_flat = isinstance(cells, list) and not any(isinstance(cell, Mapping | list) for cell in cells)
            yield from [" | ".join(map(str, cells))] if is_flat else _rows(entry)
    else:
        yield from str(table).splitlines()
