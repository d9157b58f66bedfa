"""The rows of a suite as cases (schemas/case.schema.json), with their IDs and their labels on single claims.

They are checked here and not by the schema, which would take longer than the gate and could not name a CSV column.
"""

from __future__ import annotations

import hashlib
import json
import sqlite3
import weakref
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from guardrail._api import extract_citations
from guardrail._options import PROFILE_NAMES
from guardrail.engine.judging import JudgeModel
from guardrail.io.files import Path
from guardrail.io.resources import schema_validator
from guardrail.loading.columns import Columns, is_blank, plain_name
from guardrail.loading.evidence import EVIDENCE_NAMES, as_names, evidence_of, names_of
from guardrail.loading.exports import ANSWER_HOLDERS, plain_rows
from guardrail.loading.history import Turn, turns_of
from guardrail.loading.json import OnBadRow, stop, unpack
from guardrail.loading.rows import Row, kind_of, read_rows, without_point
from guardrail.types.claims import Claim, Finding, Span
from guardrail.types.errors import InputError, no_such
from guardrail.types.evidence import Evidence
from guardrail.types.version import FORMAT_VERSION

_TABLES = """
CREATE TABLE lines (name BLOB PRIMARY KEY, line) WITHOUT ROWID;
CREATE TABLE defaults (name BLOB PRIMARY KEY, uses) WITHOUT ROWID;
"""
KINDS = ("faulty", "uncited", "unsupported")
STATUSES = ("grounded", "refused", "trimmed", "blocked", "neutral")

_EXPECTATIONS = ("status", "rules", "cited_sources")
# The policy, and nothing that reads or writes outside the suite: a suite may come from anyone.
_OPTIONS = (
    *("coverage", "on_block", "release", "repairs", "severity", "refusal", "prompt", "exempt_sections", "harmless"),
    *("support", "support_block_below", "support_warn_below", "conversation"),
)
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_NAMES = {
    "version": "",
    "id": "/ case_id question_id",
    "question": "user_input / input query",
    **EVIDENCE_NAMES,
    "evidence": f"{EVIDENCE_NAMES['evidence']} retrieved_docs retrieved_documents source_documents",
    "history": "",
    "answerable": "",
    "tags": "/ tag",
    "profile": "",
    "options": "",
    **{f"options.{name}": "" for name in _OPTIONS},
    "expect": "",
    **{f"expect.{name}": f"expected_{name}" for name in _EXPECTATIONS},
}
QUESTION_COLUMNS = Columns("question", _NAMES)
CASE_COLUMNS = Columns(
    "answer",
    {
        **_NAMES,
        "answer": "response actual_output / output",
        "model": "/ model_name",
        **dict.fromkeys(("label", "claims", "lookups", "verdicts", "fault", "prompt_digest"), ""),
    },
    ANSWER_HOLDERS,
)


class CaseIds:
    """Gives cases their IDs. Those in use are kept in SQLite, so that a million cases need little memory."""

    def __init__(self) -> None:
        self._store = sqlite3.connect("", check_same_thread=False)  # any thread may collect it
        weakref.finalize(self, self._store.close)
        self._store.executescript(_TABLES)

    def give(self, name: str, default: str, model: str, path: Path, line: int) -> str:
        """A case with no `name` gets its `default`, numbered if that has been given before."""
        if not name:
            key = _key(model, default)
            uses = 1 + sum(uses for (uses,) in self._store.execute("SELECT uses FROM defaults WHERE name = ?", [key]))
            self._store.execute("REPLACE INTO defaults VALUES (?, ?)", (key, uses))
            name = default if uses == 1 else f"{default}-{uses}"
        key = _key(model, name)
        if not self._store.execute("INSERT OR IGNORE INTO lines VALUES (?, ?)", (key, line)).rowcount:
            [(first,)] = self._store.execute("SELECT line FROM lines WHERE name = ?", [key])
            raise InputError(f'{path}: line {line}: id: "{name}" is also on line {first}; give each row its own')
        return name


