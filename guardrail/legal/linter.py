"""The checks that code can make alone, on one footnote and across a manuscript, and their fixes."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from guardrail.legal.checks.abbreviations import abbreviations, months
from guardrail.legal.checks.parentheticals import judge_initials, parenthetical_capitals
from guardrail.legal.checks.pinpoints import note_labels, page_ranges, section_signs
from guardrail.legal.checks.punctuation import (
    breaking_spaces,
    double_spaces,
    ellipses,
    final_period,
    placeholders,
    straight_quotes,
    unbalanced_marks,
)
from guardrail.legal.checks.references import references
from guardrail.legal.checks.reporters import courts, database_citations, incomplete_citations, pinpoints, reporters
from guardrail.legal.checks.short_forms import antecedents, short_forms
from guardrail.legal.checks.signals import signals
from guardrail.legal.checks.typeface import typefaces
from guardrail.legal.manual import expanded, table
from guardrail.legal.manuscript import Footnote, Manuscript, chapters
from guardrail.legal.model_review import Edit, apply_edits
from guardrail.legal.passage import CitationText, Defect
from guardrail.legal.settings import Config, LegalSettings, read_settings
from guardrail.text.patterns import pattern
from guardrail.types.claims import Finding, Severity, Span
from guardrail.types.errors import MAX_ANSWER_CHARACTERS, InputError, missing_extra

_SLIPS = [(pattern(expanded(slip["form"])), slip) for slip in table("slips").values()]
T = TypeVar("T")

ALSO = "; also, "
"""In a finding's help, this stands before each other fault that its fix mends."""
OTHER_RULE = " (rule "
"""This follows such a fault if it breaks another rule."""
_MAX_ROUNDS = 4
_Check = Callable[[CitationText, LegalSettings], Iterable[Defect]]
_FIXING: dict[str, _Check] = {
    "judge-initials": judge_initials,
    "court": courts,
    "month": months,
    "abbreviation": abbreviations,
    "section-sign": section_signs,
    "cross-reference": note_labels,
    "short-form": short_forms,
    "signal": signals,
    "typeface": typefaces,
    "page-range": page_ranges,
    "parenthetical-capital": parenthetical_capitals,
    "breaking-space": breaking_spaces,
    "ellipsis": ellipses,
    "double-space": double_spaces,
    "straight-quote": straight_quotes,
}
"""Where two would change the same character, the earlier one does."""
_CHECKS: dict[str, _Check] = {
    **_FIXING,
    "reporter": reporters,
    "pinpoint": pinpoints,
    "database-citation": database_citations,
    "incomplete-citation": incomplete_citations,
    "unbalanced-mark": unbalanced_marks,
    "placeholder": placeholders,
}
_RANKS = {rule: rank for rank, rule in enumerate(_FIXING)}


def slips(passage: CitationText, settings: LegalSettings) -> Iterator[tuple[str, Defect]]:
    """Each fault with its check."""
    for form, slip in _SLIPS:
        for match in form.finditer(passage.unquoted) if slip.get("style", settings.style) == settings.style else ():
            start, end = match.span("at")
            if passage.is_italic(start) and passage.is_in_title(start):
                continue
            if slip.get("before_title") and (passage.is_italic(start) or not passage.is_italic(match.end())):
                continue
            edits = passage.replace(start, end, slip["fix"]) if "fix" in slip else None
            yield slip["check"], Defect(start, end, slip["message"], edits, is_doubtful=edits is not None)


def faults_across(notes: Sequence[Footnote], settings: LegalSettings) -> list[list[tuple[str, Defect]]]:
    """For each footnote, its faults with their checks."""
    faults: list[list[tuple[str, Defect]]] = []
    for chapter in chapters(notes):
        manuscript, first = Manuscript(chapter, body_cites=settings.style == "practitioner"), len(faults)
        faults += [[*references(manuscript, position)] for position in range(len(chapter))]
        for position, check, fault in antecedents(manuscript):
            faults[first + position].append((check, fault))
    return faults


