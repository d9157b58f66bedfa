"""Choosing a coverage, a support tier and a threshold on half of the labelled cases, and writing them as a config."""

from __future__ import annotations

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, get_args

import tomlkit

from guardrail._config import read_config
from guardrail._options import Coverage
from guardrail.evaluation.cases import Case, digest
from guardrail.evaluation.outcomes import label_of, lacks_verdicts, mistake_of
from guardrail.evaluation.policies import NamedPolicy
from guardrail.evaluation.replay import ModelScores, Replayer
from guardrail.evaluation.report import mistake_rates, percent, trials_to_show
from guardrail.evaluation.suite_faults import MarkerUse, naming_in
from guardrail.evaluation.sweep import THRESHOLDS, at_threshold, sweep
from guardrail.io.files import read_text
from guardrail.io.writing import FileKind, check_output, write_file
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
    """Each as the options to change: none, and then the rules alone, each tier, and the judge."""
    changes: list[dict[str, Any]] = [{}]
    changes += [{"coverage": coverage, **_NO_SUPPORT} for coverage in get_args(Coverage)]
    changes += [
        {"coverage": coverage, "support": tier, **at_threshold(policy, threshold)}
        for tier in tiers
        for coverage in get_args(Coverage)
        for threshold in THRESHOLDS
    ]
    return changes + _with_judge(policy)