def _key(model: str, name: str) -> bytes:
    return repr((model, name)).encode()


class ClaimLabel(NamedTuple):
    """Each verdict is `None` where the labels do not say."""

    span: Span
    is_faulty: bool | None
    is_uncited: bool | None
    """Of a claim with no citation, whether it needs one."""
    is_unsupported: bool | None


def read_claim_labels(row: Row, answer: str, evidence: Sequence[Evidence]) -> list[ClaimLabel]:
    given = row.unpacked("claims")
    if given is None:
        return []
    if not isinstance(given, list):
        raise row.fault("claims", 'must be a list of objects with "start" and "end"')
    labels = []
    for number, claim in enumerate(given, 1):
        try:
            labels.append(_label(claim, answer, evidence))
        except (TypeError, ValueError) as error:
            raise row.fault("claims", f"item {number}: {error}") from None
    return labels


def _label(claim: Any, answer: str, evidence: Sequence[Evidence]) -> ClaimLabel:
    start, end = (claim.get("start"), claim.get("end")) if isinstance(claim, dict) else (None, None)
    if type(start) is not int or type(end) is not int or not 0 <= start <= end <= len(answer):
        raise ValueError(f'"start" and "end" must be offsets into the answer, from 0 to {len(answer)}')
    needs_citation, supported = claim.get("needs_citation"), claim.get("supported")
    if not isinstance(needs_citation, bool | None) or not isinstance(supported, bool | None):
        raise ValueError('"needs_citation" and "supported" must be true, false or null')
    cites = as_names(claim["cites"]) if "cites" in claim else extract_citations(answer[start:end], evidence)
    is_uncited, is_unsupported = None if cites else needs_citation, None if supported is None else not supported
    # A true claim with no citation is not known to be sound until a label says that it needs none.
    return ClaimLabel(
        (start, end), is_unsupported or (is_unsupported if cites else is_uncited), is_uncited, is_unsupported
    )


def label_of_answer(labels: Sequence[ClaimLabel], claims: Iterable[Claim]) -> str | None:
    """The answer's label, from those of its claims.

    One faulty claim makes an answer bad. It is good only if every claim in it is labelled as sound.
    """
    verdicts = {label.is_faulty for label in labels}
    if verdicts != {False}:
        return "bad" if True in verdicts else None
    labelled = Spans(label.span for label in labels)
    return "good" if all(labelled.fall_on(claim.span) for claim in claims if claim.needs_citation) else None


def count_claims(labels: Sequence[ClaimLabel], errors: Sequence[Finding]) -> Iterator[str]:
    """For each kind of fault, a key for each claim that is `labelled` with it, is `flagged`, or is both: `found`."""
    uncited = Spans(error.span for error in errors if error.rule == "uncited-claim")
    others = Spans(error.span for error in errors if error.rule != "uncited-claim")
    for label in labels:
        lacks_citation, has_other_fault = uncited.fall_on(label.span), others.fall_on(label.span)
        truths = (label.is_faulty, label.is_uncited, label.is_unsupported)
        flags = (lacks_citation or has_other_fault, lacks_citation, has_other_fault)
        for kind, is_true, is_flagged in zip(KINDS, truths, flags, strict=True):
            if is_true is not None:
                counted = {"judged": True, "labelled": is_true, "flagged": is_flagged, "found": is_true and is_flagged}
                yield from (f"{kind} {name}" for name, counts in counted.items() if counts)


