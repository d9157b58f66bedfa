"""The tier that asks a local entailment model.

The base model is trained on fact checking and adversarial pairs, so it follows a paraphrase. On close pairs, its AUC is
0.98 and the large one's 0.99, against 0.86 for cross-encoder/nli-deberta-v3-base.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from guardrail.support.claim_evidence import ClaimEvidence, Tier, Verdict
from guardrail.support.entailment.classifier import Model, load_classifier, margin, require_runtime
from guardrail.support.entailment.overstatement import overstatements
from guardrail.support.entailment.signals import (
    BLOCK_BELOW,
    ModelScore,
    ModelScores,
    StatementScores,
    Weights,
    comparable,
    likelihood,
    soundness,
)
from guardrail.support.entailment.statements import Statement, statements_of
from guardrail.support.entailment.weights import FITTED
from guardrail.support.lexical import REVERSED, assess_wording, evident_verdict, unrelated_verdict
from guardrail.types.errors import InputError

BASE_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
LARGER_MODEL = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
MULTILINGUAL_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"

# Each is pinned to a commit, so that no verdict changes overnight, and a full cache needs no network.
_REVISIONS = {
    BASE_MODEL: "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    LARGER_MODEL: "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7",
    MULTILINGUAL_MODEL: "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
}
SURE = 3.5
"""The log-odds of entailment from which a model is taken at its word."""
_Name: TypeAlias = str | os.PathLike[str]

_CLAUSE_REJECTED = -5.5
_FEW_TERMS = 5
_REASONS = {
    "firmer": "it is firmer than its source",
    "wider": "it is wider than its source",
    "condition_dropped": "it leaves out its source's condition",
    "hedge_dropped": "its source is less certain",
}


class Entailment(Tier):
    """Local entailment models, asked about each clause, and combined with word overlap. Needs the `nli` extra.

    Each model is a name on the Hugging Face hub, or a folder, and is loaded on first use, once for each process.
    `larger` is asked where `model` is unsure, and `multilingual` about other languages than English. Without them,
    `model` works alone. `supported_label` is
    the name or number of the label that means supported, for a `model` whose labels do not say. `device` is torch's
    name for one; the default is a GPU, if there is one.
    """

    block_below = BLOCK_BELOW
    attach_from = (BLOCK_BELOW, 0.4)
    unsure_between = (0.005, 0.7)
    _name = "nli"

    def __init__(
        self,
        model: _Name = BASE_MODEL,
        *,
        larger: _Name | None = None,
        multilingual: _Name | None = None,
        supported_label: int | str | None = None,
        device: str | None = None,
    ) -> None:
        if isinstance(supported_label, bool) or not isinstance(supported_label, int | str | None):
            raise InputError(f"supported_label must be a label's name or number, not {supported_label!r}")
        self._first = _model(model, supported_label, device)
        self._larger = self._first if larger is None else _model(larger, None, device)
        self._multilingual = self._first if multilingual is None else _model(multilingual, None, device)
        require_runtime()

    @classmethod
    def recommended(cls, *, device: str | None = None) -> Entailment:
        """What `support="nli"` stands for: the base model, with the large and the multilingual one."""
        return cls(BASE_MODEL, larger=LARGER_MODEL, multilingual=MULTILINGUAL_MODEL, device=device)

    def load(self) -> Entailment:
        """Download and load every model now, and not at the first claim that needs it."""
        for model in (self._first, self._larger, self._multilingual):
            load_classifier(model)
        return self

    def _assess(self, cases: Sequence[ClaimEvidence]) -> list[Verdict]:
        looks = self._second_look(self._first_look(cases))
        return [verdict_on(case, look, FITTED) for case, look in zip(cases, looks, strict=True)]

    def _first_look(self, cases: Sequence[ClaimEvidence]) -> list[StatementScores]:
        groups = [[] if _is_settled(case) else statements_of(case) for case in cases]
        found = _ask({s: (self._model_for(s, self._first), s.premises()) for group in groups for s in group})
        return [{s: ModelScores(found[s]) for s in group} for group in groups]

    def _second_look(self, looks: Sequence[StatementScores]) -> list[StatementScores]:
        """Ask the larger model about the doubtful statements, and show it more of the evidence."""
        doubtful = [s for look in looks for s in _doubtful(look)]
        found = _ask({s: (self._model_for(s, self._larger), s.premises(is_wide=True)) for s in doubtful})
        return [{s: ModelScores(first, found.get(s)) for s, (first, _) in look.items()} for look in looks]

    def _model_for(self, statement: Statement, for_english: Model) -> Model:
        return self._multilingual if statement.is_foreign else for_english

    def __repr__(self) -> str:
        return f"Entailment({self._first.name!r})"


def _model(name: object, supported_label: int | str | None, device: str | None) -> Model:
    if not isinstance(name, str | os.PathLike) or not os.fspath(name).strip():
        raise InputError(f'the model must be a hub name or a folder, such as "{BASE_MODEL}"')
    located = os.path.abspath(name) if os.path.isdir(name) else os.fspath(name)
    return Model(located, supported_label, device, _REVISIONS.get(located))


def _is_settled(case: ClaimEvidence) -> bool:
    """Whether wording alone decides it: it is blank, or a copy of its source."""
    evident = evident_verdict(case) if case.is_blank or case.own_terms else None
    return evident is not None and evident.score != REVERSED


def _doubtful(look: StatementScores) -> list[Statement]:
    """The statements that get a second look. No threshold of the user's counts here, so a claim has one score."""
    return [
        each
        for each, opinions in look.items()
        if each.is_verdict or opinions.first.entailed < SURE or any(overstatements(each.wording, each.whole).values())
    ]


