"""One fix can reveal another fault. Folding those into the first findings makes fixing once enough."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from guardrail._types.claims import Finding, Span
from guardrail.parsing._review import Edit, apply_edits

T = TypeVar("T")

ALSO = "; also, "
"""In a finding's help, this stands before each other fault that its fix mends."""


def also(message: str, number: str | None, leading_number: str | None) -> str:
    return message if number == leading_number else f"{message} (rule {number})"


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
    """`earlier` made `fixed`, in which `later` were found. Gives the fixes of both, with spans in the first text."""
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
