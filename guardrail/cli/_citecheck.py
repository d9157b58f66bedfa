"""`guardrail citecheck`."""

from __future__ import annotations

import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from guardrail._types.claims import Finding, Severity
from guardrail._types.errors import InputError
from guardrail.cli._arguments import AsJson, BaseUrl, Config
from guardrail.cli._diagnostics import print_findings
from guardrail.cli._terminal import BLOCKED, RELEASED, UNREACHABLE, complain, console, print_json, printable
from guardrail.legal._report import Entry, Review, edits_for, span_of
from guardrail.legal._review import Reviewer
from guardrail.legal._settings import read_settings
from guardrail.legal.documents import Document, Note, open_document

_ROUTINE = ("breaking-space", "straight-quote")


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Footnotes in text, Markdown or .docx; - is stdin.")],
    model: Annotated[str | None, typer.Option("--model", metavar="NAME", help="Also have a model review.")] = None,
    fallback: Annotated[
        str | None, typer.Option("--fallback-model", metavar="NAME", help="Asked when --model fails three times.")
    ] = None,
    rules: Annotated[Path | None, typer.Option("--rules", metavar="FILE", help="The journal's rule file.")] = None,
    footnotes: Annotated[
        str | None, typer.Option("--footnotes", metavar="RANGE", help="Only these, such as 78-115 or 3,7,10-12.")
    ] = None,
    fix: Annotated[
        Path | None, typer.Option("--fix", metavar="OUT", help="Write a fixed copy; in .docx, as tracked changes.")
    ] = None,
    as_json: AsJson = False,
    config: Config = None,
    base_url: BaseUrl = None,
) -> None:
    """Check the legal citations in a manuscript's footnotes."""
    document = open_document(file)
    chosen = _select(document.notes, footnotes, file)
    if fix:
        _check_destination(fix, file, [path for path in (rules, config) if path])
    with closing(Reviewer(read_settings(config), model, fallback, rules, base_url)) as reviewer:
        reviews = _review_each(reviewer, chosen, file, shows_progress=model is not None)
    if fix:  # before printing, which a closed pipe would cut short
        _write_copy(document, reviews, fix)
    if as_json:
        listed = [{"number": chosen[n].number, "text": chosen[n].text, **review} for n, review in reviews.items()]
        print_json(
            {"version": 1, "file": str(file), "complete": all(r["complete"] for r in listed), "footnotes": listed}
        )
    else:
        for index, review in reviews.items():
            _print_review(review, chosen[index], file)
        console().print(_summary(list(reviews.values())))
        if fix:
            console().print(printable(f"wrote {fix}"))
    for reason in dict.fromkeys(review["notes"] for review in reviews.values() if not review["complete"]):
        complain(reason)
    raise typer.Exit(_exit_code(list(reviews.values())))


def _select(notes: list[Note], wanted: str | None, file: Path) -> dict[int, Note]:
    """By their positions in the document."""
    if wanted is None:
        return dict(enumerate(notes))
    chosen: dict[int, Note] = {}
    for part in wanted.split(","):
        match = re.fullmatch(r"\s*(\d{1,6})(?:\s*[-–]\s*(\d{1,6}))?\s*", part)
        numbers = range(int(match[1]), int(match[2] or match[1]) + 1) if match else ()
        if not numbers:
            raise InputError(f"--footnotes {wanted!r} is not a range; write it in full, as in 78-115 or 3,7,10-12")
        found = {index: note for index, note in enumerate(notes) if note.number is not None and note.number in numbers}
        if not found:
            present = [note.number for note in notes if note.number is not None] or [0]
            raise InputError(f"{file}: has no footnote {part.strip()}; they run from {min(present)} to {max(present)}")
        chosen |= found
    return dict(sorted(chosen.items()))


def _check_destination(out: Path, file: Path, other_inputs: list[Path]) -> None:
    """Before any model is called, so that a slip does not cost the whole run."""
    if out.exists() and any(path.exists() and out.samefile(path) for path in (file, *other_inputs)):
        raise InputError(f"{out}: is an input, which is never changed; give --fix another name")
    if (out.suffix.lower() == ".docx") != (file.suffix.lower() == ".docx"):
        raise InputError(f"{out}: the copy has the format of {file}; give --fix a name with the same ending")
    if (out.exists() and not out.is_file()) or not os.access(out.parent, os.W_OK):
        raise InputError(f"{out}: cannot be written; give --fix a file name in a folder that exists")


def _review_each(reviewer: Reviewer, notes: dict[int, Note], file: Path, *, shows_progress: bool) -> dict[int, Review]:
    from rich.progress import track

    reviews, terminal = {}, console(stderr=True)
    is_quiet = not (shows_progress and terminal.is_terminal)
    for index, note in (
        notes.items() if is_quiet else track(notes.items(), "Reviewing", console=terminal, transient=True)
    ):
        try:
            reviews[index] = reviewer.review(note.text)
        except InputError as error:
            raise InputError(f"{_place(note, file)}: {error}") from None
    return reviews


def _place(note: Note, file: Path) -> str:
    return f"{file}, {'unnumbered text' if note.number is None else f'footnote {note.number}'}"


def _print_review(review: Review, note: Note, file: Path) -> None:
    findings = [*_without_repeats([_finding(entry, "error") for entry in review["errors"]])]
    findings += [_finding(entry, "warning") for entry in review["warnings"]]
    if findings:
        print_findings(sorted(findings, key=lambda finding: finding.span), note.text, _place(note, file))
    for entry in review["dropped"]:
        change = " ".join(f"“{entry['current'][:80]}” to “{entry['correct'][:80]}”".splitlines())
        console().print(printable(f"dropped in {_place(note, file)}: {change} ({entry['reason']})\n"), style="dim")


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
    reference = f"Redbook {entry['rb_rule']}" if entry["rb_rule"] else f"Bluebook {entry['bluebook_rule']}"
    is_models = entry["confidence"] < 1 and entry["found_by"] != "code"
    origin = f"suggested by the model, with confidence {entry['confidence']:.2f}" if is_models else ""
    fix = None if entry["fix"] is None else entry["fix"].replace("\u00a0", "°")
    origin = origin or ("° stands for a non-breaking space" if fix != entry["fix"] else "")
    return Finding(
        entry["error_type"], severity, span_of(entry), entry["description"], origin, fix=fix, reference=reference
    )


def _summary(reviews: list[Review]) -> str:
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


def _write_copy(document: Document, reviews: dict[int, Review], out: Path) -> None:
    fixes = {index: [*edits_for(review["errors"], document.notes[index].text)] for index, review in reviews.items()}
    data = document.with_fixes(fixes)
    # By way of another file, so that a failure leaves an earlier copy whole.
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        draft = Path(folder, out.name)
        draft.write_bytes(data)
        draft.replace(out)


def _exit_code(reviews: list[Review]) -> int:
    unanswered = [review["attempts"] for review in reviews if review["attempts"] and not review["answered_by"]]
    if any(all(call["outcome"] == "unreachable" for call in calls) for calls in unanswered):
        return UNREACHABLE
    return RELEASED if all(review["complete"] and review["is_correct"] for review in reviews) else BLOCKED
