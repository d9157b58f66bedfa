"""The entailment model's verdicts on one case, kept while that case is replayed under many policies."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import Any, cast

from guardrail._types.errors import InputError
from guardrail.support._cascade import scorer_for
from guardrail.support._case import Pairing, Tier, Verdict


class ModelScores:
    def __init__(self) -> None:
        self.failure: InputError | None = None
        """Why the model cannot be loaded. The gate would only block each case for it, and make every figure wrong."""
        self._verdicts: dict[Hashable, Verdict] = {}

    @cached_property
    def tier(self) -> Tier:
        """To the gate it is the tier itself, of the same class and with the same thresholds."""
        tier = cast(Tier, scorer_for("nli"))
        vars(tier)["_assess"] = partial(self._assess, tier._assess)
        return tier

    def forget(self) -> None:
        self._verdicts.clear()

    def _assess(self, ask: Callable[[Sequence[Pairing]], Any], pairings: Sequence[Pairing]) -> list[Verdict]:
        keys = [(each.claim, each.own, each.setting, *(passage.text for passage in each.passages)) for each in pairings]
        if new := {key: each for key, each in zip(keys, pairings, strict=True) if key not in self._verdicts}:
            try:
                self._verdicts.update(zip(new, ask([*new.values()]), strict=True))
            except InputError as error:
                self.failure = error
                raise
        return [self._verdicts[key] for key in keys]