def also(message: str, number: str | None, leading_number: str | None) -> str:
    return message if number == leading_number else f"{message}{OTHER_RULE}{number})"


def is_fixed(finding: Finding) -> bool:
    return finding.severity == "error" and finding.fix is not None


def edits_of(findings: Iterable[Finding]) -> list[Edit]:
    return [Edit(*finding.span, finding.fix or "") for finding in findings if is_fixed(finding)]


def overlapping(items: Iterable[T], span_of: Callable[[T], Span]) -> Iterator[list[T]]:
    """Runs of items whose spans overlap, each led by the first and widest."""
    group: list[T] = []
    end = 0
    spanned = [(*span_of(item), item) for item in items]
    for start, stop, item in sorted(spanned, key=lambda entry: (entry[0], -entry[1])):
        if group and start >= end:
            yield group
            group = []
        group.append(item)
        end = max(end, stop)
    if group:
        yield group


def fold(earlier: list[Finding], fixed: str, later: list[Finding]) -> Iterator[Finding]:
    """Merge two rounds of fixes into one, with spans in the first text. `earlier` made `fixed`, which has `later`."""
    placed: list[tuple[Span, Finding, bool]] = [(finding.span, finding, True) for finding in later]
    shift = 0
    for finding in earlier:
        start = finding.span[0] + shift
        placed.append(((start, start + len(finding.fix or "")), finding, False))
        shift += _growth(finding)
    shift = 0
    # A deletion has no width in `fixed`. With its neighbours, it meets a later fix that starts or ends there.
    for group in overlapping(placed, lambda item: (item[0][0] - (item[1].fix == ""), item[0][1] + (item[1].fix == ""))):
        start, end = min(span[0] for span, _, _ in group), max(span[1] for span, _, _ in group)
        first = [finding for _, finding, is_later in group if not is_later]
        edits = edits_of(finding for _, finding, is_later in group if is_later)
        growth = sum(map(_growth, first))
        lead = first[0] if first else group[0][1]
        unsaid = (finding for _, finding, _ in group if finding.message not in lead.message + lead.help)
        others = [also(finding.message, finding.reference, lead.reference) for finding in unsaid]
        yield replace(
            lead,
            span=(start - shift, end - shift - growth),
            fix=apply_edits(fixed, edits, (start, end)),
            help=ALSO.join([lead.help, *dict.fromkeys(others)]),
        )
        shift += growth


def _growth(finding: Finding) -> int:
    return len(finding.fix or "") - (finding.span[1] - finding.span[0])


class _Located(NamedTuple):
    span: Span
    rule: str
    severity: Severity
    fault: Defect


def lint(text: str, *, config: Config = None) -> list[Finding]:
    """The faults in legal citations, in order. Each `fix` replaces its `span`, and no two fixes overlap.

    `config` is the path of a guardrail.toml, or its `[legal]` table. A warning is for a person to decide.
    """
    settings = read_settings(config)
    return find_faults(read_passage(text, settings), settings)


def fix(text: str, *, config: Config = None) -> str:
    """The text with the fix of every error made. Warnings are left as they are."""
    return apply_edits(text, edits_of(lint(text, config=config)))


def read_passage(text: str, settings: LegalSettings) -> CitationText:
    if not isinstance(text, str):
        raise InputError(f"the text must be a string, not {type(text).__name__}")
    if len(text) > MAX_ANSWER_CHARACTERS:
        raise InputError(f"the text is longer than {MAX_ANSWER_CHARACTERS:,} characters; pass one footnote at a time")
    return CitationText(text, underlining_counts=settings.style == "practitioner")


