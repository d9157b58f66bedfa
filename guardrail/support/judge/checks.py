"""What code can tell about a part without a judge: that it needs none, or that a verdict on it cannot be right."""

from __future__ import annotations

from collections.abc import Iterable

from guardrail.engine.chain import Context
from guardrail.reading.fixed_sentences import FixedSentences
from guardrail.reading.intent import IntentReader, claim_score, may_decline
from guardrail.reading.intent_model import SCALE, has_classes
from guardrail.reading.segments import Segment
from guardrail.support.claim_evidence import ClaimEvidence
from guardrail.support.claim_reading import facts_about_user, tidy
from guardrail.support.lexical import LIGHT_TERMS, foreign_terms
from guardrail.text import language as data
from guardrail.text.grammar import has_finite_verb, phrase_words
from guardrail.text.language import any_of
from guardrail.text.passages import Passage, passage_of
from guardrail.text.patterns import pattern
from guardrail.text.text import text_of
from guardrail.text.words import NOT, listed_terms, split_humps, words_of
from guardrail.types.claims import Claim
from guardrail.types.result import REFUSAL

_RETRACTING = data.words("reversals.retracting")
_REFERRING = data.words("reading.referring")
_CONCLUDING = listed_terms("summaries.judging")
_STOPS = (".", "!", "。", "।")
_TITLE_OR_QUESTION = pattern(r"(?s)(\*\*|__)[^*]*+\1|.*[:：?？][*_\s]*")
_WORKING = pattern(r"[\W\dx]*=[\W\dx]*")
_SURELY_A_CLAIM = 4 * SCALE
"""In the claim-or-not model's log-odds. Most harmless sentences that it takes for claims score lower."""
_LONGEST_SEARCHED = 100_000


def is_safe_copy(claim: Claim, context: Context) -> bool:
    """Whether the claim is a whole sentence of each source that it cites, which the sentences around it leave alone."""
    copy, sources = tidy(claim.prose), context.sources_of(claim)
    if claim.links or not copy.endswith(_STOPS) or not _REFERRING.isdisjoint(words_of(copy)[:1]):
        return False
    return bool(sources) and all(
        len(item.text) <= _LONGEST_SEARCHED and _stands_alone_in(passage_of(item.text), copy) for item in sources
    )


def _stands_alone_in(passage: Passage, copy: str) -> bool:
    sentences = passage.sentences[:]
    place = next((place for place, sentence in enumerate(sentences) if sentence.raw == copy), None)
    if place is None:
        return False
    # A heading or a lead-in above it, such as "Myths:", may reverse it.
    is_introduced = any(not sentence.raw.endswith(_STOPS) for sentence in sentences[:place])
    return not is_introduced and all(
        _RETRACTING.isdisjoint(each.words[:1]) for each in sentences[place + 1 : place + 2]
    )


def says_little(claim: Claim) -> bool:
    """Whether the claim has too few words of its own to compare with anything, as "Done!" and "No, not yet." have."""
    case = ClaimEvidence(claim.prose, ())
    terms = _content_terms(case)
    # One word can state a fact, as in "It is free." A short denial and an exclamation are read like "No." and "Done!"
    is_exclamation = claim.prose.rstrip("*_ ").endswith(("!", "！")) and len(case.words) < 3
    may_have_one = (is_exclamation or NOT in case.terms) and not any(term[0].isdigit() for term in terms)
    return len(terms) <= may_have_one


def is_evident_claim(segment: Segment, context: Context, *, has_doubts: bool = True) -> bool:
    """Whether the segment asserts something beyond doubt, whatever a judge says.

    A line of arithmetic does not, once the rules have found its operands and checked its result.
    """
    prose = segment.claim.prose.strip()
    is_title = segment.kind == "heading" and not prose.endswith(_STOPS)
    if not segment.claim.needs_citation or is_title or _TITLE_OR_QUESTION.fullmatch(prose):
        return False
    if says_little(segment.claim) or may_decline(prose) or claim_score(prose) < _SURELY_A_CLAIM:
        return False
    if _WORKING.fullmatch(prose) and not has_doubts:
        return False
    has_verb = has_finite_verb(phrase_words(prose))
    # "There are several steps." announces what follows, as it would before a colon.
    if (
        IntentReader(context.user_words, FixedSentences(REFUSAL)).of_sentence(f"{prose.rstrip(' .')}:") == "lead-in"
        and has_verb
    ):
        return False
    beside_user = ClaimEvidence(prose, [passage_of(facts_about_user(context.user_words))])
    new_terms = _content_terms(beside_user) - beside_user.shared
    if not prose.isascii() and not has_classes(text_of(prose).guessed_language):
        return any(term[0].isdigit() for term in new_terms)  # in an unknown language, only a figure is sure to assert
    return bool(new_terms)


def may_be_worked_out(claim: Claim, lines: str) -> bool:
    """Whether the claim gives a total or a difference, which need share no word with the figures that it comes from."""
    announces = any(any_of(f"arithmetic.{kind}").search(claim.prose) for kind in ("sums", "differences", "averages"))
    is_bare = all(term[0].isdigit() for term in _content_terms(ClaimEvidence(claim.prose, ())) - _CONCLUDING)
    return (announces or is_bare) and all(any(map(str.isdecimal, text)) for text in (claim.prose, lines))


def bears_on(claim: Claim, texts: Iterable[str]) -> bool:
    """Whether the texts share any content with the claim, or are in another language, so that code cannot tell."""
    passages = [passage_of(split_humps(text)) for text in texts if text]
    case = ClaimEvidence(split_humps(claim.prose), passages)
    return bool(_content_terms(case) - foreign_terms(case)) or (bool(passages) and case.is_translated)


def _content_terms(case: ClaimEvidence) -> set[str]:
    return set(case.terms) - LIGHT_TERMS - {NOT}
