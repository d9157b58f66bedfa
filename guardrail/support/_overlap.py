"""How much of a claim's wording its evidence has, as the numbers that the fitted weights combine."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import pairwise
from math import exp, log1p
from typing import TypeAlias

from guardrail.parsing._patterns import pattern
from guardrail.support._case import Case
from guardrail.support._passages import cover
from guardrail.support._terms import terms_of

Features: TypeAlias = dict[str, float]

_NAME = pattern(r"(?<=[\w,] )[A-ZÀ-Þ]\w+")


def missing_terms(case: Case) -> set[str]:
    missing = set(case.own_terms)
    for hit in case.hits:
        missing -= hit.shared
    return missing


def overlap(case: Case) -> Features:
    terms, missing = set(case.own_terms), missing_terms(case)
    covering = cover(case.hits, 3)
    near = [hit.sentence for hit in case.hits[:8]]
    names = set(terms_of(case.read(" ".join(_NAME.findall(case.own)))))
    numbers = {term for term in terms if term[0].isdigit()}
    words = _share(terms, terms - missing)
    return {
        "words": words,
        "all_words": float(not missing),
        "missing_words": log1p(len(missing)),
        "missing_run": log1p(_longest_run(case.own_terms, missing)),
        "best_sentence": _share(terms, covering[0].shared if covering else set()),
        "three_sentences": _share(terms, {term for hit in covering for term in hit.shared}),
        "pairs": _phrase_share(case.own_terms, [sentence.terms for sentence in near], words),
        "phrases": _phrase_share(case.own_words, [sentence.words for sentence in near], words),
        "missing_names": log1p(len(names & missing)),
        "missing_number": float(not numbers.isdisjoint(missing)),
    }


def combine(features: Features, weights: Mapping[str, float]) -> float:
    total = weights["bias"] + sum([weight * features[name] for name, weight in weights.items() if name != "bias"])
    return 1 / (1 + exp(min(-total, 50)))


def _share(wanted: Set[object], found: Set[object]) -> float:
    return len(wanted & found) / len(wanted) if wanted else 0.0


def _phrase_share(claim: Sequence[str], sentences: Iterable[Sequence[str]], if_one_word: float) -> float:
    if len(claim) < 2:
        return if_one_word
    return _share(set(pairwise(claim)), {pair for sentence in sentences for pair in pairwise(sentence)})


def _longest_run(terms: Sequence[str], missing: Set[str]) -> int:
    """Scattered new words are a paraphrase; several in a row are a new statement."""
    longest = run = 0
    for term in terms:
        run = run + 1 if term in missing else 0
        longest = max(longest, run)
    return longest
