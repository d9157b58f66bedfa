"""Choosing a coverage, a support tier and a threshold on half of the labelled cases, and writing them as a config."""

from __future__ import annotations

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

import tomlkit

from guardrail._options import Coverage
from guardrail.evaluation.cases import Case, digest
from guardrail.evaluation.outcomes import label_of, mistake_of
from guardrail.evaluation.replay import ModelScores, Replayer
from guardrail.evaluation.report import mistake_rates, percent, trials_to_show
from guardrail.evaluation.suite_faults import MarkerUse, naming_in
from guardrail.evaluation.sweep import THRESHOLDS, at_threshold, sweep
from guardrail.io.files import read_text
from guardrail.loading.rows import Row
from guardrail.types.errors import InputError

TUNED_OPTIONS = ("coverage", "support", "support_block_below")
_MISTAKES = {"bad": "leak", "good": "false-block"}
_NO_SUPPORT: dict[str, Any] = {"support": "off", "support_block_below": None, "support_warn_below": None}
# With fewer, the interval of a middling share of leaks is over 33 points wide.
_FEWEST_BAD = 30
_ROUND_BUDGETS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
_HEADER = "# guardrail tune chose coverage and support"
_PATHS = ("audit", "record", "repository", "ca_file")


def candidates(policy: Mapping[str, Any], tiers: Sequence[str]) -> list[dict[str, Any]]:
    """Each as the options to change. Of those that do equally well the first wins: no change, then the cheapest."""
    changes: list[dict[str, Any]] = [{}]
    changes += [{"coverage": coverage, **_NO_SUPPORT} for coverage in get_args(Coverage)]
    return changes + [
        {"coverage": coverage, "support": tier, **at_threshold(policy, threshold)}
        for tier in tiers
        for coverage in get_args(Coverage)
        for threshold in THRESHOLDS
    ]


class Trial(NamedTuple):
    """One labelled case under every candidate."""

    label: str
    topic: str
    """Answers to one question from the same evidence are too alike to stand on both sides of the split."""
    mistakes: int
    """A bit for each candidate, set where it leaks or blocks falsely."""
    is_fixed: bool
    """Whether the case's own options override one that is tuned."""


class Tuner:
    def __init__(self, policy: Mapping[str, Any], tiers: Sequence[str]) -> None:
        self._scores = ModelScores()
        self._replayer = Replayer(policy, self._scores)
        self._tiers = tiers
        self.profile = self._replayer.profile

    def admit(self, case: Case) -> None:
        self._replayer.admit(case)
        self._replayer.admit(case, **_NO_SUPPORT)

    def examine(self, case: Case, row: Row) -> tuple[Trial | None, MarkerUse]:
        if not (case.label or "status" in case.expect or case.claims):
            return None, MarkerUse()
        self._scores.forget()
        replayer, coverages = self._replayer, get_args(Coverage)
        result, context = replayer.replay(case)
        if (label := label_of(case, result)) is None:
            return None, naming_in(result, context)
        statuses = [result.status]  # in the order of `candidates`
        statuses += [replayer.replay(case, coverage=coverage, **_NO_SUPPORT)[0].status for coverage in coverages]
        for tier in self._tiers:
            for coverage in coverages:
                statuses += sweep(replayer, case, is_exact=True, coverage=coverage, support=tier)
        mistakes = sum(1 << bit for bit, status in enumerate(statuses) if mistake_of(case, label, status))
        topic = digest(json.dumps([case.question, sorted(item.text for item in case.evidence)]))
        trial = Trial(label, topic, mistakes, not case.options.keys().isdisjoint(TUNED_OPTIONS))
        return trial, naming_in(result, context)


def held_out_topics(trials: Iterable[Trial]) -> set[str]:
    """Choose the cases to hold out.

    About half of the good cases and half of the bad. It depends on neither their order nor any verdict.
    """
    topics: dict[str, Counter[str]] = defaultdict(Counter)
    for trial in trials:
        topics[trial.topic][trial.label] += 1
    held_out, lead = set(), Counter[str]()
    for topic, labels in sorted(topics.items()):
        is_new = any(label not in lead for label in labels)  # the choice must see both kinds
        if not is_new and sum(lead[label] * count for label, count in labels.items()) > 0:
            held_out.add(topic)
            lead.subtract(labels)
        else:
            lead.update(labels)
    return held_out


