"""The judge's stage of the gate: it gathers parts into batches, asks the judge, and checks the judge's verdicts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from guardrail.engine.attribution import Attribution, Checker, is_uncited
from guardrail.engine.chain import Chain, Context, Judging, failure
from guardrail.engine.judging import RECORD_AGAIN, JudgeFailed, JudgeRequest, Part, PartVerdict
from guardrail.engine.steps import Steps
from guardrail.reading.attaching import MarkerStyle
from guardrail.reading.fixed_sentences import FixedSentences
from guardrail.reading.intent import may_decline
from guardrail.reading.lines import ends_in_colon
from guardrail.reading.segments import Segment
from guardrail.support.draft_cache import searchable
from guardrail.support.judge.checks import bears_on, is_evident_claim, is_safe_copy, may_be_worked_out, says_little
from guardrail.support.judge.models import score_of
from guardrail.support.validator import UnsupportedClaim
from guardrail.text.patterns import pattern
from guardrail.types.claims import Finding, Span, changed, has_error
from guardrail.types.errors import InputError
from guardrail.types.evidence import Evidence

RULE = UnsupportedClaim.rule
# The least characters in a stream's batches. The first goes out after one claim, and later ones cost fewer calls.
_BATCH_SIZES = (0, 500, 1_500, 3_000)
_WORDS = pattern(r"[^\W_]|[\u2600-\u27bf\U0001f300-\U0001faff]")


@dataclass(frozen=True, kw_only=True)
class JudgeSettings:
    rules: Chain
    """The built-in rules that look for a claim's particulars in its sources."""
    fixed_sentences: FixedSentences
    attaches: Literal["always", "if any marker", "never"]
    strips: bool
    block_below: float
    screen: UnsupportedClaim | None = None
    """The tiers that come before the judge in a cascade."""


