"""`unsupported-claim`."""

from __future__ import annotations

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from guardrail._chain import Context, Validator
from guardrail._claims import Claim, Finding, Span
from guardrail._errors import InputError
from guardrail._evidence import Evidence
from guardrail.support._case import Case, Pending, Tier, Verdict
from guardrail.support._entailment import Entailment
from guardrail.support._judge import Judge
from guardrail.support._lexical import Lexical, assess_wording
from guardrail.support._overlap import is_unrelated
from guardrail.support._passages import Passage
from guardrail.support._reading import Reader

if TYPE_CHECKING:
    from guardrail._options import Options, Scorer

_BALANCED = 0.5
_OWN_SCORER_BLOCK_BELOW = 0.15
_MAX_SUGGESTIONS = 50
_SUGGESTED_FROM = 2_000_000
_CLEARLY_BETTER = 0.1
# A step of the search costs about as much as scanning this many characters.
_SEARCH_STEP = 500


def support_validator(options: Options, *, lenient: bool = False) -> Validator:
    """`lenient` is for sources such as tickets and code, whose wording is far from that of a true claim about them."""
    given = options.support
    scorer = Entailment() if given == "nli" else Lexical() if given is None or isinstance(given, str) else given
    if isinstance(scorer, type):
        raise InputError(f"support is the class {scorer.__name__}; pass an instance, {scorer.__name__}()")
    block, warn = options.support_block_below, options.support_warn_below
    if block is not None and warn is not None and block > warn:
        raise InputError(f"support_block_below ({block}) is above support_warn_below ({warn}); exchange them")
    return UnsupportedClaim(
        scorer,
        block_below=getattr(scorer, "block_below", _OWN_SCORER_BLOCK_BELOW) if block is None else block,
        warn_below=_BALANCED if warn is None else warn,
        splits_identifiers=lenient,
        blocks_only_unrelated=lenient and block is None and isinstance(scorer, Lexical),
    )


class _Draft:
    """What has been worked out about one draft."""

    def __init__(self) -> None:
        self.reader = Reader()
        self.cases: dict[Span, Case] = {}
        self.verdicts: dict[Span, Verdict] = {}
        self.passages: dict[Evidence, Passage] = {}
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
    def wants_whole_answer(self) -> bool:
        return isinstance(self.scorer, Judge)

    def prepare(self, claims: Sequence[Claim], context: Context) -> Awaitable[None] | None:
        draft = context.once(_Draft)
        cases: dict[Span, Case] = {}
        for claim in claims:
            text, own = draft.reader.read(claim)
            if claim.needs_citation and claim.span not in context.failed and (sources := context.sources_of(claim)):
                cases[claim.span] = self._case(text, own, sources, context)
        draft.cases.update(cases)
        # A subclass with a `score` of its own is asked through that, like any other scorer.
        if not cases or not isinstance(self.scorer, Tier) or type(self.scorer).score is not Tier.score:
            return None
        verdicts = self.scorer._assess(list(cases.values()))
        if isinstance(verdicts, list):
            draft.verdicts.update(zip(cases, verdicts, strict=True))
            return None
        return _record(verdicts, list(cases), draft)

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        draft = context.once(_Draft)
        if (case := draft.cases.pop(claim.span, None)) is None:
            return ()
        verdict = draft.verdicts.get(claim.span)
        score, sentence, reason = verdict or self._ask_scorer(case)
        context.support[claim.span] = (score, sentence)
        blocks = is_unrelated(case) if self.blocks_only_unrelated else score < self.block_below
        if not blocks and score >= self.warn_below:
            return ()
        cited = ", ".join(f"[{name}]" for name in claim.cited_sources[:5])
        message = f"the claim {'is not' if blocks else 'may not be'} supported by {cited} (score {score:.2f})"
        message += f": {reason}" if reason else ""
        advice = self._advice(claim, case, sentence, context)
        return [Finding(self.rule, "error" if blocks else "warning", claim.span, message, advice, round(1 - score, 2))]

    def _case(self, text: str, own: str | None, sources: Sequence[Evidence], context: Context) -> Case:
        case = Case(text, [self._passage(item, context) for item in sources], own)
        terms = set(case.terms)
        steps = sum([len(p.places[term]) for p in case.passages for term in terms & p.places.keys()], len(sources))
        context._count_search(steps * _SEARCH_STEP)
        return case

    def _passage(self, item: Evidence, context: Context) -> Passage:
        passages = context.once(_Draft).passages
        if item not in passages:
            text = f"{item.title}\n\n{item.text}" if item.title and "://" not in item.title else item.text
            passages[item] = Passage(text, splits_identifiers=self.splits_identifiers)
        return passages[item]

    def _ask_scorer(self, case: Case) -> Verdict:
        score: Any = self.scorer.score(case.claim, [passage.text for passage in case.passages])
        if hasattr(score, "__await__"):
            score.close()
            raise InputError("a scorer's score must be a plain function; async calls run it in a thread")
        if not hasattr(score, "__float__") or not 0 <= float(score) <= 1:
            raise InputError(f"{type(self.scorer).__name__}.score must return a number from 0 to 1")
        return Verdict(float(score), case.best_sentence)

    def _advice(self, claim: Claim, case: Case, sentence: str | None, context: Context) -> str:
        if better := self._better_source(claim, case, context):
            return f"[{better[0]}] fits better: “{better[1]}”"
        if sentence:
            return f"keep to what the evidence says; the closest is “{sentence}”"
        return "cite an item that says this, or remove the claim"

    def _better_source(self, claim: Claim, case: Case, context: Context) -> tuple[str, str | None] | None:
        """Found by wording in every tier, so that advice costs no model call."""
        draft = context.once(_Draft)
        draft.suggestions += 1
        if draft.suggestions > _MAX_SUGGESTIONS:
            return None
        terms, cited = set(case.terms), set(claim.cited_sources)
        sizes = accumulate(len(item.text) for item in context.evidence.values())
        others = {
            name: self._passage(item, context)
            for (name, item), size in zip(context.evidence.items(), sizes, strict=True)
            if name not in cited and size <= _SUGGESTED_FROM
        }
        likely = nlargest(5, others, key=lambda name: len(terms & others[name].places.keys()))
        verdicts = {name: assess_wording(Case(case.claim, [others[name]], case.own)) for name in likely}
        best = max(verdicts, key=lambda name: verdicts[name].score, default=None)
        if best is None or verdicts[best].score < max(_BALANCED, assess_wording(case).score + _CLEARLY_BETTER):
            return None
        return best, verdicts[best].sentence


async def _record(pending: Pending, spans: list[Span], draft: _Draft) -> None:
    draft.verdicts.update(zip(spans, await pending(), strict=True))
