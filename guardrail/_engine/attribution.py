"""The attribute stage: which sources stand behind each claim. A marker's reach is its own claim, or further."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from guardrail._engine.chain import Context
from guardrail._engine.steps import Steps
from guardrail._types.claims import Claim, Finding
from guardrail._types.copying import changed
from guardrail.parsing._segments import Segment


class Checker(NamedTuple):
    """The gate's side of attribution."""

    context: Context
    validate: Callable[[list[Segment]], Steps[None]]
    """The next stage. It gives each segment its verdict."""
    report: Callable[[list[Finding]], None]
    is_large: Callable[[Sequence[Claim]], bool]
    """Whether checking these claims must be kept off the event loop."""


class Attribution:
    """One draft's. Here, each claim stands on its own markers."""

    lends_citations = False
    """Whether a claim may be released with no marker, on the strength of one near it."""

    def settle(self, segments: list[Segment], checker: Checker, *, ends_part: bool, ends_draft: bool) -> Steps[None]:
        """Hand each segment on once its sources are known. How the draft is cut must not change what they are."""
        if segments:
            yield from checker.validate(segments)

    def drop_uncovered(self, segments: Sequence[Segment]) -> None:
        """After claims have failed late, fail those that cannot be released without them."""


class LeftToJudge(Attribution):
    """A claim with no marker is not validated here. The judge's stage finds its sources, and validates it then."""

    def settle(self, segments: list[Segment], checker: Checker, *, ends_part: bool, ends_draft: bool) -> Steps[None]:
        yield from checker.validate([s for s in segments if not is_uncited(s)])


class Inheritance(Attribution):
    """A claim with no marker waits for the end of its paragraph or answer, and takes the citations found there."""

    lends_citations = True

    def __init__(self, *, is_whole_answer: bool, strips: bool, blocks_unknown_ids: bool) -> None:
        self._is_whole_answer = is_whole_answer
        self._strips = strips
        self._blocks_unknown_ids = blocks_unknown_ids
        self._open: list[Segment] = []

    def settle(self, segments: list[Segment], checker: Checker, *, ends_part: bool, ends_draft: bool) -> Steps[None]:
        groups = [self._open]
        for segment in segments:
            if groups[-1] and self._reach(segment) != self._reach(groups[-1][-1]):
                groups.append([])
            groups[-1].append(segment)
        self._open = [] if ends_draft or (ends_part and not self._is_whole_answer) else groups.pop()
        cited = [segment for segment in segments if not is_unmarked(segment)]
        if self._strips:  # only what passes may lend its citations
            yield from checker.validate(cited)
            cited = []
        heirs = [heir for group in groups for heir in self._inherit(group)]
        yield from checker.validate(sorted(cited + heirs, key=lambda segment: segment.claim.span))
        if not self._strips:
            for group in groups:
                withhold_beside_failure(group)

    def drop_uncovered(self, segments: Sequence[Segment]) -> None:
        left = {
            (self._reach(segment), name)
            for segment in segments
            if segment.verdict == "passed"
            for marker in segment.claim.markers
            for name in marker.known
        }
        for segment in segments:
            claim = segment.claim
            if not claim.markers and any((self._reach(segment), name) not in left for name in claim.cited_sources):
                segment.verdict = "failed"

    def _reach(self, segment: Segment) -> int:
        return 0 if self._is_whole_answer else segment.group

    def _inherit(self, group: list[Segment]) -> list[Segment]:
        """Give the group's citations to its claims that have none, and return those that are yet to be checked."""
        heirs = [segment for segment in group if segment.verdict is None and is_unmarked(segment)]
        donors = [
            segment.claim
            for segment in group
            if segment.claim.markers
            and segment.role not in ("source", "gap")
            and segment.kind not in ("header", "heading")
            and not (self._strips and segment.verdict == "failed")
            and (segment.role != "structure" or self._is_whole_answer)
        ]
        inherited = tuple({name: None for donor in donors for name in donor.cited_sources})
        is_invented = not inherited and any(marker.unknown for donor in donors for marker in donor.markers)
        if is_invented and self._blocks_unknown_ids:
            for heir in heirs:  # the invented ID is the one fault
                heir.verdict = "failed"
            return []
        for heir in heirs:
            heir.claim = changed(heir.claim, cited_sources=heir.claim.cited_sources or inherited)
        return heirs


def is_unmarked(segment: Segment) -> bool:
    return segment.claim.needs_citation and not segment.claim.markers


def is_uncited(segment: Segment) -> bool:
    """Whether it needs sources and has none. An invented ID is a fault of its own."""
    claim = segment.claim
    return claim.needs_citation and not claim.cited_sources and not any(marker.unknown for marker in claim.markers)


def withhold_beside_failure(group: Sequence[Segment]) -> None:
    """In small chunks, a stream stops at a failed marker before the claims that waited for it. So must it in large."""
    if any(segment.verdict == "failed" and not is_unmarked(segment) for segment in group):
        for segment in filter(is_unmarked, group):
            segment.verdict = "failed"
