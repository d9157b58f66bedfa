"""The verdict stage: findings to a status."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias

from guardrail._types.claims import Finding, has_error
from guardrail._types.result import Status
from guardrail._types.rules import summary_of

Substance: TypeAlias = Literal["claims", "decline", "nothing"]
"""What a draft amounts to without its failed parts. A greeting or a tool call asserts nothing."""

_SOUND: dict[Substance, Status] = {"claims": "grounded", "decline": "refused", "nothing": "neutral"}


def verdict(findings: Sequence[Finding], substance: Substance, *, may_trim: bool) -> Status:
    if not has_error(findings):
        return _SOUND[substance]
    return "trimmed" if may_trim and substance == "claims" else "blocked"


def reason_for(status: Status, findings: Sequence[Finding]) -> str | None:
    """In words that quote nothing from the draft."""
    if status != "blocked":
        return "the model declined to answer" if status == "refused" else None
    rules = dict.fromkeys(finding.rule for finding in findings if finding.severity == "error")
    return "; ".join(f"{summary_of(rule)} ({rule})" for rule in rules)
