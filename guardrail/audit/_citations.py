"""How each citation of one draft fared."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import Any

from guardrail._engine.chain import Context
from guardrail._text.patterns import pattern
from guardrail._types.claims import Claim, Finding, Span
from guardrail._types.result import Result

_CONTENT_RULES = ("quote-not-found", "number-not-found", "name-not-found", "unsupported-claim")
_PLAIN_NAME = pattern(r"[\w.#:-]{1,48}")
_PLAIN_CITATION = pattern(r"(?=.{1,400}\Z)\S+(?: \S+){0,4}")


@dataclass
class CitationOutcome:
    name: str
    source_status: str
    shown: str
    """`name` or, where that may be prose from the draft, a stand-in."""
    is_valid: bool
    content_match: bool | None = None
    is_released: bool = False
    rules: dict[str, None] = field(default_factory=dict)
    attached: list[list[int]] = field(default_factory=list)
    """The spans of the claims to which the guard added it."""

    def note(self, finding: Finding) -> None:
        self.rules[finding.rule] = None
        self.is_valid = self.is_valid and finding.severity != "error"
        if finding.rule in _CONTENT_RULES:
            self.content_match = False


def outcomes_of(result: Result, context: Context, is_report: bool) -> list[CitationOutcome]:
    """One for each different citation, however often it is used."""
    live = _live_outcomes(context) if is_report else {}
    marked = [name for claim in result.claims for marker in claim.markers for name in marker.ids]
    cited = [name for claim in result.claims for name in claim.cited_sources]
    names = dict.fromkeys([*marked, *cited, *result.cited_sources, *live, *result.invalid_citations])
    outcomes = {name: live.get(name) or _supplied_outcome(name, context) for name in names}
    released = set(result.released)
    for claim in result.claims:
        for name in claim.cited_sources:
            if name in context.evidence and context.evidence[name].text.strip() and claim.needs_citation:
                outcomes[name].content_match = True
            if name in claim._attached_sources:
                outcomes[name].attached.append(list(claim.span))
        for name in _names_in(claim) if claim.span in released else ():
            outcomes[name].is_released = True
    _assign_findings(result, outcomes)
    return list(outcomes.values())


def _assign_findings(result: Result, outcomes: dict[str, CitationOutcome]) -> None:
    claims = sorted(result.claims, key=lambda claim: claim.span)
    starts = [claim.span[0] for claim in claims]
    markers: dict[Span, Any] = {marker.span: marker for claim in claims for marker in claim.markers}
    noted: set[tuple[int, str, str]] = set()
    for finding in result.findings:
        index = bisect_right(starts, finding.span[0]) - 1
        names: tuple[str, ...] = ()
        if marker := markers.get(finding.span):
            # Of several IDs in one marker, only those that are at fault take its finding.
            names = tuple(name for name in marker.ids if not outcomes[name].is_valid) or marker.ids
        elif index >= 0 and finding.span[1] <= claims[index].span[1]:
            key = (index, finding.rule, finding.severity)
            names = () if key in noted else claims[index].cited_sources
            noted.add(key)
        for name in names:
            outcomes[name].note(finding)


def _names_in(claim: Claim) -> list[str]:
    return [*claim.cited_sources, *(name for marker in claim.markers for name in marker.ids)]


def _supplied_outcome(name: str, context: Context) -> CitationOutcome:
    if (item := context.evidence.get(name)) is None:
        shown = name if _PLAIN_NAME.fullmatch(name) else "…"
        return CitationOutcome(name, "unknown_id", shown, is_valid=False, rules={"unknown-id": None})
    return CitationOutcome(name, "supplied" if item.text.strip() else "empty", name, is_valid=True)


def _live_outcomes(context: Context) -> dict[str, CitationOutcome]:
    from guardrail.sources._interface import Found, MalformedCitation, SourceNotFound
    from guardrail.sources._lookups import Lookups
    from guardrail.sources._validator import differs

    outcomes: dict[str, CitationOutcome] = {}
    lookups = Lookups.of(context)
    for cited, verdict in lookups.verdicts.items() if lookups else ():
        shown, is_valid = cited.id, False
        if isinstance(verdict, Found):
            status, is_valid = str(verdict.status), not differs(cited, verdict)
        elif isinstance(verdict, MalformedCitation):
            status = "malformed"
        else:
            status = "not_found" if isinstance(verdict, SourceNotFound) else "unavailable"
        if not is_valid and not _PLAIN_CITATION.fullmatch(cited.id.replace(": ", ":")):
            shown = f"{cited.id.partition(':')[0]}:…"
        if cited.id not in outcomes or not is_valid:  # the same citation may have two links
            outcomes[cited.id] = CitationOutcome(cited.id, status, shown, is_valid)
    return outcomes
