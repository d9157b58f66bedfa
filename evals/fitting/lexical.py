"""Fit the lexical tier's weights and thresholds in guardrail/support/weights.py. Needs scikit-learn.

    python -m evals.fitting.lexical DATA [--write]

Prints what each source scores under weights that were fitted on the others. The weights that are written are fitted on
all sources. The blocking threshold comes from the held-out scores.

Each label of each source weighs the same. The features were chosen on the same data, so the held-out figures are
slightly optimistic.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from math import floor
from pathlib import Path
from statistics import mean

import numpy as np
from sklearn.linear_model import LogisticRegression

from evals.data.labelled_claims import Row, by_source, print_table, read_rows
from guardrail.support import weights as _weights
from guardrail.support.claim_evidence import ClaimEvidence
from guardrail.support.lexical import Reading, combine, read_wording
from guardrail.text.passages import Passage

# The promise is 2%. The rest is a margin for sampling error: one standard error is 0.3% on 2,500 supported claims.
WRONGLY_BLOCKED = 0.017


def fit(examples: Sequence[tuple[Row, Reading]]) -> dict[str, float]:
    """Each label of each source weighs the same, which puts the balanced point at 0.5."""
    sizes = Counter((row.source, row.supported) for row, _ in examples)
    undecided = [(row, reading) for row, reading in examples if isinstance(reading, dict)]
    values = np.array([list(features.values()) for _, features in undecided])
    centre, spread = values.mean(axis=0), values.std(axis=0)
    regression = LogisticRegression(max_iter=1000).fit(
        (values - centre) / spread,
        [row.supported for row, _ in undecided],
        [len(examples) / len(sizes) / sizes[row.source, row.supported] for row, _ in undecided],
    )
    slopes = regression.coef_[0] / spread
    weights = {"bias": regression.intercept_[0] - slopes @ centre, **dict(zip(undecided[0][1], slopes, strict=True))}
    return {name: round(float(weight), 3) for name, weight in weights.items()}


def held_out_scores(examples: Sequence[tuple[Row, Reading]]) -> list[float]:
    sources = {row.source for row, _ in examples}
    without = {source: fit([example for example in examples if example[0].source != source]) for source in sources}
    return [
        combine(reading, without[row.source]) if isinstance(reading, dict) else reading.score
        for row, reading in examples
    ]


def threshold(rows: Sequence[Row], scores: Sequence[float]) -> float:
    """The highest that keeps the promise both over all claims and as a mean of the sources."""
    good = [(row.source, score) for row, score in zip(rows, scores, strict=True) if row.supported]
    sources = {source for source, _ in good}
    limit = sorted(score for _, score in good)[int(len(good) * WRONGLY_BLOCKED)]
    while mean(mean(score < limit for name, score in good if name == source) for source in sources) > WRONGLY_BLOCKED:
        limit -= 0.001
    return floor(limit * 1000) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    rows = read_rows(arguments.data)
    examples = [(row, read_wording(ClaimEvidence(row.claim, [Passage(text) for text in row.evidence]))) for row in rows]
    scores = held_out_scores(examples)
    limit = threshold(rows, scores)
    print_table(f"Each source left out of the fit, blocking below {limit}", by_source(rows, scores, limit))
    sources = ", ".join(sorted({row.source for row in rows}))
    weights = "".join(f'    "{name}": {weight},\n' for name, weight in fit(examples).items())
    text = (
        f'"""Written by evals/fitting/lexical.py, from {len(rows):,} labelled claims.\n\nSources: {sources}.\n"""\n\n'
        f"LEXICAL = {{\n{weights}}}\nLEXICAL_BLOCK_BELOW = {limit}\n"
    )
    print(f"\n{text}")
    if arguments.write:
        Path(_weights.__file__).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
