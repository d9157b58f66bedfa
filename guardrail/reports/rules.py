"""The rules on typed citations, and on what a claim says about a source itself, such as "PR #468 is merged"."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from guardrail.engine.chain import Context, LiveCitation
from guardrail.reports.lookups import Cache, Cited, Lookups, Verdict
from guardrail.reports.registry import read_sources
from guardrail.reports.replay import recorded_lookups
from guardrail.reports.sources.interface import Found, MalformedCitation, SourceNotFound
from guardrail.reports.sources.settings import same_address
from guardrail.text.language import phrases
from guardrail.text.patterns import pattern
from guardrail.text.words import negations, words_of
from guardrail.types.claims import Claim, Doubt, Finding, Marker, Span
from guardrail.types.evidence import Evidence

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
_CALLED_FINISHED = pattern(rf"(?i)\b{phrases('report.finished')}\b")
_WORK = pattern(rf"(?i)\b{phrases('report.work')}\b|(?-i:{_NAME})")
_NOT_ASSERTED = pattern(
    rf"(?i)\b{phrases('report.not_asserted')}(?!\w)"
    rf"|\A(?:(?!\b{phrases('report.relatives')}\b).)*\b{phrases('report.times')}\b"
)
_CLAUSE_SO_FAR = pattern(r"[^,;.\n]*+\Z")
_STATUS_CLASS = pattern(r"\b[1-5](?:xx|XX)s?\b")
_UNFINISHED = ("open", "draft", "new", "to do", "backlog", "in progress", "in review", "blocked", "on hold", "reopened")
_FINISHED = ("closed", "done", "resolved", "merged")
_CONTRADICTED_BY = {
    **dict.fromkeys(("open", "in progress"), _FINISHED),
    **dict.fromkeys(("closed", "done", "resolved"), _UNFINISHED),
    "healthy": ("unhealthy",),
    "unhealthy": ("healthy",),
}


class TypedCitations:
    """What the reader of one draft has found, for the validators."""

    def __init__(self) -> None:
        self.by_marker: dict[Span, list[Cited]] = {}
        self.needless: set[Span] = set()
        """The markers in test-case tables."""

    def of(self, claim: Claim) -> Iterator[tuple[Marker, Cited]]:
        return ((marker, cited) for marker in claim.markers for cited in self.by_marker.get(marker.span, ()))


class _LookupLog(NamedTuple):
    lookups: Lookups

    def citations(self) -> list[LiveCitation]:
        return [
            LiveCitation(cited.id, _status(verdict), isinstance(verdict, Found) and not differs(cited, verdict))
            for cited, verdict in self.lookups.verdicts.items()
        ]

    def to_json(self) -> dict[str, Any]:
        return recorded_lookups(self.lookups)


def _status(verdict: Verdict) -> str:
    if isinstance(verdict, Found):
        return str(verdict.status)
    if isinstance(verdict, MalformedCitation):
        return "malformed"
    return "not_found" if isinstance(verdict, SourceNotFound) else "unavailable"


class LiveSources:
    rule = "source-not-found"
    # "lookups" cannot be switched off, so the other rules have their evidence whatever `severity` says.
    rules = ("malformed-citation", "source-mismatch", "stale-citation", "needless-citation", "lookups")
    is_quick = True

    def __init__(
        self, sources: Mapping[str, Any] | Sequence[Any], severity: Mapping[str, str], *, is_held: bool
    ) -> None:
        self._severity = severity
        self._registry = read_sources(sources)
        self._cache = Cache(self._registry.limits.cache_seconds)
        # A stream that is held anyway gets its lookups all at once, not sentence by sentence.
        self.wants_whole_answer = is_held

    def prepare(self, claims: Sequence[Claim], context: Context) -> None:
        citations = [cited for claim in claims for _, cited in context.once(TypedCitations).of(claim)]
        if not citations:
            return
        lookups = context.notes[Lookups] = Lookups.of(context) or Lookups(self._registry, self._cache)
        context._lookups = _LookupLog(lookups)
        lookups.verify(citations)
        for cited in citations:
            if isinstance(found := lookups.verdicts[cited], Found):
                context.evidence[cited.id] = Evidence(cited.id, _with_status(found), found.title, found.url)

    def check_claim(self, claim: Claim, context: Context) -> list[Finding]:
        typed = context.once(TypedCitations)
        findings: list[Finding] = []
        for marker, cited in typed.of(claim):
            verdict = context.notes[Lookups].verdicts[cited]
            findings += self._findings(marker.span, cited, verdict)
            if (
                cited.link
                and not isinstance(verdict, Found)
                and self._severity.get(findings[-1].rule, "error") != "error"
            ):
                # A policy that lets an unverified citation through has not thereby allowed any link.
                findings.append(Finding("unknown-link", "error", marker.span, "this link is unverified", "remove it"))
        message, advice = "a test-case table needs no citation", "remove it; cite the source in the analysis instead"
        needless = [marker.span for marker in claim.markers if marker.span in typed.needless]
        return findings + [Finding("needless-citation", "warning", span, message, advice) for span in needless]

    def _findings(self, span: Span, cited: Cited, verdict: Verdict) -> Iterator[Finding]:
        source = self._registry.sources.get(cited.type)
        if isinstance(verdict, Found):
            yield from _differences(span, cited, verdict, source.name if source else cited.type)
        elif isinstance(verdict, MalformedCitation):
            advice = f"write it as {source.format if source else ' or '.join(self._registry.formats)}"
            yield Finding("malformed-citation", "error", span, f"this citation is malformed: {verdict}", advice)
        elif isinstance(verdict, SourceNotFound):
            advice = "cite another source, one that exists and says this, or remove the claim"
            yield Finding("source-not-found", "error", span, str(verdict), advice)
        else:
            advice = "check again when the source can be read, or cite another source"
            yield Finding("check-failed", "error", span, f"this citation could not be checked: {verdict}", advice)


def _with_status(found: Found) -> str:
    """The source's text, with its state if the text does not give that, so that a judge reads both."""
    is_stated = found.status == Found.status or str(found.status).lower() in found.text.lower()
    return found.text if is_stated or not found.text.strip() else f"{found.text}\n\nStatus: {found.status}"


