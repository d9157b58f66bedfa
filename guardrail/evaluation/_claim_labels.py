"""Labels on single claims, and how well the gate's findings agree with them."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from guardrail._api import extract_citations
from guardrail._types.claims import Claim, Finding, Span
from guardrail._types.evidence import Evidence
from guardrail.loading._evidence import as_names
from guardrail.loading._rows import Row

KINDS = ("faulty", "uncited", "unsupported")


class ClaimLabel(NamedTuple):
    """Each verdict is `None` where the labels do not say."""

    span: Span
    is_faulty: bool | None
    is_uncited: bool | None
    """Of a claim with no citation, whether it needs one."""
    is_unsupported: bool | None


def read_claim_labels(row: Row, answer: str, evidence: Sequence[Evidence]) -> list[ClaimLabel]:
    given = row.unpacked("claims")
    if given is None:
        return []
    if not isinstance(given, list):
        raise row.fault("claims", 'must be a list of objects with "start" and "end"')
    labels = []
    for number, claim in enumerate(given, 1):
        try:
            labels.append(_label(claim, answer, evidence))
        except (TypeError, ValueError) as error:
            raise row.fault("claims", f"item {number}: {error}") from None
    return labels


def _label(claim: Any, answer: str, evidence: Sequence[Evidence]) -> ClaimLabel:
    start, end = (claim.get("start"), claim.get("end")) if isinstance(claim, dict) else (None, None)
    if type(start) is not int or type(end) is not int or not 0 <= start <= end <= len(answer):
        raise ValueError(f'"start" and "end" must be offsets into the answer, from 0 to {len(answer)}')
    needs_citation, supported = claim.get("needs_citation"), claim.get("supported")
    if not isinstance(needs_citation, bool | None) or not isinstance(supported, bool | None):
        raise ValueError('"needs_citation" and "supported" must be true, false or null')
    cites = as_names(claim["cites"]) if "cites" in claim else extract_citations(answer[start:end], evidence)
    is_uncited, is_unsupported = None if cites else needs_citation, None if supported is None else not supported
    # A true claim with no citation is not known to be sound until a label says that it needs none.
    return ClaimLabel(
        (start, end), is_unsupported or (is_unsupported if cites else is_uncited), is_uncited, is_unsupported
    )


def label_of_answer(labels: Sequence[ClaimLabel], claims: Iterable[Claim]) -> str | None:
    """One faulty claim makes an answer bad. It is good only if every claim in it is labelled as sound."""
    verdicts = {label.is_faulty for label in labels}
    if verdicts != {False}:
        return "bad" if True in verdicts else None
    labelled = Spans(label.span for label in labels)
    return "good" if all(labelled.fall_on(claim.span) for claim in claims if claim.needs_citation) else None


def count_claims(labels: Sequence[ClaimLabel], errors: Sequence[Finding]) -> Iterator[str]:
    """For each kind of fault, a key for each claim that is `labelled` with it, is `flagged`, or is both: `found`."""
    uncited = Spans(error.span for error in errors if error.rule == "uncited-claim")
    others = Spans(error.span for error in errors if error.rule != "uncited-claim")
    for label in labels:
        lacks_citation, has_other_fault = uncited.fall_on(label.span), others.fall_on(label.span)
        truths = (label.is_faulty, label.is_uncited, label.is_unsupported)
        flags = (lacks_citation or has_other_fault, lacks_citation, has_other_fault)
        for kind, is_true, is_flagged in zip(KINDS, truths, flags, strict=True):
            if is_true is not None:
                counted = {"judged": True, "labelled": is_true, "flagged": is_flagged, "found": is_true and is_flagged}
                yield from (f"{kind} {name}" for name, counts in counted.items() if counts)


class Spans:
    """Labels and findings cut sentences a little differently, so a brush at the edge does not count as a hit."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans = sorted(spans)
        self._middles = sorted(start + end for start, end in self._spans)
        self._reach: list[int] = []
        for _, end in self._spans:
            self._reach.append(max([end, *self._reach[-1:]]))

    def fall_on(self, span: Span) -> bool:
        """Whether the middle of one of them is in `span`, or the middle of `span` is in one of them."""
        start, end = span
        if bisect_left(self._middles, 2 * start) < bisect_left(self._middles, 2 * end):
            return True
        middle = (start + end) // 2
        before = bisect_left(self._spans, (middle + 1, 0))
        return before > 0 and self._reach[before - 1] > middle
