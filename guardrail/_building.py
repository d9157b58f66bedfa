"""Options in, a frozen `Policy` out. Only here are profiles, tiers and logs chosen by name."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from typing import Any

from guardrail._options import Options
from guardrail._profiles import ProfileParts
from guardrail.engine.attribution import Attribution, Inheritance, LeftToJudge, VerifiedAttribution
from guardrail.engine.chain import Chain, Validator
from guardrail.engine.policy import Decision, Observer, Policy
from guardrail.reading.fixed_sentences import FixedSentences
from guardrail.rules import SOURCE_RULES

# The applications stand above this module, and are imported only by a guard that names their profile.
_PROFILES = {
    "answer": "guardrail._profiles",
    "report": "guardrail.reports.profile",
    "review": "guardrail.legal.profile",
}


def build_policy(options: Options) -> Policy:
    """The policy for a call with no model that can judge. Its `with_judge` is the one for a call that has."""
    parts: ProfileParts = import_module(_PROFILES[options.profile]).build(options)
    support = parts.support
    policy = Policy(
        profile=parts.profile,
        fixed_sentences=FixedSentences(options.refusal, options.harmless, options.notice),
        attribution=_attribution(options, support),
        on_block=options.on_block,
        repairs=options.repairs,
        conversation=options.conversation,
        tool_evidence=tools if isinstance(tools := options.tool_evidence, bool) else frozenset(tools),
        max_evidence_tokens=options.max_evidence_tokens,
        observers=_observers(options),
        judge_model=options.judge_model,
        **_checks(options, parts, [*parts.rules, *filter(None, [parts.support_rule])]),
    )
    if not parts.profile.is_prose or options.severity.get("unsupported-claim") == "off":
        return policy
    if support is not None:
        policy = replace(policy, checked_by=support.name)
    if options.support == "judge" or policy.checked_by == "judge":
        return _judged(options, parts, policy)
    if options.support is None:
        return replace(policy, with_judge=cache(partial(_judged, options, parts, policy)))
    return policy


def _checks(options: Options, parts: ProfileParts, rules: Sequence[Validator]) -> dict[str, Any]:
    chain = Chain([*rules, *options.validators], options.severity)
    # Nothing is released before its audit record is written, and the record needs the verdict.
    holds = options.release == "answer" or options.audit is not None
    return {"chain": chain, "holds_streams": holds or chain.needs_whole_text or not parts.profile.is_prose}


def _judged(options: Options, parts: ProfileParts, policy: Policy) -> Policy:
    """The same policy with a judge in place of the support check."""

    from guardrail.support import Cascade, Judge
    from guardrail.support.judge.stage import JudgeSettings, JudgeStage

    is_cascade = isinstance(options.support, Cascade)
    own = options.support.tiers[-1] if isinstance(options.support, Cascade) else options.support
    attaches = options.coverage in (None, "verified")
    settings = JudgeSettings(
        rules=Chain(SOURCE_RULES, options.severity),
        fixed_sentences=policy.fixed_sentences,
        attaches="never" if not attaches else "always" if options.coverage else "if any marker",
        strips=policy.strips,
        block_below=Judge.block_below if options.support_block_below is None else options.support_block_below,
        screen=parts.support if is_cascade else None,
    )
    return replace(
        policy,
        attribution=LeftToJudge if attaches else policy.attribution,
        checked_by="judge",
        judge_stage=partial(JudgeStage, settings),
        judge=own._model if isinstance(own, Judge) else None,
        **_checks(options, parts, parts.rules),
    )


def _attribution(options: Options, support: Any) -> Callable[[], Attribution]:
    strips = options.on_block == "strip"
    if options.coverage in (None, "sentence"):
        return Attribution
    if options.coverage == "verified":
        from guardrail.support.verifier import SourceFinder

        return partial(VerifiedAttribution, SourceFinder.beside(support), strips=strips)
    blocks = options.severity.get("unknown-id", "error") == "error"
    return partial(Inheritance, is_whole_answer=options.coverage == "answer", strips=strips, blocks_unknown_ids=blocks)


def _observers(options: Options) -> tuple[Observer, ...]:
    """Make the observers. The audit log comes last, so that it records a release only once nothing can stop it."""
    observers: list[Observer] = []
    if options.record is not None:
        from guardrail.audit.recorder import TrafficRecorder

        observers.append(TrafficRecorder(options.record))
    if options.audit is not None:
        from guardrail.audit.records import AuditObserver

        observers.append(AuditObserver(options.audit, options.audit_text, options._values()))
    return (*observers, _Tracer())


class _Tracer:
    is_quick = True

    def __call__(self, decision: Decision) -> None:
        if "opentelemetry.trace" in sys.modules:  # whoever configured it has imported it
            from guardrail.audit.telemetry import trace_decision

            trace_decision(decision)
