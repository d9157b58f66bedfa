"""How much of a claim's wording its evidence has, as the numbers that the fitted weights combine."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain, pairwise
from math import exp, log1p
from typing import TypeAlias

from guardrail.support.claim_evidence import ClaimEvidence
from guardrail.text.passages import cover
from guardrail.text.patterns import pattern
from guardrail.text.words import NOT, listed_terms

Features: TypeAlias = dict[str, float]

_NAME = pattern(r"[A-ZÀ-Þ](?<=[\w,] .)\w+")
LIGHT_TERMS = listed_terms("terms.light")
_WEIGHTLESS = LIGHT_TERMS | {NOT}
_UNRELATED_SHARE = 0.15
# Lengths count only over the range that the weights were fitted on.
_CLAIM_TERMS = (3, 30)
_EVIDENCE_TERMS = (40, 400)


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
