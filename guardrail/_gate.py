"""The gate: it takes one draft, in any pieces, and gives back only what is cleared."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from guardrail._chain import Chain, Context, has_error
from guardrail._claims import Claim, Finding, Span
from guardrail._limits import MAX_ANSWER_CHARACTERS, LimitExceeded
from guardrail._result import Result, Status
from guardrail._rules import summary_of
from guardrail._steps import Steps

if TYPE_CHECKING:
    from guardrail._options import Options


class Contents(NamedTuple):
    claims: Iterable[Claim]
    released: Iterable[Span]
    known_ids: Iterable[str]
    unknown_ids: Iterable[str]


class Gate(ABC):
    """All the state of one draft. A whole answer is a stream of one piece. Once blocked, a gate stays blocked."""

    def __init__(self, options: Options, chain: Chain, context: Context, *, is_stream: bool, holds: bool) -> None:
        self.context = context
        self.findings: list[Finding] = []
        self.released = ""
        """What `feed` and `finish` have given back. Complete once `finish` has run."""
        self._options = options
        self._chain = chain
        self._strips = options.on_block == "strip"
        self._is_stream = is_stream
        self._holds = holds
        self._cleared: list[str] = []
        self._given = self._length = 0
        self._has_error = self._is_broken = False
        self._status: Status = "blocked"

    @property
    def is_shut(self) -> bool:
        """Whether nothing more can be released, so that the upstream can be closed."""
        return self._is_broken or (self._has_error and self._is_stream and not self._strips)

    def feed(self, text: str, *, ends_part: bool = False) -> Steps[str]:
        """`ends_part` says that no later text continues this, as at the end of a field of structured output."""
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
        return "" if self._holds else self._give()

    def fail(self, reason: str) -> None:
        """Block, whatever `severity` says, and release nothing more. `reason` must not quote the draft."""
        if not self.is_shut:
            self._block(Finding("check-failed", "error", (self._length, self._length), reason))

    def finish(self, *, has_tool_calls: bool = False) -> Steps[str]:
        if not self.is_shut:
            try:
                self._status = yield from self._conclude(has_tool_calls)
            except LimitExceeded as limit:
                self.fail(str(limit))
        if self._is_broken or (self._has_error and not self._strips):
            self._status = "blocked"
        rest = "" if self._status in ("blocked", "refused") else self._give()
        self.released = "".join(self._cleared[: self._given])
        return rest

    def result(self) -> Result:
        """The verdict, once finished. The policy has yet to say what stands in for a blocked draft."""
        status, support, contents = self._status, self.context.support, self._contents()
        claims = [
            replace(claim, support=found[0], supporting_text=found[1]) if (found := support.get(claim.span)) else claim
            for claim in contents.claims
        ]
        findings = sorted(self.findings, key=lambda finding: finding.span)
        return Result(
            status,
            self._options.refusal if status == "refused" else self.released,
            self.context.draft,
            self.context.question,
            tuple(dict.fromkeys(contents.known_ids)),
            tuple(dict.fromkeys(contents.unknown_ids)),
            "the model declined to answer"
            if status == "refused"
            else _reason(findings)
            if status == "blocked"
            else None,
            tuple(claims),
            tuple(findings),
            released=tuple(contents.released) if self.released else (),
        )

    @abstractmethod
    def _read(self, text: str, ends_part: bool) -> Steps[None]:
        """Check what `text` settles, and append what passes to `_cleared`."""

    @abstractmethod
    def _conclude(self, has_tool_calls: bool) -> Steps[Status]:
        """Check and clear the rest."""

    @abstractmethod
    def _contents(self) -> Contents:
        """What was read, for the result."""

    def _note(self, findings: list[Finding]) -> None:
        if findings:
            self.findings += findings
            self._has_error = self._has_error or has_error(findings)

    def _block(self, finding: Finding) -> None:
        self._note([finding])
        self._is_broken = True

    def _give(self) -> str:
        text = "".join(self._cleared[self._given :])
        self._given = len(self._cleared)
        return text


def _reason(findings: list[Finding]) -> str:
    rules = dict.fromkeys(finding.rule for finding in findings if finding.severity == "error")
    return "; ".join(f"{summary_of(rule)} ({rule})" for rule in rules) or "nothing was left to release"