def find_faults(
    passage: CitationText, settings: LegalSettings, across: Iterable[tuple[str, Defect]] = (), *, is_whole: bool = False
) -> list[Finding]:
    """Run the checks on one passage.

    `across` are its faults that the rest of the manuscript showed, each with its check.

    Only a passage that is known to be a whole footnote must end as one.
    """
    ending = {"final-period": final_period} if is_whole else {}
    findings = _check(passage, settings, _CHECKS | ending, [*across, *slips(passage, settings)])
    errors = later = [*filter(is_fixed, findings)]
    for _ in range(_MAX_ROUNDS):
        if not later:
            break
        fixed = CitationText(apply_edits(passage.raw, edits_of(errors)), underlining_counts=passage.underlining_counts)
        if later := [*filter(is_fixed, _check(fixed, settings, _FIXING | ending))]:
            errors = list(fold(errors, fixed.raw, later))
    kept = [*errors, *(finding for finding in findings if finding.fix is None)]
    ends = [error.span[1] for error in errors]
    for warning in (finding for finding in findings if finding.fix is not None and not is_fixed(finding)):
        # A suggestion that overlaps a fix is kept as a plain warning.
        following = bisect_right(ends, warning.span[0])
        overlaps = following < len(errors) and errors[following].span[0] < warning.span[1]
        kept.append(replace(warning, fix=None) if overlaps else warning)
    return sorted(kept, key=lambda finding: finding.span)


def _check(
    passage: CitationText, settings: LegalSettings, checks: dict[str, _Check], known: Iterable[tuple[str, Defect]] = ()
) -> list[Finding]:
    faults, unchecked = [(rule, fault) for rule, fault in known if settings.level(rule) != "off"], []
    for rule, check in checks.items():
        if settings.level(rule) != "off":
            try:
                for fault in check(passage, settings):
                    faults.append((rule, fault))
            except ImportError:
                unchecked.append(rule)
    plain, by_severity = [], {"error": list[_Located](), "warning": []}
    for rule, fault in faults:
        severity = settings.level(rule) or ("error" if fault.edits is not None and not fault.is_doubtful else "warning")
        assert severity != "off"
        item = _Located(_span(passage, fault), rule, severity, fault)
        if fault.edits is None:
            plain.append([item])
        else:
            by_severity[severity].append(item)
    # What is left to a person must not ride along with a fix that is made without asking.
    groups = [group for items in by_severity.values() for group in overlapping(items, lambda item: item.span)]
    findings = [_finding(passage, group, settings) for group in (*plain, *groups)]
    if unchecked:
        advice = f"{missing_extra(f'the {unchecked[0]} check', 'legal')}; or switch the check off"
        findings.append(
            Finding("check-failed", "error", (0, 0), f"{' and '.join(unchecked)} could not be checked", advice)
        )
    return findings


def _span(passage: CitationText, fault: Defect) -> Span:
    start, end = passage.offsets[fault.start], passage.offsets[fault.end - 1] + 1
    for edit in fault.edits or ():
        start, end = edit.start if edit.start < start else start, edit.end if edit.end > end else end
    return start, end


def _finding(passage: CitationText, group: list[_Located], settings: LegalSettings) -> Finding:
    """One finding for fixes that overlap, under the rule of the widest."""
    lead, authority = group[0], settings.authority(group[0].rule)
    span, edits, advice = lead.span, lead.fault.edits, f"see {authority}"
    if len(group) > 1:
        span, edits = (span[0], max(item.span[1] for item in group)), [*_compatible(group)]
        others = {item.fault.message: settings.authority(item.rule).number for item in group}
        del others[lead.fault.message]
        advice = ALSO.join([advice, *(also(message, number, authority.number) for message, number in others.items())])
    return Finding(
        lead.rule,
        lead.severity,
        span,
        lead.fault.message,
        advice,
        0.5 if lead.fault.is_doubtful else 1.0,
        None if edits is None else apply_edits(passage.raw, edits, span),
        authority.number,
    )


def _compatible(group: list[_Located]) -> Iterator[Edit]:
    changed: set[int] = set()
    for item in sorted(group, key=lambda item: _RANKS.get(item.rule, len(_RANKS))):
        edits = item.fault.edits or []
        places = {place for edit in edits for place in range(edit.start, edit.end)}
        if changed.isdisjoint(places):
            changed |= places
            yield from edits