def _ask(questions: Mapping[Statement, tuple[Model, list[str]]]) -> dict[Statement, ModelScore]:
    """Put each model's questions to it in one batch. Of several premises, the one that entails most counts."""
    opinions: dict[Statement, ModelScore] = {}
    for model in dict.fromkeys(model for model, _ in questions.values()):
        asked = {each: premises for each, (wanted, premises) in questions.items() if wanted == model}
        pairs = [(premise, each.text) for each, premises in asked.items() for premise in premises]
        found = iter(load_classifier(model).classify(pairs))
        opinions |= {each: ModelScore.of(max([next(found) for _ in asked[each]], key=margin)) for each in asked}
    return opinions


def verdict_on(case: ClaimEvidence, look: StatementScores, weights: Weights) -> Verdict:
    if not look:
        return assess_wording(case)
    evident = None if next(iter(look)).is_verdict else evident_verdict(case)  # its "No" negates none of its words
    if evident and evident.score == REVERSED and min([each.last.entailed for each in look.values()]) < SURE:
        return evident  # a negation added or dropped, unless the model is sure that other words make up for it
    for each, opinions in comparable(look).items():
        # The fit forgives new words, since it saw them in paraphrases and never in a claim on another subject.
        if opinions.last.entailed < _surely_not(each) and (unrelated := unrelated_verdict(each.wording)):
            return unrelated._replace(part=each.part if each.is_part else "")
    scores = {each: soundness(each, opinion, weights) for each, opinion in look.items()}
    worst = min(scores, key=scores.__getitem__)
    if (whole := likelihood(look, weights)) <= scores[worst]:
        return Verdict(whole, case.best_sentence)
    opinion, part = look[worst].last, worst.part if worst.is_part else ""
    is_refuted = scores[worst] < BLOCK_BELOW and worst.kind != "no" and opinion.contradicted >= SURE
    return Verdict(scores[worst], worst.best_sentence, _reason(worst, opinion), part, is_refuted)


def _surely_not(statement: Statement) -> float:
    """The log-odds under which a statement may be called unrelated. A short clause shares few words, so needs more."""
    return _CLAUSE_REJECTED if statement.is_part and len(statement.wording.own_terms) <= _FEW_TERMS else 0


def _reason(statement: Statement, opinion: ModelScore) -> str:
    if statement.kind != "clause":
        return "the source may answer the question otherwise"
    found = {} if statement.is_translated else overstatements(statement.wording, statement.whole)
    overstated = next((reason for name, reason in _REASONS.items() if found.get(name)), "")
    return overstated or ("the source contradicts it" if opinion.contradicted > 0 else "the source does not say this")
