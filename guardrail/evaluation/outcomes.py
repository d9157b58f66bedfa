"""What one replayed case comes to: a small record to keep, and counts to add up."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from guardrail.engine.judging import RECORD_AGAIN
from guardrail.evaluation.cases import Case, Spans, count_claims, digest, label_of_answer
from guardrail.types.claims import Finding
from guardrail.types.result import Result

RELEASED_WHOLE = ("grounded", "neutral")
_CITATION_FAULTS = frozenset(
    ("unknown-id", "malformed-citation", "source-not-found", "source-mismatch", "stale-citation")
)


class Outcome(NamedTuple):
    """What one case came to. One is kept for every case, so it holds no text from the answer."""

    id: str
    status: str
    rules: tuple[str, ...]
    """Those with an error, sorted."""
    digest: str
    """Of the answer, so that a baseline can tell a new answer from a new verdict on the old one."""
    model: str = ""
    label: str | None = None
    mistake: str | None = None
    """`"leak"` or `"false-block"`."""
    has_expect: bool = False
    unmet: tuple[str, ...] = ()
    suite: str = ""
    line: int = 0
    is_over_refusal: bool = False
    lacks_verdicts: bool = False
    """Whether it needs a judge, and its recorded verdicts do not serve."""
    checked_by: str = "rules"
    rivals: tuple[Outcome, ...] = ()
    """Under the other policies that are compared, where any of them gives another status."""

    @property
    def is_wrong(self) -> bool:
        return bool(self.unmet or self.mistake)

    @property
    def verdict(self) -> str:
        return f"{self.status} ({', '.join(self.rules)})" if self.rules else self.status


def score(case: Case, result: Result, profile: str) -> tuple[Outcome, Counter[str]]:
    errors = [finding for finding in result.findings if finding.severity == "error"]
    rules = tuple(sorted({error.rule for error in errors}))
    label = label_of(case, result)
    mistake = mistake_of(case, label, result.status)
    is_answerable = _is_answerable(case, label, result)
    is_over_refusal = is_answerable and result.status == "refused"
    unmet = tuple(_unmet(case.expect, result, rules))
    counts = Counter(_citation_counts(result, case.profile or profile))
    counts.update(filter(None, ("cases", result.status, label, mistake)))
    counts.update(failed=bool(unmet), expect=bool(case.expect), answerable=is_answerable, declined=is_over_refusal)
    if result.findings:
        counts.update(f"{finding.severity}s:{finding.rule}" for finding in result.findings)
        counts.update({f"cases:{finding.rule}" for finding in result.findings})
    if case.claims:
        counts.update(count_claims(case.claims, errors))
    counts.update(lacks_verdicts=lacks_verdicts(result))
    counts[f"checked by:{result.checked_by}"] = 1
    counts.update(result.judge_usage._asdict() if result.judge_usage else {})
    outcome = Outcome(
        case.id,
        result.status,
        rules,
        digest(case.answer),
        case.model,
        label,
        mistake,
        bool(case.expect),
        unmet,
        is_over_refusal=is_over_refusal,
        lacks_verdicts=bool(counts["lacks_verdicts"]),
        checked_by=result.checked_by,
    )
    return outcome, counts


def lacks_verdicts(result: Result) -> bool:
    return any(finding.severity == "error" and finding.message == RECORD_AGAIN for finding in result.findings)


def label_of(case: Case, result: Result) -> str | None:
    return case.label or _label_expected(case.expect.get("status")) or label_of_answer(case.claims, result.claims)


def _is_answerable(case: Case, label: str | None, result: Result) -> bool:
    """Whether the evidence is known to hold an answer: one is expected, a good one was given, or a refusal is bad."""
    if case.answerable is not None:
        return case.answerable
    if case.expect.get("status") in ("grounded", "refused", "neutral"):
        return bool(case.expect["status"] == "grounded")
    if case.expect.get("cited_sources"):
        return True
    if result.status == "refused":
        return case.label == "bad"
    return label == "good" and any(claim.needs_citation for claim in result.claims)


def _label_expected(status: str | None) -> str | None:
    return None if status is None else "bad" if status in ("blocked", "trimmed") else "good"


def mistake_of(case: Case, label: str | None, status: str) -> str | None:
    if label == "bad" and status in RELEASED_WHOLE:
        return "leak"
    expected = case.expect.get("status")
    is_withheld = status in ("blocked", "trimmed") or (status == "refused" and expected in RELEASED_WHOLE)
    return "false-block" if label == "good" and is_withheld else None


def _unmet(expect: Mapping[str, Any], result: Result, rules: Sequence[str]) -> Iterator[str]:
    got = {"status": result.status, "rules": list(rules), "cited_sources": list(result.cited_sources)}
    for name, value in got.items():
        if name in expect and (wanted := sorted(set(expect[name])) if name == "rules" else expect[name]) != value:
            yield f"expected {name} {_spell(wanted)}, got {_spell(value)}"


def _spell(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _citation_counts(result: Result, profile: str) -> dict[str, int]:
    """A claim with an invented ID counts as cited, and its citation as invalid: one fault lowers one figure."""
    if profile == "review":
        return _review_counts(result)
    faults = [finding for finding in result.findings if _is_citation_fault(finding, profile)]
    disproved = Spans(fault.span for fault in faults) if faults else None
    needing = cited = valid = invalid = 0
    for claim in result.claims:
        if claim.needs_citation:
            needing += 1
            cited += bool(claim.markers or claim.cited_sources)
        for marker in claim.markers:
            if disproved and not marker.unknown and disproved.fall_on(marker.span):
                invalid += len(marker.known) or 1
            else:
                valid += len(marker.known)
                invalid += len(marker.unknown)
    invalid = max(invalid, len(result.invalid_citations))  # a marker on a line of its own is in no claim
    return {"needing": needing, "cited": cited, "valid": valid, "citations": valid + invalid}


def _is_citation_fault(finding: Finding, profile: str) -> bool:
    return finding.rule in _CITATION_FAULTS or (profile == "report" and finding.rule == "check-failed")


def _review_counts(result: Result) -> dict[str, int]:
    """A review's claims are its errors, and their citations the rules that they name."""
    unknown = Spans(finding.span for finding in result.findings if finding.rule == "unknown-id")
    cited = sum(bool(claim.cited_sources) or unknown.fall_on(claim.span) for claim in result.claims)
    valid = sum(len(claim.cited_sources) for claim in result.claims)
    invalid = len(result.invalid_citations)
    return {"needing": len(result.claims), "cited": cited, "valid": valid, "citations": valid + invalid}
