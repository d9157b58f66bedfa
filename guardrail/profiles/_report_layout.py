"""The parts of a report, by their wording: metadata, references, test cases and their tables."""

from __future__ import annotations

from guardrail._text import language as data
from guardrail._text.grammar import has_finite_verb, is_label, phrase_words
from guardrail._text.patterns import end_of, pattern
from guardrail.parsing._footer import SOURCES_HEADING
from guardrail.parsing._stock import plain

_NUMBERING = pattern(
    rf"(?:{data.phrases('report.parts')} \w{{1,3}}[.):]? " r"|\d{1,2}(?:\.\d{1,2}){0,4}[.):]? |[a-z][.)] )"
)
# Ticket keys, pull requests, dates, times, versions and hashes name things; they are not figures.
_IDENTIFIER = pattern(
    r"(?<![\w.-])(?:[A-Z][A-Z0-9_]{1,20}-\d{1,12}|\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]{0,12}(?:Z|[+-][\d:]{4,5})?)?"
    r"|\d{8}[\d_-]{0,12}|v?\d{1,4}\.\d{1,4}\.[\w.-]{1,20}|(?=\d{0,40}[a-f])[0-9a-f]{7,40}|[a-z]{1,20}[_-][\w-]{0,40}\d)"
    r"(?!\w)|#\d{1,10}|(?<![\d:])\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm]\b)?"
)
_REFERENCES = pattern(f"{data.phrases('report.references')}|{SOURCES_HEADING}")
_METADATA_HEADING = pattern(data.phrases("report.metadata_headings"))
_TEST_CASE = pattern(data.phrases("report.test_case_headings"))
_STEPS = pattern(data.phrases("report.steps"))
_EXPECTED = pattern(data.phrases("report.expected"))
_RESULT = pattern(data.phrases("report.expected_results"))
_CASE = pattern(data.phrases("report.cases"))
_CONTENTS_ENTRY = pattern(r"[*_]{0,3}\[([^\[\]]{1,200})\]\(#[^\s()]{1,200}\)[*_]{0,3}")
_PRIORITIES = data.words("report.priorities")
_STEP_LISTS = data.words("report.step_lists")
_RISK = pattern(data.phrases("report.risks"))
_FIELD = pattern(r"([^:：|]{1,40})[:：|](.*)")
_FINDINGS = data.words("report.findings")
_METADATA_COLUMNS = data.words("report.metadata_columns")
_NAMES = data.words("report.names")
LONGEST_LINE = 300


def heading_key(prose: str) -> str:
    """A heading without its case, emphasis, emoji, numbering and closing punctuation."""
    text = plain(prose[:LONGEST_LINE])
    return text[end_of(_NUMBERING, text, 0) :].strip(" :：.")


def without_identifiers(prose: str, stand_in: str = "X") -> str:
    return _IDENTIFIER.sub(stand_in, prose)


def heads_references(key: str) -> bool:
    return _REFERENCES.fullmatch(key) is not None


def heads_metadata(key: str) -> bool:
    return _METADATA_HEADING.fullmatch(key) is not None


def heads_test_case(key: str) -> bool:
    return _TEST_CASE.match(key) is not None


def is_test_table(header: str, in_test_case: bool) -> bool:
    """One telling column is enough under a test case's heading. Elsewhere, risks have priorities too."""
    cells = _cells(header)
    has_steps, has_expected, has_result, has_case = (
        any(map(column.fullmatch, cells)) for column in (_STEPS, _EXPECTED, _RESULT, _CASE)
    )
    has_priority = not _PRIORITIES.isdisjoint(cells)
    if in_test_case:
        return has_steps or has_expected or has_priority
    is_about_risk = any(map(_RISK.search, cells))
    return not is_about_risk and (
        (has_steps and has_expected)
        or (has_case and has_result)
        or (has_priority and (has_result or not _STEP_LISTS.isdisjoint(cells)))
    )


def is_contents_entry(text: str) -> bool:
    if len(text) > LONGEST_LINE or not (entry := _CONTENTS_ENTRY.fullmatch(text)):
        return False
    return is_label(key := heading_key(without_identifiers(entry[1]))) or heads_test_case(key)


def names_a_finding(name: list[str]) -> bool:
    """Whether a value under this name is a fact about the subject, however briefly it is put."""
    return len(name) <= 4 and not _FINDINGS.isdisjoint(name)


def has_field_name(prose: str) -> bool:
    return 0 < len(prose[:40].rpartition(":")[0].partition(":")[0].split()) <= 4


def is_metadata_header(header: str) -> bool:
    """Blank, as general as "Field | Value", or itself the first field."""
    return _METADATA_COLUMNS.issuperset(phrase_words(_cells(header)[0]))


def is_metadata(prose: str, is_row: bool) -> bool:
    """Whether each line is `Name: value`, with a value that names something and states nothing."""
    if is_row:
        return len(_cells(prose)) == 2 and _is_field(prose.strip().strip("|"))
    return all(_is_field(field) for line in prose.splitlines() for field in line.split(" | "))


def _is_field(text: str) -> bool:
    if len(text) > LONGEST_LINE or not (field := _FIELD.fullmatch(plain(without_identifiers(text)))):
        return False
    name, value = phrase_words(field[1]), field[2]
    if not 0 < len(name) <= 4 or names_a_finding(name) or has_finite_verb(name[:-1]):
        return False
    return is_label(value) or (name[-1] in _NAMES and is_label(value.strip().partition(" ")[2]))


def _cells(row: str) -> list[str]:
    return [plain(cell) for cell in row[:2000].strip().strip("|").split("|")]
