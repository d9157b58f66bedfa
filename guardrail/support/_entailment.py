"""The tier that asks a local entailment model."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from math import exp, log
from operator import attrgetter

from guardrail._text.patterns import pattern
from guardrail._types.errors import InputError
from guardrail.support import _entailment_weights as _weights
from guardrail.support._case import Pairing, Tier, Verdict
from guardrail.support._classifier import Classifier, Logits, load_classifier, require_runtime
from guardrail.support._copies import copied_sentence
from guardrail.support._lexical import REVERSED, Reading, evident_verdict, unrelated_verdict, weigh
from guardrail.support._overlap import overlap
from guardrail.support._premise import premise_for
from guardrail.support._swaps import only_reorders

DEFAULT_MODEL = "cross-encoder/nli-deberta-v3-base"

_SURE = 0.95
_LEAST = 1e-4
_REJECTED = -5.0
_USUAL_ANSWERS = (0.0003, 0.995)
_USUAL_DOUBT = 0.002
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

    def _assess(self, cases: Sequence[Pairing]) -> list[Verdict]:
        evident = [evident_verdict(case) or _foregone_verdict(case) for case in cases]
        parts = [[] if verdict else _parts(case) for case, verdict in zip(cases, evident, strict=True)]
        asked = [part for group in parts for part in group]
        found = dict(zip(asked, ask(load_classifier(self._model), asked), strict=True)) if asked else {}
        return [
            verdict or min([weigh(part, found[part], _weights.ENTAILMENT) for part in group], key=attrgetter("score"))
            for verdict, group in zip(evident, parts, strict=True)
        ]

    def __repr__(self) -> str:
        return f"Entailment({self._model!r})"


def _foregone_verdict(case: Pairing) -> Verdict | None:
    """Where the wording weighs so much that the model's usual answers all give one outcome, it is not asked."""
    if len(case.claim) > _LONGEST_CLAIM or unrelated_verdict(case):
        return None
    features = overlap(case)

    def assuming(entailed: float) -> Verdict:
        return weigh(case, _with_model(features, entailed), _weights.ENTAILMENT)

    low, high = (assuming(entailed).score for entailed in _USUAL_ANSWERS)
    if any(low < threshold <= high for threshold in (Entailment.block_below, 0.5)) or copied_sentence(case):
        return None
    return assuming(0.5 if low >= 0.5 else _USUAL_DOUBT)


def _parts(case: Pairing) -> list[Pairing]:
    """A claim that is too long for the model is judged in parts, and is as good as the worst."""
    if len(case.claim) <= _LONGEST_CLAIM:
        return [case]
    from textwrap import wrap

    width = len(case.claim) // (len(case.claim) // _LONGEST_CLAIM + 1) + 40
    return [Pairing(part, case.passages) for part in wrap(case.claim, width, break_on_hyphens=False)]


def ask(classifier: Classifier, cases: Sequence[Pairing]) -> list[Reading]:
    """Run the model on the cases, and again on those that nearly copy a sentence and yet are not entailed.

    Overlap must not outvote a contradiction there. But the model also sees contradictions in sentences that are beside
    the point, so the second run shows it the copied one alone.
    """
    pairs = {case: (premise_for(case.hits, case.passages), _without_asides(case.claim)) for case in cases}
    entailed = {case: found.entailment for case, found in _probabilities(classifier, pairs).items()}
    copies = {
        case: (copied.text, pairs[case][1])
        for case in cases
        if entailed[case] < 0.5 and (copied := copied_sentence(case)) and not only_reorders(case, copied)
    }
    contradicted = {case for case, found in _probabilities(classifier, copies).items() if found.contradiction >= _SURE}
    return [_reading(case, entailed[case], case in contradicted) for case in cases]


def _reading(case: Pairing, entailed: float, is_contradicted: bool) -> Reading:
    if is_contradicted:
        return Verdict(REVERSED, case.best_sentence, "the source contradicts it")
    if entailed < 0.5 and (unrelated := unrelated_verdict(case)):
        return unrelated
    return _with_model(overlap(case), entailed)


def _with_model(features: Mapping[str, float], entailed: float) -> dict[str, float]:
    log_odds = log(max(entailed, _LEAST) / max(1 - entailed, _LEAST))
    return {
        **features,
        "entailed": log_odds,
        # The model is more often right about a short claim, and about one that it rejects outright.
        "entailed_by_length": log_odds * features["claim_length"],
        "rejected": min(log_odds - _REJECTED, 0),
    }


def _without_asides(claim: str) -> str:
    """No source says "According to the documents", and a model would hold that against the claim."""
    bare = _CONNECTIVE.sub("", _ATTRIBUTION.sub(" ", claim)).strip()
    return claim if bare == claim or not bare else bare[0].upper() + bare[1:]


def _probabilities(classifier: Classifier, pairs: Mapping[Pairing, tuple[str, str]]) -> dict[Pairing, Logits]:
    return dict(zip(pairs, map(_softmax, classifier.classify(list(pairs.values()))), strict=True))


def _softmax(logits: Logits) -> Logits:
    odds = [exp(logit - max(logits)) for logit in logits]
    return Logits(*[value / sum(odds) for value in odds])
