"""The labelled fields of a test case. They say what to do and what to expect, which no source can back."""

from __future__ import annotations

from typing import Literal, TypeAlias

from guardrail._text import language as data
from guardrail._text.grammar import has_finite_verb, phrase_words
from guardrail._text.patterns import pattern
from guardrail.parsing._segments import Segment
from guardrail.parsing._stock import plain
from guardrail.profiles._report_layout import LONGEST_LINE, heading_key, names_a_finding

Field: TypeAlias = Literal["instructions", "purposes", "attributes"]

_FIELDS: tuple[Field, ...] = ("instructions", "purposes", "attributes")
_FIELD_BY_WORD = {word: field for field in _FIELDS for word in data.words(f"test_fields.{field}")}
_NAME_WORDS = {*_FIELD_BY_WORD, *data.words("test_fields.qualifiers")}
_COLUMN = pattern("|".join(data.phrases(f"report.{name}") for name in ("steps", "expected", "cases", "case_fields")))
_ENDS_IN_EXPECTED = pattern(rf"(.*?)\b{data.phrases('report.expected_results')}")
_LABELLED = pattern(r"(?s)\|?([^:：|\n]{1,60}?)(?:[:：|\n]| [-–—] |\Z)(.*)")
_KEYWORD = pattern(rf"(?is)\*\*({data.phrases('test_fields.keywords')})\*\* (.*)")
_NEXT_FIELD = pattern(r"\n| \| (?=\*\*)")
_OUTCOMES = data.words("test_fields.outcomes")
_RECORDS = data.words("test_fields.records")
_ORDERS = data.words("test_fields.orders")


def field_named(name: str) -> Field | None:
    key = heading_key(name)
    words = [word for word in phrase_words(key) if not word.isdecimal()]
    expected = _ENDS_IN_EXPECTED.fullmatch(key)
    if expected and _NAME_WORDS.issuperset(phrase_words(expected[1])):
        return "instructions"
    if words and _NAME_WORDS.issuperset(words) and words[-1] in _FIELD_BY_WORD:
        return _FIELD_BY_WORD[words[-1]]
    return "instructions" if _COLUMN.fullmatch(key) else None


def is_field_row(prose: str) -> bool:
    field, value = _labelled(prose.strip())
    return field is not None and _fits(field, value)


class OpenField:
    """The field that a test case has reached: its line, the paragraph under a bare label, and any list or code."""

    def __init__(self) -> None:
        self._field: Field | None = None
        self._is_bare = self._awaits_value = False
        self._label: Segment | None = None
        self._block = -1

    def close(self) -> None:
        self._field, self._awaits_value = None, False

    def takes(self, segment: Segment) -> bool:
        if segment.kind in ("code", "fence", "markup"):
            return False
        fits = True
        is_new_block, self._block = segment.block != self._block, segment.block
        for index, line in enumerate(_NEXT_FIELD.split(segment.claim.prose.strip()[: 10 * LONGEST_LINE])):
            field, value = _labelled(line)
            if field and (index or is_new_block or "\n" in segment.gap):
                self._field, self._label = field, segment
                self._is_bare = self._awaits_value = segment.role == "heading" or not phrase_words(value)
            else:
                if _names_a_finding(line) or (is_new_block and not index and not self._reaches(segment)):
                    self.close()
                self._awaits_value, value = False, line
            fits = fits and self._field is not None and _fits(self._field, value)
        return fits

    def _reaches(self, segment: Segment) -> bool:
        if segment.kind != "item" or self._label is None:
            return self._awaits_value and segment.kind == "text"
        is_sibling = self._label.kind == "item" and segment.level <= self._label.level
        return self._field == "instructions" or (not is_sibling and (self._field == "purposes" or self._is_bare))


def _labelled(line: str) -> tuple[Field | None, str]:
    if keyword := _KEYWORD.match(line):
        return "instructions", keyword[2]
    parts = _LABELLED.fullmatch(line)
    return (field_named(parts[1]), parts[2]) if parts else (None, line)


def _names_a_finding(line: str) -> bool:
    """Such as "Actual result: …", which ends the plan and starts the record."""
    parts = _LABELLED.fullmatch(line)
    if not (parts and (parts[2] or line.endswith((":", "**")))):
        return False
    return names_a_finding(name := phrase_words(parts[1])) or not _RECORDS.isdisjoint(name[:1])


def _fits(field: Field, value: str) -> bool:
    words = phrase_words(plain(value))
    if field == "instructions":
        return True
    if field == "attributes":
        return len(value) <= LONGEST_LINE and not has_finite_verb(words) and _OUTCOMES.isdisjoint(words)
    return next((word not in _OUTCOMES for word in words if word in _OUTCOMES or word in _ORDERS), True)
