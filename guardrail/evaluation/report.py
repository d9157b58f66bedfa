"""The report of a run: its figures, their thresholds, and its JSON form (schemas/eval-report.schema.json)."""

from __future__ import annotations

import json
import os
import pickle
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from math import ceil, sqrt
from tempfile import TemporaryFile
from typing import IO, Any, Generic, NamedTuple, TypeVar

from guardrail.evaluation.baseline import Baseline, Flip
from guardrail.evaluation.cases import KINDS, STATUSES
from guardrail.evaluation.evaluator import Evaluated
from guardrail.evaluation.outcomes import Outcome
from guardrail.evaluation.policies import NamedPolicy
from guardrail.evaluation.runner import NamedCase, SuiteRun
from guardrail.types.result import Usage
from guardrail.types.version import FORMAT_VERSION

T = TypeVar("T")

_ITEMS_IN_A_BLOCK = 500
_Z_95 = 1.959964

_RATES = {
    "grounded": ("grounded", "cases"),
    "refused": ("refused", "cases"),
    "blocked": ("blocked", "cases"),
    "coverage": ("cited", "needing"),
    "valid_citations": ("valid", "citations"),
    "leaks": ("leak", "bad"),
    "false_blocks": ("false-block", "good"),
    "over_refusals": ("declined", "answerable"),
}
_LIMITED = {**_RATES, "claim_precision": ("faulty found", "faulty flagged")}
_LIMITED["claim_recall"] = ("faulty found", "faulty labelled")
_NAMING_A_CASE = ("id", "suite", "model", "label")


_MOST_NAMED = 50


class DiskList(Generic[T]):
    """A list that waits on disk. It can be read any number of times, also by two readers at once."""

    def __init__(self, items: Iterable[T] = (), in_a_block: int = _ITEMS_IN_A_BLOCK) -> None:
        self._in_a_block = in_a_block
        self._file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets: list[int] = []
        self._latest: list[T] = []
        for item in items:
            self.append(item)

    def append(self, item: T) -> None:
        self._latest.append(item)
        if len(self._latest) == self._in_a_block:
            self._offsets.append(self._file.seek(0, os.SEEK_END))
            pickle.dump(self._latest, self._file)
            self._latest = []

    def __len__(self) -> int:
        return len(self._offsets) * self._in_a_block + len(self._latest)

    def __iter__(self) -> Iterator[T]:
        for offset in self._offsets:
            self._file.seek(offset)
            yield from pickle.load(self._file)
        yield from self._latest


class Threshold(NamedTuple):
    name: str
    limit: float
    part: int
    whole: int

    @property
    def is_met(self) -> bool:
        """Whether the figure meets its threshold. One that could not be measured does not."""
        if not self.whole:
            return False
        share = self.part / self.whole
        return share >= self.limit if self.name.startswith("min_") else share <= self.limit

    def to_dict(self) -> dict[str, object]:
        return {"name": self.name, "limit": self.limit, "count": self.part, "of": self.whole, "met": self.is_met}

    def describe(self) -> str:
        found = (
            f"{self.part:,} of {self.whole:,} is {percent(self.part / self.whole)}"
            if self.whole
            else "nothing to measure"
        )
        return f"{self.name} = {self.limit:g}: {found}"


def check_thresholds(limits: Mapping[str, float], counts: Counter[str]) -> list[Threshold]:
    """`limits` is the `[eval]` table, where each name is `min_` or `max_` and then a figure's."""
    return [
        Threshold(name, limit, *(counts[key] for key in _LIMITED[name.partition("_")[2]]))
        for name, limit in sorted(limits.items())
    ]


def figures(counts: Counter[str]) -> dict[str, Any]:
    return {
        "cases": counts["cases"],
        "failed": counts["failed"],
        "statuses": {status: counts[status] for status in STATUSES},
        **{name: _rate(counts[part], counts[whole]) for name, (part, whole) in _RATES.items()},
        "findings": _findings(counts),
        "claims": {
            kind: {
                "claims": counts[f"{kind} judged"],
                "precision": _rate(counts[f"{kind} found"], counts[f"{kind} flagged"]),
                "recall": _rate(counts[f"{kind} found"], counts[f"{kind} labelled"]),
            }
            for kind in KINDS
            if counts[f"{kind} judged"]
        },
    }


def mistake_rates(counts: Mapping[Any, int]) -> dict[str, Any]:
    return {name: _rate(*(counts[key] for key in _RATES[name])) for name in ("leaks", "false_blocks")}


def tier_shares(names: Sequence[str], counts: Counter[str]) -> dict[str, Any]:
    """For a cascade, how many of the claims that its first tier was asked about reached each."""
    tiers = [{"name": name, "reached": _rate(counts[f"tier:{n}"], counts["tier:0"])} for n, name in enumerate(names)]
    return {"tiers": tiers} if tiers else {}


