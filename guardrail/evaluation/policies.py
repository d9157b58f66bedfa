"""A policy as a report names it, and one that is loaded from a Python file because TOML cannot spell it."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from guardrail._guard import Guard
from guardrail.evaluation.replay import policy_of
from guardrail.support.cascade import Cascade
from guardrail.types.errors import InputError

# They play no part in a replay.
_UNSHOWN = ("prompt", "repairs", "release", "max_evidence_tokens", "sources", "notice", "tool_evidence")
_LONGEST_VALUE = 100


class NamedPolicy(NamedTuple):
    name: str
    options: Mapping[str, Any]
    has_judged: bool = False
    """Whether a judge checked any case of the run. That settles what an unset `support` stands for."""

    @property
    def wants_judge(self) -> bool:
        """Whether a wrapped model would be its judge."""
        is_off = self.options["profile"] == "review" or self.options["severity"].get("unsupported-claim") == "off"
        return self.options["support"] in (None, "judge") and not is_off

    @property
    def tier(self) -> str:
        unset = "judge" if self.has_judged else "lexical" if self.options["profile"] == "report" else "off"
        tier = self.options["support"] or unset
        return tier if isinstance(tier, str) else name_of(tier)

    @property
    def has_scorer(self) -> bool:
        """Whether its support check is an object, which may be as slow or as costly as a chat model."""
        return not isinstance(self.options["support"], str | None)

    @property
    def uses_model(self) -> bool:
        return self.has_scorer or self.tier == "nli"

    @property
    def cascade(self) -> list[str]:
        """The names of its tiers, if it has several."""
        support = self.options["support"]
        return [name_of(tier) for tier in support.tiers] if isinstance(support, Cascade) else []

    def settings(self) -> dict[str, Any]:
        """The coverage, the tier, and whatever else is not the default."""
        defaults = policy_of(Guard())
        changed = {name: value for name, value in self.options.items() if value != defaults[name]}
        shown = {name: value for name, value in changed.items() if name not in (*_UNSHOWN, "support")}
        if "validators" in shown:
            shown["validators"] = [validator.rule for validator in shown["validators"]]
        # With a judge, an unset coverage is none of the named ones.
        coverage = {} if self.tier == "judge" else {"coverage": "sentence"}
        is_unset = self.wants_judge and self.tier != "judge"
        if self.options["coverage"]:
            coverage = {"coverage": self.options["coverage"]}
        return {**coverage, "support": None if is_unset else self.tier, **shown}

    def describe(self) -> str:
        return ", ".join(
            "support unset (no judge ran)" if (name, value) == ("support", None) else f"{name} = {_spelled(value)}"
            for name, value in self.settings().items()
        )

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "options": self.settings()}


def name_of(scorer: object) -> str:
    """An object's name for a report, without any address in memory, which would differ from run to run."""
    return re.sub(r"<(?:[\w<>]+\.)*(\w+) object at 0x\w+>", r"\1", repr(scorer))


def _spelled(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 1]}…"


class PythonPolicy(dict[str, Any]):
    """The options of a policy in a Python file. A client cannot be pickled, so each worker runs the source again."""

    def __init__(self, path: Path, source: str) -> None:
        super().__init__(policy_of(_guard_in(path, source)), sources=())
        self._origin = path.absolute(), source

    def __reduce__(self) -> tuple[Any, ...]:
        return PythonPolicy, self._origin


def is_python(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".py"


def _guard_in(path: Path, source: str) -> Guard:
    module = sys.modules["guardrail_policy"] = ModuleType("guardrail_policy")
    module.__file__ = str(path)
    if (folder := str(path.absolute().parent)) not in sys.path:  # as for a script, its neighbours can be imported
        sys.path.append(folder)
    try:
        with redirect_stdout(sys.stderr):
            exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"{path}: cannot be run: {type(error).__name__}: {error}") from error
    if not isinstance(guard := vars(module).get("guard"), Guard):
        raise InputError(f"{path}: it sets no guard; end it with a line such as guard = Guard(support=...)")
    return guard
