"""The rows of a suite as cases (schemas/case.schema.json).

They are checked here and not by the schema, which would take longer than the gate and could not name a CSV column.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from guardrail._io.files import Path
from guardrail._io.resources import schema_validator
from guardrail._options import PROFILE_NAMES
from guardrail._types.errors import InputError, no_such
from guardrail._types.evidence import Evidence
from guardrail._types.version import FORMAT_VERSION
from guardrail.evaluation._claim_labels import ClaimLabel, read_claim_labels
from guardrail.evaluation._names import Names
from guardrail.loading._cells import unpack
from guardrail.loading._columns import Columns, is_blank, plain_name
from guardrail.loading._evidence import EVIDENCE_NAMES, as_names, evidence_of, names_of
from guardrail.loading._exports import ANSWER_HOLDERS, plain_rows
from guardrail.loading._faults import OnBadRow, stop
from guardrail.loading._history import Turn, turns_of
from guardrail.loading._rows import Row, kind_of, read_rows, without_point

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


class Case(NamedTuple):
    """Before its answer is recorded, a question."""

    id: str
    """Blank until `Names` has given it one."""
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
    names = Names()
    for line, values in suite_rows(path, on_bad_row=on_bad_row):
        try:
            case = read_case(Row(path, line, values, CASE_COLUMNS), profile)
            name = names.give(case.id, default_id(case), case.model, path, line)
        except InputError as error:
            on_bad_row(error)
        else:
            yield case._replace(id=name)


def read_case(row: Row, profile: str) -> Case:
    """`profile` is that of a case which names none."""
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
    """Unlike a line number, it survives new rows, a new answer and a change of file format."""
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
    """Labelled sets use the name for the answer's wrong passage. The recorder's fault never quotes the answer."""
    fault = row.text("fault").strip()
    return None if fault in answer else fault


def _verdicts(row: Row) -> Mapping[str, Any] | None:
    """Other tools keep their own verdicts under this name. Ours have a digest."""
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
