"""Passages that carry their names in their text or their metadata, where no field gives an ID."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from html import unescape
from typing import Any, NamedTuple

from guardrail._text.patterns import pattern
from guardrail._types.evidence import Evidence
from guardrail._types.limits import LimitExceeded
from guardrail._types.result import REFUSAL
from guardrail.loading._columns import plain_name
from guardrail.parsing._ids import Ids, is_file_or_url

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
    """Each runs to its closing tag, the next label or the end."""
    passages = []
    for label, end in zip(labels, [*(label.start for label in labels[1:]), len(text)], strict=False):
        body = text[label.end : end]
        if label.closing:
            body = body.partition(label.closing)[0].strip().removeprefix(f"[{label.name}]")
        passages.append(Evidence(label.name, body.strip()))
    return joined(passages)


def joined(passages: Iterable[Evidence]) -> list[Evidence]:
    """Several chunks of one file are one source to a marker that names the file."""
    by_name: dict[str, list[Evidence]] = {}
    for passage in passages:
        by_name.setdefault(passage.id, []).append(passage)
    return [
        Evidence(name, "\n\n".join(dict.fromkeys(one.text for one in same)), same[0].title, same[0].url)
        for name, same in by_name.items()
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
    """Such as "Sources:". Anything more before the first name would be lost."""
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
    from guardrail.parsing._markdown import MarkdownReader
    from guardrail.parsing._markers import MarkerReader
    from guardrail.parsing._stock import StockSentences

    reader = MarkdownReader(MarkerReader({item.id: item for item in items}), StockSentences(REFUSAL))
    try:
        return sum(len(marker.known) for one in reader.feed(answer, is_final=True) for marker in one.claim.markers)
    except LimitExceeded:  # the gate blocks it whatever its evidence
        return 0
