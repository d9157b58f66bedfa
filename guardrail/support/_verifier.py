"""Finding the source of a claim that has no marker. Wording proposes a source, and the tier has the last word."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from heapq import nlargest
from typing import NamedTuple

from guardrail._engine.chain import Context
from guardrail._engine.steps import Call, Steps
from guardrail._engine.verification import Names, Unmarked
from guardrail._types.claims import Claim, Span
from guardrail._types.evidence import Evidence
from guardrail.support._case import Pairing, Tier, Verdict
from guardrail.support._lexical import Lexical, assess_wording
from guardrail.support._overlap import missing_terms
from guardrail.support._study import Scorer, Study, assess, searchable
from guardrail.support._summaries import summed_up_sources
from guardrail.support._validator import UnsupportedClaim

_MOST_TRIED = 3


class _Proposal(NamedTuple):
    sources: Sequence[Evidence]
    pairing: Pairing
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
        """With the tier of the support check, and never more lenient than that."""
        if support is None:
            return cls(Lexical(), *Lexical.attach_from)
        near, far = (
            max(least, support.block_below) for least in getattr(support.scorer, "attach_from", Tier.attach_from)
        )
        return cls(support.scorer, near, far, support.splits_identifiers)

    def back(self, wanted: Sequence[Unmarked], context: Context) -> Steps[Mapping[Span, Names]]:
        study = Study.of(context, self.splits_identifiers)
        found: dict[Span, Names] = {}
        for is_near, least in ((True, self.near_from), (False, self.far_from)):
            waiting = [each for each in wanted if each.claim.span not in found and (each.near or not is_near)]
            if not waiting:
                continue
            proposals = yield Call(partial(self._propose_all, waiting, is_near, study, context))
            verdicts = yield from self._verify(list(proposals.values()))
            for (span, proposal), verdict in zip(proposals.items(), verdicts, strict=True):
                if verdict.score >= least:
                    found[span] = tuple(item.id for item in proposal.sources)
                    study.verdicts[span] = (found[span], verdict)
                    context.support[span] = (verdict.score, verdict.sentence)
        return found

    def sum_up(self, claim: Claim, basis: Sequence[Claim], context: Context, *, is_opening: bool) -> Names:
        return summed_up_sources(claim, basis, Study.of(context, self.splits_identifiers), context, is_opening)

    def _verify(self, proposals: list[_Proposal]) -> Steps[list[Verdict]]:
        if type(self.scorer) is Lexical or not proposals:
            return [proposal.wording for proposal in proposals]
        verdicts = yield Call(partial(assess, self.scorer, [proposal.pairing for proposal in proposals]))
        return verdicts if isinstance(verdicts, list) else (yield Call(verdicts, blocking=False))

    def _propose_all(
        self, waiting: Sequence[Unmarked], is_near: bool, study: Study, context: Context
    ) -> dict[Span, _Proposal]:
        proposals = {}
        # Not the live sources: which of those are fetched by now depends on how a stream is cut.
        everything = [] if is_near else list(searchable(context.supplied))
        for claim, near in waiting:
            cited = [item for name in near if (item := context.evidence.get(name)) and item.text.strip()]
            if candidates := list({item.id: item for item in (*cited, *everything)}.values()):
                proposal = _propose(claim, candidates, study, self.near_from if is_near else self.far_from)
                context._count_search(len(candidates) * len(claim.text) * 20)
                if (claim.span, *proposal.sources) not in study.proposed:
                    study.proposed.add((claim.span, *proposal.sources))
                    proposals[claim.span] = proposal
        return proposals


def _propose(claim: Claim, candidates: Sequence[Evidence], study: Study, least: float) -> _Proposal:
    """The source that fits best, with a second where one is not enough."""

    def weighed(*sources: Evidence) -> _Proposal:
        pairing = study.pair(claim, sources)
        return _Proposal(sources, pairing, assess_wording(pairing))

    def richest(terms: set[str], among: Iterable[Evidence]) -> list[Evidence]:
        shared = {item: len(terms & study.passage(item).places.keys()) for item in among}
        return [item for item in nlargest(_MOST_TRIED, shared, key=shared.__getitem__) if shared[item]]

    likely = richest(set(study.pair(claim, candidates).terms), candidates) if len(candidates) > 1 else candidates
    if not likely:  # as in another language, where only a model can tell
        return weighed(*candidates[:2])
    best = max(map(weighed, likely), key=lambda proposal: proposal.wording.score)
    missing = missing_terms(best.pairing)
    figures = {term for term in missing if term[0].isdigit()}
    if best.wording.reason or (best.wording.score >= least and not figures):
        return best  # a second source cannot make up for a first that says the opposite
    others = richest(figures, candidates) or richest(missing, candidates)
    pairs = [weighed(*best.sources, other) for other in others]
    pairs = [pair for pair in pairs if (gained := missing - missing_terms(pair.pairing)) & figures or len(gained) > 1]
    return max(pairs, key=lambda proposal: proposal.wording.score, default=best)
