"""What the engine knows of a judge: what it is asked, what it answers, and how it can fail."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from guardrail.engine.steps import Steps
from guardrail.types.claims import Claim, Span
from guardrail.types.errors import GuardrailError
from guardrail.types.evidence import Evidence
from guardrail.types.result import Usage


class Part(NamedTuple):
    """A piece of an answer that gets a verdict of its own: a sentence, heading, table row or block of code."""

    claim: Claim
    prefix: str = ""
    """The bullet or `#` that opens its line."""
    notes: Sequence[str] = ()
    """What the rules could not find in the evidence."""


class JudgeRequest(NamedTuple):
    parts: Sequence[Part]
    evidence: Sequence[Evidence]
    question: str = ""
    earlier_questions: Sequence[str] = ()
    surrounding_text: str = ""
    """The answer so far, if it has more than these parts."""
    tool_calls: Mapping[str, str] = {}
    """By evidence ID, the call whose result it is."""


class Fault(NamedTuple):
    span: Span
    misleads: bool


class PartVerdict(NamedTuple):
    faults: Sequence[Fault]
    quotes: Mapping[str, str]
    """By evidence ID, the lines that back the part. With no fault and no lines, the part asserts nothing."""

    @property
    def misleads(self) -> bool:
        return any(fault.misleads for fault in self.faults)


class JudgeFailed(GuardrailError):
    """The judge gave no usable verdict. The message quotes nothing, since a judge's reply may repeat the draft."""


class JudgeUnavailable(JudgeFailed):
    """The provider of the judge's model failed."""


RECORD_AGAIN = "the judge's recorded verdicts do not fit this case any more; record it again"


class JudgeModel(Protocol):
    def verdicts(self, request: JudgeRequest, usage: list[Usage]) -> Steps[Mapping[Span, PartVerdict]]:
        """A verdict for each part, by its span. The tokens of each call are appended to `usage`."""
