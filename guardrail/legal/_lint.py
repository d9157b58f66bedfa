"""The checks that code can make alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from guardrail._types.claims import Finding, Severity, Span
from guardrail._types.errors import InputError, missing_extra
from guardrail._types.limits import MAX_ANSWER_CHARACTERS
from guardrail.legal._cascade import edits_of, fold, is_fixed, overlapping
from guardrail.legal._passage import CitationText, Defect
from guardrail.legal._settings import Config, LegalSettings, read_settings
from guardrail.legal.checks._abbreviations import abbreviations
from guardrail.legal.checks._capitals import parenthetical_capitals
from guardrail.legal.checks._dockets import judge_initials
from guardrail.legal.checks._quotes import straight_quotes
from guardrail.legal.checks._ranges import page_ranges
from guardrail.legal.checks._short_forms import short_forms
from guardrail.legal.checks._signals import signals
from guardrail.legal.checks._spaces import breaking_spaces
from guardrail.parsing._review import Edit, apply_edits

_MAX_ROUNDS = 4
_CHECKS: dict[str, Callable[[CitationText, LegalSettings], Iterable[Defect]]] = {
    "judge-initials": judge_initials,
    "abbreviation": abbreviations,
    "short-form": short_forms,
    "signal": signals,
    "page-range": page_ranges,
    "parenthetical-capital": parenthetical_capitals,
    "breaking-space": breaking_spaces,
    "straight-quote": straight_quotes,
}
"""Where two would change the same character, the earlier one does."""


class _Located(NamedTuple):
    span: Span
    rule: str
    severity: Severity
    fault: Defect


def lint(text: str, *, config: Config = None) -> list[Finding]:
    """The faults in legal citations, in order. Each `fix` replaces its `span`, and no two fixes overlap.

    `config` is the path of a guardrail.toml, or its `[legal]` table. A warning is for a person to decide.
    """
    return find_faults(read_passage(text), read_settings(config))


def fix(text: str, *, config: Config = None) -> str:
    """The text with the fix of every error made. Warnings are left as they are."""
    return apply_edits(text, edits_of(lint(text, config=config)))


def read_passage(text: str) -> CitationText:
    if not isinstance(text, str):
        raise InputError(f"the text must be a string, not {type(text).__name__}")
    if len(text) > MAX_ANSWER_CHARACTERS:
        raise InputError(f"the text is longer than {MAX_ANSWER_CHARACTERS:,} characters; pass one footnote at a time")
    return CitationText(text)


def find_faults(passage: CitationText, settings: LegalSettings) -> list[Finding]:
    findings = _check(passage, settings)
    errors = later = [*filter(is_fixed, findings)]
    for _ in range(_MAX_ROUNDS):
        if not later:
            break
        fixed = apply_edits(passage.raw, edits_of(errors))
        if later := [*filter(is_fixed, _check(CitationText(fixed), settings))]:
            errors = list(fold(errors, fixed, later))
    offered = [*errors, *(finding for finding in findings if finding.fix is not None and not is_fixed(finding))]
    groups = overlapping(offered, lambda finding: finding.span)
    kept = [finding for group in groups for finding in [*filter(is_fixed, group)] or group]
    return sorted([*kept, *(finding for finding in findings if finding.fix is None)], key=lambda finding: finding.span)


def _check(passage: CitationText, settings: LegalSettings) -> list[Finding]:
    findings, located = [], []
    for rule, check in _CHECKS.items():
        if (level := settings.level(rule)) == "off":
            continue
        try:
            for fault in check(passage, settings):
                is_certain = not fault.is_doubtful and fault.edits is not None
                severity = level or ("error" if is_certain else "warning")
                located.append(_Located(_span(passage, fault), rule, severity, fault))
        except ImportError:
            advice = f"{missing_extra(f'the {rule} check', 'legal')}; or switch the check off"
            findings.append(Finding("check-failed", "error", (0, 0), f"{rule} could not be checked", advice))
    groups = [[item] for item in located if item.fault.edits is None]
    groups += overlapping((item for item in located if item.fault.edits is not None), lambda item: item.span)
    return findings + [_finding(passage, group, settings) for group in groups]


def _span(passage: CitationText, fault: Defect) -> Span:
    edits = fault.edits or []
    start, end = passage.offsets[fault.start], passage.offsets[fault.end - 1] + 1
    return min([start, *(edit.start for edit in edits)]), max([end, *(edit.end for edit in edits)])


def _finding(passage: CitationText, group: list[_Located], settings: LegalSettings) -> Finding:
    """Fixes that overlap become one, under the rule of the widest."""
    # What is left to a person must not ride along with a fix that is made without asking.
    group = [item for item in group if item.severity == "error"] or group
    lead, authority = group[0], settings.authority(group[0].rule)
    span = (lead.span[0], max(item.span[1] for item in group))
    others = dict.fromkeys(item.fault.message for item in group if item.fault.message != lead.fault.message)
    return Finding(
        lead.rule,
        lead.severity,
        span,
        lead.fault.message,
        "; also, ".join([f"see {authority}", *others]),
        0.5 if lead.fault.is_doubtful else 1.0,
        None if lead.fault.edits is None else apply_edits(passage.raw, _compatible(group), span),
        authority.number,
    )


def _compatible(group: list[_Located]) -> Iterator[Edit]:
    changed: set[int] = set()
    for item in sorted(group, key=lambda item: list(_CHECKS).index(item.rule)):
        edits = item.fault.edits or []
        places = {place for edit in edits for place in range(edit.start, edit.end)}
        if changed.isdisjoint(places):
            changed |= places
            yield from edits