class Sample:
    def __init__(self, trials: Iterable[Trial]) -> None:
        self._kinds = Counter((trial.label, trial.mistakes) for trial in trials)

    def rates(self, candidate: int) -> dict[str, Any]:
        counts: Counter[str | None] = Counter()
        for (label, mistakes), count in self._kinds.items():
            counts[label] += count
            counts[_MISTAKES[label]] += count * (mistakes >> candidate & 1)
        return mistake_rates(counts)


class Tuning:
    def __init__(self, trials: Sequence[Trial], candidates: Sequence[Mapping[str, Any]], budget: float) -> None:
        for label in _MISTAKES:
            if all(trial.label != label for trial in trials):
                raise InputError(
                    f'no case is labelled "{label}", and tuning needs both kinds; label some in the page '
                    "that guardrail eval --html writes"
                )
        self.held_out = held_out_topics(trials)
        self.samples = {
            "held_out": Sample(trial for trial in trials if trial.topic in self.held_out),
            "chosen_on": Sample(trial for trial in trials if trial.topic not in self.held_out),
            "all": Sample(trials),
        }
        rates = [self.samples["chosen_on"].rates(number) for number in range(len(candidates))]
        self._mistakes = [
            (each["leaks"]["count"], each["false_blocks"]["count"] / each["false_blocks"]["of"]) for each in rates
        ]
        best = self._best_within(budget)
        self.fits = best is not None
        """If none does, `number` is the one that comes nearest."""
        self.number = min(range(len(rates)), key=lambda number: self._mistakes[number][::-1]) if best is None else best
        self.changes = candidates[self.number]
        self._budget = budget
        self._held = self.samples["held_out"].rates(self.number)

    def _best_within(self, budget: float) -> int | None:
        within = [number for number, (_, blocked) in enumerate(self._mistakes) if blocked <= budget]
        return min(within, key=self._mistakes.__getitem__, default=None)

    def alternatives(self) -> dict[int, float]:
        """The other candidates that some round budget would choose, each with the least such budget."""
        found: dict[int, float] = {}
        for budget in _ROUND_BUDGETS:
            if (number := self._best_within(budget)) is not None and number != self.number:
                found.setdefault(number, budget)
        return found

    @property
    def is_within_budget(self) -> bool | None:
        """Whether the held-out cases' interval is within the budget, or `None` if they are too few to tell."""
        low, high = self._held["false_blocks"]["interval"] or (0, 1)
        return True if high <= self._budget else False if low > self._budget else None

    def doubts(self) -> list[str]:
        blocks, bad, doubts = self._held["false_blocks"], self._held["leaks"]["of"], []
        if self.is_within_budget is None:
            needed = trials_to_show(blocks["share"] or 0, self._budget)
            way_out = f"; at this rate, about {2 * needed:,} labelled good answers would show it" if needed else ""
            doubts.append(
                f"too few cases to tell whether false blocks stay within {percent(self._budget)}: "
                f"{blocks['count']:,} of the {blocks['of']:,} good answers that were held out are blocked{way_out}"
            )
        if bad < _FEWEST_BAD:
            doubts.append(
                f"too few cases to tell how much leaks: {bad:,} bad answers were held out; "
                f"label at least {2 * _FEWEST_BAD}, on different questions"
            )
        return doubts


def check_replaceable(out: Path, base: Path | None) -> None:
    if not out.is_file() or (base and out.samefile(base)):
        return
    if (text := read_text(out)).strip() and not text.startswith(_HEADER):
        raise InputError(f"{out}: its settings would be lost; give it as --config too, or give another --out")


def write_config(out: Path, base: Path | None, changes: Mapping[str, Any], reason: str) -> None:
    """Write the config with its comments kept. A change to `None` takes the option out."""
    lines = read_text(base).replace("\r\n", "\n").split("\n") if base else []
    config = tomlkit.parse("\n".join(line for line in lines if not line.startswith(_HEADER)))
    for name, value in changes.items():
        if value is None:
            config.pop(name, None)
        else:
            config[name] = value
    if base:
        _move_paths(config, base.absolute().parent, out.absolute().parent)
    out.write_text(f"{_HEADER} {reason}\n{tomlkit.dumps(config)}", encoding="utf-8", newline="\n")


def _move_paths(table: MutableMapping[str, Any], old: Path, new: Path) -> None:
    """Rewrite the config's relative paths for the folder that it is written to."""
    for name, value in list(table.items()):
        if isinstance(value, MutableMapping):
            _move_paths(value, old, new)
        elif name in _PATHS and old != new and not os.path.isabs(os.path.expanduser(value)):
            table[name] = os.path.relpath(old.resolve() / value, new.resolve())
