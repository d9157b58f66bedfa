"""The report of a run, and its JSON form (schemas/eval-report.schema.json), which also serves as a baseline."""

from __future__ import annotations

import json
import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import IO, Any

from guardrail._types.version import FORMAT_VERSION
from guardrail.evaluation._baseline import Baseline, Flip
from guardrail.evaluation._figures import check_thresholds, figures
from guardrail.evaluation._outcomes import Outcome


class Tally:
    def __init__(self) -> None:
        self.outcomes: list[Outcome] = []
        self.overall: Counter[str] = Counter()
        self.by_tag: dict[str, Counter[str]] = defaultdict(Counter)
        self.by_model: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, model: str, tags: Sequence[str], counts: Counter[str]) -> None:
        for total in (self.overall, *(self.by_tag[tag] for tag in tags), *([self.by_model[model]] if model else ())):
            total.update(counts)


class Report:
    """It holds no time, path or order of work, so the same cases always give the same bytes."""

    def __init__(self, tally: Tally, limits: Mapping[str, float], baseline: Baseline | None) -> None:
        self.outcomes = tally.outcomes
        self.suites = list(dict.fromkeys(outcome.suite for outcome in self.outcomes))
        self.with_expect = tally.overall["expect"]
        self.thresholds = check_thresholds(limits, tally.overall)
        self.comparison = baseline.compare(self.outcomes) if baseline else None
        self._flips = {flip.after: flip for flip in self.comparison.flips} if self.comparison else {}
        self.failures = self._failures(tally.overall["failed"])
        """Why the run does not pass, if it does not."""
        self.summary: dict[str, Any] = {
            "version": FORMAT_VERSION,
            "passed": not self.failures,
            **figures(tally.overall),
            "by_tag": {tag: figures(counts) for tag, counts in sorted(tally.by_tag.items())},
            "by_model": {model: figures(counts) for model, counts in sorted(tally.by_model.items())},
            "thresholds": [threshold.to_dict() for threshold in self.thresholds],
            "baseline": self._comparison_to_dict(),
        }

    def flip_of(self, outcome: Outcome) -> Flip | None:
        return self._flips.get(outcome) if self._flips else None

    def write_json(self, out: IO[str]) -> None:
        """A case to a line, so that a committed baseline diffs well, and no second copy of them all is held."""
        out.write(json.dumps(self.summary, indent=2).removesuffix("\n}") + ',\n  "results": [')
        for index, outcome in enumerate(self.outcomes):
            out.write(f"{',' if index else ''}\n    {json.dumps(self.result_to_dict(outcome))}")
        out.write("\n  ]\n}\n")

    def result_to_dict(self, outcome: Outcome) -> dict[str, Any]:
        optional = {
            "suite": len(self.suites) > 1 and os.path.basename(outcome.suite),
            "model": outcome.model,
            "label": outcome.label,
            "mistake": outcome.mistake,
            "unmet": outcome.unmet,
        }
        return {
            "id": outcome.id,
            **_verdict(outcome),
            "digest": outcome.digest,
            **{name: value for name, value in optional.items() if value},
        }

    def _failures(self, failed: int) -> list[str]:
        counted = {
            "unmet expectation": failed,
            "missed threshold": sum(not threshold.is_met for threshold in self.thresholds),
            "regression": len(self.comparison.regressions) if self.comparison else 0,
        }
        return [plural(count, noun) for noun, count in counted.items() if count]

    def _comparison_to_dict(self) -> dict[str, Any] | None:
        if self.comparison is None:
            return None
        return {
            "regressions": len(self.comparison.regressions),
            "flipped": [
                {"id": after.id, "direction": direction, "before": _verdict(before), "after": _verdict(after)}
                for before, after, direction in self.comparison.flips
            ],
            "added": self.comparison.added,
            "missing": self.comparison.missing,
        }


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _verdict(outcome: Outcome) -> dict[str, Any]:
    return {"status": outcome.status, "rules": outcome.rules}
