"""`guardrail citecheck`, and what it shows the editor."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, cast, get_args

import typer

from guardrail.cli.arguments import AsJson, BaseUrl, Config
from guardrail.cli.diagnostics import print_findings
from guardrail.cli.terminal import BLOCKED, RELEASED, UNREACHABLE, complain, console, printable
from guardrail.io.writing import FileKind, check_output, write_file
from guardrail.legal.documents import Document, Markup, Note, Remark, open_document
from guardrail.legal.linter import OTHER_RULE
from guardrail.legal.markup import Styled
from guardrail.legal.report import Entry, Review, edits_for, span_of
from guardrail.legal.reviewer import Reviewer
from guardrail.legal.settings import SPACING_CHECKS, Style, read_settings
from guardrail.types.claims import Finding, Severity
from guardrail.types.errors import InputError, no_such

_ROUTINE = (*SPACING_CHECKS, "straight-quote")


def print_as_json(reviewed: Sequence[tuple[Note, Review]], file: Path) -> None:
    """Print one footnote on each line. With an indent, Python's encoder is several times slower."""
    lines = [json.dumps({"number": note.number, "text": note.text, **review}) for note, review in reviewed]
    head = json.dumps({"version": 1, "file": str(file), "complete": all(review["complete"] for _, review in reviewed)})
    print(f'{head[:-1]}, "footnotes": [', ",\n".join(lines), "]}", sep="\n")


def remarks_on(review: Review) -> list[Remark]:
    """The comments for a Word copy. A tracked change of spacing needs none, and those of quotation marks share one."""
    remarks, explained = [], set(SPACING_CHECKS)
    for entries, is_made in ((review["errors"], True), (review["warnings"], False)):
        for entry in entries:
            if is_made and entry["error_type"] in _ROUTINE and OTHER_RULE not in entry["description"]:
                if entry["error_type"] in explained:
                    continue
                explained.add(entry["error_type"])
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
    """Thin out repeated findings. A footnote can need a dozen spaces and quotation marks, which would bury the rest."""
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
        Path | None, typer.Option("--fix", metavar="OUT", help="Write a fixed copy; in .docx, tracked and commented.")
    ] = None,
    style: Annotated[
        str | None, typer.Option("--style", metavar="STYLE", help="academic (the default) or practitioner.")
    ] = None,
    comments_in_notes: Annotated[
        bool, typer.Option("--comments-in-notes", help="Put comments on the words themselves. For Word only.")
    ] = False,
    as_json: AsJson = False,
    config: Config = None,
    base_url: BaseUrl = None,
) -> None:
    """Check the legal citations in a manuscript's footnotes."""
    if style is not None and style not in get_args(Style):
        raise no_such("style", style, get_args(Style))
    settings = read_settings(config)
    settings = replace(settings, style=cast("Style", style or settings.style))
    underlining_counts = settings.style == "practitioner"
    document = open_document(file, underlining_counts=underlining_counts, comments_in_notes=comments_in_notes)
    chosen = _select(document.notes, footnotes, file)
    inputs = [file, rules, config, Path(settings.rules) if settings.rules else None]
    if fix:  # before any model is called, so that a slip does not cost the whole run
        check_output(fix, _kind_of_copy(file, fix), inputs=inputs)
    with closing(Reviewer(settings, model, fallback, rules, base_url)) as reviewer:
        reviews = _review_each(reviewer, document.notes, [*chosen], file, shows_progress=model is not None)
    if fix:  # before printing, which a closed pipe would cut short
        with write_file(fix, _kind_of_copy(file, fix), inputs=inputs) as copy:
            copy.buffer.write(_marked_up(document, reviews))
    if as_json:
        print_as_json([(chosen[index], review) for index, review in reviews.items()], file)
    else:
        for index, review in reviews.items():
            print_review(review, chosen[index], file)
        console().print(counts_by_rule([*reviews.values()]) + summary([*reviews.values()]))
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


def _kind_of_copy(file: Path, out: Path) -> FileKind:
    ending = file.suffix.lower()
    if (out.suffix.lower() == ".docx") != (ending == ".docx"):
        raise InputError(f"{out}: the copy has the format of {file}; give --fix a name with the same ending")
    if ending == ".docx":
        return FileKind("a Word file", (ending,))
    return FileKind("a text file", (".txt", ".md", ".markdown", *filter(None, [ending])))


def _review_each(
    reviewer: Reviewer, notes: list[Note], chosen: list[int], file: Path, *, shows_progress: bool
) -> dict[int, Review]:
    reviews: Iterable[Review] = reviewer.review_notes(notes, chosen)
    if shows_progress and (terminal := console(stderr=True)).is_terminal:
        from rich.progress import track

        reviews = track(reviews, "Reviewing", total=len(chosen), console=terminal, transient=True)
    try:
        return dict(zip(chosen, reviews, strict=True))
    except InputError as error:
        raise InputError(f"{file}, {error}") from None


def _marked_up(document: Document, reviews: dict[int, Review]) -> bytes:
    markups = {
        index: Markup([*edits_for(review["errors"], document.notes[index].text)], remarks_on(review))
        for index, review in reviews.items()
    }
    return document.marked_up(markups)


def _exit_code(reviews: list[Review]) -> int:
    unanswered = [review["attempts"] for review in reviews if review["attempts"] and not review["answered_by"]]
    if any(all(call["outcome"] == "unreachable" for call in calls) for calls in unanswered):
        return UNREACHABLE
    return RELEASED if all(review["complete"] and review["is_correct"] for review in reviews) else BLOCKED
