"""Claims that copy a sentence of the evidence, and whether they add or drop a negation.

Word overlap is at its highest on a copy with one change that reverses it, and labelled data has too few of those for a
fit to learn from. So copies are found here, and rules look at them.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import takewhile
from typing import NamedTuple

from guardrail.support.claim_evidence import ClaimEvidence
from guardrail.text import language as data
from guardrail.text.passages import Hit
from guardrail.text.text import Text
from guardrail.text.words import NOT, listed_terms, words_of

NEGATIVE_TERMS = listed_terms("reversals.negative")

_SHARED_NEGATIONS = data.words("reversals.shared_negations")
_LONGEST_COPY = 120
_CONTEXT = 4
_QUALIFYING = data.words("reversals.qualifying")
_EDGES = " .!,;:\"'“”‘*_•。"
_STOPS = (".", "!", "。", '"', "”", ")", "]")
_CLOSE_COPY = 0.75


class _Token(NamedTuple):
    term: str
    is_denied: bool
    clause: int


def flips_negation(case: ClaimEvidence, sentence: Text) -> bool:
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


def _tokens(case: ClaimEvidence, text: str) -> list[_Token]:
    """A text's terms, each with whether it is negated.

    A negation goes to the next term or, at a clause's end, the last.
    """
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
    """Map each of the claim's terms to the place in the source where its neighbours match best."""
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


def is_verbatim(case: ClaimEvidence) -> bool:
    """Whether the claim stands in the evidence, with nothing in the same sentence that could take it back."""
    if not case.shared.issuperset(case.terms):
        return False
    claim = _plain(case.claim).strip(_EDGES)
    for hit in _statements(case.hits[:5]):
        around = case.passages[hit.passage].sentences[max(0, hit.place - 3) : hit.place + 4]
        lines = _plain("\n".join([sentence.raw for sentence in around]))
        at = lines.replace("\n", " ").find(claim)
        if at >= 0 and _stands_alone(case, lines[:at].rpartition("\n")[2], lines[at + len(claim) :].partition("\n")[0]):
            return True
    return False


def closest_copies(case: ClaimEvidence) -> list[Hit]:
    """The sentences that have the most of the claim's terms, if that is nearly all of them."""
    # A header's words that the evidence lacks are no part of what was copied.
    terms = case.shared.union(case.own_terms) - {NOT}
    least = _CLOSE_COPY * len(terms)
    close = list(takewhile(lambda hit: len(hit.shared) >= least, case.hits))
    most = max([len(hit.shared & terms) for hit in close], default=0)
    if not most or most < least:
        return []
    copies = _statements([hit for hit in close if len(hit.shared & terms) == most])
    # A heading such as "Free shipping" does not outweigh the sentence under it.
    return [hit for hit in copies if hit.sentence.raw.endswith(_STOPS)] or copies


def _statements(hits: list[Hit]) -> list[Hit]:
    return [hit for hit in hits if not hit.sentence.raw.endswith("?")]


def _plain(text: str) -> str:
    return text.casefold().replace("’", "'")


def _stands_alone(case: ClaimEvidence, before: str, after: str) -> bool:
    joins_a_word = before[-1:].isalnum() or after[:1].isalnum() or before.endswith(("-", "−")) or after.startswith("-")
    joins_a_number = (before[-2:-1].isdigit() and before[-1] in ".,") or (after[1:2].isdigit() and after[0] in ".,")
    rest = words_of(f"{before} {after}")
    terms = case.terms_of(rest)
    is_qualified = NOT in terms or not NEGATIVE_TERMS.isdisjoint(terms) or not _QUALIFYING.isdisjoint(rest)
    return not (joins_a_word or joins_a_number or is_qualified or "?" in after)
