"""The gate for Markdown: claims are checked as they settle, and released in order."""

from __future__ import annotations

from collections import deque
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from guardrail._chain import Chain, Context, has_error
from guardrail._claims import Finding
from guardrail._gate import Contents, Gate
from guardrail._result import Status
from guardrail._steps import Call, Steps
from guardrail.parsing._markdown import MarkdownReader
from guardrail.parsing._markers import MarkerReader
from guardrail.parsing._segments import Reader, Segment
from guardrail.profiles._composer import Composer

if TYPE_CHECKING:
    from guardrail._options import Options

# With this many characters of text and evidence, even the quick checks are kept off the event loop.
_LARGE = 50_000


class ProseGate(Gate):
    def __init__(self, options: Options, chain: Chain, context: Context, *, is_stream: bool, holds: bool) -> None:
        super().__init__(options, chain, context, is_stream=is_stream, holds=holds)
        self._reader: Reader | None = None
        self._supplied = dict(context.evidence)
        self._evidence_size = sum([len(item.text) for item in context.evidence.values()])
        self._composer = Composer(self._strips, drops_cited_lead_ins=options.coverage == "sentence")
        self._segments: list[Segment] = []
        self._queue: deque[Segment] = deque()
        self._group: list[Segment] = []

    def _open_reader(self, offset: int) -> Reader:
        markers = MarkerReader(self._supplied, self.context.question, self.context._dropped)
        return MarkdownReader(markers, self._options.refusal, offset)

    def _read(self, text: str, ends_part: bool) -> Steps[None]:
        reader = self._reader or self._open_reader(self._length - len(text))
        self._reader = None if ends_part else reader
        if len(text) > _LARGE:
            segments = yield Call(partial(reader.feed, text, ends_part))
        else:
            segments = reader.feed(text, ends_part)
        self._segments += segments
        self._queue += segments
        if (segments or ends_part) and not self._chain.wants_one_batch:
            yield from self._judge(segments, ends_part and self._options.coverage == "paragraph")
            if not self._chain.checks_whole_text:
                self._release()

    def _judge(self, segments: list[Segment], ends_group: bool) -> Steps[None]:
        """Under looser coverage, a claim with no marker waits for the end of its paragraph or answer."""
        if self._options.coverage == "sentence":
            return (yield from self._check(segments))
        groups = [self._group]
        for segment in segments:
            if self._options.coverage == "paragraph" and groups[-1] and segment.group != groups[-1][-1].group:
                groups.append([])
            groups[-1].append(segment)
        self._group = [] if ends_group else groups.pop()
        cited = [segment for segment in segments if segment.claim.markers or not segment.claim.needs_citation]
        if self._strips:  # only what passes may lend its citations
            yield from self._check(cited)
            cited = []
        heirs = [heir for group in groups for heir in self._inherit(group)]
        return (yield from self._check(sorted(cited + heirs, key=lambda segment: segment.claim.span)))

    def _check(self, segments: list[Segment]) -> Steps[None]:
        claims = [s.claim for s in segments if s.role != "structure" or s.claim.markers or s.claim.links]
        is_large = self._evidence_size + sum([len(claim.text) for claim in claims]) > _LARGE
        self._note((yield from self._chain.check_claims(claims, self.context, is_large=is_large)))
        failed = self.context.failed
        for segment in segments:
            is_uncovered = self._strips and segment.cover is not None and segment.cover.verdict == "failed"
            segment.verdict = "failed" if segment.claim.span in failed or is_uncovered else "passed"

    def _inherit(self, group: list[Segment]) -> list[Segment]:
        """Give the group's citations to its claims that have none, and return those that are yet to be checked."""
        heirs = [s for s in group if s.verdict is None and s.claim.needs_citation and not s.claim.markers]
        donors = [
            segment.claim
            for segment in group
            if segment.claim.markers
            and segment.role not in ("source", "gap")
            and segment.kind not in ("header", "heading")
            and not (self._strips and segment.verdict == "failed")
            and (segment.role != "structure" or self._options.coverage == "answer")
        ]
        inherited = tuple({name: None for donor in donors for name in donor.cited_sources})
        is_invented = not inherited and any(marker.unknown for donor in donors for marker in donor.markers)
        if is_invented and self._options.severity.get("unknown-id", "error") == "error":
            for heir in heirs:  # the invented ID is the one fault
                heir.verdict = "failed"
            return []
        for heir in heirs:
            heir.claim = replace(heir.claim, cited_sources=heir.claim.cited_sources or inherited)
        return heirs

    def _release(self) -> None:
        queue, composer = self._queue, self._composer
        while queue and (verdict := queue[0].verdict) and (verdict == "passed" or self._strips):
            if text := composer.add(queue.popleft()):
                self._cleared.append(text)

    def _conclude(self, has_tool_calls: bool) -> Steps[Status]:
        if self._reader:
            yield from self._read("", True)
        if self._chain.wants_one_batch or self._group:
            yield from self._judge(self._segments if self._chain.wants_one_batch else [], True)
        if self._chain.checks_whole_text and self._segments and not self.is_shut:
            yield from self._check_whole()
        self._release()
        status = self._composed_status(has_tool_calls)
        if status not in ("blocked", "refused") and (self._strips or not self._has_error):
            self._cleared.append(self._composer.finish())
        if status == "trimmed" and self._chain.checks_whole_text:
            remainder = Context(self.context.question, self.context.evidence, "".join(self._cleared))
            if has_error((yield from self._chain.check_answer(remainder))):
                return "blocked"
        return status

    def _check_whole(self) -> Steps[None]:
        findings = yield from self._chain.check_answer(self.context)
        self._note(findings)
        for start, end in (finding.span for finding in findings if finding.severity == "error"):
            at_fault = [s for s in self._segments if s.claim.span[0] < end and start < s.claim.span[1]]
            self._is_broken = self._is_broken or not at_fault
            for segment in at_fault:
                segment.verdict = "failed"
        if self._strips and has_error(findings):
            self._drop_uncovered()

    def _drop_uncovered(self) -> None:
        """A claim that inherited its citations cannot outlive the claims that gave them."""
        reach = (lambda s: s.group) if self._options.coverage == "paragraph" else (lambda s: 0)
        left = {
            (reach(s), name)
            for s in self._segments
            if s.verdict == "passed"
            for m in s.claim.markers
            for name in m.known
        }
        for segment in self._segments:
            if not segment.claim.markers and any(
                (reach(segment), name) not in left for name in segment.claim.cited_sources
            ):
                segment.verdict = "failed"

    def _composed_status(self, has_tool_calls: bool) -> Status:
        if self._has_error:
            return "trimmed" if self._strips and self._composer.has_claim else "blocked"
        roles = {segment.role for segment in self._segments}
        if self._composer.has_claim or any(s.role == "lead-in" and s.claim.cited_sources for s in self._segments):
            return "grounded"
        if "gap" in roles and not has_tool_calls:
            return "refused"
        has_code = any(segment.kind == "code" for segment in self._segments)
        if (has_tool_calls or "chatter" in roles) and not has_code:
            return "neutral"
        empty = Finding(
            "empty-answer", "error", (0, self._length), "the answer says nothing", "answer, or give the refusal"
        )
        self._note(self._chain.grade([empty]))
        return "blocked" if self._has_error else "neutral"

    def _contents(self) -> Contents:
        segments = self._segments
        kept = [s for s in segments if s.verdict == "passed"] if self._status == "trimmed" else segments
        return Contents(
            [segment.claim for segment in segments if segment.role != "structure"],
            self._composer.released,
            [name for segment in kept for marker in segment.claim.markers for name in marker.known],
            [name for segment in segments for marker in segment.claim.markers for name in marker.unknown],
        )
