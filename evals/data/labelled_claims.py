"""What the scripts that fit and measure support share: the labelled rows, a cache of model outputs, and the metrics.

A data folder holds `support-SOURCE.jsonl` files with rows such as
`{"claim": "…", "evidence": ["…"], "supported": true}`.
"""

import hashlib
import json
import random
import tomllib
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from guardrail.support.claim_evidence import ClaimContext, ClaimEvidence
from guardrail.support.entailment import tier as _entailment
from guardrail.support.entailment.classifier import Logits, Model, load_classifier
from guardrail.text.passages import Passage

SAVED_EVERY = 32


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


def read_close_pairs() -> list[tuple[int, str, ClaimEvidence]]:
    """Each claim of close_pairs.toml, with the number of its case and its kind."""
    cases = tomllib.loads(Path(__file__).with_name("close_pairs.toml").read_text(encoding="utf-8"))["case"]
    return [
        (
            number,
            kind,
            ClaimEvidence(claim, [Passage(case["evidence"])], None, ClaimContext(case["question"], case["question"])),
        )
        for number, case in enumerate(cases)
        for kind, _, claim in (line.partition(": ") for line in case["claims"].strip().splitlines())
    ]


class CachedClassifier:
    """Stands in for a model, and loads and runs it only for pairs that are not in its file."""

    def __init__(self, model: Model, folder: Path) -> None:
        self._model = model
        self._path = folder / f"{model.name.replace('/', '--')}.jsonl"
        self._known = dict(read_lines(self._path)) if self._path.exists() else {}

    def classify(self, pairs: Sequence[tuple[str, str]]) -> list[Logits]:
        keys = {pair: hashlib.sha256(json.dumps(pair).encode()).hexdigest() for pair in pairs}
        new = [pair for pair, key in keys.items() if key not in self._known]
        for start in range(0, len(new), SAVED_EVERY):
            batch = new[start : start + SAVED_EVERY]
            found = dict(zip(map(keys.get, batch), load_classifier(self._model).classify(batch), strict=True))
            self._known |= found
            with self._path.open("a", encoding="utf-8") as file:
                file.write("".join(json.dumps(entry) + "\n" for entry in found.items()))
        return [Logits(*self._known[keys[pair]]) for pair in pairs]


def keep_outputs(folder: Path) -> None:
    """From now on, the entailment tier asks no model what it has answered in an earlier run."""
    folder.mkdir(parents=True, exist_ok=True)
    _entailment.load_classifier = cache(lambda model: CachedClassifier(model, folder))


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
