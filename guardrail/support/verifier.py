"""Finding the source of a claim that has no marker. Wording proposes a source, and the tier has the last word."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from heapq import nlargest
from typing import NamedTuple

from guardrail.engine.attribution import SourceIds, Unmarked
from guardrail.engine.chain import Context
from guardrail.engine.steps import Call, Steps
from guardrail.support.claim_evidence import ClaimEvidence, Tier, Verdict
from guardrail.support.draft_cache import DraftCache, Scorer, assess, searchable
from guardrail.support.lexical import (
    LIGHT_TERMS,
    REVERSED,
    Lexical,
    assess_wording,
    is_restatement,
    missing_terms,
    names_in,
)
from guardrail.support.validator import UnsupportedClaim
from guardrail.types.claims import Claim, Span
from guardrail.types.evidence import Evidence

_MOST_TRIED = 3
_WORTH_A_SECOND = 0.1


class _Proposal(NamedTuple):
    sources: Sequence[Evidence]
    case: ClaimEvidence
    wording: Verdict


@dataclass(frozen=True)
class SourceFinder:
    scorer: Scorer
    near_from: float
    """The least score for a source that the claim's paragraph cites: the model's marker there counts for something."""
    far_from: float
    splits_identifiers: bool = False

    @classmethod
    def beside(cls, support: UnsupportedClaim | None) -> SourceFinder:
        """A finder that uses the support check's tier, and is never more lenient than that check."""
        if support is None:
            return cls(Lexical(), *Lexical.attach_from)
        near, far = (
            max(least, support.block_below) for least in getattr(support.scorer, "attach_from", Tier.attach_from)
        )
        return cls(support.scorer, near, far, support.splits_identifiers)

    @property
    def _is_wording(self) -> bool:
        return type(self.scorer) is Lexical

    def back(self, wanted: Sequence[Unmarked], context: Context) -> Steps[Mapping[Span, SourceIds]]:
        cache = DraftCache.of(context, self.splits_identifiers)
        found: dict[Span, SourceIds] = {}
        for is_near, least in ((True, self.near_from), (False, self.far_from)):
            waiting = [each for each in wanted if each.claim.span not in found and (each.near or not is_near)]
            # Some other item, read alone, may well seem to agree: the rule of which the cited one is the exception.
            if not (waiting := [each for each in waiting if each.claim.span not in cache.refuted]):
                continue
            proposals = yield Call(partial(self._propose_all, waiting, is_near, cache, context))
            verdicts = yield from self._verify(list(proposals.values()))
            for (span, proposal), verdict in zip(proposals.items(), verdicts, strict=True):
                if verdict.score >= least and (not self._is_wording or is_restatement(proposal.case)):
                    found[span] = tuple(item.id for item in proposal.sources)
                    cache.verdicts[span] = (found[span], verdict)
                    context.support[span] = (verdict.score, verdict.sentence)
                elif is_near and verdict.is_refuted:
                    cache.refuted.add(span)
        return found

    def _verify(self, proposals: list[_Proposal]) -> Steps[list[Verdict]]:
        if self._is_wording or not proposals:
            return [proposal.wording for proposal in proposals]
        return (yield from assess(self.scorer, [proposal.case for proposal in proposals]))

    def _propose_all(
        self, waiting: Sequence[Unmarked], is_near: bool, cache: DraftCache, context: Context
    ) -> dict[Span, _Proposal]:
        proposals = {}
        # Not the live sources: which of those are fetched by now depends on how a stream is cut.
        everything = [] if is_near else list(searchable(context.supplied))
        for claim, near, before in waiting:
            names = near if is_near else (*near, *before)
            cited = [item for name in names if (item := context.evidence.get(name)) and item.text.strip()]
            if candidates := list({item.id: item for item in (*cited, *everything)}.values()):
                proposal = _propose(claim, candidates, cache, self.near_from if is_near else self.far_from)
                context._count_search(len(candidates) * len(claim.text) * 20)
                if (claim.span, *proposal.sources) not in cache.proposed:
                    cache.proposed.add((claim.span, *proposal.sources))
                    proposals[claim.span] = proposal
        return proposals


def _propose(claim: Claim, candidates: Sequence[Evidence], cache: DraftCache, least: float) -> _Proposal:
    """The source that fits best, with a second where one is not enough."""

    def weighed(*sources: Evidence) -> _Proposal:
        case = cache.pair(claim, sources)
        return _Proposal(sources, case, assess_wording(case))

    def richest(terms: set[str], among: Iterable[Evidence], least: int = 1) -> list[Evidence]:
        shared = {item: len(terms & cache.passage(item).terms) for item in among}
        return [item for item in nlargest(_MOST_TRIED, shared, key=shared.__getitem__) if shared[item] >= least]

    likely = richest(set(cache.pair(claim, candidates).terms), candidates) if len(candidates) > 1 else candidates
    if not likely:  # as in another language, where only a model can tell
        return weighed(*candidates[:2])
    best = max(map(weighed, likely), key=lambda proposal: proposal.wording.score)
    missing = missing_terms(best.case)
    specifics = {term for term in missing if term[0].isdigit()} | (missing & names_in(best.case))
    wanted = missing - LIGHT_TERMS
    if best.wording.score == REVERSED or not (specifics or len(wanted) > 1):
        return best  # a second source cannot make up for a first that says the opposite

    def is_needed(pair: _Proposal) -> bool:
        gained = wanted - missing_terms(pair.case)
        is_better = pair.wording.score >= best.wording.score + (_WORTH_A_SECOND if best.wording.score >= least else 0)
        return bool(gained & specifics) or (len(gained) > 1 and is_better)

    others = richest(specifics, candidates) or richest(wanted, candidates, least=2)
    pairs = filter(is_needed, [weighed(*best.sources, other) for other in others])
    return max(pairs, key=lambda proposal: proposal.wording.score, default=best)
