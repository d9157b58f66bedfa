"""Evidence from a file of its own, or from one field of a row."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from guardrail._io.files import Path, read_text
from guardrail._text.patterns import pattern
from guardrail._types.errors import InputError
from guardrail._types.evidence import Evidence, read_evidence, read_item
from guardrail._types.limits import MAX_EVIDENCE_ITEMS
from guardrail.loading._cells import unpack
from guardrail.loading._columns import Columns, is_blank, plain_name
from guardrail.loading._json import Value
from guardrail.loading._layouts import frame_rows
from guardrail.loading._named import as_cited
from guardrail.loading._rows import Row, as_text, kind_of, read_file, without_point

EVIDENCE_NAMES = {
    "evidence": "retrieved_contexts retrieval_context contexts / context documents passages",
    "evidence_ids": "retrieved_context_ids",
}
"""For the `Columns` of rows that hold their own evidence."""

_ITEM_NAMES = {
    "id": "/ semantic_id doc_id document_id chunk_id source_id evidence_id",
    "text": "/ content page_content passage body",
    "title": "",
    "url": "/ link",
    "metadata": "",
}
_TABLE_RULE = pattern(r"\| ?:?---")
_ITEM = Columns("text", _ITEM_NAMES)
_HOLDER = Columns("evidence", EVIDENCE_NAMES)
# A table with a row for each passage may call its text column by the name that a case gives to the whole list.
_TABLE = Columns(
    "text", {**_ITEM_NAMES, "text": f"{_ITEM_NAMES['text']} {EVIDENCE_NAMES['evidence'].replace('/', '')} evidence"}
)


def read_passages(path: Path) -> list[Evidence]:
    """A JSONL or CSV file with an item to a row, or JSON: a list, a mapping of ID to text, or `{"evidence": …}`."""
    values = list(islice(read_file(path, _TABLE), MAX_EVIDENCE_ITEMS + 1))
    if not values and not read_text(path).strip():
        raise InputError(f"{path}: the file is empty; write [] if there is no evidence")
    if len(values) == 1 and isinstance(top := values[0].value, dict) and (rows := frame_rows(top, _TABLE)):
        values = [Value(values[0].line, row, True) for row in rows]
    if len(values) == 1 and _is_mapping_of_ids(values[0], path):
        placed = [(f"{path}: line {values[0].line}", _items_in(values[0].value, f"{path}: line {values[0].line}"))]
    else:
        placed = [(f"{path}: line {value.line}", _items_on(value, path)) for value in values]
    texts: dict[str, str] = {}
    for place, items in placed:
        for item in items:
            if item.id and texts.setdefault(item.id, item.text) != item.text:
                raise InputError(f'{place}: id: "{item.id}" is repeated with different text; give each item its own')
    items = [item for _, items in placed for item in items]
    if all(without_point(name) != name for name in texts):  # 1.0 beside 1.1 is a section's number
        items = [replace(item, id=without_point(item.id)) for item in items]
    return _numbered(items, str(path))


def evidence_of(row: Row, answer: str | None = None) -> list[Evidence]:
    """Where passages have names but no IDs, the `answer` shows whether its model saw them named or numbered."""
    given = _given(row)
    items = _items_of(row, given)
    numbered = _numbered(items, f"{row.place}: {row.keys.get('evidence', 'evidence')}")
    return numbered if answer is None or any(item.id for item in items) else as_cited(answer, given, numbered)


def text_key(given: object) -> str:
    """Under which a passage has its text. Blank if this is no passage."""
    fields = given.items() if isinstance(given, dict) else ()
    return next((key for key, value in fields if isinstance(value, str) and _ITEM.field_of(str(key)) == "text"), "")


def _given(row: Row) -> Any:
    """DeepEval joins a list with pipes. Other tools have a `context` too, and in theirs a pipe is text."""
    given = row.unpacked("evidence")
    if not isinstance(given, str):
        return given
    column = plain_name(row.keys["evidence"])
    is_deepevals = column == "context" and "actualoutput" in map(plain_name, row.values)
    return (
        given.split("|") if column == "retrievalcontext" or (is_deepevals and not _TABLE_RULE.search(given)) else given
    )


def _items_of(row: Row, given: object) -> list[Evidence]:
    items = _items_in(given, f"{row.place}: {row.keys.get('evidence', 'evidence')}")
    if not (names := names_of(row, "evidence_ids")):
        return items
    if len(names) != len(items):
        raise row.fault("evidence_ids", f"has {len(names)} IDs for {len(items)} passages; give one for each")
    return [Evidence(name, item.text, item.title, item.url) for name, item in zip(names, items, strict=True)]


def names_of(row: Row, field: str) -> list[str] | None:
    """A list of IDs, tags or rules, which a cell may hold as `a, b`. `None` where the field is blank."""
    try:
        return as_names(row.unpacked(field))
    except TypeError as error:
        raise row.fault(field, error) from None


def as_names(given: object) -> list[str] | None:
    if given is None:
        return None
    if isinstance(given, str):
        given = given.strip().removeprefix("[").removesuffix("]").replace(";", ",").replace("|", ",").split(",")
    names = [as_text(name) for name in (given if isinstance(given, list) else [given])]
    if None in names:
        raise TypeError('must be a list of names, such as ["a", "b"]')
    return [name.strip() for name in names if name and name.strip()]


def _is_mapping_of_ids(top: Value, path: Path) -> bool:
    if top.is_in_array or not isinstance(top.value, dict) or _holder(top, path):
        return False
    return not (_is_item(top.value) or ("id" in _ITEM.fields_among(top.value) and _is_lines(path)))


def _is_lines(path: Path) -> bool:
    return not os.fspath(path).lower().endswith(".json")


def _is_item(fields: Mapping[Any, Any]) -> bool:
    """Whether an object is one passage, and not a mapping in which an ID happens to be "text"."""
    known = _ITEM.fields_among(map(str, fields))
    has_only_texts = all(isinstance(value, str) for value in fields.values())
    return "text" in known and ("id" in known or len(known) == len(fields) or not has_only_texts)


def _items_on(top: Value, path: Path) -> list[Evidence]:
    row = _holder(top, path)
    return _items_of(row, _given(row)) if row else [_item(top.value, f"{path}: line {top.line}", _TABLE)]


def _holder(top: Value, path: Path) -> Row | None:
    """The value as a row, if it holds a list of passages, as a case does."""
    if not isinstance(top.value, dict) or "text" in _ITEM.fields_among(top.value):
        return None
    row = Row(path, top.line, top.value, _HOLDER)
    return row if isinstance(row.unpacked("evidence"), list | dict) else None


def _items_in(given: object, place: str) -> list[Evidence]:
    if given is None:
        return []
    if isinstance(given, list):
        return [_item(item, f"{place}: item {number}") for number, item in enumerate(given, 1)]
    if not isinstance(given, dict) or _is_item(given):
        return [_item(given, place)]
    items = {str(as_text(name) or "").strip(): _item(item, f'{place}: "{name}"') for name, item in given.items()}
    if len(items) != len(given):
        raise InputError(f"{place}: two IDs differ only in their spaces; give each item its own")
    return [Evidence(name, item.text, item.title, item.url) for name, item in items.items()]


def _item(given: object, place: str, columns: Columns = _ITEM) -> Evidence:
    if isinstance(given, str):
        return Evidence("", given)
    if not isinstance(given, dict):
        raise InputError(f'{place}: a passage must be text or an object with "text", not {kind_of(given)}')
    if len(given) == 2 and type(name := given.get("id")) is str and type(text := given.get("text")) is str:
        return Evidence(name.strip(), text)  # by far the commonest shape, and large suites hold a million of them
    given = {str(key): value for key, value in given.items()}
    try:
        fields = {field: given[key] for field, key in columns.match(given).items()}
        text = as_text(fields.pop("text", None))
        if text is None:
            raise ValueError('text: missing; give it as "text", "content" or "page_content"')
        if isinstance(fields.get("id"), bool | list | dict):
            raise ValueError(f"id: must be text or a number, not {kind_of(fields['id'])}")
        fields = {field: value for field, value in fields.items() if not is_blank(value)}
        fields["metadata"] = unpack(fields.get("metadata"))
        return read_item({**fields, "text": text}, "")
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None


def _numbered(items: list[Evidence], place: str) -> list[Evidence]:
    try:
        return list(read_evidence(items).values())
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