class JudgeStage:
    """Puts one draft to the judge. Batches are cut by the text alone, so a stream's chunks change no verdict."""

    def __init__(self, settings: JudgeSettings, attribution: Attribution, is_live: bool) -> None:
        self._settings = settings
        self._attribution = attribution
        self._is_live = is_live
        self._segments: list[Segment] = []
        self._batch_start = self._scanned = self._batches = 0
        self._style = MarkerStyle(None)
        self._cited: dict[str, None] = {}
        """The IDs in the markers that are scanned so far."""
        self._has_asked = self._is_blocked = False

    def cleared(self, segments: list[Segment], checker: Checker, *, ends_draft: bool) -> Steps[list[Segment]]:
        self._segments += segments
        first = self._batch_start
        while not self._is_blocked and (end := self._end_of_batch(ends_draft)):
            yield from self._judge(self._segments[self._batch_start : end], checker)
            self._batches += 1
            self._batch_start = self._batch_start if self._is_blocked else end
        return self._segments[first : self._batch_start]

    def _end_of_batch(self, ends_draft: bool) -> int | None:
        """Scan on to the end of the next batch, if that has been read."""
        while self._scanned < len(self._segments):
            segment = self._segments[self._scanned]
            if segment.verdict is None and self._settings.attaches == "never":
                return None  # it waits for the citations of its paragraph
            self._scanned += 1
            self._cited.update(dict.fromkeys(segment.marked_ids))
            length = segment.claim.span[1] - self._segments[self._batch_start].claim.span[0]
            is_long_enough = length >= _BATCH_SIZES[min(self._batches, len(_BATCH_SIZES) - 1)]
            # A heading or a lead-in is judged with what it introduces.
            is_complete = (
                segment.role == "claim" and segment.kind != "heading" and not ends_in_colon(segment.claim.prose)
            )
            if self._is_live and is_long_enough and is_complete and self._may_attach_or_has_marker:
                return self._scanned
        return self._scanned if ends_draft and self._scanned > self._batch_start else None

    @property
    def _may_attach_or_has_marker(self) -> bool:
        return bool(self._cited) or self._settings.attaches == "always"

    def _judge(self, batch: list[Segment], checker: Checker) -> Steps[None]:
        context = checker.context
        uncited = [segment for segment in batch if segment.verdict is None and is_uncited(segment)]
        if not self._may_attach_or_has_marker and any(is_evident_claim(segment, context) for segment in uncited):
            yield from checker.validate(uncited)
        elif not self._is_stopped(batch):
            yield from self._check_against_all_evidence(uncited, checker)
        if self._is_stopped(batch):
            return
        parts = [segment for segment in batch if segment.verdict != "failed" and self._is_part(segment)]
        if screen := self._settings.screen:
            parts = yield from self._screened(parts, screen, checker)
        elif not self._has_asked and all(self._needs_no_judge(segment, context) for segment in parts):
            parts = []
        if parts and not self._is_stopped(batch):
            self._has_asked = True
            verdicts = yield from self._ask(parts, context)
            for segment in batch:
                if segment.claim.markers and segment.claim.cited_sources:
                    self._style = MarkerStyle(segment.claim)
            yield from self._apply(parts, verdicts, checker)
        if self._settings.strips:
            self._drop_uncovered(batch)
        self._is_stopped(batch)

    def _is_stopped(self, batch: Sequence[Segment]) -> bool:
        self._is_blocked = not self._settings.strips and any(segment.verdict == "failed" for segment in batch)
        return self._is_blocked

    def _is_part(self, segment: Segment) -> bool:
        """Whether a reader sees words in it that the model chose."""
        if segment.is_exempt or segment.kind in ("reasoning", "rule", "fence"):
            return False
        if segment.kind == "markup":
            return "=" in segment.claim.text  # an attribute may be shown, as a title is
        claim = segment.claim
        shown = claim.text if segment.kind == "code" or claim.links or "<" in claim.text else claim.prose
        return claim.needs_citation or _WORDS.search(shown) is not None

    def _needs_no_judge(self, segment: Segment, context: Context) -> bool:
        claim = segment.claim
        if segment.kind not in ("text", "item") or claim.span in _judging_of(context).doubts:
            return False
        if claim.needs_citation:
            return is_safe_copy(claim, context)
        return self._settings.fixed_sentences.is_fixed(claim.text)

    def _check_against_all_evidence(self, uncited: Sequence[Segment], checker: Checker) -> Steps[None]:
        """Run the rules on an unmarked claim against all sources, to block an invention without a call."""
        if not uncited:
            return
        context = checker.context
        names = tuple(item.id for item in self._evidence(context))
        claims = [changed(segment.claim, cited_sources=names) for segment in uncited]
        findings = yield from self._settings.rules.check_claims(claims, context, is_large=checker.is_large(claims))
        checker.report([finding for finding in findings if finding.severity == "error"])
        for segment in uncited:
            context.proofs.pop(segment.claim.span, None)
            if segment.claim.span in context.failed:
                segment.verdict = "failed"

    def _evidence(self, context: Context) -> list[Evidence]:
        """What was supplied, and the live sources that are cited so far. Later ones may or may not be fetched yet."""
        items = {item.id: item for item in searchable(context.supplied)}
        items |= {name: item for name in self._cited if (item := context.evidence.get(name)) and item.text.strip()}
        return [*items.values()]

    def _screened(self, parts: list[Segment], screen: UnsupportedClaim, checker: Checker) -> Steps[list[Segment]]:
        """The parts that the cheaper tiers leave to the judge. They cannot settle a doubt, or find a source."""
        context, fixed_sentences = checker.context, self._settings.fixed_sentences
        plain = [s.claim for s in parts if s.verdict and s.claim.span not in _judging_of(context).doubts]
        try:
            settled = yield from screen.settle_sure(plain, context)
        except Exception as error:
            settled = {claim.span: [failure(RULE, error, claim.span)] for claim in plain}
        for segment in parts:
            if segment.claim.span in settled:
                self._report(segment, self._settings.rules.grade(settled[segment.claim.span]), checker)
        left = [segment for segment in parts if segment.claim.span not in settled]
        screen.count_judged(sum(segment.claim.needs_citation for segment in left))
        return [] if all(fixed_sentences.is_fixed(segment.claim.text) for segment in left) else left

    def _ask(self, parts: Sequence[Segment], context: Context) -> Steps[Mapping[Span, PartVerdict]]:
        judging = _judging_of(context)
        # A later batch is read after the text before it, and parts with others left out among them are read in place.
        scanned = self._segments[: self._scanned]
        has_holes = self._settings.screen or any(
            segment.verdict == "failed" for segment in scanned[self._batch_start :]
        )
        request = JudgeRequest(
            [Part(s.claim, s.prefix, [doubt.message for doubt in judging.doubts.get(s.claim.span, ())]) for s in parts],
            self._evidence(context),
            context.question,
            context._earlier,
            "".join(map(_shown, scanned if has_holes else scanned[: self._batch_start])),
            judging.tool_calls,
        )
        try:
            verdicts = yield from judging.model.verdicts(request, judging.usage)
        except JudgeFailed:
            raise
        except Exception as error:  # a judge of the user's own may raise anything
            detail = f": {error}" if isinstance(error, InputError) else ""
            raise JudgeFailed(f"the judge raised {type(error).__name__}{detail}") from error
        judging.verdicts.update(verdicts)
        return verdicts

    def _apply(self, parts: Sequence[Segment], verdicts: Mapping[Span, PartVerdict], checker: Checker) -> Steps[None]:
        context = checker.context
        for segment in parts:
            if verdict := verdicts.get(segment.claim.span):
                self._report(segment, self._findings(segment, verdict, context), checker)
        # Now that their sources are known, these get every check that a cited claim has had.
        yield from checker.validate([s for s in parts if s.verdict is None and s.claim.span in verdicts])
        # Recorded verdicts end where a stream was blocked.
        if any(segment.claim.span not in verdicts for segment in parts) and not self._is_stopped(parts):
            raise JudgeFailed(RECORD_AGAIN)

    def _report(self, segment: Segment, findings: list[Finding], checker: Checker) -> None:
        checker.report(findings)
        if has_error(findings):
            checker.context.failed.add(segment.claim.span)
            segment.verdict = "failed"

    def _findings(self, segment: Segment, verdict: PartVerdict, context: Context) -> list[Finding]:
        """The judge's faults, and any reason not to believe that the part is backed. A sound part gains its markers."""
        doubts = _judging_of(context).doubts.get(segment.claim.span, [])
        advice = next((doubt.help for doubt in doubts if doubt.help), "keep to what the evidence says, or remove this")
        findings = [
            Finding(RULE, "error" if score < self._settings.block_below else "warning", fault.span, message, advice)
            for fault in verdict.faults
            for score, message in [(score_of(PartVerdict([fault], {})), _FAULTS[fault.misleads])]
        ]
        disbelief = None if verdict.misleads else self._disbelief(segment, verdict, context)
        if segment.claim.needs_citation or verdict.faults:
            quote = next(iter(verdict.quotes.values()), None)
            context.support[segment.claim.span] = (0.0 if disbelief else score_of(verdict), quote)
        findings = self._settings.rules.grade([*findings, *filter(None, [disbelief])])
        is_cleared = not (verdict.misleads or disbelief)
        return findings if is_cleared or has_error(findings) else [*findings, *doubts]

    def _disbelief(self, segment: Segment, verdict: PartVerdict, context: Context) -> Finding | None:
        claim = segment.claim
        cited = claim.cited_sources or tuple(dict.fromkeys(segment.marked_ids))
        if segment.role == "decline" and not verdict.quotes.keys().isdisjoint(cited):
            segment.role = "claim"  # "I found no orders [1]" is an answer, and no refusal
        if not claim.needs_citation:
            return None
        if not verdict.quotes:
            return self._disbelief_without_lines(segment, verdict, context)
        if cited and not any(_backs(name, verdict, context) for name in cited):
            other, quote = next(iter(verdict.quotes.items()))
            message = f"the claim is not supported by {', '.join(f'[{name}]' for name in cited[:5])}"
            return Finding(RULE, "error", claim.span, message, f"[{other}] fits better: “{quote}”")
        segment.claim = changed(claim, cited_sources=cited)
        if self._settings.attaches == "never" or segment.cover is not None:
            return None
        is_short = says_little(claim)
        added = tuple(
            name
            for name, quote in verdict.quotes.items()
            if name not in cited
            and not any(quote in context.evidence[other].text for other in cited if other in context.evidence)
            and (
                bears_on(claim, _about(name, quote, context))
                or (not cited and (is_short or may_be_worked_out(claim, quote)))
            )
        )
        if added and (is_short or self._may_attach_or_has_marker):
            style = MarkerStyle(claim) if claim.markers else self._style
            segment.attachment = style.attach(segment, added, context.evidence)
            if segment.attachment or not cited:
                segment.claim = changed(claim, cited_sources=cited + added, attached=segment.attachment is not None)
        elif not cited and (may_decline(claim.prose) if added else not is_evident_claim(segment, context)):
            _excuse(segment)
        return None  # a claim that is left with no source is an uncited-claim

    def _disbelief_without_lines(self, segment: Segment, verdict: PartVerdict, context: Context) -> Finding | None:
        claim = segment.claim
        # The judge gives no lines for advice that it calls harmless, but that must at least be on the subject.
        subject = [context.user_words, *(item.text for item in self._evidence(context))]
        is_evident = is_evident_claim(segment, context, has_doubts=claim.span in _judging_of(context).doubts)
        if not is_evident or (verdict.faults and bears_on(claim, subject)):
            if not claim.cited_sources:
                _excuse(segment)
            return None
        if not claim.cited_sources:
            return None
        message = "this is a claim, and the judge named no line that backs it"
        return Finding(RULE, "error", claim.span, message, "keep to what the evidence says, or remove this")

    def _drop_uncovered(self, batch: Sequence[Segment]) -> None:
        if any(segment.verdict == "failed" for segment in batch):
            self._attribution.drop_uncovered(self._segments[: self._scanned])
        for segment in batch:
            if segment.cover is not None and segment.cover.verdict == "failed":
                segment.verdict = "failed"


_FAULTS = {True: "the judge found that the evidence does not back this", False: "the judge found this wording loose"}


def _judging_of(context: Context) -> Judging:
    assert context._judging is not None
    return context._judging


def _shown(segment: Segment) -> str:
    return "" if segment.kind == "reasoning" else segment.space_before + segment.prefix + segment.claim.text


def _backs(name: str, verdict: PartVerdict, context: Context) -> bool:
    """Whether the source has the judge's lines. Retrieved passages overlap, so the judge may have named a twin."""
    item = context.evidence.get(name)
    return name in verdict.quotes or (item is not None and all(quote in item.text for quote in verdict.quotes.values()))


def _about(name: str, quote: str, context: Context) -> list[str]:
    return [quote, context.evidence[name].title or "", _judging_of(context).tool_calls.get(name, "")]


def _excuse(segment: Segment) -> None:
    """Take the judge's word that a segment asserts nothing, though it was read as a claim."""
    prose = segment.claim.prose
    segment.role = "heading" if segment.kind == "heading" else "lead-in" if ends_in_colon(prose) else "chatter"
    segment.claim = changed(segment.claim, needs_citation=False)
