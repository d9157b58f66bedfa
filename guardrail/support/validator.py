"""`unsupported-claim`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from heapq import nlargest

from guardrail.engine.chain import Context
from guardrail.engine.steps import Call, Steps
from guardrail.support.cascade import Cascade, scorer_for
from guardrail.support.claim_evidence import BALANCED, ClaimEvidence, Verdict
from guardrail.support.draft_cache import (
    DraftCache,
    Scorer,
    ask_custom,
    assess,
    block_below_of,
    is_custom,
    name_of,
    searchable,
)
from guardrail.support.entailment.statements import span_of
from guardrail.support.lexical import Lexical, assess_wording, is_unrelated
from guardrail.types.claims import Claim, Finding, Span, as_markers
from guardrail.types.errors import InputError

_MAX_SUGGESTIONS = 50
_CLEARLY_BETTER = 0.1


def support_validator(
    given: Scorer | str | None, block: float | None, warn: float | None, *, lenient: bool = False
) -> UnsupportedClaim:
    """Make the `unsupported-claim` rule for a tier.

    `lenient` is for sources such as tickets and code, whose wording is far from that of a true claim about them.
    """
    scorer = Lexical() if given is None or (isinstance(given, str) and given != "nli") else scorer_for(given)
    if block is not None and warn is not None and block > warn:
        raise InputError(f"support_block_below ({block}) is above support_warn_below ({warn}); exchange them")
    block_below, warn_below = block_below_of(scorer) if block is None else block, BALANCED if warn is None else warn
    return UnsupportedClaim(
        scorer._under(block_below, warn_below) if isinstance(scorer, Cascade) else scorer,
        block_below=block_below,
        warn_below=warn_below,
        splits_identifiers=lenient,
        blocks_only_unrelated=lenient and block is None and isinstance(scorer, Lexical),
    )


class _Draft:
    """The claims that are prepared, and their verdicts."""

    def __init__(self) -> None:
        self.cases: dict[Span, ClaimEvidence] = {}
        self.verdicts: dict[Span, Verdict] = {}
        self.suggestions = 0


@dataclass(frozen=True, eq=False)
class UnsupportedClaim:
    scorer: Scorer
    block_below: float
    warn_below: float
    splits_identifiers: bool
    blocks_only_unrelated: bool

    rule = "unsupported-claim"

    @property
    def name(self) -> str:
        return name_of(self.scorer)

    def prepare_steps(self, claims: Sequence[Claim], context: Context) -> Steps[None]:
        cases = yield Call(partial(self._pair, claims, context))
        if cases and not is_custom(self.scorer):
            verdicts = yield from assess(self.scorer, [*cases.values()])
            context.once(_Draft).verdicts.update(zip(cases, verdicts, strict=True))

    def _pair(self, claims: Sequence[Claim], context: Context) -> dict[Span, ClaimEvidence]:
        """Put each claim beside its sources. Return those that attribution has not scored already."""
        draft, cache = context.once(_Draft), DraftCache.of(context, self.splits_identifiers)
        cases: dict[Span, ClaimEvidence] = {}
        for claim in claims:
            if claim.needs_citation and claim.span not in context.failed and (sources := context.sources_of(claim)):
                draft.cases[claim.span] = cache.pair(claim, sources)
                if (known := cache.verdicts.get(claim.span)) and known[0] == claim.cited_sources:
                    draft.verdicts[claim.span] = known[1]
                else:
                    cases[claim.span] = draft.cases[claim.span]
        return cases

    def settle_sure(self, claims: Sequence[Claim], context: Context) -> Steps[dict[Span, list[Finding]]]:
        """For a cascade that ends in a judge: the findings on each claim that an earlier tier is sure of."""
        assert isinstance(self.scorer, Cascade)
        cases = yield Call(partial(self._pair, claims, context))
        sure = yield from self.scorer._sure_before_last([*cases.values()])
        verdicts = {span: sure[case] for span, case in cases.items() if case in sure}
        context.once(_Draft).verdicts.update(verdicts)
        return {claim.span: [*self.check_claim(claim, context)] for claim in claims if claim.span in verdicts}

    def count_judged(self, claims: int) -> None:
        assert isinstance(self.scorer, Cascade)
        self.scorer._count(-1, claims)

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        draft = context.once(_Draft)
        if (case := draft.cases.pop(claim.span, None)) is None:
            return ()
        verdict = draft.verdicts.get(claim.span) or ask_custom(self.scorer, case)
        score, sentence, reason = verdict[:3]
        context.support[claim.span] = (score, sentence)
        blocks = is_unrelated(case) if self.blocks_only_unrelated else score < self.block_below
        if not blocks and score >= self.warn_below:
            return ()
        cited = as_markers(claim.cited_sources)
        message = f"the claim {'is not' if blocks else 'may not be'} supported by {cited} (score {score:.2f})"
        message += f": {reason}" if reason else ""
        advice = self._advice(claim, case, sentence, context)
        span = span_of(verdict.part, claim) if verdict.part else claim.span
        return [Finding(self.rule, "error" if blocks else "warning", span, message, advice, round(1 - score, 2))]

    def _advice(self, claim: Claim, case: ClaimEvidence, sentence: str | None, context: Context) -> str:
        if better := self._better_source(claim, case, context):
            return f"[{better[0]}] fits better: “{better[1]}”"
        if sentence:
            return f"keep to what the evidence says; the closest is “{sentence}”"
        return "cite an item that says this, or remove the claim"

    def _better_source(self, claim: Claim, case: ClaimEvidence, context: Context) -> tuple[str, str | None] | None:
        """Another item that fits the claim better. It is found by wording, so that advice costs no model call."""
        draft = context.once(_Draft)
        draft.suggestions += 1
        if draft.suggestions > _MAX_SUGGESTIONS:
            return None
        terms, cited = set(case.terms), set(claim.cited_sources)
        cache = DraftCache.of(context, self.splits_identifiers)
        others = {item.id: cache.passage(item) for item in searchable(context.evidence) if item.id not in cited}
        likely = nlargest(5, others, key=lambda name: len(terms & others[name].terms))
        verdicts = {name: assess_wording(ClaimEvidence(case.claim, [others[name]], case.own)) for name in likely}
        best = max(verdicts, key=lambda name: verdicts[name].score, default=None)
        if best is None or verdicts[best].score < max(BALANCED, assess_wording(case).score + _CLEARLY_BETTER):
            return None
        return best, verdicts[best].sentence
