"""Whether a claim only says again what its source says. Wording alone can vouch for nothing more."""

from __future__ import annotations

from guardrail._text import language as data
from guardrail._text.passages import cover
from guardrail._text.text import Text
from guardrail._text.words import NOT
from guardrail.support._asker import reply_in
from guardrail.support._case import Pairing
from guardrail.support._copies import is_verbatim
from guardrail.support._negation import NEGATIVE_TERMS
from guardrail.support._overlap import LIGHT_TERMS, foreign_terms

_RELATIONS = data.words("reversals.relations")
_LIMITS = data.words("reversals.limits")
_NEGATING_PREFIXES = data.words("reversals.negating_prefixes")
_MOST_SENTENCES = 4


def is_restatement(pairing: Pairing) -> bool:
    """Whether a few sentences have all of the claim's content, with the same negation and the same relations."""
    terms = set(pairing.own_terms) - LIGHT_TERMS
    if terms and is_verbatim(pairing):
        return True
    if len(terms) < 2 or reply_in(pairing.own) is not None or not terms.isdisjoint(foreign_terms(pairing)):
        return False
    hits = cover([hit._replace(shared=hit.shared & terms) for hit in pairing.hits], _MOST_SENTENCES)
    if not hits or not terms & pairing.shared <= {term for hit in hits for term in hit.shared}:
        return False
    words = {word for hit in hits for word in hit.sentence.words}
    new_words = set(pairing.own_words) - words
    has_antonym = any(prefix + word in words for word in new_words for prefix in _NEGATING_PREFIXES)
    relations = _RELATIONS | _LIMITS if any(term[0].isdigit() for term in pairing.terms) else _RELATIONS
    return not (has_antonym or relations & new_words) and _negation_agrees(pairing, hits[0].sentence)


def _negation_agrees(pairing: Pairing, sentence: Text) -> bool:
    """Whether both deny or neither does. In a long sentence, only the words among the claim's own count."""
    places = [place for place, term in enumerate(sentence.terms) if term in pairing.own_terms]
    theirs = set(sentence.terms[max(0, places[0] - 2) : places[-1] + 2])
    return (NOT in pairing.terms) == (NOT in theirs) and (NEGATIVE_TERMS & theirs) <= set(pairing.terms)
