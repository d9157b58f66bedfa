"""The attribute stage: which sources stand behind each claim, under each setting of `coverage`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, Protocol, TypeAlias

from guardrail.engine.chain import Context, failure
from guardrail.engine.steps import Steps
from guardrail.reading.attaching import MarkerStyle
from guardrail.reading.segments import Segment
from guardrail.types.claims import Claim, Finding, Span, changed
from guardrail.types.errors import LimitExceeded

SourceIds: TypeAlias = tuple[str, ...]


_MOST_NEAR = 20


class Checker(NamedTuple):
    """What attribution needs of the gate."""

    context: Context
    validate: Callable[[list[Segment]], Steps[None]]
    """The next stage. It gives each segment its verdict."""
    report: Callable[[list[Finding]], None]
    is_large: Callable[[Sequence[Claim]], bool]
    """Whether checking these claims must be kept off the event loop."""


class Attribution:
    """Attributes the claims of one draft. In this base class, each claim stands on its own markers."""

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
            and segment.role not in ("source", "decline")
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
    """Withhold the claims that waited for a marker which then failed.

    A stream in small chunks would stop before them, and the size of chunks must not change what is released.
    """
    if any(segment.verdict == "failed" and not is_unmarked(segment) for segment in group):
        for segment in filter(is_unmarked, group):
            segment.verdict = "failed"


class Unmarked(NamedTuple):
    claim: Claim
    near: SourceIds
    """The sources that its paragraph, list or table cites."""
    before: SourceIds = ()
    """Those that the last marker before it names: where to look first among the rest."""


class Verifier(Protocol):
    def back(self, wanted: Sequence[Unmarked], context: Context) -> Steps[Mapping[Span, SourceIds]]:
        """Find sources for claims with no marker, and return those of each claim that is verified."""


class _Block:
    """What is attributed together: a paragraph, list or table."""

    def __init__(self, style: MarkerStyle, last_cited: SourceIds) -> None:
        self.segments: list[Segment] = []
        self.style = style
        """Of the last marker up to its end."""
        self.last_cited = last_cited

    def add(self, segment: Segment) -> None:
        self.segments.append(segment)
        if _lends(segment):
            self.style, self.last_cited = MarkerStyle(segment.claim), segment.claim.cited_sources[:_MOST_NEAR]

    def ends_before(self, segment: Segment) -> bool:
        return bool(self.segments) and segment.group != self.segments[-1].group and segment.kind != "reasoning"

    def unmarked(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.verdict is None]

    def cited(self) -> SourceIds:
        names = {name: None for segment in filter(_lends, self.segments) for name in segment.claim.cited_sources}
        return tuple(islice(names, _MOST_NEAR))


class VerifiedAttribution(Attribution):
    def __init__(self, verifier: Verifier, *, strips: bool) -> None:
        self._verifier = verifier
        self._strips = strips
        self._open = _Block(MarkerStyle(None), ())

    def settle(self, segments: list[Segment], checker: Checker, *, ends_part: bool, ends_draft: bool) -> Steps[None]:
        ended = []
        for segment in segments:
            if self._open.ends_before(segment):
                ended.append(self._close())
            self._open.add(segment)
        if ends_part or ends_draft:
            ended.append(self._close())
        yield from checker.validate([s for s in segments if not is_unmarked(s) or s.claim.cited_sources])
        try:
            yield from self._attribute(ended, checker.context)
        except LimitExceeded:
            raise
        except Exception as error:
            checker.report([failure("uncited-claim", error, s.claim.span) for block in ended for s in block.unmarked()])
        yield from checker.validate([segment for block in ended for segment in block.unmarked()])
        if not self._strips:
            for block in ended:
                withhold_beside_failure(block.segments)

    def _close(self) -> _Block:
        ended = self._open
        self._open = _Block(ended.style, ended.last_cited)
        return ended

    def _attribute(self, ended: list[_Block], context: Context) -> Steps[None]:
        wanted = [
            Unmarked(segment.claim, near, block.last_cited)
            for block, near in ((block, block.cited()) for block in ended)
            for segment in block.unmarked()
        ]
        backing = (yield from self._verifier.back(wanted, context)) if wanted else {}
        for block in ended:
            for segment in block.unmarked():
                names = backing.get(segment.claim.span, ())
                # There may be no place for a marker at which a reader would see it as one.
                segment.attachment = block.style.attach(segment, names, context.evidence) if names else None
                if segment.attachment:
                    segment.claim = changed(segment.claim, cited_sources=names, attached=True)


def _lends(segment: Segment) -> bool:
    claim = segment.claim
    return bool(claim.markers and claim.cited_sources) and segment.role not in ("source", "decline")