class Spans:
    """Spans to compare with others. Labels and findings cut sentences differently, so a slight overlap is no hit."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans = sorted(spans)
        self._middles = sorted(start + end for start, end in self._spans)
        self._reach: list[int] = []
        for _, end in self._spans:
            self._reach.append(max([end, *self._reach[-1:]]))

    def fall_on(self, span: Span) -> bool:
        """Whether the middle of one of them is in `span`, or the middle of `span` is in one of them."""
        start, end = span
        if bisect_left(self._middles, 2 * start) < bisect_left(self._middles, 2 * end):
            return True
        middle = (start + end) // 2
        before = bisect_left(self._spans, (middle + 1, 0))
        return before > 0 and self._reach[before - 1] > middle


class Case(NamedTuple):
    """One recorded answer with its question, evidence and labels. The answer is missing until it is recorded."""

    id: str
    """Blank until `CaseIds` has given it one."""
    place: str
    question: str
    evidence: Sequence[Evidence]
    tags: tuple[str, ...]
    profile: str | None
    options: Mapping[str, Any]
    expect: Mapping[str, Any]
    answer: str = ""
    model: str = ""
    label: str | None = None
    claims: Sequence[ClaimLabel] = ()
    lookups: Any = None
    fault: str | None = None
    history: Sequence[Turn] = ()
    """The turns before the question."""
    answerable: bool | None = None
    verdicts: Mapping[str, Any] | None = None
    """The judge's, as they were recorded."""
    judge: JudgeModel | None = None
    """The judge that the command names, which takes the place of recorded verdicts."""

    @property
    def can_be_judged(self) -> bool:
        return self.judge is not None or self.verdicts is not None


def suite_rows(
    path: Path, on_progress: Callable[[int], object] | None = None, on_bad_row: OnBadRow = stop
) -> Iterator[tuple[int, Any]]:
    is_empty = True

    def report(error: InputError) -> None:
        nonlocal is_empty
        is_empty = False
        on_bad_row(error)

    for row in plain_rows(read_rows(path, CASE_COLUMNS, on_progress, report), path, CASE_COLUMNS, report):
        is_empty = False
        yield row
    if is_empty:
        raise InputError(f"{path}: the suite has no cases; add a row with an answer and its evidence")


def read_cases(path: Path, profile: str, on_bad_row: OnBadRow = stop) -> Iterator[Case]:
    names = CaseIds()
    for line, values in suite_rows(path, on_bad_row=on_bad_row):
        try:
            case = read_case(Row(path, line, values, CASE_COLUMNS), profile)
            name = names.give(case.id, default_id(case), case.model, path, line)
        except InputError as error:
            on_bad_row(error)
        else:
            yield case._replace(id=name)


def read_case(row: Row, profile: str) -> Case:
    """Read a row as a case. `profile` is used where the row names none."""
    row.require("answer")
    answer = _answer(row, profile)
    case = read_question(row, answer)
    if (case.profile or profile) != "report":
        row.require("evidence")
    if not (answer or case.question or case.evidence or case.expect):
        raise row.fault("answer", "blank, and so are the question and the evidence; remove the row if it is no case")
    label = row.get("label")
    label = label.strip().lower() if isinstance(label, str) else label
    if label not in ("good", "bad", None):
        raise row.fault("label", 'must be "good" or "bad"; rename the column if it means something else')
    return case._replace(
        answer=answer,
        model=row.text("model").strip(),
        label=label,
        claims=read_claim_labels(row, answer, case.evidence),
        lookups=row.unpacked("lookups"),
        fault=_fault(row, answer),
        verdicts=_verdicts(row),
    )


def read_question(row: Row, answer: str | None = None) -> Case:
    version = without_point(str(row.get("version")).strip())
    if version.isdecimal() and version != str(FORMAT_VERSION):  # a log's "2.3.1" is its application's
        raise row.fault("version", f"only format {FORMAT_VERSION} can be read; upgrade guardrail, or rename the column")
    profile = _profile(row)
    if profile and profile not in PROFILE_NAMES:
        raise row.fault("profile", no_such("profile", profile, PROFILE_NAMES))
    return Case(
        without_point(row.text("id").strip()),
        row.place,
        row.text("question"),
        evidence_of(row, answer),
        tuple(dict.fromkeys(names_of(row, "tags") or ())),
        profile or None,
        _options(row),
        _expectation(row),
        history=_history(row),
        answerable=_answerable(row),
    )


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:12]


def default_id(case: Case) -> str:
    """An ID for a row with none. Unlike a line number, it survives new rows, a new answer and a change of format."""
    return "" if case.id else f"case-{digest(case.question or case.answer)}"