def _with_judge(policy: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The candidates that ask a judge. They leave `support` unset, since "judge" fails a call that has no model."""
    unset = {} if policy["support"] in (None, "judge") else dict.fromkeys(_NO_SUPPORT)
    return [{"coverage": coverage, **unset} for coverage in (None, *get_args(Coverage))]


def allowed(policies: Sequence[NamedPolicy], *, may_drop_judge: bool, is_judge_measured: bool) -> list[int]:
    """The numbers of the candidates that may be chosen. Of those that do equally well, the earliest wins.

    The judge is kept unless the user lets it go, and is brought in only if it was measured on every case.
    """
    judged = [number for number, policy in enumerate(policies) if policy.wants_judge]
    others = [number for number, policy in enumerate(policies) if not policy.wants_judge]
    return judged + others * may_drop_judge if policies[0].wants_judge else others + judged * is_judge_measured


class Trial(NamedTuple):
    """One labelled case under every candidate."""

    label: str
    topic: str
    """Answers to one question from the same evidence are too alike to stand on both sides of the split."""
    mistakes: int
    """A bit for each candidate, set where it leaks or blocks falsely."""
    is_fixed: bool
    """Whether the case's own options override one that is tuned."""
    can_be_judged: bool
    lacks_verdicts: int
    """A bit for each candidate, set where it asks the judge something that was not recorded."""


class Tuner:
    def __init__(self, policy: Mapping[str, Any], tiers: Sequence[str]) -> None:
        self._scores = ModelScores()
        self._replayer = Replayer(policy, self._scores)
        self._tiers = tiers
        self.profile = self._replayer.profile

    def admit(self, case: Case) -> None:
        self._replayer.admit(case)
        self._replayer.admit(case, **_NO_SUPPORT)

    def consult_judge(self, case: Case) -> None:
        for changes in _with_judge(self._replayer.policy) if _may_have_label(case) else ():
            self._replayer.consult_judge(case, **changes)

    def examine(self, case: Case, row: Row) -> tuple[Trial | None, MarkerUse]:
        if not _may_have_label(case):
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
        judged = [replayer.replay(case, **changes)[0] for changes in _with_judge(replayer.policy)]
        lacking = sum(lacks_verdicts(each) << bit for bit, each in [(0, result), *enumerate(judged, len(statuses))])
        statuses += [each.status for each in judged]
        mistakes = sum(1 << bit for bit, status in enumerate(statuses) if mistake_of(case, label, status))
        topic = digest(json.dumps([case.question, sorted(item.text for item in case.evidence)]))
        trial = Trial(
            label, topic, mistakes, not case.options.keys().isdisjoint(TUNED_OPTIONS), case.can_be_judged, lacking
        )
        return trial, naming_in(result, context)


def _may_have_label(case: Case) -> bool:
    return bool(case.label or "status" in case.expect or case.claims)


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
    def __init__(self, trials: Sequence[Trial], count: int, allowed: Sequence[int], budget: float) -> None:
        """Choose among the `allowed` of `count` candidates."""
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
        rates = [self.samples["chosen_on"].rates(number) for number in range(count)]
        self._mistakes = [
            (each["leaks"]["count"], each["false_blocks"]["count"] / each["false_blocks"]["of"]) for each in rates
        ]
        self._allowed = allowed
        self.number = self.best_among(allowed, budget)
        self.fits = self._mistakes[self.number][1] <= budget
        """If no candidate keeps to the budget, `number` is the one that comes nearest."""
        self._budget = budget
        self._held = self.samples["held_out"].rates(self.number)

    def best_among(self, numbers: Sequence[int], budget: float) -> int:
        """The candidate that leaks least within the budget or, if none keeps to it, the one that comes nearest."""
        return min(numbers, key=lambda number: (max(budget, self._mistakes[number][1]), *self._mistakes[number]))

    def alternatives(self) -> dict[int, float]:
        """The other candidates that some round budget would choose, each with the least such budget."""
        found: dict[int, float] = {}
        for budget in _ROUND_BUDGETS:
            number = self.best_among(self._allowed, budget)
            if self._mistakes[number][1] <= budget and number != self.number:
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


def check_replaceable(out: Path, base: Path | None, suites: Sequence[Path]) -> None:
    """Refuse an `out` that holds anything which the new config would lack, besides an earlier run's choice."""
    check_output(out, _kind_of(out, base), inputs=suites)
    if not out.is_file() or (base and out.samefile(base)) or not (text := read_text(out)).strip():
        return
    if text.startswith(_HEADER):
        # A choice may have changed or removed these two as well.
        own = [name for name in ("support_warn_below", "judge_model") if base and name in read_config(base)]
        untuned = dict.fromkeys((*TUNED_OPTIONS, *own))
        with suppress(tomlkit.exceptions.TOMLKitError):
            if _changed(out, out, untuned).split() in ([], _changed(base, out, untuned).split()):
                return
    raise InputError(f"{out}: its settings would be lost; give it as --config too, or give another --out")


def write_config(out: Path, base: Path | None, changes: Mapping[str, Any], reason: str) -> None:
    """Write the config that `check_replaceable` has allowed."""
    if changes.get("support") not in (None, "judge"):
        changes = {**changes, "judge_model": None}  # a config that names one and asks no judge does not load
    text = f"{_HEADER} {reason}\n{_changed(base, out, changes)}"
    with write_file(out, _kind_of(out, base), inputs=()) as file:
        file.write(text)


def _kind_of(out: Path, base: Path | None) -> FileKind:
    """A config that is tuned in place has been read as one, and so may have any name."""
    is_in_place = base is not None and out.exists() and out.samefile(base)
    return FileKind("a TOML config", (".toml",), (b"" if is_in_place else _HEADER.encode(),))


def _changed(base: Path | None, out: Path, changes: Mapping[str, Any]) -> str:
    """The text of `base` as it would stand at `out`, with its comments kept. A change to `None` takes an option out."""
    lines = read_text(base).replace("\r\n", "\n").split("\n") if base else []
    config = tomlkit.parse("\n".join(line for line in lines if not line.startswith(_HEADER)))
    for name, value in changes.items():
        if value is None:
            config.pop(name, None)
        else:
            config[name] = value
    if base:
        _move_paths(config, base.absolute().parent, out.absolute().parent)
    return tomlkit.dumps(config)


def _move_paths(table: MutableMapping[str, Any], old: Path, new: Path) -> None:
    """Rewrite the config's relative paths for the folder that it is written to."""
    for name, value in list(table.items()):
        if isinstance(value, MutableMapping):
            _move_paths(value, old, new)
        elif name in _PATHS and old != new and not os.path.isabs(os.path.expanduser(value)):
            table[name] = os.path.relpath(old.resolve() / value, new.resolve())
