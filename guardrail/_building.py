"""Options in, a frozen `Policy` out. Only here are profiles, tiers and logs chosen by name."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from guardrail._engine.advice import advise_verification
from guardrail._engine.attribution import Attribution, Inheritance
from guardrail._engine.chain import Chain
from guardrail._engine.policy import Decision, Observer, Policy
from guardrail._options import Options
from guardrail.parsing._stock import StockSentences
from guardrail.profiles._recipe import Recipe


def build_policy(options: Options) -> Policy:
    recipe: Recipe = import_module(f"guardrail.profiles._{options.profile}").build(options)
    chain = Chain([*recipe.validators, *options.validators], options.severity)
    # Nothing is released before its audit record is written, and the record needs the verdict.
    holds = options.release == "answer" or options.audit is not None
    policy = Policy(
        profile=recipe.profile,
        stock=StockSentences(options.refusal, options.harmless),
        attribution=_attribution(options, recipe),
        chain=chain,
        on_block=options.on_block,
        repairs=options.repairs,
        notice=options.notice,
        conversation=options.conversation,
        tool_evidence=tools if isinstance(tools := options.tool_evidence, bool) else frozenset(tools),
        holds_streams=holds or chain.needs_whole_text or not recipe.profile.is_prose,
        max_evidence_tokens=options.max_evidence_tokens,
        observers=_observers(options),
    )
    if options.coverage != "sentence" or options.profile != "answer":
        return policy
    is_sure = options.support in (None, "off", "lexical") and not options.validators
    return replace(policy, advise=partial(advise_verification, partial(_verifying, options, policy, recipe), is_sure))


def _attribution(options: Options, recipe: Recipe) -> Callable[[], Attribution]:
    strips = options.on_block == "strip"
    if options.coverage == "sentence":
        return Attribution
    if options.coverage == "verified":
        return _verification(recipe.support, strips)
    blocks = options.severity.get("unknown-id", "error") == "error"
    return partial(Inheritance, is_whole_answer=options.coverage == "answer", strips=strips, blocks_unknown_ids=blocks)


def _verification(support: Any, strips: bool) -> Callable[[], Attribution]:
    from guardrail._engine.verification import VerifiedAttribution
    from guardrail.support._verifier import SourceFinder

    return partial(VerifiedAttribution, SourceFinder.beside(support), strips=strips)


def _verifying(options: Options, policy: Policy, recipe: Recipe) -> Policy:
    """The same policy under `coverage="verified"`, without what would call a model or the user's own code."""
    rules = [validator for validator in recipe.validators if validator is not recipe.support]
    attribution = _verification(recipe.support if options.support == "lexical" else None, False)
    return Policy(
        profile=policy.profile, stock=policy.stock, attribution=attribution, chain=Chain(rules, options.severity)
    )


def _observers(options: Options) -> tuple[Observer, ...]:
    """The audit log is the last that can fail, so that it records a release only when nothing else can stop it."""
    observers: list[Observer] = []
    if options.record is not None:
        from guardrail.audit._recorder import TrafficRecorder

        observers.append(TrafficRecorder(options.record))
    if options.audit is not None:
        from guardrail.audit._observer import AuditObserver

        observers.append(AuditObserver(options.audit, options.audit_text, options._values()))
    return (*observers, _Tracer())


class _Tracer:
    is_quick = True

    def __call__(self, decision: Decision) -> None:
        if "opentelemetry.trace" in sys.modules:  # whoever configured it has imported it
            from guardrail.audit._telemetry import trace_decision

            trace_decision(decision)