def _profile(row: Row) -> str:
    return row.text("profile").strip().lower()


def _answer(row: Row, profile: str) -> str:
    given = row.values[row.keys["answer"]]
    if given is None:
        raise row.fault("answer", 'null; record the answer, or write "" if the model said nothing')
    # A log may hold a review as the object that it was parsed into.
    if isinstance(given, dict) and (_profile(row) or profile) == "review":
        return json.dumps(given, ensure_ascii=False)
    return row.text("answer")


def _fault(row: Row, answer: str) -> str | None:
    """The recorder's `fault`. Labelled sets use that name for a wrong passage of the answer, which is ignored."""
    fault = row.text("fault").strip()
    return None if fault in answer else fault


def _verdicts(row: Row) -> Mapping[str, Any] | None:
    """The judge's recorded verdicts. Other tools use the same name, so only those with our digest count."""
    try:
        given = unpack(row.get("verdicts"))
    except ValueError:
        return None
    if not isinstance(given, dict) or "digest" not in given:
        return None
    if not schema_validator("verdicts").is_valid(given):
        raise row.fault("verdicts", "not as the recorder wrote them; record the case again, or remove the field")
    return given


def _history(row: Row) -> list[Turn]:
    try:
        return turns_of(unpack(row.get("history")))
    except ValueError:  # some application's own column
        return []


def _answerable(row: Row) -> bool | None:
    if (given := row.get("answerable")) is None:
        return None
    if (spelling := without_point(str(given).strip().lower())) not in _BOOLEANS:
        raise row.fault("answerable", "must be true or false; rename the column if it means something else")
    return _BOOLEANS[spelling]


def _members(row: Row, field: str, given: object, names: Sequence[str]) -> dict[str, Any]:
    """An object's members, together with those that were flattened into columns such as `expect.status`."""
    if not isinstance(given, dict | None):
        raise row.fault(field, f'must be an object such as {{"{names[0]}": …}}, not {kind_of(given)}')
    members = {}
    for key, value in (given or {}).items():
        name = next((name for name in names if plain_name(name) == plain_name(str(key))), None)
        if name is None:
            raise row.fault(field, no_such("key", key, names))
        members[name] = value
    for column in row.keys:
        if column.startswith(f"{field}.") and not is_blank(value := row.get(column)):
            members[column.removeprefix(f"{field}.")] = value
    for key, value in row.values.items():
        if key.startswith(f"{field}.") and key not in row.keys.values() and not is_blank(value):
            name, _, rule = key.removeprefix(f"{field}.").partition(".")
            if not key.startswith("options.severity.") or not isinstance(members.get(name, {}), dict):
                raise row.fault(field, no_such("key", name, names))
            members[name] = {**members.get(name, {}), rule: value}
    return {name: value for name, value in members.items() if not is_blank(value)}


def _options(row: Row) -> dict[str, Any]:
    options = _members(row, "options", row.unpacked("options"), _OPTIONS)
    for name, value in options.items():
        try:
            if isinstance(value, str) and name not in ("refusal", "prompt"):
                is_scalar = name in ("repairs", "conversation") or name.endswith("_below")
                options[name] = json.loads(value.lower().replace(",", ".")) if is_scalar else unpack(value.strip())
        except ValueError:
            raise row.fault("options", f"{name} cannot be read; write it as JSON") from None
    return options


def _expectation(row: Row) -> dict[str, Any]:
    given = row.unpacked("expect")
    expect = _members(row, "expect", {"status": given} if isinstance(given, str) else given, _EXPECTATIONS)
    if "status" in expect:
        expect["status"] = str(expect["status"]).strip().lower()
        if expect["status"] not in STATUSES:
            raise row.fault("expect", no_such("status", expect["status"], STATUSES))
    for name in ("rules", "cited_sources"):
        try:
            if name in expect:
                expect[name] = as_names(unpack(expect[name]))
        except (TypeError, ValueError) as error:
            raise row.fault("expect", f"{name}: {error}") from None
    return expect
