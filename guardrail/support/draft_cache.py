"""What has been worked out about one draft, for attribution and for the support check alike."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from guardrail.engine.chain import Context
from guardrail.engine.steps import Call, Steps
from guardrail.support.claim_evidence import ClaimContext, ClaimEvidence, Tier, Verdict
from guardrail.support.claim_reading import ClaimReader
from guardrail.text.passages import Passage, passage_of
from guardrail.text.patterns import pattern
from guardrail.text.quantities.checker import proofs_for
from guardrail.text.quantities.claimed import may_have_quantities
from guardrail.types.claims import Claim, Proof, Span
from guardrail.types.errors import InputError
from guardrail.types.evidence import Evidence

# A step of the search costs about as much as scanning this many characters.
_SEARCH_STEP = 500
# Of the evidence that a claim does not cite, this many characters are searched, from the best-ranked item on.
_SEARCHED_UNCITED = 2_000_000
_OWN_SCORER_BLOCK_BELOW = 0.15
_MOST_SOURCES_OF_A_SUM = 2
_SEARCHED_FOR_COPIES = 20_000
_FIGURE = pattern(r" [$€£]\d[\d.,]*\d | \d[\d.,:]* [^\W\d_]+")
"""With its currency or the word after it. One that a source has in just this form needs no proof."""


class Scorer(Protocol):
    def score(self, claim: str, evidence: Sequence[str]) -> float:
        """How well the evidence, taken together, supports the claim: from 0 to 1, with 0.5 as the balanced point."""


class DraftCache:
    def __init__(self, context: Context, splits_identifiers: bool) -> None:
        self.verdicts: dict[Span, tuple[tuple[str, ...], Verdict]] = {}
        """By claim, the sources that attribution verified it against, so that no tier is asked twice."""
        self.proposed: set[tuple[object, ...]] = set()
        """Each claim with the sources that have been tried for it."""
        self.refuted: set[Span] = set()
        """The claims that a source which their paragraph cites speaks against."""
        self._context = context
        self._splits_identifiers = splits_identifiers
        self._reader = ClaimReader()
        self._read = 0
        self._passages: dict[Evidence, Passage] = {}

    @classmethod
    def of(cls, context: Context, splits_identifiers: bool) -> DraftCache:
        return context.once(cls, context, splits_identifiers)

    def pair(self, claim: Claim, sources: Sequence[Evidence]) -> ClaimEvidence:
        earlier = self._context._claims
        while self._read < len(earlier) and earlier[self._read].span < claim.span:  # for the subjects of pronouns
            self._reader.read(earlier[self._read])
            self._read += 1
        text, own = self._reader.read(claim)
        if self._read < len(earlier) and earlier[self._read].span == claim.span:
            self._read += 1
        context, passages = self._context, [self.passage(item) for item in sources]
        is_row = "|" in claim.prose and "|" in claim.antecedent
        proofs = tuple((claim.slice(proof.span), proof) for proof in self._proofs(claim, sources))
        case = ClaimEvidence(
            text, passages, own, ClaimContext(context.question, context.user_words, claim.antecedent, proofs, is_row)
        )
        steps = sum([passage.steps_to_search(case.shared) for passage in passages])
        self._context._count_search(steps * _SEARCH_STEP)
        return case

    def _proofs(self, claim: Claim, sources: Sequence[Evidence]) -> Sequence[Proof]:
        """The claim's worked-out quantities.

        For a claim with no marker, they depend on the sources that are proposed.
        """
        if claim.cited_sources:
            return self._context.proofs.get(claim.span, ())
        if len(sources) > _MOST_SOURCES_OF_A_SUM:
            return ()
        texts = [item.text[:_SEARCHED_FOR_COPIES] for item in sources]

        def unless_copied(figure: re.Match[str]) -> str:
            return "" if any(figure[0] in text for text in texts) else figure[0]

        is_worth_it = may_have_quantities(_FIGURE.sub(unless_copied, claim.prose.replace("*", "")))
        return proofs_for(claim, sources, self._context.user_words) if is_worth_it else ()

    def passage(self, item: Evidence) -> Passage:
        if item not in self._passages:
            text = f"{item.title}\n\n{item.text}" if item.title and "://" not in item.title else item.text
            self._passages[item] = (
                Passage(text, splits_identifiers=True) if self._splits_identifiers else passage_of(text)
            )
        return self._passages[item]


def searchable(evidence: Mapping[str, Evidence]) -> Iterator[Evidence]:
    """The items that are searched for a claim which does not cite them."""
    size = 0
    for item in evidence.values():
        if (size := size + len(item.text)) > _SEARCHED_UNCITED:
            return
        if item.text.strip():
            yield item


def block_below_of(scorer: Scorer) -> float:
    return getattr(scorer, "block_below", _OWN_SCORER_BLOCK_BELOW)


def is_custom(scorer: Scorer) -> bool:
    """Whether the scorer is the user's own, as a subclass of a tier is if it has a `score` of its own."""
    return not isinstance(scorer, Tier) or type(scorer).score is not Tier.score


def name_of(scorer: Scorer) -> str:
    """The scorer's name, for `Result.checked_by`."""
    return ("" if is_custom(scorer) else getattr(scorer, "_name", "")) or type(scorer).__name__


def assess(scorer: Scorer, cases: Sequence[ClaimEvidence]) -> Steps[list[Verdict]]:
    if isinstance(scorer, Tier) and not is_custom(scorer):
        return (yield from scorer._assess_steps(cases))
    verdicts: list[Verdict] = yield Call(lambda: [ask_custom(scorer, case) for case in cases])
    return verdicts


def ask_custom(scorer: Scorer, case: ClaimEvidence) -> Verdict:
    score: Any = scorer.score(case.claim, [passage.text for passage in case.passages])
    if hasattr(score, "__await__"):
        score.close()
        raise InputError("a scorer's score must be a plain function; async calls run it in a thread")
    if not hasattr(score, "__float__") or not 0 <= float(score) <= 1:
        raise InputError(f"{type(scorer).__name__}.score must return a number from 0 to 1")
    return Verdict(float(score), case.best_sentence)
