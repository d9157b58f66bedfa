"""A policy as a report names it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from guardrail._guard import Guard
from guardrail.evaluation._replay import policy_of

# They play no part in a replay.
_UNSHOWN = ("prompt", "repairs", "release", "max_evidence_tokens", "sources", "notice", "tool_evidence")
_LONGEST_VALUE = 60


class NamedPolicy(NamedTuple):
    name: str
    options: Mapping[str, Any]

    @property
    def tier(self) -> str:
        tier: str = self.options["support"] or ("lexical" if self.options["profile"] == "report" else "off")
        return tier

    def settings(self) -> dict[str, Any]:
        """The coverage, the tier, and whatever else is not the default."""
        defaults = policy_of(Guard())
        changed = {name: value for name, value in self.options.items() if value != defaults[name]}
        shown = {name: value for name, value in changed.items() if name not in _UNSHOWN}
        return {"coverage": self.options["coverage"], "support": self.tier, **shown}

    def describe(self) -> str:
        return ", ".join(f"{name} = {_spelled(value)}" for name, value in self.settings().items())

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "options": self.settings()}


def _spelled(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 1]}…"
