"""`short-form`."""

from __future__ import annotations

from collections.abc import Iterator
from re import Match

from guardrail._text.patterns import end_of
from guardrail._types.claims import Span
from guardrail.legal._manual import form
from guardrail.legal._markup import ITALIC
from guardrail.legal._passage import HIDDEN, CitationText, Defect
from guardrail.legal._settings import LegalSettings
from guardrail.legal.checks._signals import starts_sentence

_ID = form("short_forms.id")
_CROSS_REFERENCE = form("short_forms.cross_reference")
_AFTER_SIGNAL = form("short_forms.after_signal")
_AFTER_WORD = form("short_forms.after_word")
_PINPOINT = form("short_forms.pinpoint")
_NO_PERIOD = form("short_forms.no_period")
_COMMA_AFTER_ID = form("short_forms.comma_after_id")
_NO_COMMA = form("short_forms.no_comma")
_FULL_CITATION = form("short_forms.full_citation")
_JOURNAL = form("short_forms.journal")
_CASE_NAME = form("short_forms.case_name")
_LEAD_IN = form("short_forms.lead_in")
_PROCEDURAL = form("short_forms.procedural")
_INTRODUCED = form("short_forms.introduced")


def short_forms(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    text = passage.unquoted
    for match in _ID.finditer(text):
        if not _AFTER_WORD.search(passage.before(match.start())) or _PINPOINT.match(text, match.end()):
            yield from _italicised(passage, match)
            yield from _id_form(passage, match)
    for match in _CROSS_REFERENCE.finditer(text):
        yield from _italicised(passage, match)
    for match in _NO_COMMA.finditer(text):
        comma = passage.replace(match.end(), match.end(), ",")
        yield Defect(match.end() - len(match[0].split()[-1]), match.end(), "a comma follows the note’s number", comma)
    for match in _NO_PERIOD.finditer(text):
        yield passage.rewrite(*match.span(), f"{match[0]}.", "“id.” ends with a period")
    for start, end in _italic_runs(passage) if settings.style == "academic" else ():
        yield from _case_name(passage, start, end)


def _italic_runs(passage: CitationText) -> list[Span]:
    """Parties in italics around a roman `v.` are one run."""
    runs: list[Span] = []
    for start, end in passage.runs_of(ITALIC):
        is_joined = runs and passage.text[runs[-1][1] : start].strip() == "v."
        runs.append((runs.pop()[0] if is_joined else start, end))
    return runs


def _italicised(passage: CitationText, match: Match[str]) -> Iterator[Defect]:
    if passage.lacks_italics(*match.span()):
        message = f"“{match[0]}” is in italics" + ", with its period" * match[0].endswith(".")
        yield Defect(*match.span(), message, passage.set_italic(*match.span(), True))


def _id_form(passage: CitationText, match: Match[str]) -> Iterator[Defect]:
    before = passage.before(match.start())
    if match[0][0] == "I" and _AFTER_SIGNAL.search(before):
        yield passage.rewrite(*match.span(), match[0].lower(), "“id.” is lowercase inside a citation sentence")
    elif match[0][0] == "i" and match.start() < 40 and not before.strip():
        yield passage.rewrite(*match.span(), match[0].capitalize(), "“Id.” is capitalized at the start of a sentence")
    if comma := _COMMA_AFTER_ID.match(passage.unquoted, match.end()):
        yield passage.rewrite(*comma.span(), "", "no comma stands between “id.” and its page or section")


def _case_name(passage: CitationText, run_start: int, run_end: int) -> Iterator[Defect]:
    """A name that is part of a sentence of the author's own, or of a short citation, keeps its italics."""
    text = passage.unquoted
    start = run_start + end_of(_LEAD_IN, text[run_start:run_end], 0)
    name = text[start:run_end].rstrip(", ")
    cited = _FULL_CITATION.match(text, start + len(name)) or _FULL_CITATION.match(text, start + len(name) + 1)
    if not cited or not _CASE_NAME.search(name) or HIDDEN in name or _JOURNAL.search(cited["reporter"] or ""):
        return
    if (authority := passage.authority_at(start)) and authority.kind in ("article", "book"):
        return
    introduced = _INTRODUCED.search(before := passage.before(start))
    if not (introduced or starts_sentence(passage, start)):
        return
    follows_signal = (
        introduced and introduced[0][0] != ";" and passage.is_italic(start - len(before) + len(before.rstrip(", ")) - 1)
    )
    if not (follows_signal or passage.clauses.is_nested(start) or passage.clauses.is_in_citation_sentence(start)):
        return
    first = run_start + len(text[run_start:start].rstrip())
    edges = [first]
    for phrase in _PROCEDURAL.finditer(name):
        edges += [start + phrase.start() + (phrase[0][0] == " "), start + phrase.end() - 1]
    if edges[1:2] == [start]:
        del edges[:2]
    parts = [passage.set_italic(a, b, False) for a, b in zip(edges[::2], [*edges[1::2], run_end], strict=True) if a < b]
    edits = None if None in parts else [edit for part in parts for edit in part or ()]
    yield Defect(start, start + len(name), "a case name in a full citation is not in italics", edits)
