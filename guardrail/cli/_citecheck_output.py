"""What `guardrail citecheck` shows the editor: diagnostics, counts, JSON, and the words of Word's comments."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from guardrail._types.claims import Finding, Severity
from guardrail.cli._diagnostics import print_findings
from guardrail.cli._terminal import console, printable
from guardrail.legal._markup import Styled
from guardrail.legal._report import Entry, Review, span_of
from guardrail.legal.documents import Note, Remark

_ROUTINE = ("breaking-space", "straight-quote", "double-space")


def print_as_json(reviewed: Sequence[tuple[Note, Review]], file: Path) -> None:
    """A footnote a line: with an indent, Python's encoder is several times slower."""
    lines = [json.dumps({"number": note.number, "text": note.text, **review}) for note, review in reviewed]
    head = json.dumps({"version": 1, "file": str(file), "complete": all(review["complete"] for _, review in reviewed)})
    print(f'{head[:-1]}, "footnotes": [', ",\n".join(lines), "]}", sep="\n")


def remarks_on(review: Review) -> list[Remark]:
    remarks = []
    for entries, is_made in ((review["errors"], True), (review["warnings"], False)):
        for entry in entries:
            reason = entry["description"].rstrip(".")
            parts = [f"{'Changed' if is_made else 'Please check'}: {reason}."]
            if not is_made and entry["fix"] and Styled(entry["fix"]).plain == entry["fix"]:
                parts.append(f"Suggested: “{entry['fix']}”.")
            if origin := _origin(entry):
                parts.append(f"This was {origin}.")
            remarks.append(Remark(span_of(entry), " ".join([*parts, f"({_reference(entry)}; {entry['error_type']})"])))
    return sorted(remarks)


def print_review(review: Review, note: Note, file: Path) -> None:
    place = f"{file}, {note.place}"
    findings = [*_without_repeats([_finding(entry, "error") for entry in review["errors"]])]
    findings += [_finding(entry, "warning") for entry in review["warnings"]]
    if findings:
        print_findings(sorted(findings, key=lambda finding: finding.span), note.text, place)
    for entry in review["dropped"]:
        change = " ".join(f"“{entry['current'][:80]}” to “{entry['correct'][:80]}”".splitlines())
        console().print(printable(f"dropped in {place}: {change} ({entry['reason']})\n"), style="dim")


def _without_repeats(findings: list[Finding]) -> Iterator[Finding]:
    """A footnote can need a dozen spaces and quotation marks, which would bury the rest."""
    repeats = Counter(finding.rule for finding in findings if finding.rule in _ROUTINE)
    for finding in findings:
        count = repeats.pop(finding.rule, 0)
        if count > 1:
            yield replace(finding, message=f"{finding.message} (and {count - 1} more in this footnote)")
        elif count or finding.rule not in _ROUTINE:
            yield finding


def _finding(entry: Entry, severity: Severity) -> Finding:
    fix = None if entry["fix"] is None else entry["fix"].replace("\u00a0", "°")
    origin = _origin(entry) or ("° stands for a non-breaking space" if fix != entry["fix"] else "")
    return Finding(
        entry["error_type"],
        severity,
        span_of(entry),
        entry["description"],
        origin,
        fix=fix,
        reference=_reference(entry),
    )


def summary(reviews: Sequence[Review]) -> str:
    def counted(number: int, noun: str) -> str:
        return f"{number} {noun}{'s' * (number != 1)}"

    errors, warnings = sum(len(r["errors"]) for r in reviews), sum(len(r["warnings"]) for r in reviews)
    parts = [f"{counted(len(reviews), 'footnote')}: {counted(errors, 'error')}, {counted(warnings, 'warning')}"]
    for role in ("primary", "fallback"):
        if answered := sum(review["answered_by"] == role for review in reviews):
            parts.append(f"the {role} model reviewed {answered}")
    if incomplete := sum(not review["complete"] for review in reviews):
        parts.append(f"{incomplete} incomplete")
    return "; ".join(parts)


def counts_by_rule(reviews: Sequence[Review]) -> str:
    """A table, with the most frequent rule first."""
    errors = Counter((entry["error_type"], _reference(entry)) for review in reviews for entry in review["errors"])
    warnings = Counter((entry["error_type"], _reference(entry)) for review in reviews for entry in review["warnings"])
    rows = [("check", "rule", "errors", "warnings")]
    for key, _ in (errors + warnings).most_common():
        check, rule = (" ".join(printable(name).split())[:40] for name in key)
        rows.append((check, rule, str(errors[key]), str(warnings[key])))
    checks, rules = (max(len(row[column]) for row in rows) for column in (0, 1))
    lines = [f"{row[0]:{checks}}  {row[1]:{rules}}  {row[2]:>6}  {row[3]:>8}\n" for row in rows]
    return "".join(lines) if len(rows) > 1 else ""


def _reference(entry: Entry) -> str:
    return f"Redbook {entry['rb_rule']}" if entry["rb_rule"] else f"Bluebook {entry['bluebook_rule']}"


def _origin(entry: Entry) -> str:
    is_models = entry["confidence"] < 1 and entry["found_by"] != "code"
    return f"suggested by the model, with confidence {entry['confidence']:.2f}" if is_models else ""
