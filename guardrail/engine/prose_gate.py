"""The gate for Markdown: claims are read, attributed and validated as they settle, and written out in order."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from guardrail.engine.attribution import Checker
from guardrail.engine.chain import Context
from guardrail.engine.composer import Composer
from guardrail.engine.gate import Contents, Gate, Substance
from guardrail.engine.policy import Policy
from guardrail.engine.steps import Call, Steps
from guardrail.reading.fixed_sentences import FixedSentences
from guardrail.reading.segments import Reader, Segment
from guardrail.types.claims import Claim, Finding, changed, has_error
from guardrail.types.errors import MAX_ANSWER_CHARACTERS

# With this many characters of text and evidence, even the quick checks are kept off the event loop.
_LARGE = 50_000


class ProseGate(Gate):
    def __init__(
        self,
        open_reader: Callable[[Context, FixedSentences, int], Reader],
        policy: Policy,
        context: Context,
        is_stream: bool,
    ) -> None:
        """`open_reader` is also given the offset at which its text starts."""
        super().__init__(policy.chain, context, strips=policy.strips, is_stream=is_stream, holds=policy.holds_streams)
        self._open_reader = partial(open_reader, context, policy.fixed_sentences)
        self._reader: Reader | None = None
        self._attribution = policy.attribution()
        self._composer = Composer(
            self._output, self._strips, drops_cited_lead_ins=not self._attribution.lends_citations
        )
        self._judge = policy.judge_stage(self._attribution, not self._holds) if policy.judge_stage else None
        # A judge takes a whole answer in one call, unless the answer is released as it comes.
        self._waits_for_end = self._chain.needs_whole_text or (self._judge is not None and self._holds)
        self._evidence_size = sum([len(item.text) for item in context.evidence.values()])
        self._segments: list[Segment] = []
        self._queue: deque[Segment] = deque()

    @property
    def _checker(self) -> Checker:
        return Checker(self.context, self._validate, self._note, self._is_large)

    def absorbs(self, text: str) -> bool:
        length = self._length + len(text)
        if self.is_shut or length > MAX_ANSWER_CHARACTERS or not (self._reader and self._reader.absorbs(text)):
            return False
        self.context._pieces.append(text)
        self._length = length
        return True

    def _read(self, text: str, ends_part: bool) -> Steps[None]:
        reader = self._reader or self._open_reader(self._length - len(text))
        self._reader = None if ends_part else reader
        if len(text) > _LARGE:
            segments = yield Call(partial(reader.feed, text, ends_part))
        else:
            segments = reader.feed(text, ends_part)
        if not (segments or ends_part):
            return
        for segment in segments:
            if (setting := segment.setting) != "prose":
                segment.claim = changed(segment.claim, _setting=setting)
        self._segments += segments

        self.context._claims += [segment.claim for segment in segments]
        if not self._chain.wants_one_batch:
            yield from self._attribute(segments, ends_part=ends_part)
        if not self._waits_for_end:
            yield from self._write(segments)

    def _attribute(self, segments: list[Segment], *, ends_part: bool = True, ends_draft: bool = False) -> Steps[None]:
        return self._attribution.settle(segments, self._checker, ends_part=ends_part, ends_draft=ends_draft)

    def _is_large(self, claims: Sequence[Claim]) -> bool:
        return self._evidence_size + sum([len(claim.text) for claim in claims]) > _LARGE

    def _validate(self, segments: list[Segment]) -> Steps[None]:
        claims = [s.claim for s in segments if s.role != "structure" or s.claim.markers or s.claim.links or s.is_shown]
        everything = [s.claim for s in segments if s.claim.text and s.kind not in ("reasoning", "rule", "fence")]
        is_large = self._is_large(everything)
        self._note(
            (yield from self._chain.check_claims(claims, self.context, is_large=is_large, everything=everything))
        )
        failed = self.context.failed
        for segment in segments:
            is_uncovered = self._strips and segment.cover is not None and segment.cover.verdict == "failed"
            segment.verdict = "failed" if segment.claim.span in failed or is_uncovered else "passed"

    def _validate_whole(self) -> Steps[None]:
        findings = yield from self._chain.check_answer(self.context)
        self._note(findings)
        for start, end in (finding.span for finding in findings if finding.severity == "error"):
            at_fault = [s for s in self._segments if s.claim.span[0] < end and start < s.claim.span[1]]
            if not at_fault:
                self._break()
            for segment in at_fault:
                segment.verdict = "failed"
        if self._strips and has_error(findings):
            self._attribution.drop_uncovered(self._segments)
            for segment in self._segments:
                if segment.cover is not None and segment.cover.verdict == "failed":
                    segment.verdict = "failed"

    def _write(self, segments: list[Segment], *, ends_draft: bool = False) -> Steps[None]:
        """Queue the segments, by way of the judge if there is one, and write those at the front that are settled."""
        if self._judge:
            if self._has_error and self._holds and not self._strips:
                return  # the rules have blocked the answer, so a verdict would change nothing
            segments = yield from self._judge.cleared(segments, self._checker, ends_draft=ends_draft)
        queue, composer = self._queue, self._composer
        queue += segments
        while queue and (verdict := queue[0].verdict) and (verdict == "passed" or self._strips):
            composer.add(queue.popleft())

    def _conclude(self, has_tool_calls: bool) -> Steps[Substance]:
        if self._reader:
            yield from self._read("", True)
        yield from self._attribute(self._segments if self._chain.wants_one_batch else [], ends_draft=True)
        if self._chain.checks_whole_text and self._segments and not self.is_shut:
            yield from self._validate_whole()
        if self._judge and self._only_declines(has_tool_calls):
            return "decline"  # the refusal goes out in its place, so there is nothing to judge
        if not self._is_broken:
            yield from self._write(self._segments if self._waits_for_end else [], ends_draft=True)
        substance = self._substance(has_tool_calls)
        self._composer.finish()
        if self._has_error and self._strips and substance == "claims" and self._chain.checks_whole_text:
            remainder = self.context._for_another_draft(self._output.text)
            if has_error((yield from self._chain.check_answer(remainder))):
                return "nothing"
        return substance

    def _declines(self, has_tool_calls: bool) -> bool:
        roles = {segment.role for segment in self._segments}
        return "decline" in roles and "question" not in roles and not has_tool_calls

    def _only_declines(self, has_tool_calls: bool) -> bool:
        says_more = any(s.role == "claim" or s.claim.markers or s.is_exempt for s in self._segments)
        return self._declines(has_tool_calls) and not (says_more or self._has_error)

    def _substance(self, has_tool_calls: bool) -> Substance:
        if self._composer.has_claim or self._has_error:
            return "claims" if self._composer.has_claim else "nothing"
        if any(segment.role == "lead-in" and segment.claim.cited_sources for segment in self._segments):
            return "claims"
        if self._declines(has_tool_calls):
            return "decline"
        roles = {segment.role for segment in self._segments}
        has_code = any(segment.kind == "code" for segment in self._segments)
        if has_code and any(segment.marked_ids for segment in self._segments):
            return "claims"  # a cited command is an answer in itself
        if has_code or not (has_tool_calls or "chatter" in roles or "question" in roles):
            advice = "answer, or give the refusal"
            empty = Finding("empty-answer", "error", (0, self._length), "the answer says nothing", advice)
            self._note(self._chain.grade([empty]))
        return "nothing"

    def _contents(self, *, is_trimmed: bool) -> Contents:
        segments = self._segments
        kept = [s for s in segments if s.verdict == "passed"] if is_trimmed else segments
        return Contents(
            [segment.claim for segment in segments if segment.role != "structure"],
            [name for segment in kept for name in segment.marked_ids],
            [name for segment in segments for marker in segment.claim.markers for name in marker.unknown],
        )
