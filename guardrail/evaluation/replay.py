"""A recorded answer through the production gate, with no network, and with each model verdict computed once."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, cast

from guardrail._guard import Guard
from guardrail.engine.chain import Context
from guardrail.engine.exchange import Exchange
from guardrail.engine.gate import Draft
from guardrail.engine.steps import run
from guardrail.evaluation.cases import Case
from guardrail.support.cascade import scorer_for
from guardrail.support.claim_evidence import ClaimEvidence, Tier, Verdict
from guardrail.support.judge.recorded import RecordedJudge
from guardrail.types.caching import cached_property
from guardrail.types.errors import InputError
from guardrail.types.result import Result

_THRESHOLDS = ("support_block_below", "support_warn_below")
_GUARDS_KEPT = 1024


class ModelScores:
    def __init__(self) -> None:
        self.failure: InputError | None = None
        """Why the model cannot be loaded. The gate would only block each case for it, and make every figure wrong."""
        self._verdicts: dict[Hashable, Verdict] = {}

    @cached_property
    def tier(self) -> Tier:
        """The tier with its verdicts kept. To the gate it has the same class and the same thresholds."""
        tier = cast(Tier, scorer_for("nli"))
        vars(tier)["_assess"] = partial(self._assess, tier._assess)
        return tier

    def forget(self) -> None:
        self._verdicts.clear()

    def _assess(self, ask: Callable[[Sequence[ClaimEvidence]], Any], pairs: Sequence[ClaimEvidence]) -> list[Verdict]:
        keys = [(each.claim, each.own, each.setting, *(passage.text for passage in each.passages)) for each in pairs]
        if new := {key: each for key, each in zip(keys, pairs, strict=True) if key not in self._verdicts}:
            try:
                self._verdicts.update(zip(new, ask([*new.values()]), strict=True))
            except InputError as error:
                self.failure = error
                raise
        return [self._verdicts[key] for key in keys]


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
    return run(exchange.check_silently(Draft([answer], fault=fault)))


class Replayer:
    """Replays cases under one policy. `changes` override the policy, and a case's own options override both."""

    def __init__(self, policy: Mapping[str, Any], scores: ModelScores | None = None) -> None:
        self.profile: str = policy["profile"]
        # A case holds the evidence that the model was given, so the budget has had its say.
        self.policy = {**policy, "sources": (), "max_evidence_tokens": None, "repairs": 0, "judge_model": None}
        self._scores = scores
        self._guards: dict[str, Guard] = {}

    def admit(self, case: Case, **changes: Any) -> None:
        self._guard(case, changes)

    def consult_judge(self, case: Case, **changes: Any) -> None:
        """Replay the case only if this policy would ask its judge."""
        if self._guard(case, changes)._policy.wants_called_model:
            self.replay(case, **changes)

    def replay(self, case: Case, **changes: Any) -> tuple[Result, Context]:
        policy, judge = self._guard(case, changes)._policy, None
        if policy.wants_called_model and (case.can_be_judged or policy.judge_stage is not None):
            judge = case.judge or RecordedJudge(case.verdicts, case.question, case.evidence, case.answer)
        exchange = Exchange(policy, case.question, case.evidence, history=case.history, judge=judge)
        checked = check_offline(exchange, case.answer, case.fault)
        if self._scores and self._scores.failure:
            raise self._scores.failure
        return checked

    def _guard(self, case: Case, changes: Mapping[str, Any]) -> Guard:
        if (case.profile or self.profile) == "report":
            from guardrail.reports.replay import replaying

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
