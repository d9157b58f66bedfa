"""Telling a developer which of the claims that lack a citation `coverage="verified"` would have accepted."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from guardrail._engine.chain import Context
from guardrail._engine.draft import Draft
from guardrail._engine.policy import Policy
from guardrail._engine.steps import run
from guardrail._types.claims import Finding
from guardrail._types.result import Result

# Advice is not worth indexing more text than this.
_MOST_CHARACTERS = 200_000


def advise_verification(verifying: Callable[[], Policy], is_sure: bool, result: Result, context: Context) -> Result:
    """`is_sure` is false where the real mode would also ask a model, or the user's own validators."""
    if all(finding.rule != "uncited-claim" for finding in result.findings):
        return result
    if len(result.draft) + sum([len(item.text) for item in context.evidence.values()]) > _MOST_CHARACTERS:
        return result
    policy, trial = verifying(), context._for_another_draft()
    verified = run(policy.profile.gate(policy, trial, False).finish(Draft([result.draft]))).result
    accepted = {c.span: c.cited_sources for c in verified.claims if c.attached and c.span not in trial.failed}

    def advised(finding: Finding) -> Finding:
        if finding.rule != "uncited-claim" or finding.span not in accepted:
            return finding
        markers = "".join(f"[{name}]" for name in accepted[finding.span])
        advice = f'coverage="verified" {"would" if is_sure else "may"} accept it, and attach {markers}'
        return replace(finding, help=f"{finding.help}; {advice}")

    return replace(result, findings=tuple(map(advised, result.findings)))
