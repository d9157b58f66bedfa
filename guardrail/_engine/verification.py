"""`coverage="verified"`: a claim with no marker is attributed to a source that is verified to back it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple, Protocol, TypeAlias

from guardrail._engine.attribution import Attribution, Checker, is_unmarked, withhold_beside_failure
from guardrail._engine.chain import Context, failure
from guardrail._engine.steps import Steps
from guardrail._types.claims import Claim, Span
from guardrail._types.copying import changed
from guardrail._types.limits import LimitExceeded
from guardrail.parsing._attaching import MarkerStyle
from guardrail.parsing._segments import Segment

Names: TypeAlias = tuple[str, ...]

_MOST_SUMMED_UP = 12
_MOST_NEAR = 20


class Unmarked(NamedTuple):
    claim: Claim
    near: Names
    """The sources that its paragraph, list or table cites."""
    before: Names = ()
    """Those that the last marker before it names: where to look first among the rest."""


class Verifier(Protocol):
    def back(self, wanted: Sequence[Unmarked], context: Context) -> Steps[Mapping[Span, Names]]:
        """The sources of each claim that is verified."""

    def sum_up(self, claim: Claim, basis: Sequence[Claim], context: Context, *, is_opening: bool) -> Names:
        """The sources of a verdict or conclusion that only sums up some of `basis`; otherwise none."""


class _Stretch:
    """What is attributed together: a paragraph, list or table. An opening with no marker takes in the next one too."""

    def __init__(self, style: MarkerStyle, last_cited: Names, *, is_first: bool) -> None:
        self.segments: list[Segment] = []
        self.style = style
        """Of the last marker up to its end."""
        self.last_cited = last_cited
        self.is_first = is_first
        self.groups_with_claims: set[int] = set()
        self._has_marker = False

    def add(self, segment: Segment) -> None:
        self.segments.append(segment)
        if segment.role == "claim":
            self.groups_with_claims.add(segment.group)
        if _lends(segment):
            self._has_marker, self.style = True, MarkerStyle(segment.claim)
            self.last_cited = segment.claim.cited_sources[:_MOST_NEAR]

    def ends_before(self, segment: Segment) -> bool:
        if not self.segments or segment.group == self.segments[-1].group or segment.kind == "reasoning":
            return False
        return not self.is_first or len(self.groups_with_claims) > (0 if self._has_marker else 1)

    def unmarked(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.verdict is None]

    def near(self) -> dict[int, Names]:
        """By group. One that cites nothing has those of the stretch."""
        cited: dict[int, dict[str, None]] = {}
        for segment in filter(_lends, self.segments):
            cited.setdefault(segment.group, {}).update(dict.fromkeys(segment.claim.cited_sources))
        everywhere = {name: None for names in cited.values() for name in names}
        groups = {segment.group for segment in self.segments}
        return {group: tuple(islice(cited.get(group, everywhere), _MOST_NEAR)) for group in groups}


class VerifiedAttribution(Attribution):
    def __init__(self, verifier: Verifier, *, strips: bool) -> None:
        self._verifier = verifier
        self._strips = strips
        self._open = _Stretch(MarkerStyle(None), (), is_first=True)
        self._earlier: list[Segment] = []
        """The last claims of the stretches that are settled."""
        self._summaries: dict[Segment, list[Segment]] = {}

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
            yield from self._attribute(ended, checker)
        except LimitExceeded:
            raise
        except Exception as error:
            for segment in (segment for stretch in ended for segment in stretch.unmarked()):
                checker.report([failure("uncited-claim", error, segment.claim.span)])
            yield from checker.validate([segment for stretch in ended for segment in stretch.unmarked()])
        if not self._strips:
            for stretch in ended:
                withhold_beside_failure(stretch.segments)

    def drop_uncovered(self, segments: Sequence[Segment]) -> None:
        for summary, basis in self._summaries.items():
            if any(segment.verdict == "failed" for segment in basis):
                summary.verdict = "failed"

    def _close(self) -> _Stretch:
        ended = self._open
        self._open = _Stretch(ended.style, ended.last_cited, is_first=ended.is_first and not ended.groups_with_claims)
        return ended

    def _attribute(self, ended: list[_Stretch], checker: Checker) -> Steps[None]:
        context = checker.context
        wanted = [
            Unmarked(segment.claim, near[segment.group], stretch.last_cited)
            for stretch, near in ((stretch, stretch.near()) for stretch in ended if stretch.unmarked())
            for segment in stretch.unmarked()
        ]
        backing = (yield from self._verifier.back(wanted, context)) if wanted else {}
        yield from checker.validate(
            [
                segment
                for stretch in ended
                for segment in stretch.unmarked()
                if _attach(segment, backing.get(segment.claim.span, ()), stretch.style, context)
            ]
        )
        for stretch in ended:
            self._sum_up(stretch, context)
        yield from checker.validate([segment for stretch in ended for segment in stretch.unmarked()])
        self.drop_uncovered(())

    def _sum_up(self, stretch: _Stretch, context: Context) -> None:
        """The answer's first claim may be a verdict on those after it, and a paragraph's last a conclusion."""
        claims = [segment for segment in stretch.segments if segment.role == "claim"]
        for index, segment in enumerate(claims):
            if segment.verdict is not None or segment.kind != "text":
                continue
            is_opening = stretch.is_first and index == 0
            if is_opening:
                others = claims[1 : 1 + _MOST_SUMMED_UP]
            elif index + 1 == len(claims) or claims[index + 1].block != segment.block:
                others = [*self._earlier, *claims[max(0, index - _MOST_SUMMED_UP) : index]][-_MOST_SUMMED_UP:]
            else:
                continue
            basis = [other for other in others if other.claim.cited_sources and other not in self._summaries]
            names = self._verifier.sum_up(segment.claim, [s.claim for s in basis], context, is_opening=is_opening)
            if _attach(segment, names, stretch.style, context):
                self._summaries[segment] = basis
        self._earlier = [*self._earlier, *claims][-_MOST_SUMMED_UP:]


def _lends(segment: Segment) -> bool:
    claim = segment.claim
    return bool(claim.markers and claim.cited_sources) and segment.role not in ("source", "gap")


def _attach(segment: Segment, names: Names, style: MarkerStyle, context: Context) -> bool:
    """False where there are no sources, or no place for their marker that a reader would see as one."""
    segment.attachment = style.attach(segment, names, context.evidence) if names else None
    if segment.attachment:
        segment.claim = changed(segment.claim, cited_sources=names, attached=True)
    return segment.attachment is not None