def differs(cited: Cited, found: Found) -> bool:
    return bool(found.mismatches or found.stale) or _is_link_wrong(cited, found)


def _is_link_wrong(cited: Cited, found: Found) -> bool:
    if cited.link is None:
        return False
    return not (same_address(cited.link, found.url or "") if found.link_matches is None else found.link_matches)


def _differences(span: Span, cited: Cited, found: Found, name: str) -> Iterator[Finding]:
    true = f"[{name}:{found.correction}]" if found.correction else None
    if found.mismatches:
        advice = f"cite it as {true}" if true else "use the true value"
        advice += ", and reword the claim if that changes it"
        yield Finding("source-mismatch", "error", span, "; ".join(found.mismatches), advice)
    if _is_link_wrong(cited, found):
        message = "the link does not lead to what is cited" + (f", which is at {found.url}" if found.url else "")
        advice = f"link to {found.url}, or remove the link" if found.url else "remove the link"
        yield Finding("source-mismatch", "error", span, message, advice)
    if found.stale:
        advice = "read the source again and cite it with today's date" + (f", as {true}" if true else "")
        yield Finding("stale-citation", "error", span, f"this citation is stale: {found.stale}", advice)


class StatedStatus:
    """Blocks a claim that gives a source another status than it has, such as "closed" for an open ticket."""

    rule = "source-mismatch"
    is_quick = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        citations = [cited for _, cited in context.once(TypedCitations).of(claim)]
        if claim.span in context.failed or not claim.cited_sources or not (lookups := Lookups.of(context)):
            return ()
        if len(citations) == 1 and (findings := self._named_status(claim, citations[0], lookups)):
            return findings
        return self._called_finished(claim, lookups)

    def _called_finished(self, claim: Claim, lookups: Lookups) -> Sequence[Finding]:
        """Check "has been fixed" and the like, where all that the claim cites is open or a draft."""
        sources = [lookups.found.get(name) for name in claim.cited_sources]
        unfinished = [found for found in sources if found and str(found.status).lower() in _UNFINISHED]
        for said in _asserted_finishes(claim.prose) if len(unfinished) == len(sources) else ():
            word = said[0].split()[-1].lower()
            is_echoed = any(
                own[0].lower().endswith(word) for found in unfinished for own in _asserted_finishes(found.text)
            )
            is_about_work = _WORK.search(claim.prose, 0, said.end()) is not None
            if is_echoed and not is_about_work:
                continue  # as in "orders shipped late", which says nothing of the ticket
            kind = Finding if is_about_work and not is_echoed else Doubt
            span = (claim.span[0] + said.start(), claim.span[0] + said.end())
            message = f"this calls the work finished, but the status of its source is {unfinished[0].status}"
            return [kind(self.rule, "error", span, message, "say that it is not finished, or cite what finished it")]
        return ()

    def _named_status(self, claim: Claim, cited: Cited, lookups: Lookups) -> Sequence[Finding]:
        found, stated = lookups.verdicts[cited], _STATED.match(claim.prose)
        if not stated or not isinstance(found, Found) or not _is_named(cited, stated[1] or stated[2]):
            return ()
        said = stated[3].lower()
        is_merge = said == "merged" and cited.type == "github"
        opposites = ("open", "draft", "closed") if is_merge else _CONTRADICTED_BY.get(said, ())
        if str(found.status).lower() not in opposites:
            return ()
        span = (claim.span[0] + stated.start(3), claim.span[0] + stated.end(3))
        return [Finding(self.rule, "error", span, f"it is {found.status}, not {said}", "use the true status")]


def _asserted_finishes(text: str) -> Iterator[re.Match[str]]:
    """The places that call something finished, with no denial or condition before them in their clause."""
    for said in _CALLED_FINISHED.finditer(text):
        clause = _CLAUSE_SO_FAR.search(text, max(0, said.start() - 120), said.start())
        before = clause[0] if clause else ""
        if not _NOT_ASSERTED.search(before) and negations().isdisjoint(words_of(before)):
            yield said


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


def without_false_figures(claim: Claim) -> Claim:
    """The claim without digits that are no figures to look for: `5xx`, and line numbers inside its cited range."""
    if _STATUS_CLASS.search(claim.prose):
        claim = replace(claim, prose=_STATUS_CLASS.sub(lambda name: " " * len(name[0]), claim.prose))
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
