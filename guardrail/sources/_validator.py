"""`malformed-citation`, `source-not-found`, `source-mismatch` and `stale-citation`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from guardrail._engine.chain import Context
from guardrail._types.claims import Claim, Finding, Marker, Span
from guardrail._types.evidence import Evidence
from guardrail.sources._addresses import same_address
from guardrail.sources._cache import Cache
from guardrail.sources._interface import Found, MalformedCitation, SourceNotFound
from guardrail.sources._lookups import Cited, Lookups, Verdict
from guardrail.sources._registry import read_sources


class TypedCitations:
    """What the reader of one draft has found, for the validators."""

    def __init__(self) -> None:
        self.by_marker: dict[Span, list[Cited]] = {}
        self.needless: set[Span] = set()
        """The markers in test-case tables."""

    def of(self, claim: Claim) -> Iterator[tuple[Marker, Cited]]:
        return ((marker, cited) for marker in claim.markers for cited in self.by_marker.get(marker.span, ()))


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
        lookups.verify(citations)
        for cited in citations:
            if isinstance(found := lookups.verdicts[cited], Found):
                context.evidence[cited.id] = Evidence(cited.id, found.text, found.title, found.url)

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
