"""Fit the weights in guardrail/support/_entailment_weights.py. Needs scikit-learn and the `nli` extra.

    python evals/fit_entailment.py DATA --cache FOLDER [--model NAME] [--per-label 100] [--write]

Fits on the labelled claims in DATA and on close_pairs.toml, from the first model's answers alone. Prints what each
source, and each seventh of the close pairs, scores under weights that were fitted on the rest. Run it again after
fit_support.py, whose score is one of its signals.
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from support_data import Row, by_source, keep_outputs, print_table, read_close_pairs, read_rows

from guardrail._text.passages import Passage
from guardrail.support import Entailment
from guardrail.support import _entailment_weights as fitted
from guardrail.support._case import Pairing
from guardrail.support._entailment import RECOMMENDED_MODEL, first_look, verdict_on
from guardrail.support._overlap import Features, combine
from guardrail.support._signals import Weights, claim_signals, fault_signals

CLOSE = "close pairs"
# Many claims that people called unsupported have no fault that a clause shows, and many supported ones need the
# rest of their page. So they count for less than the close pairs do in telling a sound statement from a faulty one.
WEIGHT_OF_LABELLED = {True: 0.3, False: 0.1}
WRONGLY_BLOCKED = 0.02
"""Of the good close pairs."""


class Example(NamedTuple):
    row: Row
    fold: int
    claim: Features
    clauses: list[Features]


def regression(signals: Sequence[Features], labels: Sequence[bool], weights: Sequence[float]) -> Features:
    values = np.array([list(each.values()) for each in signals])
    centre, spread = values.mean(axis=0), values.std(axis=0)
    found = LogisticRegression(C=0.3, max_iter=1000).fit((values - centre) / spread, labels, weights)
    slopes = found.coef_[0] / spread
    named = {"bias": found.intercept_[0] - slopes @ centre, **dict(zip(signals[0], slopes, strict=True))}
    return {name: round(float(weight), 3) for name, weight in named.items()}


def fit(examples: Sequence[Example]) -> Weights:
    labelled = [each for each in examples if each.row.source != CLOSE]
    sizes = Counter((each.row.source, each.row.supported) for each in labelled)
    supported = regression(
        [each.claim for each in labelled],
        [each.row.supported for each in labelled],
        [mean(sizes.values()) / sizes[each.row.source, each.row.supported] for each in labelled],
    )
    labels = [each.row.supported for each in examples]
    weights = [1 if each.row.source == CLOSE else WEIGHT_OF_LABELLED[each.row.supported] for each in examples]
    # A label is the whole claim's, so it is given to the clause that the last round found worst.
    sound = {"bias": 0.0, "entailed": 1.0}
    for _ in range(3):
        sound = regression([min(e.clauses, key=lambda c: combine(c, sound)) for e in examples], labels, weights)
    good = [each for each in examples if each.row.source == CLOSE and each.row.supported]
    least = float(np.quantile([min(combine(c, sound) for c in each.clauses) for each in good], WRONGLY_BLOCKED))
    # So that the sum is zero where blocking begins.
    sound["bias"] = round(sound["bias"] - float(np.log(least / (1 - least))), 3)
    return {"supported": supported, "sound": sound}


def module_text(by_model: Mapping[str, Weights]) -> str:
    table = re.sub(r"([\d}])\n", r"\1,\n", json.dumps(by_model, indent=4))
    return f'"""Written by evals/fit_entailment.py, for each model that it was run with."""\n\nFITTED = {table}\n'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="a folder that keeps the models' outputs")
    parser.add_argument("--per-label", type=int, default=100, help="the rows of each label from each source")
    parser.add_argument("--model", help="fit this model alone, and not the recommended three")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    keep_outputs(arguments.cache)
    rows = read_rows(arguments.data, arguments.per_label)
    sources = sorted({row.source for row in rows})
    folds = [sources.index(row.source) for row in rows]
    cases = [Pairing(row.claim, [Passage(text) for text in row.evidence]) for row in rows]
    for number, kind, case in read_close_pairs():
        rows.append(Row(CLOSE, case.claim, [], kind == "good"))
        folds.append(number % len(sources))
        cases.append(case)
    tier = Entailment(arguments.model) if arguments.model else Entailment.recommended()
    looks, examples = first_look(tier, cases), []
    for row, fold, look in zip(rows, folds, looks, strict=True):
        if clauses := {s: opinion for s, opinion in look.items() if s.kind == "clause" and not s.is_translated}:
            claim = claim_signals(next(iter(clauses)), list(clauses.values()))
            examples.append(Example(row, fold, claim, [fault_signals(*entry) for entry in clauses.items()]))
    scores = [0.0] * len(rows)
    for left_out in range(len(sources)):
        weights = fit([each for each in examples if each.fold != left_out])
        for place in (place for place, fold in enumerate(folds) if fold == left_out):
            scores[place] = verdict_on(cases[place], looks[place], weights).score
    table = by_source(rows, scores, Entailment.block_below)
    print_table("The close pairs, each seventh left out of the fit", {CLOSE: table.pop(CLOSE)})
    print_table("Each source left out of the fit", table)
    text = module_text({**fitted.FITTED, arguments.model or RECOMMENDED_MODEL: fit(examples)})
    print(f"\n{text}")
    if arguments.write:
        Path(fitted.__file__).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
