"""Claims about a source itself ("PR #468 is merged", "at line 12"), as against claims about what it says."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from guardrail._engine.chain import Context
from guardrail._text.language import phrases
from guardrail._text.patterns import pattern
from guardrail._types.claims import Claim, Finding
from guardrail.sources._interface import Found
from guardrail.sources._lookups import Cited, Lookups
from guardrail.sources._validator import TypedCitations

_NAME = r"[A-Z][A-Z0-9_]{1,20}-\d{1,12}|#\d{1,10}"
_ABOUT_SOURCE = pattern(rf"(?<![\w-])(?:(?-i:{_NAME})|{phrases('report.about_source')})(?![\w-])", re.I)
_WORD = pattern(r"[^\W_]{2}")
_LINE_NUMBERS = pattern(
    rf"(?i)\b(?:{phrases('report.lines')} |L)(\d{{1,9}})(?:(?:[-–]| {phrases('report.line_ranges')} )L?(\d{{1,9}}))?\b"
)
_CODE_RANGE = pattern(r"(?i)code ?:.*: ?L?(\d{1,9})(?: ?[-–] ?L?(\d{1,9}))? ?: ?\w+")
# The statuses are the services' own names for them, in whatever language the report is.
_STATED = pattern(
    rf"[\s*_:]{{0,300}}(?:{phrases('report.status_determiners')} )?"
    rf"(?:{phrases('report.status_subjects')}(?: ({_NAME}))?|({_NAME}))\**"
    rf" {{1,300}}{phrases('report.status_verbs')} \**"
    r"(open|in progress|closed|done|resolved|merged|healthy|unhealthy)"
    rf"[\s*]*+(?:[.,;(]|{phrases('report.status_joiners')} |\Z)",
    re.I,
)
_UNFINISHED = ("open", "new", "to do", "backlog", "in progress", "in review", "reopened")
_FINISHED = ("closed", "done", "resolved", "merged")
_CONTRADICTED_BY = {
    **dict.fromkeys(("open", "in progress"), _FINISHED),
    **dict.fromkeys(("closed", "done", "resolved"), _UNFINISHED),
    "healthy": ("unhealthy",),
    "unhealthy": ("healthy",),
}


class StatedStatus:
    """A true citation does not excuse "the ticket is closed" beside an open ticket."""

    rule = "source-mismatch"
    is_quick = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        citations = [cited for _, cited in context.once(TypedCitations).of(claim)]
        if len(citations) != 1 or claim.span in context.failed or not claim.cited_sources:
            return ()
        found, stated = context.notes[Lookups].verdicts[citations[0]], _STATED.match(claim.prose)
        if not stated or not isinstance(found, Found) or not _is_named(citations[0], stated[1] or stated[2]):
            return ()
        said = stated[3].lower()
        is_pull = citations[0].type == "github"
        opposites = ("open", "closed") if said == "merged" and is_pull else _CONTRADICTED_BY.get(said, ())
        if str(found.status).lower() not in opposites:
            return ()
        span = (claim.span[0] + stated.start(3), claim.span[0] + stated.end(3))
        return [Finding(self.rule, "error", span, f"it is {found.status}, not {said}", "use the true status")]


@dataclass(frozen=True)
class ContentOnly:
    """Gives a check of wording each claim without its words for the source itself.

    Otherwise "PR #468 adds dark mode" would seem related to any PR #468, and "the work is ongoing" to no ticket.
    """

    support: Any

    rule = "unsupported-claim"

    def prepare_steps(self, claims: Sequence[Claim], context: Context) -> Any:
        lookups = Lookups.of(context)
        live = {cited.id for cited in lookups.verdicts} if lookups else set()
        return self.support.prepare_steps(
            [c if live.isdisjoint(c.cited_sources) else _content_of(c) for c in claims], context
        )

    def check_claim(self, claim: Claim, context: Context) -> Any:
        return self.support.check_claim(claim, context)


def without_cited_lines(claim: Claim) -> Claim:
    """Line numbers inside a cited range are no figures to look for in the code."""
    cited = filter(None, map(_CODE_RANGE.fullmatch, claim.cited_sources[:20]))
    ranges = [range(int(match[1]), int(match[2] or match[1]) + 1) for match in cited]

    def blank(lines: re.Match[str]) -> str:
        is_cited = any(int(lines[1]) in span and int(lines[2] or lines[1]) in span for span in ranges)
        return " " * len(lines[0]) if is_cited else lines[0]

    return replace(claim, prose=_LINE_NUMBERS.sub(blank, claim.prose)) if ranges else claim


def _content_of(claim: Claim) -> Claim:
    prose = _ABOUT_SOURCE.sub(lambda word: " " * len(word[0]), claim.prose)
    return replace(claim, prose=prose, needs_citation=claim.needs_citation and _WORD.search(prose) is not None)


def _is_named(cited: Cited, name: str | None) -> bool:
    return name is None or cited.body.partition(":")[0].strip().lower().endswith(name.lower())
