"""The verdict on one answer."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import InitVar, dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

from guardrail.types.citations import Citations, CitedClaim, FixedCitations
from guardrail.types.claims import Claim, Finding, Span
from guardrail.types.errors import GuardrailError
from guardrail.types.evidence import Evidence
from guardrail.types.rules import summary_of

REFUSAL = "I cannot answer based on the provided documents."

Status: TypeAlias = Literal["grounded", "refused", "trimmed", "blocked", "neutral"]


class Usage(NamedTuple):
    input_tokens: int
    output_tokens: int


def total_usage(counts: Iterable[Usage | None]) -> Usage | None:
    """The sum of the counts that are known, or `None` if none is."""
    known = [count for count in counts if count]
    return Usage(*map(sum, zip(*known, strict=True))) if known else None


@dataclass(frozen=True, slots=True)
class Attempt:
    """One model call, and the verdict on its draft."""

    status: Status
    draft: str = field(repr=False)
    findings: tuple[Finding, ...] = ()
    claims: tuple[Claim, ...] = field(default=(), repr=False)
    usage: Usage | None = None


@dataclass(frozen=True)
class Result:
    """What was released, and why. Show users `answer`; `draft`, `claims` and `findings` hold unchecked text."""

    status: Status
    answer: str
    draft: str = field(repr=False)
    question: str = field(default="", repr=False)
    cited_sources: tuple[str, ...] = ()
    invalid_citations: tuple[str, ...] = field(default=(), repr=False)
    refusal_reason: str | None = None
    claims: tuple[Claim, ...] = field(default=(), repr=False)
    findings: tuple[Finding, ...] = ()
    attempts: tuple[Attempt, ...] = field(default=(), repr=False)
    dropped_evidence: tuple[str, ...] = ()
    released: tuple[Span, ...] = field(default=(), repr=False)
    """The spans of the claims that `answer` holds."""
    _citations: InitVar[Citations] = FixedCitations()  # noqa: RUF009
    provider_error: str | None = field(default=None, kw_only=True)
    """Set where the status is `blocked` only because the provider failed to give a whole answer, or a verdict."""
    checked_by: str = field(default="rules", kw_only=True)
    """The strongest check that the policy applied: "rules", "lexical", "nli", "judge", or a scorer's name."""
    judge_usage: Usage | None = field(default=None, kw_only=True, repr=False)
    """The judge's share of `usage`."""

    def __post_init__(self, _citations: Citations) -> None:
        vars(self)["_citations"] = _citations  # not a field, so that `asdict` and `==` see only plain values

    @property
    def citations(self) -> tuple[CitedClaim, ...]:
        """One for each released claim and each of its sources."""
        return _citations_of(self).citations

    @property
    def sources(self) -> tuple[Evidence, ...]:
        """The evidence that `answer` cites, in order of first use."""
        return _citations_of(self).sources

    def render(self, format: Literal["markdown", "html", "text"] = "markdown") -> str:
        """`answer` with its markers numbered from 1, and a list of only the cited sources."""
        from guardrail.types.citations import render

        return render(self.answer, _citations_of(self), format)

    @property
    def is_grounded(self) -> bool:
        return self.status in ("grounded", "refused", "trimmed")

    @property
    def usage(self) -> Usage | None:
        """Tokens summed over all attempts and the judge's calls, or `None` where the model reported none."""
        return total_usage([*(attempt.usage for attempt in self.attempts), self.judge_usage])

    def explain(self) -> str:
        """The verdict in words, for the developer: a finding may name a number or an ID from the draft."""
        checks = _CHECKS.get(self.checked_by, f"the rules and {self.checked_by}")
        lines = [f"{self.status}: {self.refusal_reason or _MEANINGS[self.status].format(checks=checks)}"]
        for finding in self.findings:
            advice = f" ({finding.help})" if finding.help else ""
            lines.append(f"{finding.severity}[{finding.rule}] at {_range(finding.span)}: {finding.message}{advice}")
        lines += [
            f"support {claim.support:.2f} at {_range(claim.span)}"
            + (f": best evidence is “{claim.supporting_text}”" if claim.supporting_text else "")
            for claim in self.claims
            if claim.support is not None
        ]
        lines += [
            f"attached {', '.join(claim._attached_sources)} at {_range(claim.span)}"
            for claim in self.claims
            if claim.attached
        ]
        lines += [
            f"worked out at {_range(each.span)}: {each.working}" for claim in self.claims for each in claim.proofs
        ]
        if self.cited_sources:
            lines.append(f"cited: {', '.join(self.cited_sources)}")
        if self.dropped_evidence:
            lines.append(f"left out for the token budget: {', '.join(self.dropped_evidence)}")
        return "\n".join(lines)

    def to_dict(self, include_draft: bool = False) -> dict[str, Any]:
        """The JSON form (schemas/result.schema.json). Unless `include_draft`, it holds no unreleased text."""
        shown = self if include_draft else without_draft(self)

        def draft_of(source: Result | Attempt) -> dict[str, str]:
            return {"draft": source.draft} if include_draft else {}

        return {
            "status": shown.status,
            "is_grounded": shown.is_grounded,
            "checked_by": shown.checked_by,
            "answer": shown.answer,
            **draft_of(shown),
            "question": shown.question,
            "cited_sources": list(shown.cited_sources),
            "invalid_citations": list(shown.invalid_citations),
            "refusal_reason": shown.refusal_reason,
            "claims": [_claim_to_dict(claim) for claim in shown.claims],
            "findings": [finding.to_dict() for finding in shown.findings],
            "attempts": [
                {
                    "status": attempt.status,
                    **draft_of(attempt),
                    "findings": [finding.to_dict() for finding in attempt.findings],
                    "usage": attempt.usage._asdict() if attempt.usage else None,
                }
                for attempt in shown.attempts
            ],
            "dropped_evidence": list(shown.dropped_evidence),
            **({"provider_error": shown.provider_error} if shown.provider_error else {}),
            **({"judge_usage": shown.judge_usage._asdict()} if shown.judge_usage else {}),
            **FixedCitations.of(_citations_of(shown)).to_dict(),
        }


