"""Claims that copy a sentence of the evidence, in full or nearly.

Word overlap is at its highest on a copy with one change that reverses it, and labelled data has too few of those for a
fit to learn from. So copies are found here, and rules look at them.
"""

from __future__ import annotations

from itertools import takewhile

from guardrail._text import language as data
from guardrail._text.passages import Hit
from guardrail._text.words import NOT, words_of
from guardrail.support._case import Pairing
from guardrail.support._negation import NEGATIVE_TERMS

_QUALIFYING = data.words("reversals.qualifying")
_EDGES = " .!,;:\"'“”‘*_•。"
_STOPS = (".", "!", "。", '"', "”", ")", "]")
_CLOSE_COPY = 0.75


def is_verbatim(case: Pairing) -> bool:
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


def closest_copies(case: Pairing) -> list[Hit]:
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


def _stands_alone(case: Pairing, before: str, after: str) -> bool:
    joins_a_word = before[-1:].isalnum() or after[:1].isalnum() or before.endswith(("-", "−")) or after.startswith("-")
    joins_a_number = (before[-2:-1].isdigit() and before[-1] in ".,") or (after[1:2].isdigit() and after[0] in ".,")
    rest = words_of(f"{before} {after}")
    terms = case.terms_of(rest)
    is_qualified = NOT in terms or not NEGATIVE_TERMS.isdisjoint(terms) or not _QUALIFYING.isdisjoint(rest)
    return not (joins_a_word or joins_a_number or is_qualified or "?" in after)
