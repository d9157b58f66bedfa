"""The gate, which takes one draft, in any pieces, through the stages up to its verdict."""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from guardrail.engine.chain import Chain, Context
from guardrail.engine.judging import JudgeFailed
from guardrail.engine.output import Output
from guardrail.engine.steps import Steps
from guardrail.types.claims import Claim, Finding, changed, has_error
from guardrail.types.errors import MAX_ANSWER_CHARACTERS, LimitExceeded
from guardrail.types.evidence import Evidence
from guardrail.types.result import Result, Status, Usage
from guardrail.types.rules import summary_of

UNREADABLE = "the provider's reply is not in the expected format"
PROVIDER_ERROR = "it reported an error"
PART_BREAK = "\n\n"
"""What stands between the parts of a draft when they are read as one text."""
Substance: TypeAlias = Literal["claims", "decline", "nothing"]
"""What a draft amounts to without its failed parts. A greeting or a tool call asserts nothing."""

_SOUND: dict[Substance, Status] = {"claims": "grounded", "decline": "refused", "nothing": "neutral"}


class Draft(NamedTuple):
    """What a model sent back, as a codec reads it.

    `fault`, `failure` and `cut_short` are in words that quote nothing from the draft.
    """

    parts: Sequence[str]
    """Its prose: one text, or one for each message of a reply, or for each field of structured output."""
    usage: Usage | None = None
    has_tool_calls: bool = False
    """Whether the turn goes on after it, so that its text is only a preamble."""
    fault: str | None = None
    """Why it cannot be checked."""
    failure: str | None = None
    """How the provider failed. None of its text can be trusted to be whole."""
    cut_short: str | None = None
    """Why it ends before the model had finished. It is checked as it stands."""
    as_written: str | None = None
    """What to show the model when asking for a repair, if that is not the prose alone."""
    is_structured: bool = False
    """Whether the parts come from JSON or a tool call, which is released whole or not at all."""
    texts: Sequence[str] = ()
    """The texts of structured output as they were written, without its tool calls."""
    evidence: Sequence[Evidence] = ()
    """What the provider's own search found while it wrote."""
    ran_tool: bool = False
    """Whether the provider itself ran a tool that may have changed something, as an MCP server's may."""


def verdict(findings: Sequence[Finding], substance: Substance, *, may_trim: bool) -> Status:
    if not has_error(findings):
        return _SOUND[substance]
    return "trimmed" if may_trim and substance == "claims" else "blocked"


def reason_for(status: Status, findings: Sequence[Finding]) -> str | None:
    """Why an answer was blocked or refused, in words that quote nothing from the draft."""
    if status != "blocked":
        return "the model declined to answer" if status == "refused" else None
    rules = dict.fromkeys(finding.rule for finding in findings if finding.severity == "error")
    return "; ".join(f"{summary_of(rule)} ({rule})" for rule in rules)


class Contents(NamedTuple):
    claims: Iterable[Claim]
    known_ids: Iterable[str]
    unknown_ids: Iterable[str]


class Checked(NamedTuple):
    result: Result
    """The action stage has yet to give it its `answer`."""
    output: Output
    breaks: Sequence[int] = ()
    """Where in the draft each part but the last ends."""


def by_part(output: Output, breaks: Sequence[int], text: str, start: int) -> dict[int, str]:
    """`text`, which is the output from `start` on, by the part of the draft that each stretch came from."""
    if not (text and breaks):
        return {0: text} if text else {}
    placed = output.placed
    first = bisect_right(placed, start, key=lambda each: each.end)
    ends = {bisect_left(breaks, each.claim.span[0]): each.end - start for each in placed[first:]}
    before = bisect_left(breaks, placed[first - 1].claim.span[0]) if first else 0
    ends[max(ends, default=before)] = len(text)
    stretches, position = {}, 0
    for part, end in ends.items():
        stretch, position = text[position:end], end
        if part != before:
            stretch = stretch.removeprefix(PART_BREAK) if stretch.startswith(PART_BREAK) else stretch.lstrip()
        if stretch:
            stretches[part] = stretch
    return stretches


