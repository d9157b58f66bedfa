"""The records of one decision (schemas/audit.schema.json), before they are chained."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from hashlib import sha256

from guardrail._engine.policy import Decision
from guardrail._types.claims import Finding
from guardrail._types.rules import summary_of
from guardrail.audit._citations import CitationOutcome, outcomes_of
from guardrail.audit._hashes import Record


def records_of(decision: Decision, policy_hash: str, has_text: bool) -> list[Record]:
    shared = {"timestamp": datetime.now(UTC).isoformat(timespec="milliseconds"), "request_id": decision.request_id()}
    cited = () if decision.is_cancelled() else _citations(decision, has_text)
    citations = [{"type": "citation", **shared, **fields} for fields in cited]
    return [*citations, {"type": "decision", **shared, "policy_hash": policy_hash, **_decision(decision, has_text)}]


def _citations(decision: Decision, has_text: bool) -> Iterator[Record]:
    for attempt, (result, context) in enumerate(decision.checks, 1):
        for outcome in outcomes_of(result, context, decision.profile == "report"):
            yield {
                "attempt": attempt,
                "citation": outcome.name if has_text else outcome.shown,
                "validation_result": "PASS" if outcome.is_valid else "FAIL",
                "source_status": outcome.source_status,
                "content_match": outcome.content_match,
                "action": "revision_requested" if attempt < len(decision.checks) else _action(decision, outcome),
                "rules": list(outcome.rules),
                **({"attached": outcome.attached} if outcome.attached else {}),
            }


def _action(decision: Decision, outcome: CitationOutcome) -> str:
    status = decision.result.status
    if not decision.is_enforced:
        return "released"
    if status == "blocked":
        return "blocked"
    return "removed" if status in ("trimmed", "refused") and not outcome.is_released else "released"


def _decision(decision: Decision, has_text: bool) -> Record:
    result = decision.result
    is_stopped = result.status == "blocked" and decision.is_enforced
    revisions = [
        {"attempt": attempt, "findings": _findings([f for f in draft.findings if f.severity == "error"], has_text)}
        for attempt, (draft, _) in enumerate(decision.checks[:-1], 1)
    ]
    return {
        "profile": decision.profile,
        "model": None if decision.model is None else str(decision.model),
        "status": result.status,
        "checked_by": result.checked_by,
        "action": "cancelled" if decision.is_cancelled() else "blocked" if is_stopped else "released",
        **({} if decision.is_enforced else {"monitored": True}),
        **({"provider_error": result.provider_error} if result.provider_error else {}),
        "attempts": len(decision.checks),
        "revisions": revisions,
        "findings": _findings(result.findings, has_text),
        "answer_hash": sha256(result.answer.encode("utf-8", "surrogatepass")).hexdigest(),
        **(_text(decision) if has_text else {}),
    }


def _findings(findings: Iterable[Finding], has_text: bool) -> list[Record]:
    """A finding's own words can quote the draft."""
    return [
        {
            "rule": finding.rule,
            "severity": finding.severity,
            "span": list(finding.span),
            **(
                {"message": finding.message, "help": finding.help}
                if has_text
                else {"message": summary_of(finding.rule)}
            ),
        }
        for finding in findings
    ]


def _text(decision: Decision) -> Record:
    fetched = (item for _, context in decision.checks for item in context.evidence.values())
    evidence = {(item.id, item.text): item for item in (*decision.evidence, *fetched)}
    return {
        "question": decision.result.question,
        "answer": decision.result.answer,
        "drafts": [result.draft for result, _ in decision.checks],
        "evidence": [item.to_dict() for item in evidence.values()],
    }
