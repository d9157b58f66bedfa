"""The tier that asks a local entailment model."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from math import exp, log

from guardrail._errors import InputError
from guardrail.support import _weights
from guardrail.support._case import Case, Tier, Verdict
from guardrail.support._classifier import Logits, load_classifier, require_runtime
from guardrail.support._copies import closest_copies
from guardrail.support._lexical import REVERSED, evident_verdict
from guardrail.support._overlap import Features, combine, overlap
from guardrail.support._premise import premise_for

DEFAULT_MODEL = "cross-encoder/nli-deberta-v3-base"

_SURE = 0.95
_LEAST = 1e-4
_LONGEST_CLAIM = 700


class Entailment(Tier):
    """An entailment model on the CPU, combined with word overlap. Needs the `nli` extra.

    `model` is a name on the Hugging Face hub, or a folder. It is loaded on first use, once for each process.
    """

    block_below = _weights.ENTAILMENT_BLOCK_BELOW

    def __init__(self, model: str | os.PathLike[str] = DEFAULT_MODEL) -> None:
        if not isinstance(model, str | os.PathLike) or not os.fspath(model).strip():
            raise InputError(f'the model must be a hub name or a folder, such as "{DEFAULT_MODEL}"')
        require_runtime()
        self._model = os.path.abspath(model) if os.path.isdir(model) else os.fspath(model)

    def _assess(self, cases: Sequence[Case]) -> list[Verdict]:
        evident = [evident_verdict(case) for case in cases]
        parts = [[] if verdict else parts_of(case) for case, verdict in zip(cases, evident, strict=True)]
        pairs = [pair_for(part) for group in parts for part in group]
        logits = iter(load_classifier(self._model).classify(pairs) if pairs else ())
        return [
            verdict or min([_weigh(part, next(logits)) for part in group], key=lambda found: found.score)
            for verdict, group in zip(evident, parts, strict=True)
        ]

    def __repr__(self) -> str:
        return f"Entailment({self._model!r})"


@cache
def default_entailment() -> Entailment:
    return Entailment()


def parts_of(case: Case) -> list[Case]:
    """A claim that is too long for the model is judged in parts, and is as good as the worst."""
    if len(case.claim) <= _LONGEST_CLAIM:
        return [case]
    from textwrap import wrap

    width = len(case.claim) // (len(case.claim) // _LONGEST_CLAIM + 1) + 40
    return [Case(part, case.passages) for part in wrap(case.claim, width, break_on_hyphens=False)]


def pair_for(case: Case) -> tuple[str, str]:
    return premise_for(case.hits, case.passages), case.claim


def model_features(case: Case, logits: Logits) -> Features:
    entailed, _, contradicted = _probabilities(logits)
    return {**overlap(case), "entailed": _log_odds(entailed), "contradicted": _log_odds(contradicted)}


def contradicts_copy(case: Case, logits: Logits) -> bool:
    """Overlap must not outvote the model on a claim that has a sentence's words and another meaning."""
    return _probabilities(logits)[2] >= _SURE and bool(closest_copies(case))


def _weigh(case: Case, logits: Logits) -> Verdict:
    if contradicts_copy(case, logits):
        return Verdict(REVERSED, case.best_sentence, "the source contradicts it")
    return Verdict(combine(model_features(case, logits), _weights.ENTAILMENT), case.best_sentence)


def _probabilities(logits: Logits) -> list[float]:
    odds = [exp(logit - max(logits)) for logit in logits]
    return [value / sum(odds) for value in odds]


def _log_odds(probability: float) -> float:
    return log(max(probability, _LEAST) / max(1 - probability, _LEAST))
