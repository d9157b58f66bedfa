"""What the HTML page shows of one case, and what it needs to write the case out again."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from guardrail.engine.chain import Context
from guardrail.evaluation.cases import Case, Spans
from guardrail.loading.rows import Row
from guardrail.text.passages import Passage
from guardrail.types.result import Result
from guardrail.types.version import FORMAT_VERSION

_passage = lru_cache(maxsize=64)(Passage)


class Detail(NamedTuple):
    """What the page holds of one case, as JSON that is safe inside a script element."""

    case: str
    evidence: list[str]


def script_json(value: object) -> str:
    """JSON with no `<` in it, so that no text can close its element or open a comment."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def detail_of(case: Case, row: Row, result: Result, context: Context) -> Detail:
    shown = {
        "question": case.question,
        "answer": case.answer,
        "tags": case.tags,
        "claims": list(_claims(result, context)),
        "findings": [finding.to_dict() for finding in result.findings],
        "given": case.label,
        "supplied": len(context.supplied),
        "rest": json.dumps(_rest_of(case, row)),  # as text, since a browser would round a long number
    }
    evidence = {**context.evidence, **context.supplied}  # those that a report fetched come last
    return Detail(script_json(shown), [script_json(item.to_dict()) for item in evidence.values()])


def _rest_of(case: Case, row: Row) -> dict[str, Any]:
    """The fields that the page does not show, and the row's own columns."""
    fields = {
        "profile": case.profile,
        "options": case.options,
        "expect": case.expect,
        "claims": row.unpacked("claims"),
        "lookups": case.lookups,
        "history": case.history,
        "fault": row.get("fault"),
        "prompt_digest": row.get("prompt_digest"),
    }
    own = {key: value for key, value in row.values.items() if key not in row.keys.values()}
    kept = {name: value for name, value in fields.items() if value}
    answerable = {} if case.answerable is None else {"answerable": case.answerable}
    return {"version": FORMAT_VERSION, **own, **kept, **answerable}


def _claims(result: Result, context: Context) -> Iterator[dict[str, Any]]:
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
        # As in `Result.citations`, which a blocked answer does not have.
        quotes = [
            (item.id, _passage(item.text).quote_for(claim.prose, claim.supporting_text))
            for item in context.sources_of(claim)
        ]
        shown["quotes"] = [(name, quote) for name, quote in quotes if quote]
        if claim.support is not None:
            shown["support"] = round(claim.support, 2)
        if claim.attached:
            shown["attached"] = True
        yield shown
