"""`short-form`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from re import Match

from guardrail._text.patterns import end_of, pattern
from guardrail._types.claims import Span
from guardrail.legal._markup import ITALIC
from guardrail.legal._passage import HIDDEN, CitationText, Defect
from guardrail.legal._settings import LegalSettings
from guardrail.legal.checks._signals import SIGNALS, starts_sentence

_ID = pattern(r"(?<![\w./-])(?:[Ii]d|[Ii]bid)\.(?!\w)")
_CROSS_REFERENCE = pattern(r"(?<![\w-])(?:[Ss]upra|[Ii]nfra)(?![\w-])")
_INTRODUCER = rf"(?:{SIGNALS}|citing|quoting|with|and|(?:in|by|nom\.))"
_AFTER_SIGNAL = pattern(rf"(?i)(?:;|\b(?:{SIGNALS}|citing|quoting),?)\s+\Z")
_AFTER_WORD = pattern(rf"(?i)\b(?!{_INTRODUCER}\s)[a-z]++\s\Z")
_PINPOINT = pattern(r",? (?:at [\d*]|[§¶])")
_NO_PERIOD = pattern(r"(?<![\w./-])(?:Id|(?<=; )id|(?<=ee )id)(?=,? at [\d*])")
_COMMA_AFTER_ID = pattern(r",(?= at [\d*])")
_NO_COMMA = pattern(r"\bnotes? ++\d++(?= at [\d*xvi]| [§¶])")
_FULL_CITATION = pattern(
    r",? (?:\d{1,4} (?P<reporter>(?:(?:[A-Z][\w.’'&]*+|\d++(?:d|th|nd|rd)\b|&) ){1,5})[\d_]++|Nos?\. ++[\w:-]++)"
)
_JOURNAL = pattern(r"Rev\.|\bJ\.(?<!N\.J\.)(?<!M\.J\.)|\bQ\.|Pol[’']y|Law|Journal")
_CASE_NAME = pattern(r"\svs?\.\s|\A(?:In re|Ex parte) ")
_LEAD_IN = pattern(
    rf"(?i)(?:[\s,;.]*+(?:{SIGNALS}|with|and|(?:aff|rev)[’'][dg]|(?:\w++ ){{1,2}}(?-i:in|by)|sub nom\.)"
    r"(?![\w.]),?(?=\s))*+[\s,;.]*+"
)
_PROCEDURAL = pattern(r"\A(?:In re|Ex parte) | ex rel\. ")
_INTRODUCED = pattern(
    rf"(?i)(?:;|\b(?:{SIGNALS}|citing|quoting|, with|, and|nom\.|(?:aff|rev)[’'][dg]|ed (?:in|by)),?)\s+\Z"
)
_SENTENCE_GOES_ON = pattern(
    r"[^();]{0,60}\([^()]{0,60}\),? "
    r"(?!(?:aff|rev|cert|with|and|overrul|abrog|vacat|quoted|cited|super|reh|modif|amend|as )\w*)[a-z]"
)
_ITALIC_RUN = re.compile(b"\x01+")
_ITALIC_BIT = bytes(style & ITALIC for style in range(256))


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
    for start, end in _italic_runs(passage):
        yield from _case_name(passage, start, end)


def _italic_runs(passage: CitationText) -> list[Span]:
    """Parties in italics around a roman `v.` are one run."""
    runs: list[Span] = []
    for run in _ITALIC_RUN.finditer(passage.styles.translate(_ITALIC_BIT)):
        is_joined = runs and passage.text[runs[-1][1] : run.start()].strip() == "v."
        runs.append((runs.pop()[0] if is_joined else run.start(), run.end()))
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
        yield passage.rewrite(*comma.span(), "", "no comma stands between “id.” and “at”")


def _case_name(passage: CitationText, run_start: int, run_end: int) -> Iterator[Defect]:
    """A name that is part of a sentence of the author's own, or of a short citation, keeps its italics."""
    text = passage.unquoted
    start = run_start + end_of(_LEAD_IN, text[run_start:run_end], 0)
    name = text[start:run_end].rstrip(", ")
    cited = _FULL_CITATION.match(text, start + len(name)) or _FULL_CITATION.match(text, start + len(name) + 1)
    if not cited or not _CASE_NAME.search(name) or HIDDEN in name or _JOURNAL.search(cited["reporter"] or ""):
        return
    is_subject = starts_sentence(passage, start) and _SENTENCE_GOES_ON.match(text, cited.end())
    if not (_INTRODUCED.search(passage.before(start)) or (starts_sentence(passage, start) and not is_subject)):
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