def checks_of(counts: Counter[str]) -> dict[str, Any]:
    """How many cases each kind of check had, and the judge's tokens, those of cached calls included."""
    kinds = {key.removeprefix("checked by:"): counts[key] for key in sorted(counts) if key.startswith("checked by:")}
    tokens = {name: counts[name] for name in Usage._fields}
    return {"checked_by": kinds, **({"judge_usage": tokens} if any(tokens.values()) else {})}


def trials_to_show(share: float, limit: float) -> int | None:
    """How many it takes for the interval around `share` to end at `limit`. No number does, unless it is below."""
    return ceil(_Z_95**2 * limit * (1 - limit) / (limit - share) ** 2) if share < limit else None


def percent(share: float) -> str:
    """A share as a percentage, which is never rounded to 100% or 0%."""
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def _findings(counts: Counter[str]) -> dict[str, dict[str, int]]:
    rules = [key.removeprefix("cases:") for key in counts if key.startswith("cases:")]
    rules.sort(key=lambda rule: (-counts[f"errors:{rule}"] - counts[f"warnings:{rule}"], rule))
    return {rule: {name: counts[f"{name}:{rule}"] for name in ("errors", "warnings", "cases")} for rule in rules}


def _rate(count: int, of: int) -> dict[str, Any]:
    if not of:
        return {"count": 0, "of": 0, "share": None, "interval": None}
    return {"count": count, "of": of, "share": round(count / of, 6), "interval": _wilson(count, of)}


def _wilson(count: int, of: int) -> list[float]:
    """Wilson's interval, which does not claim certainty from no leaks in ten cases."""
    square = _Z_95**2
    middle = (count + square / 2) / (of + square)
    half = _Z_95 * sqrt(count * (of - count) / of + square / 4) / (of + square)
    return [round(max(0.0, middle - half), 6), round(min(1.0, middle + half), 6)]


class Tally:
    def __init__(self, policies: Sequence[NamedPolicy]) -> None:
        """The first policy is the one that is reported in full, and gated."""
        self.policies = policies
        self.outcomes: DiskList[Outcome] = DiskList()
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
    """The report of a run. It holds no time, path or order of work, so the same cases give the same bytes."""

    def __init__(
        self, run: SuiteRun, tally: Tally, limits: Mapping[str, float], baseline: Baseline | None, judge: str | None
    ) -> None:
        """`judge` is the name of the model that was asked, if one was."""
        self.policies = [
            policy._replace(has_judged=counts["checked by:judge"] > 0)
            for policy, counts in zip(tally.policies, tally.by_policy, strict=True)
        ]
        self.by_policy: list[dict[str, Any]] = [
            {**policy.to_dict(), **figures(counts), **checks_of(counts), **tier_shares(policy.cascade, counts)}
            | {"better": counts["better"], "worse": counts["worse"]}
            for policy, counts in zip(self.policies, tally.by_policy, strict=True)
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
            + (
                "see that its models can be reached, and that a judge's is a plain function"
                if policy.has_scorer
                else f"see in --html whether {judge} gave no usable verdict, and if so try a stronger model"
            )
            for policy, counts in zip(self.policies, tally.by_policy, strict=True)
            if (policy.has_scorer or (judge and policy.has_judged)) and (count := counts["cases:check-failed"])
        ]
        if count := tally.overall["lacks_verdicts"]:
            names = ", ".join(islice((each.id for each in self.outcomes if each.lacks_verdicts), _MOST_NAMED))
            more = ", …" * (count > _MOST_NAMED)
            self.unchecked.append(
                f"{plural(count, 'case')} cannot be replayed, and must be recorded again: {names}{more}; "
                "or judge them with --model NAME"
            )
        self.summary: dict[str, Any] = {
            "version": FORMAT_VERSION,
            "passed": not self.failures,
            "policy": self.policies[0].to_dict(),
            **figures(tally.overall),
            **checks_of(tally.overall),
            **tier_shares(self.policies[0].cascade, tally.overall),
            "by_tag": {tag: figures(counts) for tag, counts in sorted(tally.by_tag.items())},
            "by_model": {model: figures(counts) for model, counts in sorted(tally.by_model.items())},
            "thresholds": [threshold.to_dict() for threshold in self.thresholds],
            "baseline": self._comparison_to_dict(),
        }
        optional = {
            "judge_model": judge,
            "skipped": run.bad_rows.count,
            "notices": [*run.unread_ids.notices(), *self.unchecked],
            "compared": len(self.policies) > 1 and {"policies": self.by_policy, "differing": tally.differing},
        }
        self.summary |= {name: value for name, value in optional.items() if value}

    def flip_of(self, outcome: Outcome) -> Flip | None:
        return self._flips.get(outcome) if self._flips else None

    def write_json(self, out: IO[str]) -> None:
        """Write one case on each line, so that a committed baseline diffs well and no second copy is held."""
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
            "checked_by": outcome.checked_by,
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
