"""A recorded answer through the production gate, with nothing that would reach outside the process."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from guardrail._engine.chain import Context
from guardrail._engine.draft import Draft
from guardrail._engine.exchange import Exchange
from guardrail._engine.steps import run
from guardrail._guard import Guard
from guardrail._types.errors import InputError
from guardrail._types.result import Result
from guardrail.evaluation._cases import Case
from guardrail.support.judge.recorded import RecordedJudge

if TYPE_CHECKING:
    from guardrail.evaluation._scores import ModelScores

_THRESHOLDS = ("support_block_below", "support_warn_below")
_GUARDS_KEPT = 1024


def policy_of(guard: Guard) -> dict[str, Any]:
    """The guard's options without its logs, which are for real traffic."""
    on_block = "refuse" if callable(guard.on_block) else guard.on_block
    return {**guard._values(), "audit": None, "audit_text": False, "record": None, "on_block": on_block}


def guard_for(case: Case, policy: Mapping[str, Any], **overrides: Any) -> Guard:
    try:
        return Guard(**{**_options_for(case, policy), **overrides})
    except InputError as error:
        raise InputError(f"{case.place}: options: {error}") from None


def _options_for(case: Case, policy: Mapping[str, Any]) -> dict[str, Any]:
    """The policy, less what the case's profile has no use for, under the case's own options."""
    options = {**policy, "profile": case.profile or policy["profile"]}
    if options["profile"] != "report":
        options |= {"sources": (), "exempt_sections": ()}
    if options["profile"] != policy["profile"]:
        options["prompt"] = None
    if options["profile"] == "review":
        options |= {"support": None, "judge_model": None}
    support = case.options.get("support", options["support"])
    if support == "off" or (support is None and options["profile"] != "report"):
        options |= dict.fromkeys(_THRESHOLDS)
    if support not in (None, "judge"):
        options["judge_model"] = None
    options |= case.options
    if isinstance(options["severity"], Mapping):
        options["severity"] = {**policy["severity"], **options["severity"]}
    block, warn = (options[name] for name in _THRESHOLDS)
    is_mixed = len(case.options.keys() & set(_THRESHOLDS)) == 1  # each is sound alone, so their order is no one's fault
    if is_mixed and isinstance(block, int | float) and isinstance(warn, int | float) and 0 <= warn < block:
        options["support_warn_below"] = block
    return options


def check_offline(exchange: Exchange, answer: str, fault: str | None = None) -> tuple[Result, Context]:
    return run(exchange.rehearse(Draft([answer], fault=fault)))


class Replayer:
    """`changes` are made to the policy, and a case's own options still stand above them."""

    def __init__(self, policy: Mapping[str, Any], scores: ModelScores | None = None) -> None:
        self.profile: str = policy["profile"]
        # A case holds the evidence that the model was given, so the budget has had its say.
        self.policy = {**policy, "sources": (), "max_evidence_tokens": None, "repairs": 0, "judge_model": None}
        self._scores = scores
        self._guards: dict[str, Guard] = {}

    def admit(self, case: Case, **changes: Any) -> None:
        self._guard(case, changes)

    def replay(self, case: Case, **changes: Any) -> tuple[Result, Context]:
        policy = self._guard(case, changes)._policy
        has_judge = policy.wants_called_model and (case.verdicts is not None or policy.judge_stage is not None)
        recorded = RecordedJudge(case.verdicts, case.question, case.evidence, case.answer) if has_judge else None
        exchange = Exchange(policy, case.question, case.evidence, history=case.history, judge=recorded)
        checked = check_offline(exchange, case.answer, case.fault)
        if self._scores and self._scores.failure:
            raise self._scores.failure
        return checked

    def _guard(self, case: Case, changes: Mapping[str, Any]) -> Guard:
        if (case.profile or self.profile) == "report":
            from guardrail.sources._replay import replaying

            try:
                sources = replaying(case.lookups)
            except InputError as error:
                raise InputError(f"{case.place}: {error}") from None
            return self._build(case, changes, sources=sources)
        if (key := repr((case.profile, case.options, changes))) not in self._guards:
            if len(self._guards) == _GUARDS_KEPT:
                self._guards.clear()
            self._guards[key] = self._build(case, changes)
        return self._guards[key]

    def _build(self, case: Case, changes: Mapping[str, Any], **overrides: Any) -> Guard:
        policy = {**self.policy, **changes}
        if _options_for(case, policy)["support"] == "nli":
            os.environ.setdefault("HF_HUB_OFFLINE", "1")  # use the copy on disk, and never ask the hub for a newer
            if self._scores:
                overrides["support"] = self._scores.tier
        return guard_for(case, policy, **overrides)
