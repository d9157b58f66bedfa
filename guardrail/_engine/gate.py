"""The gate: it takes one draft, in any pieces, through the stages up to the verdict."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from guardrail._engine.chain import Chain, Context
from guardrail._engine.draft import Draft
from guardrail._engine.output import Output
from guardrail._engine.steps import Steps
from guardrail._engine.verdict import Substance, reason_for, verdict
from guardrail._types.claims import Claim, Finding, has_error
from guardrail._types.limits import MAX_ANSWER_CHARACTERS, LimitExceeded
from guardrail._types.result import Result, Status


class Contents(NamedTuple):
    claims: Iterable[Claim]
    known_ids: Iterable[str]
    unknown_ids: Iterable[str]


class Checked(NamedTuple):
    result: Result
    """The action stage has yet to give it its `answer`."""
    output: Output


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
        self._has_error = self._is_broken = False

    @property
    def is_shut(self) -> bool:
        """Whether nothing more can be released, so that the upstream can be closed."""
        return self._is_broken or (self._has_error and self._is_stream and not self._strips)

    def feed(self, text: str, *, ends_part: bool = False) -> Steps[str]:
        """Return what a stream may give out now.

        `ends_part` says that no later text continues this, as at the end of a field of structured output.
        """
        if self.is_shut:
            return ""
        self.context._extend(text)
        self._length += len(text)
        try:
            if self._length > MAX_ANSWER_CHARACTERS:
                raise LimitExceeded(f"the answer is longer than {MAX_ANSWER_CHARACTERS:,} characters")
            yield from self._read(text, ends_part)
        except LimitExceeded as limit:
            self.fail(str(limit))
        return "" if self._holds else self._output.give()

    def fail(self, reason: str) -> None:
        """Block, whatever `severity` says, and release nothing more. `reason` must not quote the draft."""
        if not self.is_shut:
            self._block(Finding("check-failed", "error", (self._length, self._length), reason))

    def finish(self, draft: Draft) -> Steps[Checked]:
        """Take the parts of `draft`, after any text that was fed, and reach the verdict."""
        self._holds = True
        if draft.fault:
            self.fail(draft.fault)
        for index, part in enumerate(draft.parts):
            yield from self.feed("\n\n" + part if index else part, ends_part=True)
        substance: Substance = "nothing"
        try:
            if not self.is_shut:
                substance = yield from self._conclude(draft.has_tool_calls)
        except LimitExceeded as limit:
            self.fail(str(limit))
        status = verdict(self._findings, substance, may_trim=self._strips and not self._is_broken)
        return Checked(self._result(status), self._output)

    def _result(self, status: Status) -> Result:
        contents = self._contents(is_trimmed=status == "trimmed")
        claims = [self._with_outcomes(claim) for claim in contents.claims]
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
            claim = replace(claim, support=found[0], supporting_text=found[1])
        if proofs := self.context.proofs.get(claim.span):
            claim = replace(claim, proofs=tuple(proofs))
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

    def _block(self, finding: Finding) -> None:
        self._note([finding])
        self._is_broken = True
