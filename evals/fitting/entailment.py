"""Fit the weights in guardrail/support/entailment/weights.py. Needs scikit-learn and the `nli` extra.

    python -m evals.fitting.entailment DATA --cache FOLDER [--per-label 100] [--write]

Fits on the labelled claims in DATA and on close_pairs.toml. Prints what each source, and each seventh of the close
pairs, scores under weights that were fitted on the rest. Run it again after fitting/lexical.py, whose score is one of
its signals.
"""

import argparse
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from evals.data.labelled_claims import Row, by_source, keep_outputs, print_table, read_close_pairs, read_rows
from guardrail.support import Entailment
from guardrail.support.claim_evidence import ClaimEvidence
from guardrail.support.entailment import weights as fitted
from guardrail.support.entailment.signals import (
    StatementScores,
    Weights,
    claim_signals,
    comparable,
    fault_signals,
    log_odds,
)
from guardrail.support.entailment.tier import verdict_on
from guardrail.support.lexical import Features, combine
from guardrail.text.passages import Passage

CLOSE = "close pairs"
# Many claims that people called unsupported have no fault that a clause shows, and many supported ones need the
# rest of their page. So they count for less than the close pairs do in telling a sound statement from a faulty one.
WEIGHT_OF_LABELLED = {True: 0.3, False: 0.1}
WRONGLY_BLOCKED = 0.02
"""Of the good close pairs."""
AT_FIRST = ("wording", "first", "first_rejected", "first_by_length")
AT_LAST = ("wording", "first", "last")


class Example(NamedTuple):
    row: Row
    fold: int
    claim: Features
    doubted: list[Features]
    """For each statement that had a second look."""


def examples_of(rows: Sequence[Row], folds: Sequence[int], looks: Sequence[StatementScores]) -> list[Example]:
    return [
        Example(row, fold, claim_signals(look), [fault_signals(s, found) for s, found in look.items() if found.second])
        for row, fold, look in zip(rows, folds, map(comparable, looks), strict=True)
        if look
    ]


def regression(signals: Sequence[Features], labels: Sequence[bool], weights: Sequence[float]) -> Features:
    values = np.array([list(each.values()) for each in signals])
    centre, spread = values.mean(axis=0), values.std(axis=0) + 1e-9
    found = LogisticRegression(C=0.3, max_iter=1000).fit((values - centre) / spread, labels, weights)
    slopes = found.coef_[0] / spread
    named = {"bias": found.intercept_[0] - slopes @ centre, **dict(zip(signals[0], slopes, strict=True))}
    return {name: round(float(weight), 3) for name, weight in named.items()}


def fit_likelihood(examples: Sequence[Example], names: Sequence[str]) -> Features:
    labelled = [each for each in examples if each.row.source != CLOSE]
    signals = [{name: each.claim[name] for name in names} for each in labelled]
    return regression(signals, [each.row.supported for each in labelled], [1] * len(labelled))


def fit_soundness(examples: Sequence[Example]) -> Features:
    doubted = [each for each in examples if each.doubted]
    labels = [each.row.supported for each in doubted]
    weights = [1 if each.row.source == CLOSE else WEIGHT_OF_LABELLED[each.row.supported] for each in doubted]
    # A label is the whole claim's, so it is given to the statement that the last round found worst.
    sound = {"bias": 0.0, "last": 1.0}
    for _ in range(3):
        sound = regression([min(e.doubted, key=lambda s: combine(s, sound)) for e in doubted], labels, weights)
    good = [each for each in examples if each.row.source == CLOSE and each.row.supported]
    least = np.quantile([min([combine(s, sound) for s in each.doubted], default=1) for each in good], WRONGLY_BLOCKED)
    # So that the sum is zero where blocking begins.
    return sound | {"bias": round(sound["bias"] - log_odds(float(least)), 3)}


def fit(examples: Sequence[Example]) -> Weights:
    return {
        "at_first": fit_likelihood(examples, AT_FIRST),
        "at_last": fit_likelihood([each for each in examples if each.doubted], AT_LAST),
        "sound": fit_soundness(examples),
    }


def module_text(weights: Weights) -> str:
    table = re.sub(r"([\d}])\n", r"\1,\n", json.dumps(weights, indent=4))
    return f'"""Written by evals/fitting/entailment.py."""\n\nFITTED = {table}\n'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="a folder that keeps the models' outputs")
    parser.add_argument("--per-label", type=int, default=100, help="the rows of each label from each source")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    keep_outputs(arguments.cache)
    rows = read_rows(arguments.data, arguments.per_label)
    sources = sorted({row.source for row in rows})
    folds = [sources.index(row.source) for row in rows]
    cases = [ClaimEvidence(row.claim, [Passage(text) for text in row.evidence]) for row in rows]
    for number, kind, case in read_close_pairs():
        rows.append(Row(CLOSE, case.claim, [], kind == "good"))
        folds.append(number % len(sources))
        cases.append(case)
    tier = Entailment.recommended()
    looks = tier._first_look(cases)
    looks = tier._second_look(looks)
    examples = examples_of(rows, folds, looks)
    for name, is_close in (("labelled claims", False), (CLOSE, True)):
        theirs = [look for row, look in zip(rows, looks, strict=True) if (row.source == CLOSE) == is_close]
        share = np.mean([any(found.second for found in look.values()) for look in theirs])
        print(f"A second look for {share:.0%} of the {name}")
    scores = [0.0] * len(rows)
    for left_out in range(len(sources)):
        weights = fit([each for each in examples if each.fold != left_out])
        for place in (place for place, fold in enumerate(folds) if fold == left_out):
            scores[place] = verdict_on(cases[place], looks[place], weights).score
    table = by_source(rows, scores, Entailment.block_below)
    print_table("The close pairs, each seventh left out of the fit", {CLOSE: table.pop(CLOSE)})
    print_table("Each source left out of the fit", table)
    text = module_text(fit(examples))
    print(f"\n{text}")
    if arguments.write:
        Path(fitted.__file__).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
