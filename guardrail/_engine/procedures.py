"""A numbered list may be a procedure, so a step that is stripped leaves its number and a mark of the gap."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from guardrail._text.patterns import pattern
from guardrail._types.claims import Claim
from guardrail.parsing._segments import Segment

GAP = "[…]"
_STEP_NUMBER = pattern(r"(?<![\d.])\d{1,9}(?=[.)]\s)")


@dataclass
class _Procedure:
    indent: int
    number: int
    is_shown: bool = False
    is_interrupted: bool = False
    """Whether a paragraph has come since its last step, so that only the next number continues it."""


class Procedures:
    """Keeping the numbers would not be enough, since Markdown renders 1, 3, 4 as 1, 2, 3."""

    def __init__(self) -> None:
        self._nested: list[_Procedure] = []
        self._within: dict[Segment, tuple[_Procedure, ...]] = {}
        self._steps: dict[Segment, _Procedure] = {}

    def track(self, segment: Segment) -> None:
        nested = self._nested
        if segment.kind == "item" and segment.prefix:
            while nested and nested[-1].indent > segment.level:
                nested.pop()
            if found := _STEP_NUMBER.search(segment.prefix):
                self._steps[segment] = self._procedure_of(int(found[0]), segment.level)
        elif segment.kind not in ("item", "reasoning", "code", "fence") and segment.level == 0 and segment.claim.text:
            del nested[1:]
            for procedure in nested:
                procedure.is_interrupted = True
        self._within[segment] = tuple(procedure for procedure in nested if not procedure.is_interrupted)

    def _procedure_of(self, number: int, indent: int) -> _Procedure:
        last = self._nested.pop() if self._nested and self._nested[-1].indent == indent else None
        if last is None or (last.is_interrupted and number != last.number + 1):
            last = _Procedure(indent, number)
        last.number, last.is_interrupted = number, False
        self._nested.append(last)
        return last

    def with_gaps(self, segments: Sequence[Segment]) -> Iterator[Segment]:
        """`segments` are all that were tracked since the last call. A list of which nothing is left leaves no gaps."""
        kept = [s for s in segments if s.verdict != "failed" and s.kind != "reasoning" and s.claim.text]
        for segment in kept:
            for procedure in self._within[segment]:
                procedure.is_shown = True
        kept_blocks, gap_block = {segment.block for segment in kept}, None
        steps, self._steps, self._within = self._steps, {}, {}
        for segment in segments:
            if segment in steps and steps[segment].is_shown and segment.block not in kept_blocks:
                gap_block, mark = segment.block, Claim(segment.claim.span, GAP, (), False)
                yield replace(segment, claim=mark, role="structure", verdict="passed", attachment=None)
            elif segment.block != gap_block or not segment.claim.text:
                yield segment
