"""`name-not-found`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import islice

from guardrail.engine.chain import Context
from guardrail.rules.known_text import KnownText
from guardrail.text.language import any_of
from guardrail.text.names.finding import mentions_in, unknown_names
from guardrail.text.names.mention import Mention, SearchedText
from guardrail.text.quantities.claimed import is_given_as_theirs
from guardrail.types.claims import Claim, Doubt, Finding, as_markers
from guardrail.types.errors import LimitExceeded
from guardrail.types.evidence import Evidence

_MOST_MENTIONS = 200
_MOST_NAMES = 10


class NameNotFound:
    rule = "name-not-found"
    is_quick = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        if not claim.cited_sources or not (mentions := list(mentions_in(claim.prose))):
            return ()
        if not (sources := context.sources_of(claim)):
            return ()
        if len(mentions) > _MOST_MENTIONS:
            raise LimitExceeded(f"a claim has more than {_MOST_MENTIONS} names")
        names = tuple(item.id for item in sources)
        cited, said = context.once(_cited_text, *sources), context.once(SearchedText, context.user_words)
        findings: list[Finding] = []
        offset = claim.span[0]
        for mention in mentions:
            context._count_search(20 * (len(cited.text) + len(said.text)))
            span = (offset + mention.start, offset + mention.end)

            if mention.is_in(cited):
                continue
            if mention.is_in(said) and _is_said(mention, claim, said):
                message = f"this {mention.what} is from the question, not the evidence"
                is_contact = mention.what in ("phone number", "e-mail address")
                is_own = is_contact and _is_users_own(claim.prose[mention.start : mention.end], claim, said)
                if is_contact and not (is_own or is_given_as_theirs(claim.prose, mention.start)):
                    findings.append(Doubt(self.rule, "error", span, message, "say that it is theirs, or remove it"))
                else:
                    findings.append(Finding(self.rule, "warning", span, message))
            else:
                where = as_markers(names)
                advice = "copy it from the evidence, cite the item that has it, or remove it"
                findings.append(Finding(self.rule, "error", span, f"this {mention.what} is not in {where}", advice))
        return findings


class UnknownName:
    """A person, company or product that neither the evidence nor the user has named."""

    rule = "name-not-found"
    is_quick = sees_everything = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        if claim._setting in ("code", "decline", "exempt") or (claim.needs_citation and not context.sources_of(claim)):
            return ()
        if not (context.supplied or claim.cited_sources):
            return ()
        is_known = partial(KnownText.for_claim(claim.cited_sources, context).has, is_start=True)
        spans = [*islice(unknown_names(claim.prose, is_known, is_title=claim._setting == "title"), _MOST_NAMES)]
        # A name in a contact, a reference or an authority is reported with that.
        others = [*mentions_in(claim.prose)] if spans and claim.cited_sources else []
        offset, advice = claim.span[0], "use the evidence's own name, or remove it"
        return [
            Doubt(
                self.rule,
                "error",
                (offset + start, offset + end),
                f"{claim.prose[start:end]} is not in the evidence",
                advice,
            )
            for start, end in spans
            if not any(other.start <= start < other.end for other in others)
        ]


def _is_users_own(contact: str, claim: Claim, said: SearchedText) -> bool:
    """Whether the user gave the contact as their own, and the claim does not offer it as ours."""
    before = said.text[: max(0, said.text.find(contact))][-40:]
    is_theirs = any_of("ownership.first_person").search(before) and not any_of("ownership.possessives").search(before)
    return bool(is_theirs) and not any_of("ownership.ours").search(claim.prose)


def _is_said(mention: Mention, claim: Claim, said: SearchedText) -> bool:
    """Whether a match in the user's words counts.

    A court must be named there, since a text with none fits any court.
    """
    return mention.what != "court" or claim.prose[mention.start : mention.end].lower() in said.text.lower()


def _cited_text(*items: Evidence) -> SearchedText:
    return SearchedText(
        "\n\n".join(part for item in items for part in (item.title, item.id, item.url, item.text) if part)
    )
