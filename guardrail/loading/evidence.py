"""Evidence from a file of its own, or from one field of a row, under the names that an answer cites."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from html import unescape
from itertools import islice
from typing import Any, NamedTuple

from guardrail.io.files import Path, read_text
from guardrail.loading.columns import Columns, is_blank, plain_name
from guardrail.loading.json import Value, unpack
from guardrail.loading.rows import Row, as_text, frame_rows, kind_of, read_file, without_point
from guardrail.reading.markers import Ids, is_file_or_url
from guardrail.text.patterns import pattern
from guardrail.types.errors import MAX_EVIDENCE_ITEMS, InputError, LimitExceeded
from guardrail.types.evidence import Evidence, read_evidence, read_item
from guardrail.types.result import REFUSAL

_LABEL = pattern(
    r"""(?mx)^[ \t]{0,8}(?:
        <(?P<tag>\w{1,30})(?:\s[^<>]{0,200}?)??\s(?:id|index|name)="(?P<tagged>[^"<>]{1,200})"[^<>]{0,2000}>
      | \[(?P<bracketed>[^\[\]\n]{1,200})\](?::|(?=\s))
      | deepeval_source=(?P<sourced>[^\n]{1,500}?),deepeval_context=
      | (?P<named>[^\s:][^\n]{0,200}?):(?=\s)
    )"""
)
_FILE_KEYS = ("sourcepage", "filename", "sourcefile", "filepath", "file")
NAME_KEYS = (*_FILE_KEYS, "source", "name", "title", "url")
_LONGEST_HEADING = 80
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


class Label(NamedTuple):
    start: int
    end: int
    name: str
    kind: str
    """All the labels of one text are of a kind, so that "Note:" in a passage of `a.pdf` opens no other."""
    closing: str = ""

    @property
    def is_sure(self) -> bool:
        return self.kind != "word"


class NamedReading(NamedTuple):
    items: list[Evidence]
    is_sure: bool
    """Whether the names are shaped like IDs. Others count only if the answer cites them."""


def labels_in(text: str, *, only_sure: bool = False) -> list[Label]:
    labels = [label for label in map(_label, _LABEL.finditer(text)) if label.is_sure or not only_sure]
    # A prompt's instructions may show a marker or name a file, but tags are always its passages.
    kind = "tag" if any(label.kind == "tag" for label in labels) else next((label.kind for label in labels), "")
    return [label for label in labels if label.kind == kind]


def passages_at(labels: Sequence[Label], text: str) -> list[Evidence]:
    """The passages that labels mark in a text. Each runs to its closing tag, the next label or the end."""
    passages = []
    for label, end in zip(labels, [*(label.start for label in labels[1:]), len(text)], strict=False):
        body = text[label.end : end]
        if label.closing:
            body = body.partition(label.closing)[0].strip().removeprefix(f"[{label.name}]")
        passages.append(Evidence(label.name, body.strip()))
    return joined(passages)


def joined(passages: Iterable[Evidence]) -> list[Evidence]:
    """Join the chunks of each file, since they are one source to a marker that names the file."""
    by_name: dict[str, list[Evidence]] = {}
    for passage in passages:
        by_name.setdefault(passage.id, []).append(passage)
    return [
        replace(same[0], text="\n\n".join(dict.fromkeys(one.text for one in same if one.text)))
        for same in by_name.values()
    ]


def as_cited(answer: str, given: object, numbered: list[Evidence]) -> list[Evidence]:
    """The passages under their own names, unless the answer cites more of them by number."""
    for items, is_sure in _readings(given if isinstance(given, list) else [given], numbered):
        if is_sure or any(item.id in answer for item in items):
            by_name, by_number = _count_cited(answer, items), _count_cited(answer, numbered)
            if by_name > by_number or (is_sure and by_name == by_number):
                return items
    return numbered


def _readings(given: list[Any], items: list[Evidence]) -> Iterator[NamedReading]:
    if not items or len(given) != len(items):
        return
    if len(given) == 1 and isinstance(text := given[0], str):
        for labels in (labels_in(text, only_sure=True), labels_in(text)):
            if labels and _is_heading(text[: labels[0].start].strip()):
                yield NamedReading(passages_at(labels, text), labels[0].is_sure)
    elif all(isinstance(one, str) for one in given):
        if all(matches := [_LABEL.match(text) for text in given]):
            labels = [_label(match) for match in matches if match]
            passages = (passages_at([label], text)[0] for label, text in zip(labels, given, strict=True))
            yield NamedReading(joined(passages), all(label.is_sure for label in labels))
    elif all(isinstance(one, dict) for one in given):
        fields = [_fields_of(one) for one in given]
        for key in NAME_KEYS:
            if all(isinstance(one.get(key), str) and one[key].strip() for one in fields):
                pairs = zip(fields, items, strict=True)
                named = (Evidence(one[key].strip(), item.text, item.title, item.url) for one, item in pairs)
                yield NamedReading(joined(named), key in _FILE_KEYS)


def _fields_of(passage: dict[Any, Any]) -> dict[str, Any]:
    metadata = passage["metadata"] if isinstance(passage.get("metadata"), dict) else {}
    return {plain_name(str(key)): value for key, value in (metadata | passage).items()}


def _is_heading(text: str) -> bool:
    """Whether the text before the first name is only a heading, such as "Sources:", and so may be dropped."""
    return not text or (len(text) < _LONGEST_HEADING and text.endswith(":"))


def _label(match: re.Match[str]) -> Label:
    start, end = match.span()
    if match["tag"]:
        return Label(start, end, unescape(match["tagged"]).strip(), "tag", f"</{match['tag']}>")
    name = (match["bracketed"] or match["sourced"] or match["named"]).strip()
    if match["sourced"] or (match["named"] and is_file_or_url(name)):
        return Label(start, end, name, "file")
    # "Source 2" is cited as [2] too.
    named = None if is_file_or_url(name) or not name else _read_name(name)
    kind = "bracket" if match["bracketed"] and (named or is_file_or_url(name)) else "id" if named else "word"
    return Label(start, end, named or name, kind)


def _read_name(name: str) -> str | None:
    named = Ids(()).resolve(name)
    return named.ids[0] if named and len(named.ids) == 1 else None


def _count_cited(answer: str, items: list[Evidence]) -> int:
    from guardrail.reading.fixed_sentences import FixedSentences
    from guardrail.reading.markdown import MarkdownReader
    from guardrail.reading.markers import MarkerReader

    reader = MarkdownReader(MarkerReader({item.id: item for item in items}), FixedSentences(REFUSAL))
    try:
        return sum(len(marker.known) for one in reader.feed(answer, is_final=True) for marker in one.claim.markers)
    except LimitExceeded:  # the gate blocks it whatever its evidence
        return 0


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
    """Read a value as evidence.

    Where passages have names but no IDs, the `answer` shows whether its model saw them named or numbered.
    """
    given = _given(row)
    items = _items_of(row, given)
    numbered = _numbered(items, f"{row.place}: {row.keys.get('evidence', 'evidence')}")
    return numbered if answer is None or any(item.id for item in items) else as_cited(answer, given, numbered)


def text_key(given: object) -> str:
    """The key under which a passage has its text, or a blank if this is no passage."""
    fields = given.items() if isinstance(given, dict) else ()
    return next((key for key, value in fields if isinstance(value, str) and _ITEM.field_of(str(key)) == "text"), "")


def _given(row: Row) -> Any:
    """A row's evidence, split at pipes only where DeepEval wrote it. In other tools' `context`, a pipe is text."""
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
