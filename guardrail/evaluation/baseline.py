"""An earlier JSON report as the baseline: which cases flipped, and which of them for the worse."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

from guardrail.evaluation.cases import STATUSES
from guardrail.evaluation.outcomes import Outcome
from guardrail.io.files import Path, read_text
from guardrail.types.errors import InputError
from guardrail.types.version import FORMAT_VERSION

_RANKS = {"blocked": 0, "trimmed": 1, "refused": 2, "neutral": 2, "grounded": 3}
_SHARE_RELEASED = {"blocked": 0, "refused": 0, "trimmed": 1, "neutral": 2, "grounded": 2}


class Flip(NamedTuple):
    before: Outcome
    after: Outcome
    direction: str
    """`"worse"`, `"better"` or `"changed"`."""

    def describe(self) -> str:
        before, after = self.before, self.after
        notes = [after.mistake, "expect is unmet" * bool(after.unmet), "new answer" * (before.digest != after.digest)]
        if self.direction == "worse" and not after.is_wrong and _lets_more_out(before, after):
            notes.append("no label says that it may be released")
        return "; ".join([f"was {before.verdict}, now {after.verdict}", *filter(None, notes)])


class Comparison(NamedTuple):
    flips: list[Flip]
    added: list[str]
    missing: list[str]

    @property
    def regressions(self) -> list[Flip]:
        return [flip for flip in self.flips if flip.direction == "worse"]


class Baseline:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._by_id: dict[str, tuple[Outcome, ...]] = {}
        for outcome in _read(path):
            self._by_id[outcome.id] = (*self._by_id.get(outcome.id, ()), outcome)

    def flip_of(self, now: Outcome) -> Flip | None:
        before = self._find(now)
        if before is None:
            return None
        direction = _direction(before, now)
        is_same = direction == "changed" and (before.status, before.rules) == (now.status, now.rules)
        return None if is_same else Flip(before, now, direction)

    def has(self, name: str) -> bool:
        return name in self._by_id

    def compare(self, outcomes: Iterable[Outcome]) -> Comparison:
        """Compare a run with the baseline. `outcomes` is read several times."""
        self.check_overlap(outcome.id for outcome in outcomes)
        present = {outcome.id for outcome in outcomes}
        return Comparison(
            [flip for outcome in outcomes if (flip := self.flip_of(outcome))],
            [outcome.id for outcome in outcomes if not self.has(outcome.id)],
            [name for name in self._by_id if name not in present],
        )

    def check_overlap(self, names: Iterable[str]) -> None:
        if not any(map(self.has, names)):
            raise InputError(f"{self._path}: the baseline has none of these cases' IDs; give the one for this suite")

    def _find(self, now: Outcome) -> Outcome | None:
        """Find a case in the baseline by ID, so that models can be compared. Its suite and model only break ties."""

        def likeness(before: Outcome) -> tuple[bool, bool, bool]:
            return before.suite == os.path.basename(now.suite), before.model == now.model, before.digest == now.digest

        return max(self._by_id.get(now.id, ()), key=likeness, default=None)


def _direction(before: Outcome, now: Outcome) -> str:
    is_judged = now.has_expect or now.label is not None
    if is_judged and now.is_wrong != before.is_wrong:
        return "worse" if now.is_wrong else "better"
    if now.has_expect or now.is_wrong or (is_judged and before.digest == now.digest):
        return "changed"
    if _lets_more_out(before, now):
        return "worse"
    change = _RANKS[now.status] - _RANKS[before.status]
    return "better" if change > 0 else "worse" if change < 0 else "changed"


def _lets_more_out(before: Outcome, now: Outcome) -> bool:
    """Whether the same draft now passes a looser gate, which without a label may be a leak."""
    return before.digest == now.digest and _SHARE_RELEASED[now.status] > _SHARE_RELEASED[before.status]


def _read(path: Path) -> list[Outcome]:
    text = read_text(path)
    way_out = "make one with: guardrail eval SUITE --json > FILE"
    try:
        report = json.loads(text, object_hook=_outcome)
        version, results = report["version"], report["results"]
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError(f"{path}: not a report of guardrail eval; {way_out}") from None
    if version != FORMAT_VERSION:
        raise InputError(f"{path}: version: only format {FORMAT_VERSION} can be read; upgrade guardrail, or {way_out}")
    if not isinstance(results, list) or not all(isinstance(result, Outcome) for result in results):
        raise InputError(f"{path}: results: each needs an id, a status, its rules and a digest; {way_out}")
    return results


def _outcome(fields: dict[str, Any]) -> Any:
    """Shrink a result to an outcome as soon as it is parsed, since there may be 100,000."""
    if not (isinstance(fields.get("id"), str) and "digest" in fields and fields.get("status") in STATUSES):
        return fields
    return Outcome(
        fields["id"],
        sys.intern(fields["status"]),
        tuple(map(sys.intern, fields["rules"])),
        fields["digest"],
        sys.intern(fields.get("model", "")),
        mistake=fields.get("mistake"),
        unmet=tuple(fields.get("unmet", ())),
        suite=sys.intern(fields.get("suite", "")),
    )
