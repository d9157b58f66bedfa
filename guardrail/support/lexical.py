"""The tier that compares wording: how much of a claim its evidence has, and whether the claim only restates it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain, pairwise
from math import exp, log1p
from typing import TypeAlias

from guardrail.support import weights as _weights
from guardrail.support.claim_evidence import ClaimEvidence, Tier, Verdict
from guardrail.support.claim_reading import reply_in
from guardrail.support.copies import NEGATIVE_TERMS, closest_copies, flips_negation, is_verbatim
from guardrail.text import language as data
from guardrail.text.passages import cover
from guardrail.text.patterns import pattern
from guardrail.text.text import Text
from guardrail.text.words import NOT, listed_terms

Features: TypeAlias = dict[str, float]

_NAME = pattern(r"[A-ZÀ-Þ](?<=[\w,] .)\w+")
LIGHT_TERMS = listed_terms("terms.light")
_WEIGHTLESS = LIGHT_TERMS | {NOT}
_UNRELATED_SHARE = 0.15
# Lengths count only over the range that the weights were fitted on.
_CLAIM_TERMS = (3, 30)
_EVIDENCE_TERMS = (40, 400)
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


def is_unrelated(case: ClaimEvidence) -> bool:
    terms = set(case.own_terms)
    return len(terms) > 1 and _share(terms, terms - missing_terms(case)) < _UNRELATED_SHARE


def overlap(case: ClaimEvidence) -> Features:
    terms, missing = set(case.own_terms), missing_terms(case)
    weighty = terms - LIGHT_TERMS or terms
    covered: set[str] = set().union(*[hit.shared for hit in cover(case.hits, 3)])
    names = names_in(case)
    return {
        "three_sentences": _share(weighty, covered),
        "best_stretch": _best_stretch(case, terms),
        "phrases": _phrase_share(case.own_terms, [hit.sentence.terms for hit in case.hits[:8]], float(not missing)),
        "names": _share(terms, names),
        "missing_names": log1p(len(names & missing)),
        "missing_number": float(any(term[0].isdigit() for term in missing)),
        "foreign": _share(weighty, foreign_terms(case)),
        "worst_clause": _worst_clause(case, missing),
        # What a sentence says of its subject tends to come last.
        "missing_end": float(bool(case.own_terms) and case.own_terms[-1] in missing),
        "claim_length": _log_within(len(terms), *_CLAIM_TERMS),
        "evidence_length": _log_within(sum([passage.size for passage in case.passages]), *_EVIDENCE_TERMS),
    }


def combine(features: Features, weights: Mapping[str, float]) -> float:
    total = weights["bias"] + sum([weight * features[name] for name, weight in weights.items() if name != "bias"])
    return 1 / (1 + exp(min(-total, 50)))


def names_in(case: ClaimEvidence) -> set[str]:
    return set(case.terms_of(case.read(" ".join(names)))) if (names := _NAME.findall(case.own)) else set()


def foreign_terms(case: ClaimEvidence) -> set[str]:
    """The claim's terms that the evidence has in no form."""
    return {term for term in missing_terms(case) if not any(passage.has_same_root(term) for passage in case.passages)}


def missing_terms(case: ClaimEvidence) -> set[str]:
    return set(case.own_terms) - case.shared


def _worst_clause(case: ClaimEvidence, missing: Set[str]) -> float:
    """The least share of any clause's terms that the evidence has, so that a true clause cannot carry a false one."""
    clauses = [set(terms) - _WEIGHTLESS for terms in case.clauses(case.own)]
    shares = [_share(terms, terms - missing) for terms in clauses if len(terms) > 1]
    return min(shares, default=_share(set(case.own_terms), set(case.own_terms) - missing))


def _share(wanted: Set[object], found: Set[object]) -> float:
    return len(wanted & found) / len(wanted) if wanted else 0.0


def _phrase_share(claim: Sequence[str], sentences: Iterable[Sequence[str]], if_one_word: float) -> float:
    if len(claim) < 2:
        return if_one_word
    pairs = set(pairwise(claim))
    return len(pairs.intersection(chain.from_iterable(map(pairwise, sentences)))) / len(pairs)


def _best_stretch(case: ClaimEvidence, terms: Set[str]) -> float:
    """The largest share that one of the best sentences has, with the two beside it."""
    within_reach, most = case.shared & terms, 0
    for hit in case.hits[:5]:
        stretch = case.passages[hit.passage].sentences[max(0, hit.place - 1) : hit.place + 2]
        most = max(most, len(within_reach.intersection(chain.from_iterable([each.terms for each in stretch]))))
        if most == len(within_reach):
            break
    return most / len(terms) if terms else 0.0


def _log_within(count: int, least: int, most: int) -> float:
    return log1p(min(max(count, least), most))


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
