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


class _Block:
    """What is attributed together: a paragraph, list or table."""

    def __init__(self, style: MarkerStyle, last_cited: Names) -> None:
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

    def cited(self) -> Names:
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
    return bool(claim.markers and claim.cited_sources) and segment.role not in ("source", "gap")
