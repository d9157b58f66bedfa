"""Rules on the markers themselves: `unknown-id`, `uncited-claim` and `empty-source`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from guardrail.engine.chain import Context
from guardrail.reading.markers import Ids
from guardrail.text.patterns import pattern
from guardrail.types.claims import Claim, Finding, Span

_LISTED = 5
_CODE_OR_CITE_TAG = pattern(r"`[^`\n]{1,500}`|<(?P<closes>/)?(?:\w{1,10}:)?cite\b(?P<attributes>[^<>]{0,300})>?")


class UnknownId:
    rule = "unknown-id"
    is_quick = sees_everything = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        findings = []
        for marker in claim.markers:
            if marker.unknown:
                findings.append(unknown_id(marker.span, marker.unknown, context))
        if "cite" in claim.text and claim._setting != "code":
            message, advice = "this is a provider's citation tag, which names no ID", "cite in square brackets"
            spans = [(claim.span[0] + start, claim.span[0] + end) for start, end in _citation_tags(claim.text)]
            findings += [Finding(self.rule, "error", span, message, advice) for span in spans]
        return findings


class UncitedClaim:
    rule = "uncited-claim"
    is_quick = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        if claim.cited_sources or not claim.needs_citation or any(marker.unknown for marker in claim.markers):
            return ()
        advice = "cite the evidence that says this, or remove it"
        return [Finding(self.rule, "error", claim.span, "this claim has no citation", advice)]


class EmptySource:
    rule = "empty-source"
    is_quick = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        findings = []
        for marker in claim.markers:
            for name in marker.known:
                item = context.evidence.get(name)
                if item and (not item.text or item.text.isspace()):
                    findings.append(empty_source(marker.span, name))
        return findings


def _citation_tags(text: str) -> Iterator[Span]:
    """Each `<cite index=…>` outside code, and each `</cite>` that closes one from an earlier sentence."""
    is_open = False
    for tag in _CODE_OR_CITE_TAG.finditer(text):
        if tag["attributes"] is not None:
            if "index" in tag["attributes"] or (tag["closes"] and not is_open):
                yield tag.span()
            is_open = not tag["closes"]


def unknown_id(span: Span, names: Sequence[str], context: Context) -> Finding:
    named = ", ".join(f"[{name[:80]}]" for name in names[:_LISTED]) + (" and more" if len(names) > _LISTED else "")
    message = f"{named} {'is' if len(names) == 1 else 'are'} not among the IDs that were supplied"
    if closest := context.once(_ids_of, context).closest(names[0]):
        advice = f"the closest is [{closest}]"
    elif context.evidence:
        supplied = ", ".join(f"[{name}]" for name in islice(context.evidence, _LISTED))
        advice = f"cite one of {supplied}{', …' if len(context.evidence) > _LISTED else ''}"
    else:
        advice = "no evidence was supplied"
    return Finding(UnknownId.rule, "error", span, message, advice)


def empty_source(span: Span, name: str) -> Finding:
    advice = "supply its text, or switch empty-source off to check IDs alone"
    return Finding(EmptySource.rule, "error", span, f"[{name}] has no text", advice)


def _ids_of(context: Context) -> Ids:
    return Ids(context.evidence)
