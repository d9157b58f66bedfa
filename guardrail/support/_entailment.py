"""The tier that asks a local entailment model."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from math import exp, log

from guardrail._errors import InputError
from guardrail.parsing._patterns import pattern
from guardrail.support import _weights
from guardrail.support._case import Case, Tier, Verdict
from guardrail.support._classifier import Logits, load_classifier, require_runtime
from guardrail.support._copies import copied_sentence
from guardrail.support._lexical import REVERSED, evident_verdict
from guardrail.support._overlap import Features, combine, overlap
from guardrail.support._premise import premise_for

DEFAULT_MODEL = "cross-encoder/nli-deberta-v3-base"

_SURE = 0.95
_LEAST = 1e-4
_LONGEST_CLAIM = 700
_CONNECTIVE = pattern(
    r"(?i)\A[.,\s]*+(?:additionally|also|however|furthermore|moreover|therefore|thus|finally|lastly|overall|yes|first"
    r"|second|third|next|then|similarly|meanwhile|for (?:example|instance)|in (?:addition|summary|conclusion|contrast)"
    r"|on the other hand|as a result), "
)
_ATTRIBUTION = pattern(
    r"(?i)(?:, )?\b(?:according to|based on|as (?:stated|mentioned|described) in) (?:the )?(?:given |provided )?"
    r"(?:passages?|sources?|documents?|contexts?|evidence|information)(?: provided| given)?(?: \d+)?(?:, |(?=\.?$))"
)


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
        parts = [[] if verdict else _parts(case) for case, verdict in zip(cases, evident, strict=True)]
        pairs = [pair for group in parts for part in group for pair in pairs_for(part)]
        logits = dict(zip(pairs, load_classifier(self._model).classify(pairs), strict=True)) if pairs else {}
        return [
            verdict or min([_weigh(part, logits) for part in group], key=lambda found: found.score)
            for verdict, group in zip(evident, parts, strict=True)
        ]

    def __repr__(self) -> str:
        return f"Entailment({self._model!r})"


def _parts(case: Case) -> list[Case]:
    """A claim that is too long for the model is judged in parts, and is as good as the worst."""
    if len(case.claim) <= _LONGEST_CLAIM:
        return [case]
    from textwrap import wrap

    width = len(case.claim) // (len(case.claim) // _LONGEST_CLAIM + 1) + 40
    return [Case(part, case.passages) for part in wrap(case.claim, width, break_on_hyphens=False)]


def pairs_for(case: Case) -> list[tuple[str, str]]:
    """The claim with the sentences that cover it and, if it nearly copies one, with that one alone."""
    claim, copied = _without_asides(case.claim), copied_sentence(case)
    return [(premise_for(case.hits, case.passages), claim), *([(copied.text, claim)] if copied else [])]


def model_features(case: Case, logits: Sequence[Logits]) -> Features:
    entailed = _probabilities(logits[0])[0]
    return {**overlap(case), "entailed": log(max(entailed, _LEAST) / max(1 - entailed, _LEAST))}


def contradicts_copy(logits: Sequence[Logits]) -> bool:
    """Overlap must not outvote the model on a claim that has a sentence's words and another meaning."""
    return len(logits) > 1 and _probabilities(logits[0])[0] < 0.5 and _probabilities(logits[1])[2] >= _SURE


def _without_asides(claim: str) -> str:
    """No source says "According to the documents", and a model would hold that against the claim."""
    bare = _CONNECTIVE.sub("", _ATTRIBUTION.sub(" ", claim)).strip()
    return claim if bare == claim or not bare else bare[0].upper() + bare[1:]


def _weigh(case: Case, found: Mapping[tuple[str, str], Logits]) -> Verdict:
    logits = [found[pair] for pair in pairs_for(case)]
    if contradicts_copy(logits):
        return Verdict(REVERSED, case.best_sentence, "the source contradicts it")
    return Verdict(combine(model_features(case, logits), _weights.ENTAILMENT), case.best_sentence)


def _probabilities(logits: Logits) -> list[float]:
    odds = [exp(logit - max(logits)) for logit in logits]
    return [value / sum(odds) for value in odds]
