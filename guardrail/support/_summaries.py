"""An opening verdict ("Yes, you can.") or a closing conclusion: read with the question, it stands on other claims."""

from __future__ import annotations

from collections.abc import Sequence

from guardrail._engine.chain import Context
from guardrail._text import language as data
from guardrail._text.passages import Passage, cover, passage_of
from guardrail._text.patterns import end_of, pattern
from guardrail._text.terms import NOT, listed_terms
from guardrail._types.claims import Claim
from guardrail.support._case import Pairing
from guardrail.support._copies import closest_copies
from guardrail.support._lexical import REVERSED, evident_verdict
from guardrail.support._negation import NEGATIVE_TERMS, flips_negation
from guardrail.support._overlap import LIGHT_TERMS, missing_terms, names_in
from guardrail.support._study import Study

_AFFIRMS, _DENIES, _CONCLUDES = (
    pattern(rf"(?i)[\W_]{{0,8}}{data.phrases(f'summaries.{kind}')}") for kind in ("affirms", "denies", "concludes")
)
_JUDGING = listed_terms("summaries.judging")
_QUESTION = pattern(r"[^.!?。！？\n]{1,400}[?？]")
_LONGEST_QUESTION = 2_000
_LONGEST_SUMMARY = 400
_SHORT_QUESTION = 3
_NEW_SHARE = 0.25
"""Of a summary that says it is one, or that repeats a figure, this share of the words may be its own."""


def summed_up_sources(
    claim: Claim, basis: Sequence[Claim], study: Study, context: Context, is_opening: bool
) -> tuple[str, ...]:
    """The sources of the claims in `basis` that it sums up, or none if it says more than they do, or the opposite."""
    if not basis or len(claim.text) > _LONGEST_SUMMARY:
        return ()
    cues = [cue for cue in (_AFFIRMS, _DENIES, _CONCLUDES) if cue.match(claim.prose)]
    body = claim.prose[max([end_of(cue, claim.prose, 0) for cue in cues], default=0) :]
    stated = [Passage(" ".join(each.prose.split())) for each in basis]
    sources = [study.passage(item) for item in dict.fromkeys(i for each in basis for i in context.sources_of(each))]
    question = context.user_words[-_LONGEST_QUESTION:]
    own = Pairing(body, stated)
    said = passage_of(question)
    is_cued = bool(cues) or any(term[0].isdigit() and term not in said.places for term in own.shared)
    if _says_more(own, [said, *stated, *(sources if is_cued else ())], is_cued=is_cued):
        return ()
    if any((found := evident_verdict(Pairing(body, side))) and found.score == REVERSED for side in (stated, sources)):
        return ()
    asked = (_QUESTION.findall(question) or [question])[-1]
    topic = Pairing(f"{asked} {body}" if is_opening else body, stated)
    if not own.own_terms and not (is_opening and asked.strip()):
        return ()
    against_all = Pairing(asked, [*stated, *sources])
    if is_opening and _is_wrong_answer(claim, against_all):
        return ()
    if not _DENIES.match(claim.prose) and _takes_users_word(Pairing(body, [*stated, *sources]), said):
        return ()
    is_bare = is_opening and cues and not _weighty(own) and against_all.hits
    summed_up = [basis[hit.passage] for hit in cover(topic.hits, 2)] or (basis[:1] if is_bare else [])
    return tuple({name: None for each in summed_up for name in each.cited_sources})[:2]


def _weighty(pairing: Pairing) -> list[str]:
    return [term for term in pairing.own_terms if term not in LIGHT_TERMS and term not in _JUDGING]


def _unbacked_point(pairing: Pairing) -> str | None:
    """Its last term, if no passage has that. Names and figures are the particulars of a case, and not its point."""
    names = names_in(pairing)
    terms = [term for term in _weighty(pairing) if term not in names and not term[0].isdigit()]
    return terms[-1] if terms and terms[-1] in missing_terms(pairing) else None


def _takes_users_word(own: Pairing, question: Passage) -> bool:
    """As "So parking is free" does, when only the question says "free"."""
    return NOT not in own.terms and _unbacked_point(own) in question.places


def _says_more(own: Pairing, known: Sequence[Passage], *, is_cued: bool) -> bool:
    terms = set(_weighty(own))
    new = terms.difference(*[passage.places for passage in known])
    return bool(new & names_in(own)) or len(new) > (_NEW_SHARE * len(terms) if is_cued else 0)


def _is_wrong_answer(claim: Claim, asked: Pairing) -> bool:
    """Wording shows only the plainest case: the question is there as a statement, and the verdict goes against it."""
    affirms, denies = _AFFIRMS.match(claim.prose), _DENIES.match(claim.prose)
    copies = closest_copies(asked)
    if affirms:
        is_unanswered = not asked.hits or (
            len(_weighty(asked)) <= _SHORT_QUESTION and _unbacked_point(asked) is not None
        )
        return is_unanswered or (bool(copies) and all(flips_negation(asked, hit.sentence) for hit in copies))
    if not (denies and copies) or NOT in asked.terms:
        return False
    said = {term for hit in asked.hits[:5] for term in hit.sentence.terms} - set(asked.terms)
    return NOT not in said and NEGATIVE_TERMS.isdisjoint(said) and not any(term[0].isdigit() for term in said)
