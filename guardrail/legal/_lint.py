"""The checks that code can make alone."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from guardrail._types.claims import Finding, Severity, Span
from guardrail._types.errors import InputError, missing_extra
from guardrail._types.limits import MAX_ANSWER_CHARACTERS
from guardrail.legal._cascade import ALSO, also, edits_of, fold, is_fixed, overlapping
from guardrail.legal._passage import CitationText, Defect
from guardrail.legal._settings import Config, LegalSettings, read_settings
from guardrail.legal.checks._abbreviations import abbreviations
from guardrail.legal.checks._capitals import parenthetical_capitals
from guardrail.legal.checks._dates import months
from guardrail.legal.checks._dockets import judge_initials
from guardrail.legal.checks._plurals import note_labels, section_signs
from guardrail.legal.checks._punctuation import double_spaces, ellipses, final_period, placeholders, unbalanced_marks
from guardrail.legal.checks._quotes import straight_quotes
from guardrail.legal.checks._ranges import page_ranges
from guardrail.legal.checks._reporters import courts, database_citations, pinpoints, reporters
from guardrail.legal.checks._short_forms import short_forms
from guardrail.legal.checks._signals import signals
from guardrail.legal.checks._spaces import breaking_spaces
from guardrail.legal.checks._typeface import typefaces
from guardrail.parsing._review import Edit, apply_edits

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
    "unbalanced-mark": unbalanced_marks,
    "placeholder": placeholders,
}
_RANKS = {rule: rank for rank, rule in enumerate(_FIXING)}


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
    """`across` are its faults that the rest of the manuscript showed, each with its check.

    Only a passage that is known to be a whole footnote must end as one.
    """
    ending = {"final-period": final_period} if is_whole else {}
    findings = _check(passage, settings, _CHECKS | ending, across)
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
        if not settings.checks or settings.level(rule) != "off":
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
    """Fixes that overlap become one, under the rule of the widest."""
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