class Blocked(GuardrailError):
    """Raised for a blocked draft under `on_block="raise"`. The draft is in `.result`, never in the message."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return f"the answer was blocked: {self.result.refusal_reason}"


class ProviderError(GuardrailError):
    """The provider failed, and there is no reply that could say so. `body` is its error object, if it sent one."""

    def __init__(self, result: Result, body: dict[str, Any] | None = None) -> None:
        super().__init__(result, body)
        self.result = result
        self.body = body

    def __str__(self) -> str:
        detail = (self.body or {}).get("message")
        return f"{self.result.refusal_reason}{f': {detail}' if detail else ''}"


_CHECKS = {
    "rules": "the rules, which do not read meaning",
    "lexical": "the rules and a comparison of wording, which do not read meaning",
    "nli": "the rules and an entailment model",
    "judge": "the rules and the judge",
}
_MEANINGS = {
    "grounded": "every claim passed {checks}",
    "trimmed": "what failed was removed, and the rest passed {checks}",
    "neutral": "the answer asserts nothing",
    "refused": "the model declined to answer",
    "blocked": "the draft was not released",
}


def without_draft(result: Result) -> Result:
    """A copy that is safe to serialise with a reply."""
    released = set(result.released)
    all_released = result.status in ("grounded", "neutral")
    return replace(
        result,
        draft="",
        _citations=FixedCitations.of(_citations_of(result)),
        # An invented "ID" can be any text; only what looks like a plain name is kept.
        invalid_citations=tuple(
            name if re.fullmatch(r"[\w.#:-]{1,48}", name) else "…" for name in result.invalid_citations
        ),
        claims=tuple(
            replace(claim, antecedent="", proofs=())
            if claim.span in released
            else Claim(claim.span, "", claim.cited_sources, claim.needs_citation, claim.support)
            for claim in result.claims
        ),
        findings=result.findings if all_released else _without_wording(result.findings),
        attempts=tuple(
            Attempt(attempt.status, "", _without_wording(attempt.findings), (), attempt.usage)
            for attempt in result.attempts
        ),
    )


def from_dict(stored: dict[str, Any]) -> Result:
    """The inverse of `to_dict()`."""

    def findings(source: dict[str, Any]) -> tuple[Finding, ...]:
        return tuple(Finding(**_with_tuples(finding)) for finding in source["findings"])

    claims = tuple(Claim(**_with_tuples(claim)) for claim in stored["claims"])
    attempts = tuple(
        Attempt(each["status"], "", findings(each), (), each["usage"] and Usage(**each["usage"]))
        for each in stored["attempts"]
    )
    fields = {"draft": "", **_with_tuples(stored), "claims": claims, "findings": findings(stored), "attempts": attempts}
    for derived in ("is_grounded", "citations", "sources", "markers"):
        fields.pop(derived, None)
    if counts := stored.get("judge_usage"):
        fields["judge_usage"] = Usage(**counts)
    released = tuple(claim.span for claim in claims if claim.text)
    return Result(**fields, released=released, _citations=FixedCitations.from_dict(stored))


def _citations_of(result: Result) -> Citations:
    citations: Citations = vars(result)["_citations"]
    return citations


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}


def _without_wording(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(replace(finding, message=summary_of(finding.rule), help="", fix=None) for finding in findings)


def _claim_to_dict(claim: Claim) -> dict[str, Any]:
    return {
        "span": list(claim.span),
        "text": claim.text,
        "cited_sources": list(claim.cited_sources),
        "needs_citation": claim.needs_citation,
        "support": claim.support,
        **({"supporting_text": claim.supporting_text} if claim.supporting_text else {}),
    }


def _range(span: Span) -> str:
    return f"{span[0]}-{span[1]}"
