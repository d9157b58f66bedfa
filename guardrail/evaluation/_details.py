"""What the HTML page shows of one case."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from guardrail._engine.chain import Context
from guardrail._types.result import Result
from guardrail.evaluation._cases import Case
from guardrail.evaluation._claim_labels import Spans


class Detail(NamedTuple):
    """Both are JSON, safe inside a script element."""

    case: str
    evidence: list[str]


def script_json(value: object) -> str:
    """With no `<` in it, no text can close the element or open a comment."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def detail_of(case: Case, result: Result, context: Context) -> Detail:
    shown = {
        "question": case.question,
        "answer": case.answer,
        "tags": case.tags,
        "claims": list(_claims(result)),
        "findings": [finding.to_dict() for finding in result.findings],
    }
    return Detail(script_json(shown), [script_json(item.to_dict()) for item in context.evidence.values()])


def _claims(result: Result) -> Iterator[dict[str, Any]]:
    errors = Spans(finding.span for finding in result.findings if finding.severity == "error")
    warnings = Spans(finding.span for finding in result.findings if finding.severity == "warning")
    for claim in result.claims:
        if errors.fall_on(claim.span):
            verdict = "error"
        elif warnings.fall_on(claim.span):
            verdict = "warning"
        else:
            verdict = "passed" if claim.cited_sources else "exempt"
        shown: dict[str, Any] = {"span": claim.span, "verdict": verdict, "cites": claim.cited_sources}
        if claim.support is not None:
            shown |= {"support": round(claim.support, 2), "backing": claim.supporting_text}
        yield shown
