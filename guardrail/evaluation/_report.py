"""The report of a run, and its JSON form (schemas/eval-report.schema.json), which also serves as a baseline."""

from __future__ import annotations

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import IO, Any

from guardrail._types.version import FORMAT_VERSION
from guardrail.evaluation._baseline import Baseline, Flip
from guardrail.evaluation._evaluator import Evaluated
from guardrail.evaluation._figures import check_thresholds, figures, tier_shares
from guardrail.evaluation._outcomes import Outcome
from guardrail.evaluation._policies import NamedPolicy
from guardrail.evaluation._runner import NamedCase, SuiteRun
from guardrail.evaluation._spool import Spool

_NAMING_A_CASE = ("id", "suite", "model", "label")


_MOST_NAMED = 50


class Tally:
    def __init__(self, policies: Sequence[NamedPolicy]) -> None:
        """The first policy is the one that is reported in full, and gated."""
        self.policies = policies
        self.outcomes: Spool[Outcome] = Spool()
        self.suites: dict[str, None] = {}
        self.differing = 0
        self.by_policy: list[Counter[str]] = [Counter() for _ in policies]
        self.overall = self.by_policy[0]
        self.by_tag: dict[str, Counter[str]] = defaultdict(Counter)
        self.by_model: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, case: NamedCase[Evaluated]) -> None:
        outcome, tags, counts, *_ = case.found
        self.outcomes.append(outcome._replace(id=case.id, suite=case.suite, line=case.line))
        self.suites[case.suite] = None
        self.differing += bool(outcome.rivals)
        for total, own in zip(self.by_policy, counts, strict=True):
            total.update(own)
        for total, rival in zip(self.by_policy[1:], outcome.rivals, strict=False):
            total.update(better=outcome.is_wrong > rival.is_wrong, worse=outcome.is_wrong < rival.is_wrong)
        for total in (*(self.by_tag[tag] for tag in tags), *([self.by_model[outcome.model]] if outcome.model else ())):
            total.update(counts[0])


class Report:
    """It holds no time, path or order of work, so the same cases always give the same bytes."""

    def __init__(self, run: SuiteRun, tally: Tally, limits: Mapping[str, float], baseline: Baseline | None) -> None:
        self.policies = tally.policies
        self.by_policy: list[dict[str, Any]] = [
            {**policy.to_dict(), **figures(counts), **tier_shares(policy.cascade, counts)}
            | {"better": counts["better"], "worse": counts["worse"]}
            for policy, counts in zip(tally.policies, tally.by_policy, strict=True)
        ]
        self.outcomes = tally.outcomes
        self.suites = list(tally.suites)
        self.with_expect = tally.overall["expect"]
        self.thresholds = check_thresholds(limits, tally.overall)
        self.comparison = baseline.compare(self.outcomes) if baseline else None
        self._flips = {flip.after: flip for flip in self.comparison.flips} if self.comparison else {}
        self.failures = self._failures(tally.overall["failed"])
        """Why the run does not pass, if it does not."""
        self.unchecked = [
            f"{policy.name}: the check failed on {plural(count, 'case')}, counted as blocked; "
            "see that its models can be reached, and that a judge's is a plain function"
            for policy, counts in zip(tally.policies, tally.by_policy, strict=True)
            if policy.has_scorer and (count := counts["cases:check-failed"])
        ]
        if count := tally.overall["lacks_verdicts"]:
            names = ", ".join(islice((each.id for each in self.outcomes if each.lacks_verdicts), _MOST_NAMED))
            more = ", …" * (count > _MOST_NAMED)
            self.unchecked.append(
                f"{plural(count, 'case')} cannot be replayed, and must be recorded again: {names}{more}"
            )
        self.summary: dict[str, Any] = {
            "version": FORMAT_VERSION,
            "passed": not self.failures,
            "policy": self.policies[0].to_dict(),
            **figures(tally.overall),
            **tier_shares(self.policies[0].cascade, tally.overall),
            "by_tag": {tag: figures(counts) for tag, counts in sorted(tally.by_tag.items())},
            "by_model": {model: figures(counts) for model, counts in sorted(tally.by_model.items())},
            "thresholds": [threshold.to_dict() for threshold in self.thresholds],
            "baseline": self._comparison_to_dict(),
        }
        optional = {
            "skipped": run.bad_rows.count,
            "notices": [*run.unread_ids.notices(), *self.unchecked],
            "compared": len(self.policies) > 1 and {"policies": self.by_policy, "differing": tally.differing},
        }
        self.summary |= {name: value for name, value in optional.items() if value}

    def flip_of(self, outcome: Outcome) -> Flip | None:
        return self._flips.get(outcome) if self._flips else None

    def write_json(self, out: IO[str]) -> None:
        """A case to a line, so that a committed baseline diffs well, and no second copy of them all is held."""
        out.write(json.dumps(self.summary, indent=2).removesuffix("\n}"))
        if "compared" in self.summary:
            _write_list(out, "differences", (self.difference_to_dict(each) for each in self.outcomes if each.rivals))
        _write_list(out, "results", map(self.result_to_dict, self.outcomes))
        out.write("\n}\n")

    def difference_to_dict(self, outcome: Outcome) -> dict[str, Any]:
        shared = {key: value for key, value in self.result_to_dict(outcome).items() if key in _NAMING_A_CASE}
        verdicts = [
            {**_verdict(each), **({"mistake": each.mistake} if each.mistake else {})}
            for each in (outcome, *outcome.rivals)
        ]
        return {**shared, "verdicts": verdicts}

    def result_to_dict(self, outcome: Outcome) -> dict[str, Any]:
        optional = {
            "suite": len(self.suites) > 1 and os.path.basename(outcome.suite),
            "model": outcome.model,
            "label": outcome.label,
            "mistake": outcome.mistake,
            "unmet": outcome.unmet,
            "over_refusal": outcome.is_over_refusal,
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


def _write_list(out: IO[str], name: str, items: Iterable[object]) -> None:
    out.write(f',\n  "{name}": [')
    for index, item in enumerate(items):
        out.write(f"{',' if index else ''}\n    {json.dumps(item)}")
    out.write("\n  ]")


def _verdict(outcome: Outcome) -> dict[str, Any]:
    return {"status": outcome.status, "rules": outcome.rules}