class Gate(ABC):
    """All the state of one draft. A whole answer is a stream of one piece. Once blocked, a gate stays blocked."""

    def __init__(self, chain: Chain, context: Context, *, strips: bool, is_stream: bool, holds: bool) -> None:
        self.context = context
        self._findings: list[Finding] = []
        self._output = Output(context)
        self._chain = chain
        self._strips = strips
        self._is_stream = is_stream
        self._holds = holds or not is_stream
        self._length = 0
        self._breaks: list[int] = []
        self.has_given = False
        self.is_shut = False
        """Whether nothing more can be released, so that the upstream can be closed."""
        self._has_error = self._is_broken = False
        self.judge_failure: JudgeFailed | None = None

    def absorbs(self, text: str) -> bool:
        """Buffer `text` and return True if it cannot end a sentence.

        Otherwise return False, and `feed` must take it.
        """
        return False

    def feed(self, text: str) -> Steps[dict[int, str]]:
        """Take more of the draft, and return what a stream may give out now, by part."""
        was_shut = self.is_shut
        yield from self._take(text, False)
        if self._holds or was_shut or not (given := self._output.give()):
            return {}
        self.has_given = True
        return by_part(self._output, self._breaks, given, self._output.length - len(given))

    def begin_part(self) -> Steps[None]:
        """Start a new part, as at the end of a message or field. No later text continues what was fed so far."""
        yield from self._take("", True)
        self._breaks.append(self._length)
        yield from self._take(PART_BREAK, False)

    def _take(self, text: str, ends_part: bool) -> Steps[None]:
        if self._is_broken:
            return
        self.context._pieces.append(text)  # also once it is shut, so that the result has all of the draft that was read
        self._length += len(text)
        try:
            if self._length > MAX_ANSWER_CHARACTERS:
                raise LimitExceeded(f"the answer is longer than {MAX_ANSWER_CHARACTERS:,} characters")
            if not self.is_shut:
                yield from self._read(text, ends_part)
        except (LimitExceeded, JudgeFailed) as error:
            self._fail_with(error)

    def _fail_with(self, error: Exception) -> None:
        if isinstance(error, JudgeFailed):
            self.judge_failure = error
            self.is_shut = False  # a later sentence may have shut the gate, and this failure comes before it
        self.fail(str(error))

    def fail(self, reason: str) -> None:
        """Block, whatever `severity` says, and release nothing more. `reason` must not quote the draft."""
        if not self.is_shut:
            self._block(Finding("check-failed", "error", (self._length, self._length), reason))

    def finish(self, draft: Draft) -> Steps[Checked]:
        """Take the parts of `draft`, unless they were fed as they came, and reach the verdict."""
        if fault := draft.fault or draft.failure:
            self.fail(fault)
        for index, part in enumerate(() if self._length else draft.parts):
            self._breaks += [self._length] if index else []
            yield from self._take(PART_BREAK + part if index else part, True)
        substance: Substance = "nothing"
        try:
            if not self.is_shut:
                substance = yield from self._conclude(draft.has_tool_calls)
        except (LimitExceeded, JudgeFailed) as error:
            self._fail_with(error)
        status = verdict(self._findings, substance, may_trim=self._strips and not self._is_broken)
        return Checked(self._result(status), self._output, self._breaks)

    def _result(self, status: Status) -> Result:
        contents = self._contents(is_trimmed=status == "trimmed")
        has_outcomes = self.context.support or self.context.proofs
        claims = map(self._with_outcomes, contents.claims) if has_outcomes else contents.claims
        findings = sorted(self._findings, key=lambda finding: finding.span)
        return Result(
            status,
            "",
            self.context.draft,
            self.context.question,
            tuple(dict.fromkeys(contents.known_ids)),
            tuple(dict.fromkeys(contents.unknown_ids)),
            reason_for(status, findings),
            tuple(claims),
            tuple(findings),
        )

    def _with_outcomes(self, claim: Claim) -> Claim:
        if found := self.context.support.get(claim.span):
            claim = changed(claim, support=found[0], supporting_text=found[1])
        if proofs := self.context.proofs.get(claim.span):
            claim = changed(claim, proofs=tuple(proofs))
        return claim

    @abstractmethod
    def _read(self, text: str, ends_part: bool) -> Steps[None]:
        """Check what `text` settles, and write what passes to the output."""

    @abstractmethod
    def _conclude(self, has_tool_calls: bool) -> Steps[Substance]:
        """Check and write the rest."""

    @abstractmethod
    def _contents(self, *, is_trimmed: bool) -> Contents:
        """What was read, for the result."""

    def _note(self, findings: list[Finding]) -> None:
        if findings:
            self._findings += findings
            self._has_error = self._has_error or has_error(findings)
            self.is_shut = self.is_shut or (self._has_error and self._is_stream and not self._strips)

    def _block(self, finding: Finding) -> None:
        self._note([finding])
        self._break()

    def _break(self) -> None:
        self._is_broken = self.is_shut = True
