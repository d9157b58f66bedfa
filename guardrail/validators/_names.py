"""`name-not-found`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import islice

from guardrail._engine.chain import Context
from guardrail._text.names.cases import cases_in
from guardrail._text.names.contacts import contacts_in
from guardrail._text.names.mention import Haystack, Mention
from guardrail._text.names.proper import unknown_names
from guardrail._text.names.statutes import statutes_in
from guardrail._text.names.works import works_in
from guardrail._text.patterns import UNSPACED, pattern
from guardrail._text.quantities.ownership import is_given_as_theirs
from guardrail._text.wordlists import any_of, listed, meanings
from guardrail._types.claims import Claim, Doubt, Finding
from guardrail._types.evidence import Evidence
from guardrail._types.limits import LimitExceeded
from guardrail.validators._known import KnownText
from guardrail.validators._numbers import SETTLED

_SPLIT_AT_SIGNS = bytes(code if chr(code).isalpha() or code > 127 else 32 for code in range(256))
_CITATION = pattern(r"[§\dD](?:(?<=§)|(?<=\d)\]? [A-Z][A-Za-z]{0,7}+[. ][A-Za-z.'’ ]{0,16}+\d|(?<=D)\. ?[A-Z])")
_UNSPACED = pattern(f"[{UNSPACED}]")
_MOST_MENTIONS = 200
_MOST_NAMES = 10


class NameNotFound:
    rule = "name-not-found"
    is_quick = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        if not claim.cited_sources or not (mentions := list(_mentions(claim.prose))):
            return ()
        if not (sources := context.sources_of(claim)):
            return ()
        if len(mentions) > _MOST_MENTIONS:
            raise LimitExceeded(f"a claim has more than {_MOST_MENTIONS} names")
        names = tuple(item.id for item in sources)
        cited, said = context.once(_cited_text, *sources), context.once(Haystack, context.user_words)
        findings: list[Finding] = []
        offset = claim.span[0]
        for mention in mentions:
            context._count_search(20 * (len(cited.text) + len(said.text)))
            span = (offset + mention.start, offset + mention.end)
            if mention.settles_digits:
                context.notes.setdefault((SETTLED, claim.span), []).append(span)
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
                where = ", ".join(f"[{name}]" for name in names[:5])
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
        others = [*_mentions(claim.prose)] if spans and claim.cited_sources else []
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


def _is_users_own(contact: str, claim: Claim, said: Haystack) -> bool:
    """Whether the user gave the contact as their own, and the claim does not offer it as ours."""
    before = said.text[: max(0, said.text.find(contact))][-40:]
    is_theirs = any_of("ownership.first_person").search(before) and not any_of("ownership.possessives").search(before)
    return bool(is_theirs) and not any_of("ownership.ours").search(claim.prose)


def _is_said(mention: Mention, claim: Claim, said: Haystack) -> bool:
    """A text that names no court contradicts none, but that does not make a court the user's."""
    return mention.what != "court" or claim.prose[mention.start : mention.end].lower() in said.text.lower()


def _cited_text(*items: Evidence) -> Haystack:
    return Haystack("\n\n".join(part for item in items for part in (item.title, item.id, item.url, item.text) if part))


def _mentions(prose: str) -> Iterator[Mention]:
    yield from contacts_in(prose)
    yield from works_in(prose)
    # Few claims are about law, and reading for it is slow.
    words = prose.encode("utf-8", "replace").translate(_SPLIT_AT_SIGNS).split()
    if (
        not _legal_words().isdisjoint(words)
        or _CITATION.search(prose)
        or (not prose.isascii() and _UNSPACED.search(prose))
    ):
        yield from cases_in(prose)
        yield from statutes_in(prose)


@cache
def _legal_words() -> frozenset[bytes]:
    """A word of each phrase that an authority may have."""
    keys = ("versus", "loosely_versus", "matters", "sections", "laws", "circuit", "district")
    phrases = [phrase for key in keys for _, phrase in listed(f"authorities.{key}")]
    phrases += [phrase for key in ("courts", "codes") for _, phrase, _ in meanings(f"authorities.{key}")]
    longest = (max(phrase.encode().translate(_SPLIT_AT_SIGNS).split()[::-1], key=len) for phrase in phrases)
    return frozenset(form for word in longest for form in (word, word.title(), word.upper()))
