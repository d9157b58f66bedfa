"""The parts of a report that assert nothing, by their wording: metadata, references, stamps and test cases."""

from __future__ import annotations

from typing import Literal, TypeAlias

from guardrail.reading.fixed_sentences import plain
from guardrail.reading.roles import SOURCES_HEADING
from guardrail.reading.segments import Segment
from guardrail.text import language as data
from guardrail.text.grammar import has_finite_verb, has_new_figure, is_label, phrase_words
from guardrail.text.patterns import end_of, pattern

_NUMBERING = pattern(
    rf"(?:{data.phrases('report.parts')} \w{{1,3}}[.):]? " r"|\d{1,2}(?:\.\d{1,2}){0,4}[.):]? |[a-z][.)] )"
)
# Ticket keys, pull requests, dates, times, versions and hashes name things; they are not figures.
_IDENTIFIER = pattern(
    r"(?<![\w.-])(?:[A-Z][A-Z0-9_]{1,20}-\d{1,12}|\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]{0,12}(?:Z|[+-][\d:]{4,5})?)?"
    r"|\d{8}[\d_-]{0,12}|v?\d{1,4}\.\d{1,4}\.[\w.-]{1,20}|(?=\d{0,40}[a-f])[0-9a-f]{7,40}|[a-z]{1,20}[_-][\w-]{0,40}\d)"
    r"(?!\w)|\b[1-5](?:xx|XX)\b|#\d{1,10}|(?<![\d:])\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm]\b)?"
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
_EXPLAINING = data.words("report.explaining")
_MONTH = "|".join(sorted({name for _, name, _ in data.meanings("calendar.months") if name.isalpha()}))
_DATE = pattern(rf"(?i)\b(?:(?:\d\d? (?:{_MONTH})|(?:{_MONTH}) \d\d?)(?:,? \d{{4}})?|(?:{_MONTH}|Q[1-4]) \d{{4}})\b")
LONGEST_LINE = 300
_DECORATION = pattern(r"</?\w{1,8}>|[*`]|(?<!\w)_+|_+(?!\w)")
_STAMP = rf"(?i)\W{{0,8}}(?:(?P<sure>{data.phrases('stamps.openings')})|{data.phrases('stamps.footer_openings')})\b"
_OPENING = pattern(_STAMP)
_NEXT_FIELD = pattern(r"\n| [|·•] ")
_TOKEN = pattern(r"[^\W\d_]+(?:[-_/@.]\w+)*")
_STAMP_WORDS = data.words("stamps.links") | data.words("stamps.makers")
_VERDICTS = data.words("stamps.verdicts")
_HOUR_OR_VERSION = pattern(r"(?i)\b\d\d? ?[ap]\.?m\b|\bv(?=\d)")
_LONGEST_STAMP = 20

_KINDS = rf"(?:{data.phrases('lead_ins.adjectives')} ){{0,2}}{data.phrases('lead_ins.kinds')}"
_HAND_OVER = pattern(
    rf"(?:{data.phrases('lead_ins.openers')}(?P<opener>[^,]{{1,60}}), )?(?P<subject>[^,;:]{{1,80}}?)"
    rf"(?: {data.phrases('lead_ins.helpers')})? {data.phrases('lead_ins.verbs')}"
    rf"(?: (?:{data.phrases('lead_ins.pointers')} ){{1,2}}{_KINDS})?(?: {data.phrases('lead_ins.closings')})?:"
)
_SIGNPOST = pattern(
    rf"{data.phrases('lead_ins.signposts')} {data.phrases('lead_ins.signpost_verbs')} (?P<topic>.+)[.:]"
)
_ASSERTING = data.words("lead_ins.clause_words") | _VERDICTS
_COORDINATORS = data.words("grammar.coordinators")
_LONGEST_SUBJECT = 7
Field: TypeAlias = Literal["instructions", "purposes", "attributes"]

_FIELDS: tuple[Field, ...] = ("instructions", "purposes", "attributes")
_FIELD_BY_WORD = {word: field for field in _FIELDS for word in data.words(f"test_fields.{field}")}
_NAME_WORDS = {*_FIELD_BY_WORD, *data.words("test_fields.qualifiers")}
_COLUMN = pattern("|".join(data.phrases(f"report.{name}") for name in ("steps", "expected", "cases", "case_fields")))
_ENDS_IN_EXPECTED = pattern(rf"(.*?)\b{data.phrases('report.expected_results')}")
_LABELLED = pattern(r"(?s)\|?([^:：|\n]{1,60}?)(?:[:：|\n]| [-–—] |\Z)(.*)")
_KEYWORD = pattern(rf"(?is)\*\*({data.phrases('test_fields.keywords')})\*\* (.*)")
_NEXT_TEST_FIELD = pattern(r"\n| \| (?=\*\*)")
_OUTCOMES = data.words("test_fields.outcomes")
_RECORDS = data.words("test_fields.records")
_ORDERS = data.words("test_fields.orders")


def heading_key(prose: str) -> str:
    """A heading without its case, emphasis, emoji, numbering and closing punctuation."""
    text = plain(prose[:LONGEST_LINE])
    return text[end_of(_NUMBERING, text, 0) :].strip(" :：.")


def without_identifiers(prose: str, stand_in: str = "X") -> str:
    return _IDENTIFIER.sub(stand_in, prose)


def is_title(prose: str) -> bool:
    """Whether a report's first heading only names its subject, as "Incident review: the outage of 3 May" does."""
    if len(prose) > LONGEST_LINE:
        return False
    *names, subject = plain(_DATE.sub("X", without_identifiers(prose))).split(":")
    if any(names_a_finding(phrase_words(name)[-1:]) or not is_label(name) for name in names):
        return False
    explains = not _EXPLAINING.isdisjoint(phrase_words(subject)[:1]) and not has_new_figure(subject, "")
    return explains or _is_topic(subject)


def heads_references(key: str) -> bool:
    return _REFERENCES.fullmatch(key) is not None


def heads_metadata(key: str) -> bool:
    return _METADATA_HEADING.fullmatch(key) is not None


def heads_test_case(key: str) -> bool:
    return _TEST_CASE.match(key) is not None


def is_test_table(header: str, in_test_case: bool) -> bool:
    """Whether a table lists test cases.

    One telling column is enough under a test case's heading. Elsewhere, risks have priorities too.
    """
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
    """Whether a table's header is blank, as general as "Field | Value", or itself the first field."""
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


def is_stamp(text: str, *, in_footer: bool) -> bool:
    """Whether it says only when and by what the report was made. After a sure opening, the rest is a footer."""
    if len(text) > LONGEST_LINE:
        return False
    for field in _NEXT_FIELD.split(_DECORATION.sub("", text)):
        opening = _OPENING.match(field.strip())
        if not (opening and (in_footer or opening["sure"]) and _only_names(field.strip()[opening.end() :])):
            return False
        in_footer = True
    return True


def only_leads_in(prose: str) -> bool:
    """Whether a line leaves all to the items under it, as "The patch adds these checks:" does."""
    if len(prose) > LONGEST_LINE:
        return False
    text = plain(without_identifiers(prose))
    if signpost := _SIGNPOST.fullmatch(text):
        return _is_topic(signpost["topic"])
    if not (parts := _HAND_OVER.fullmatch(text)):
        return False
    subject = phrase_words(parts["subject"])
    is_one_thing = len(subject) <= _LONGEST_SUBJECT and _COORDINATORS.isdisjoint(subject[-1:])
    return is_one_thing and _is_topic(parts["subject"]) and _is_topic(parts["opener"] or "")


def _is_topic(text: str) -> bool:
    return is_label(text) and _ASSERTING.isdisjoint(phrase_words(text))


def _only_names(text: str) -> bool:
    """Whether a value has only dates, versions, and names that are capitalised or spelled as identifiers."""
    bare = _HOUR_OR_VERSION.sub("", without_identifiers(text, ""))
    tokens = _TOKEN.findall(bare)
    return (
        len(tokens) <= _LONGEST_STAMP
        and all(token in _STAMP_WORDS or not (token.isalpha() and token.islower()) for token in tokens)
        and _VERDICTS.isdisjoint(phrase_words(bare))
        and not has_new_figure(bare, "")
    )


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
        for index, line in enumerate(_NEXT_TEST_FIELD.split(segment.claim.prose.strip()[: 10 * LONGEST_LINE])):
            field, value = _labelled(line)
            if field and (index or is_new_block or "\n" in segment.space_before):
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
    """Whether a field records a result, as "Actual result: …" does, and so ends the plan."""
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
