"""Whether a claim adds a negation to the sentence that it copies, or drops one."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from guardrail._text import language as data
from guardrail._text.text import Text
from guardrail._text.words import NOT, listed_terms
from guardrail.support._case import Pairing

NEGATIVE_TERMS = listed_terms("reversals.negative")

_SHARED_NEGATIONS = data.words("reversals.shared_negations")
_LONGEST_COPY = 120
_CONTEXT = 4


class _Token(NamedTuple):
    term: str
    is_denied: bool
    clause: int


def flips_negation(case: Pairing, sentence: Text) -> bool:
    if (NOT not in case.terms and NOT not in sentence.terms) or len(case.terms) > _LONGEST_COPY:
        return False
    claim, source = _tokens(case, case.claim), _tokens(case, sentence.raw)
    if not (pairs := _align(claim, source)):
        return False
    ours, theirs = set(pairs), set(pairs.values())
    in_claim, in_source = sum(claim[at].is_denied for at in ours), sum(source[at].is_denied for at in theirs)
    if in_claim == in_source or _denies_otherwise(claim, ours, in_claim < in_source):
        return False
    if _denies_otherwise(source, theirs, in_source < in_claim):
        return False
    # "Neither A nor B came" has more negations than "A and B did not come", so a count decides only in an exact copy.
    is_exact = len(ours) == len(claim) == max(theirs) - min(theirs) + 1 and _SHARED_NEGATIONS.isdisjoint(
        (*case.words, *sentence.words)
    )
    return is_exact or not (in_claim and in_source)


def _tokens(case: Pairing, text: str) -> list[_Token]:
    """A negation goes to the term after it or, at the end of a clause, to the one before."""
    tokens: list[_Token] = []
    for number, clause in enumerate(case.clauses(text)):
        is_denied = False
        for term in clause:
            if term != NOT:
                tokens.append(_Token(term, is_denied, number))
            is_denied = term == NOT
        if is_denied and tokens and tokens[-1].clause == number:
            tokens[-1] = tokens[-1]._replace(is_denied=True)
    return tokens


def _align(claim: list[_Token], source: list[_Token]) -> dict[int, int]:
    """Each of the claim's terms to the place in the source where its neighbours match best."""
    places = defaultdict(list)
    for place, token in enumerate(source):
        places[token.term].append(place)

    def fit(ours: int, theirs: int) -> tuple[int, bool]:
        run = 0
        for direction in (-1, 1):
            for step in range(direction, direction * _CONTEXT, direction):
                here, there = ours + step, theirs + step
                if not (0 <= here < len(claim) and 0 <= there < len(source)) or claim[here].term != source[there].term:
                    break
                run += 2 if source[there].clause == source[theirs].clause else 1
        return run, claim[ours].is_denied == source[theirs].is_denied

    return {
        ours: max([(fit(ours, theirs), theirs) for theirs in places[token.term][:8]])[1]
        for ours, token in enumerate(claim)
        if token.term in places
    }


def _denies_otherwise(tokens: list[_Token], aligned: set[int], has_fewer: bool) -> bool:
    """Whether words that the other text lacks may make up for the difference, in the clauses that the two share."""
    clauses = {tokens[place].clause for place in aligned}
    return any(
        token.term in NEGATIVE_TERMS or (has_fewer and token.is_denied)
        for place, token in enumerate(tokens[: max(aligned) + 2])
        if place not in aligned and token.clause in clauses
    )
