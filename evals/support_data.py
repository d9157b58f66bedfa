"""What fit_support.py and measure_support.py share: the labelled rows, a cache of model outputs, and the metrics.

A data folder holds `support-SOURCE.jsonl` files with rows such as
`{"claim": "…", "evidence": ["…"], "supported": true}`.
"""

import hashlib
import json
import random
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from guardrail.support import _classifier
from guardrail.support._classifier import Classifier, Logits


class Row(NamedTuple):
    source: str
    claim: str
    evidence: list[str]
    supported: bool


def read_lines(path: Path) -> list[Any]:
    with path.open(encoding="utf-8", newline="\n") as lines:
        return [json.loads(line) for line in lines]


def read_rows(folder: Path, per_label: int | None = None) -> list[Row]:
    rows = []
    for path in sorted(folder.glob("support-*.jsonl")):
        lines = read_lines(path)
        random.Random(0).shuffle(lines)
        for label in (True, False):
            kept = [line for line in lines if line["supported"] == label][:per_label]
            rows += [Row(path.stem.removeprefix("support-"), line["claim"], line["evidence"], label) for line in kept]
    if not rows:
        raise SystemExit(f"{folder} has no support-*.jsonl files")
    return rows


class CachedClassifier:
    """Stands in for a model, and runs it only on pairs that are not in the file. Use one file for each model."""

    def __init__(self, model: str, path: Path) -> None:
        self._real: Classifier = _classifier.load_classifier(model)
        self._path = path
        self._known = dict(read_lines(path)) if path.exists() else {}
        _classifier._LOADED[model] = self

    def classify(self, pairs: Sequence[tuple[str, str]]) -> list[Logits]:
        keys = [hashlib.sha256(json.dumps(pair).encode()).hexdigest() for pair in pairs]
        for key, pair in zip(keys, pairs, strict=True):
            if key not in self._known:
                self._known[key] = self._real.classify([pair])[0]
                with self._path.open("a", encoding="utf-8") as file:
                    file.write(json.dumps([key, self._known[key]]) + "\n")
        return [Logits(*self._known[key]) for key in keys]


def figures(rows: Sequence[Row], scores: Sequence[float], block_below: float) -> dict[str, float]:
    good = [score for row, score in zip(rows, scores, strict=True) if row.supported]
    bad = sorted(score for row, score in zip(rows, scores, strict=True) if not row.supported)
    return {
        "balanced accuracy": (mean(score >= 0.5 for score in good) + mean(score < 0.5 for score in bad)) / 2,
        "AUC": mean((bisect_left(bad, score) + bisect_right(bad, score)) / 2 / len(bad) for score in good),
        "bad blocked": mean(score < block_below for score in bad),
        "good blocked": mean(score < block_below for score in good),
        "bad under 0.5": mean(score < 0.5 for score in bad),
        "good under 0.5": mean(score < 0.5 for score in good),
    }


def by_source(rows: Sequence[Row], scores: Sequence[float], block_below: float) -> dict[str, dict[str, float]]:
    table = {}
    for source in sorted({row.source for row in rows}):
        places = [place for place, row in enumerate(rows) if row.source == source]
        table[source] = figures([rows[place] for place in places], [scores[place] for place in places], block_below)
    return table


def print_table(title: str, table: dict[str, dict[str, float]]) -> None:
    names = list(next(iter(table.values())))
    average = {name: mean(line[name] for line in table.values()) for name in names}
    print(f"\n{title}\n{'':12}" + "".join(f"{name:>19}" for name in names))
    for source, line in {**table, "mean": average}.items():
        print(f"{source:12}" + "".join(f"{line[name]:19.4f}" for name in names), flush=True)
