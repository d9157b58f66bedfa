"""`guardrail citecheck`."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, cast, get_args

import typer

from guardrail._types.errors import InputError, no_such
from guardrail.cli._arguments import AsJson, BaseUrl, Config
from guardrail.cli._citecheck_output import counts_by_rule, print_as_json, print_review, remarks_on, summary
from guardrail.cli._terminal import BLOCKED, RELEASED, UNREACHABLE, complain, console, printable
from guardrail.legal._report import Review, edits_for
from guardrail.legal._review import Reviewer
from guardrail.legal._settings import Style, read_settings
from guardrail.legal.documents import Document, Markup, Note, open_document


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
    if fix:
        _check_destination(fix, file, [path for path in (rules, config) if path])
    with closing(Reviewer(settings, model, fallback, rules, base_url)) as reviewer:
        reviews = _review_each(reviewer, document.notes, [*chosen], file, shows_progress=model is not None)
    if fix:  # before printing, which a closed pipe would cut short
        _write_copy(document, reviews, fix)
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


def _check_destination(out: Path, file: Path, other_inputs: list[Path]) -> None:
    """Before any model is called, so that a slip does not cost the whole run."""
    if out.exists() and any(path.exists() and out.samefile(path) for path in (file, *other_inputs)):
        raise InputError(f"{out}: is an input, which is never changed; give --fix another name")
    if (out.suffix.lower() == ".docx") != (file.suffix.lower() == ".docx"):
        raise InputError(f"{out}: the copy has the format of {file}; give --fix a name with the same ending")
    if (out.exists() and not out.is_file()) or not os.access(out.parent, os.W_OK):
        raise InputError(f"{out}: cannot be written; give --fix a file name in a folder that exists")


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


def _write_copy(document: Document, reviews: dict[int, Review], out: Path) -> None:
    markups = {
        index: Markup([*edits_for(review["errors"], document.notes[index].text)], remarks_on(review))
        for index, review in reviews.items()
    }
    data = document.marked_up(markups)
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
