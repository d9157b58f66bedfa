"""The tier that compares wording, and the test of whether a claim only says again what its source says."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TypeAlias

from guardrail.support import weights as _weights
from guardrail.support.claim_evidence import ClaimEvidence, Tier, Verdict
from guardrail.support.claim_reading import reply_in
from guardrail.support.copies import NEGATIVE_TERMS, closest_copies, flips_negation, is_verbatim
from guardrail.support.overlap import LIGHT_TERMS, Features, combine, foreign_terms, is_unrelated, overlap
from guardrail.text import language as data
from guardrail.text.passages import cover
from guardrail.text.text import Text
from guardrail.text.words import NOT

Reading: TypeAlias = Verdict | Features
"""A rule's verdict, or else what the weights are applied to."""

REVERSED = 0.01
_UNRELATED = 0.02
_VERBATIM = 0.99
_UNDECIDED = 0.4
"""For a claim such as "Yes", with nothing to compare: enough for a warning, and no more."""
_RELATIONS = data.words("reversals.relations")
_LIMITS = data.words("reversals.limits")
_NEGATING_PREFIXES = data.words("reversals.negating_prefixes")
_MOST_SENTENCES = 4


class Lexical(Tier):
    """Word and phrase coverage, names, numbers and negation. It needs no model, and it cannot follow a paraphrase."""

    block_below = _weights.LEXICAL_BLOCK_BELOW
    attach_from = (0.3, 0.3)
    _name = "lexical"

    def _assess(self, cases: Sequence[ClaimEvidence]) -> list[Verdict]:
        return [assess_wording(case) for case in cases]

    def __repr__(self) -> str:
        return "Lexical()"


def assess_wording(case: ClaimEvidence) -> Verdict:
    return weigh(case, read_wording(case), _weights.LEXICAL)


def read_wording(case: ClaimEvidence) -> Reading:
    return evident_verdict(case) or unrelated_verdict(case) or overlap(case)


def weigh(case: ClaimEvidence, reading: Reading, weights: Mapping[str, float]) -> Verdict:
    return reading if isinstance(reading, Verdict) else Verdict(combine(reading, weights), case.best_sentence)


def unrelated_verdict(case: ClaimEvidence) -> Verdict | None:
    """A low score for a claim on another topic. The weights were fitted on few of those, and are too mild."""
    return (
        Verdict(_UNRELATED, case.best_sentence, "the two have almost no words in common")
        if is_unrelated(case)
        else None
    )


def evident_verdict(case: ClaimEvidence) -> Verdict | None:
    """The verdict that needs neither weights nor a model, if there is one."""
    if case.is_blank:
        return Verdict(0.0)
    if not case.own_terms:
        return Verdict(_UNDECIDED, case.best_sentence, "it has no words to compare")
    if is_verbatim(case):
        return Verdict(_VERBATIM, case.best_sentence)
    copies = closest_copies(case)
    if copies and all(flips_negation(case, hit.sentence) for hit in copies):
        return Verdict(REVERSED, copies[0].sentence.raw, "it adds or drops a negation")
    return None


def is_restatement(case: ClaimEvidence) -> bool:
    """Whether a few sentences have all of the claim's content, with the same negation and the same relations."""
    terms = set(case.own_terms) - LIGHT_TERMS
    if terms and is_verbatim(case):
        return True
    if len(terms) < 2 or reply_in(case.own) is not None or not terms.isdisjoint(foreign_terms(case)):
        return False
    hits = cover([hit._replace(shared=hit.shared & terms) for hit in case.hits], _MOST_SENTENCES)
    if not hits or not terms & case.shared <= {term for hit in hits for term in hit.shared}:
        return False
    words = {word for hit in hits for word in hit.sentence.words}
    new_words = set(case.own_words) - words
    if set(case.terms) == set(hits[0].sentence.terms) and _exchanges_roles(case.own_words, hits[0].sentence.words):
        return False
    has_antonym = any(prefix + word in words for word in new_words for prefix in _NEGATING_PREFIXES)
    relations = _RELATIONS | _LIMITS if any(term[0].isdigit() for term in case.terms) else _RELATIONS
    return not (has_antonym or relations & new_words) and _negation_agrees(case, hits[0].sentence)


def _exchanges_roles(claim: list[str], source: list[str]) -> bool:
    """Whether two phrases have changed sides of a third, as in "Globex acquired Acme" for "Acme acquired Globex"."""
    shared = [word for word in source if source.count(word) == claim.count(word) == 1]
    places = [shared.index(word) for word in claim if word in shared]
    phrases = [place for before, place in pairwise([-2, *places]) if place != before + 1]
    return any(first > second > third for first, second, third in zip(phrases, phrases[1:], phrases[2:], strict=False))


def _negation_agrees(case: ClaimEvidence, sentence: Text) -> bool:
    """Whether both deny or neither does. In a long sentence, only the words among the claim's own count."""
    places = [place for place, term in enumerate(sentence.terms) if term in case.own_terms]
    theirs = set(sentence.terms[max(0, places[0] - 2) : places[-1] + 2])
    return (NOT in case.terms) == (NOT in theirs) and (NEGATIVE_TERMS & theirs) <= set(case.terms)
