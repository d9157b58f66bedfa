"""`Judge`: a chat model of the user's choice, as a value for `support=`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from guardrail.engine.judging import JudgeRequest, Part, PartVerdict
from guardrail.engine.steps import Steps
from guardrail.support.claim_evidence import ClaimEvidence, Tier, Verdict
from guardrail.support.judge.models import AcceptedForms, FunctionJudge, LangChainJudge
from guardrail.support.judge.protocol import ChatJudge
from guardrail.types.claims import Claim
from guardrail.types.errors import InputError
from guardrail.types.evidence import Evidence

_LOOSE = 0.5


class Judge(Tier):
    """A chat model as the judge, for calls that have no model of their own or that should use another.

    `model` is a function from messages to text, plain or async, or a LangChain chat model. A function with a parameter
    named `schema` is given the reply's JSON schema, for the provider's structured output. Evidence beyond
    `max_characters` is searched, and the judge is shown the sentences that bear on each claim.
    """

    block_below = _LOOSE
    unsure_between = (0.2, 1.0)
    _name = "judge"

    def __init__(self, model: Any, *, max_characters: int = 24_000) -> None:
        if not isinstance(max_characters, int) or max_characters < 1_000:
            raise InputError(f"max_characters must be a whole number from 1000 up, not {max_characters!r}")
        if isinstance(model, ChatJudge):
            self._model = model
        elif not callable(function := getattr(model, "invoke", model)):
            raise InputError(
                f"the judge must be a function from messages to text or a chat model, not {type(model).__name__}"
            )
        elif "langchain_core" in sys.modules and hasattr(model, "ainvoke"):
            self._model = LangChainJudge(model, AcceptedForms())
        else:
            self._model = FunctionJudge(function)
        self._model.max_characters = max_characters
        self._model_name: str = getattr(model, "__name__", type(model).__name__)

    def _assess_steps(self, cases: Sequence[ClaimEvidence]) -> Steps[list[Verdict]]:
        """Scores for claims that stand alone. In a guard, the judge's stage reads the whole answer instead."""
        cited = dict.fromkeys(passage for case in cases for passage in case.passages)
        items = {passage: Evidence(str(number), passage.text) for number, passage in enumerate(cited, 1)}
        claims = []
        for case, start in zip(cases, accumulate([len(case.claim) for case in cases], initial=0), strict=False):
            names = tuple(items[passage].id for passage in case.passages)
            text = f"{case.claim} {''.join(f'[{name}]' for name in names)}"
            claims.append(Claim((start, start + len(case.claim)), text, names, prose=case.claim))
        request = JudgeRequest([*map(Part, claims)], [*items.values()], cases[0].setting.user_words)
        verdicts = yield from self._model.verdicts(request, [])
        return [_as_score(verdicts[claim.span], claim) for claim in claims]

    def __repr__(self) -> str:
        return f"Judge({self._model_name})"


def score_of(verdict: PartVerdict) -> float:
    """A verdict as a score. A loose wording scores just at the default threshold, so that it is a warning."""
    return 0.0 if verdict.misleads else _LOOSE if verdict.faults else 1.0


def _as_score(verdict: PartVerdict, claim: Claim) -> Verdict:
    quote = next((verdict.quotes[name] for name in claim.cited_sources if name in verdict.quotes), None)
    return Verdict(score_of(verdict), quote) if quote else Verdict(0.0, reason="the judge found no support")
