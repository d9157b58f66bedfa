"""A recorded answer through the production gate, with nothing that would reach outside the process."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from guardrail._engine.chain import Context
from guardrail._engine.draft import Draft
from guardrail._engine.exchange import Exchange
from guardrail._engine.steps import run
from guardrail._guard import Guard
from guardrail._types.errors import InputError
from guardrail._types.result import Result
from guardrail.evaluation._cases import Case

_THRESHOLDS = ("support_block_below", "support_warn_below")
_GUARDS_KEPT = 256


def policy_of(guard: Guard) -> dict[str, Any]:
    """The guard's options without its logs, which are for real traffic."""
    on_block = "refuse" if callable(guard.on_block) else guard.on_block
    return {**guard._values(), "audit": None, "audit_text": False, "record": None, "on_block": on_block}


def guard_for(case: Case, policy: Mapping[str, Any], **overrides: Any) -> Guard:
    """The policy, less what the case's profile has no use for, under the case's own options."""
    options = {**policy, "profile": case.profile or policy["profile"]}
    if options["profile"] != "report":
        options |= {"sources": (), "exempt_sections": ()}
    if options["profile"] != policy["profile"]:
        options["prompt"] = None
    if options["profile"] == "review":
        options["support"] = None
    support = case.options.get("support", options["support"])
    if support == "off" or (support is None and options["profile"] != "report"):
        options |= dict.fromkeys(_THRESHOLDS)
    options |= case.options
    if isinstance(options["severity"], Mapping):
        options["severity"] = {**policy["severity"], **options["severity"]}
    try:
        return Guard(**{**options, **overrides})
    except InputError as error:
        raise InputError(f"{case.place}: options: {error}") from None


def judge(exchange: Exchange, answer: str, fault: str | None = None) -> tuple[Result, Context]:
    return run(exchange.rehearse(Draft([answer], fault=fault)))


class Replayer:
    def __init__(self, policy: Mapping[str, Any]) -> None:
        self.profile: str = policy["profile"]
        # A case holds the evidence that the model was given, so the budget has had its say.
        self._policy = {**policy, "sources": (), "max_evidence_tokens": None}
        self._guards: dict[tuple[str | None, str], Guard] = {}

    def replay(self, case: Case) -> tuple[Result, Context]:
        return judge(Exchange(self._guard(case)._policy, case.question, case.evidence), case.answer, case.fault)

    def _guard(self, case: Case) -> Guard:
        if case.options.get("support", self._policy["support"]) == "nli":
            os.environ.setdefault("HF_HUB_OFFLINE", "1")  # use the copy on disk, and never ask the hub for a newer
        if (case.profile or self.profile) == "report":
            from guardrail.sources._replay import replaying

            try:
                sources = replaying(case.lookups)
            except InputError as error:
                raise InputError(f"{case.place}: {error}") from None
            return guard_for(case, self._policy, sources=sources)
        key = (case.profile, repr(case.options))
        if key not in self._guards:
            if len(self._guards) == _GUARDS_KEPT:
                self._guards.clear()
            self._guards[key] = guard_for(case, self._policy)
        return self._guards[key]
