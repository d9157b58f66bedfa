"""The text that is cleared for release, and the map from offsets in the draft to offsets in the answer."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

from guardrail.engine.chain import Context
from guardrail.reading.segments import Attachment
from guardrail.types.caching import cached_property
from guardrail.types.citations import AnswerMark, CitedClaim, FixedCitations
from guardrail.types.claims import Claim, Span
from guardrail.types.evidence import Evidence

_QUESTION_READ = 500


class Placed(NamedTuple):
    claim: Claim
    start: int
    end: int
    attachment: Attachment | None = None
    is_source_list: bool = False
    is_claim: bool = True
    """False for markup, which is placed only for its markers' sake."""


class Output:
    def __init__(self, context: Context) -> None:
        self.length = 0
        self.placed: list[Placed] = []
        self._context = context
        self._pieces: list[str] = []
        self._given = 0

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    @property
    def given(self) -> str:
        """The text that a stream's reader already has."""
        return "".join(self._pieces[: self._given])

    def write(self, text: str) -> None:
        self._pieces.append(text)
        self.length += len(text)

    def give(self) -> str:
        text = "".join(self._pieces[self._given :])
        self._given = len(self._pieces)
        return text

    def layout(self, text: str, cuts: Sequence[Span]) -> LazyCitations:
        """The citations of `text`, which is the released part of the output with the sorted `cuts` taken out."""
        placed = self.placed if len(text) == self.length else [each for each in self.placed if each.end <= len(text)]
        return LazyCitations(text, placed if text else [], cuts, self._context)


class LazyCitations:
    """`Citations` that are worked out when they are first asked for."""

    def __init__(self, text: str, placed: Sequence[Placed], cuts: Sequence[Span], context: Context) -> None:
        edges = [0, *(edge for cut in cuts for edge in cut), len(text)]
        self.answer = "".join([text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)])
        self.released = tuple([each.claim.span for each in placed if each.is_claim])
        self._placed = placed
        self._cut_ends = [end for _, end in cuts]
        self._cut_lengths = [*accumulate((end - start for start, end in cuts), initial=0)]
        self._evidence, self._support, self._question = context.evidence, context.support, context.question
        self._verdicts = context._judging.verdicts if context._judging else {}

    def __reduce__(self) -> tuple[Any, ...]:
        return FixedCitations, tuple(FixedCitations.of(self))

    @cached_property
    def citations(self) -> tuple[CitedClaim, ...]:
        from guardrail.text.passages import passage_of

        passages = cache(lambda name: passage_of(self._evidence[name].text))

        def quote(claim: Claim, name: str) -> str:
            if verdict := self._verdicts.get(claim.span):
                return verdict.quotes.get(name, "")
            passage = passages(name)
            found = passage.quote_for(claim.prose, self._support.get(claim.span, (0, None))[1])
            # "Yes, you can" has its words in the question.
            return found or (passage.quote_for(self._question[-_QUESTION_READ:]) if claim.attached else "")

        return tuple(
            CitedClaim(
                name, self._span(each.start, each.end), quote(each.claim, name), name in each.claim._attached_sources
            )
            for each, name in self._uses()
            if each.is_claim
        )

    @cached_property
    def sources(self) -> tuple[Evidence, ...]:
        return tuple({name: self._evidence[name] for _, name in self._uses()}.values())

    @cached_property
    def marks(self) -> tuple[AnswerMark, ...]:
        marks: list[AnswerMark] = []
        for index, (claim, start, end, attachment, is_source_list, _) in enumerate(self._placed):
            if is_source_list:  # with the bullet before it
                marks.append(AnswerMark(self._span(self._placed[index - 1].end if index else start, end), ()))
                continue
            shift = start - claim.span[0]
            marks += [AnswerMark(self._span(m.span[0] + shift, m.span[1] + shift), m.known) for m in claim.markers]
            if attachment:  # it follows the claim's own markers
                at = start + attachment.at
                space = len(attachment.text) - len(attachment.text.lstrip())
                marks.append(AnswerMark(self._span(at + space, at + len(attachment.text)), claim._attached_sources))
        return tuple(marks)

    def _uses(self) -> Iterator[tuple[Placed, str]]:
        for each in self._placed:
            if not each.is_source_list:
                yield from ((each, name) for name in each.claim.cited_sources if name in self._evidence)

    def _span(self, *edges: int) -> Span:
        start, end = (edge - self._cut_lengths[bisect_right(self._cut_ends, edge)] for edge in edges)
        return start, end
