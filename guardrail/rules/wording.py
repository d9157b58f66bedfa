"""`unsupported-claim`, as far as wording alone shows it. Each test is narrow, since a paraphrase must pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from guardrail.engine.chain import Context
from guardrail.reading.intent import claim_score, may_decline
from guardrail.reading.intent_model import OTHER, classify
from guardrail.reading.lines import ends_in_colon
from guardrail.rules.known_text import KnownText
from guardrail.support.claim_evidence import ClaimEvidence
from guardrail.support.copies import NEGATIVE_TERMS, closest_copies, flips_negation
from guardrail.support.draft_cache import DraftCache
from guardrail.support.lexical import LIGHT_TERMS, foreign_terms
from guardrail.text import language as data
from guardrail.text.patterns import pattern
from guardrail.text.quantities.claimed import may_have_quantities
from guardrail.text.text import Text, text_of
from guardrail.text.words import NOT, folded, root_of, split_humps, terms_of, words_of
from guardrail.types.claims import Claim, Doubt, Finding, as_markers
from guardrail.types.evidence import Evidence

RULE = "unsupported-claim"
_PROMISE = pattern(rf"(?i)(?<![\w-]){data.phrases('promises.promises')}(?!\w)")
_NO_PROMISE = pattern(rf"(?i){data.phrases('promises.idioms')}")
_COMMENT = pattern(r"(?<!\S)(?:#|//|--) [^\n]*+")
_LINK_TITLE = pattern(r"""\]\([^\s()]*+ ["'][^\n()]*+\)|\b(?:title|alt)=["'][^<>]*+""")
_BOOLEAN_FIELD = pattern(r"""["'](\w{1,60})["']: ?([Tt]rue|[Ff]alse)\b""")
_ASIDE = pattern(r"\(.([^()]{8,200})\)")
_FEWEST_TERMS = 2

_LONGEST_SEARCHED = 200_000


class ContraryClaim:
    """A cited claim that has nothing to do with its source, or that copies it with a negation added or dropped."""

    rule = RULE
    is_quick = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        sources = context.sources_of(claim)
        if not (claim.needs_citation and sources) or sum([len(item.text) for item in sources]) > _LONGEST_SEARCHED:
            return ()
        if any(name not in context.supplied for name in claim.cited_sources):
            return ()  # a true claim about a ticket or a file often has none of its words
        case = DraftCache.of(context, False).pair(claim, sources)
        cited = as_markers(claim.cited_sources)
        # A negation may come from a lead-in, or be lost in a sentence that is put before a pronoun.
        if (original := _negated_original(case)) and _negated_original(ClaimEvidence(case.own, case.passages)):
            message = f"this copies {cited}, but adds or drops a negation"
            return [Doubt(RULE, "error", claim.span, message, f"the evidence says “{original}”")]
        if field := _false_field(case, sources, context):
            return [Doubt(RULE, "error", claim.span, f"{field} is false in {cited}", "say what the record says")]
        if (
            claim.markers
            and _shares_nothing(case, KnownText.for_claim((), context))
            and _stands_on_its_words(claim, context.question)
        ):
            return [
                Doubt(
                    RULE, "error", claim.span, f"this has nothing in common with {cited}", "cite the item that says it"
                )
            ]
        return ()


def _negated_original(case: ClaimEvidence) -> str | None:
    has_negation = NOT in case.terms or any(NOT in passage.terms for passage in case.passages)
    if not (has_negation and set(case.own_terms) - LIGHT_TERMS <= case.shared):
        return None  # so the sources need not be searched
    copies = [hit.sentence for hit in closest_copies(case) if _is_near_copy(case, hit.sentence)]
    return copies[0].raw if copies and all(flips_negation(case, each) for each in copies) else None


def _is_near_copy(case: ClaimEvidence, sentence: Text) -> bool:
    """Whether the claim has much of the sentence, and no words of its own, which could make up for a negation."""
    ours, theirs = set(case.own_terms) - LIGHT_TERMS, set(sentence.terms) - LIGHT_TERMS - {NOT}
    return ours <= theirs and (len(ours) > _FEWEST_TERMS + 1 or 2 * len(ours) >= len(theirs))


def _false_field(case: ClaimEvidence, sources: Sequence[Evidence], context: Context) -> str | None:
    """A field of a record that is false, though the claim affirms it in the same words."""
    if NOT in case.terms or not NEGATIVE_TERMS.isdisjoint(case.terms):
        return None
    fields = [field for item in sources for field in context.once(_false_fields, item.text)]
    return next((written for written, terms in fields if terms <= set(case.terms)), None)


def _false_fields(text: str) -> list[tuple[str, set[str]]]:
    """Each field that is false wherever the text has it, with the terms of its name."""
    fields = _BOOLEAN_FIELD.findall(text) if "alse" in text else []
    ever_true = {name for name, value in fields if value.lower() == "true"}
    named = {name: set(terms_of(words_of(split_humps(name)))) for name, _ in fields if name not in ever_true}
    return [(name, terms) for name, terms in named.items() if len(terms) > 1 and NOT not in terms]


def _stands_on_its_words(claim: Claim, question: str) -> bool:
    """Whether a claim is worth comparing with its source by wording.

    Models also put markers on courtesies, lead-ins and declines, and figures and quotations have rules of their own.
    """
    prose = claim.prose
    if len(set(text_of(prose).terms) - LIGHT_TERMS - {NOT}) < _FEWEST_TERMS:
        return False  # its words are borrowed from the sentence before its pronoun
    if claim.quotations or may_have_quantities(prose) or any(aside in question for aside in _ASIDE.findall(prose)):
        return False
    return not (ends_in_colon(prose) or may_decline(prose)) and claim_score(prose) >= 0


def _shares_nothing(case: ClaimEvidence, known: KnownText) -> bool:
    terms = set(case.terms) - LIGHT_TERMS - {NOT}
    if len(terms) < _FEWEST_TERMS or case.shared & terms or not terms <= foreign_terms(case):
        return False
    # JSON names things in its own way, as in "takeOut": true.
    is_record = any(passage.text.lstrip().startswith(("{", "[")) for passage in case.passages)
    return not (case.is_translated or (is_record and any(known.has(term, is_start=True) for term in terms)))


class UnbackedPromise:
    """What needs no citation, such as a heading or a sign-off, must not promise what the evidence never mentions."""

    rule = RULE
    is_quick = sees_everything = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        advice = "remove it, or say it in a sentence that cites the evidence"
        return [
            Doubt(RULE, "error", (claim.span[0] + start, claim.span[0] + end), message, advice)
            for start, end in _unbacked(claim, context)
            for message in [f"the evidence never mentions “{claim.text[start:end][:80]}”"]
        ][:1]


def _unbacked(claim: Claim, context: Context) -> Iterator[tuple[int, int]]:
    if claim._setting in ("exempt", "decline"):
        return
    is_title = claim._setting == "title" and not claim.markers
    if claim._setting == "code" or claim.needs_citation or claim.markers:
        asides = _COMMENT if claim._setting == "code" else _LINK_TITLE
        text, stretches = claim.text, [found.span() for found in asides.finditer(claim.text)]
    else:
        text, stretches = claim.prose or claim.text, [(0, len(claim.text))]
    for start, end in stretches:
        idioms = [found.span() for found in _NO_PROMISE.finditer(text, start, end)]
        for promise in _PROMISE.finditer(text, start, end):
            known, stem = KnownText.for_claim(claim.cited_sources, context), root_of(folded(promise[0]))
            # A courtesy may echo the user, but a title that does so answers them.
            is_backed = (known.evidence_has if is_title else known.has)(stem, is_start=True)
            if not is_backed and not any(left <= promise.start() < right for left, right in idioms):
                yield promise.span()
    if is_title and text.rstrip("*_ ").endswith((".", "!")) and _is_off_topic(text, KnownText.for_claim((), context)):
        yield 0, len(claim.text)


def _is_off_topic(title: str, known: KnownText) -> bool:
    """Whether a title that is set as a sentence has words of its own, and the evidence has none of them."""
    words = [word for word, name in classify(title.lower()) if name.startswith(OTHER)]
    return len(words) >= _FEWEST_TERMS and not any(known.has(root_of(folded(word)), is_start=True) for word in words)
