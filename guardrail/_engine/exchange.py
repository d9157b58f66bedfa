"""One guarded call from start to end: its evidence, its attempts, and those who observe the decision."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import TypeAlias

from guardrail._engine.action import Carriers, Release, act, cleared, wants_repair
from guardrail._engine.chain import Context
from guardrail._engine.draft import Draft
from guardrail._engine.gate import Checked, Gate
from guardrail._engine.output import Output
from guardrail._engine.policy import Decision, Policy
from guardrail._engine.prompt import Message, Prompt, render_item, repair_turn
from guardrail._engine.steps import Call, Steps
from guardrail._types.errors import InputError
from guardrail._types.evidence import EvidenceLike, read_evidence
from guardrail._types.result import Attempt, Result

Send: TypeAlias = Callable[[list[Message]], Steps[Draft]]
"""Calls the model, with these messages added to the conversation."""


class Exchange:
    def __init__(self, policy: Policy, question: str, evidence: EvidenceLike, model: str | None = None) -> None:
        if not isinstance(question, str):
            raise InputError(f"the question must be a string, not {type(question).__name__}")
        self.policy = policy
        self.question = question
        self.evidence = read_evidence(evidence)
        self.model = model
        self.refusal = policy.stock.refusal_for(question)
        self.result: Result | None = None
        self.checks: list[tuple[Result, Context]] = []
        self._started_ns = time.time_ns()
        self._dropped: tuple[str, ...] = ()
        self._attempts: list[Attempt] = []
        self._last: tuple[Checked, Draft] | None = None

    @cached_property
    def prompt(self) -> Prompt:
        return self.policy.profile.prompt({"refusal": self.refusal})

    @property
    def lacks_evidence(self) -> bool:
        """Whether the only possible answer is the refusal, so that the model need not be called."""
        return self.policy.profile.refuses_without_evidence and not self.evidence

    @property
    def can_repair(self) -> bool:
        return wants_repair(self.policy, self.checks[-1][0], len(self._attempts))

    def fork(self) -> Exchange:
        """An exchange for another choice of the same request."""
        sibling = Exchange(self.policy, self.question, (), self.model)
        sibling.evidence, sibling._dropped = self.evidence, self._dropped
        return sibling

    def fit_evidence(self) -> Steps[None]:
        if (budget := self.policy.max_evidence_tokens) is None:
            return
        from guardrail._engine.budget import count_fitting, surely_fits

        rendered = [render_item(item) + "\n" for item in self.evidence.values()]
        if not surely_fits(rendered, budget):
            kept = yield Call(partial(count_fitting, rendered, budget))
            names = list(self.evidence)
            self.evidence, self._dropped = {name: self.evidence[name] for name in names[:kept]}, tuple(names[kept:])

    def open_gate(self, *, is_stream: bool = False) -> Gate:
        context = Context(self.question, self.evidence, dropped=self._dropped)
        return self.policy.profile.gate(self.policy, context, is_stream)

    def check(self, draft: Draft, gate: Gate | None = None, *, is_attempt: bool = True) -> Steps[Checked]:
        """Reach the verdict on a draft. A stream passes the gate that it has been feeding."""
        gate = gate or self.open_gate()
        result, output = yield from gate.finish(draft)
        if self.policy.advise and result.findings:
            result = yield Call(partial(self.policy.advise, result, gate.context))
        self._last = Checked(result, output), draft
        self.checks.append((result, gate.context))
        if is_attempt:
            self._attempts.append(Attempt(result.status, result.draft, result.findings, result.claims, draft.usage))
        return self._last[0]

    def rehearse(self, draft: Draft) -> Steps[tuple[Result, Context]]:
        """Check a draft, and tell no one: neither `on_block` nor the observers."""
        checked = yield from self.check(draft, is_attempt=False)
        return cleared(checked, self.refusal)[1], self.checks[-1][1]

    def repair_turn(self, as_written: str | None = None) -> list[Message]:
        return repair_turn(self.checks[-1][0], self.refusal, as_written)

    def converse(self, send: Send) -> Steps[list[Draft]]:
        """Call the model until a draft passes or the repairs are used up. Return every draft."""
        drafts: list[Draft] = []
        added: list[Message] = []
        while not drafts or self.can_repair:
            if drafts:
                added = [*added, *self.repair_turn(drafts[-1].as_written)]
            drafts.append((yield from send(added)))
            yield from self.check(drafts[-1])
        return drafts

    def decide(self, *, carriers: Carriers | None = None, is_aborted: bool = False) -> Steps[Release]:
        """Act on the last verdict. With no draft checked, refuse for want of evidence."""
        checked, draft = self._last or (self._refusal_without_model(), Draft([]))
        if self._attempts or self._dropped:
            result = replace(checked.result, attempts=tuple(self._attempts), dropped_evidence=self._dropped)
            checked = Checked(result, checked.output)
        return act(
            self.policy,
            checked,
            draft,
            refusal=self.refusal,
            announce=self._announce,
            carriers=carriers,
            is_aborted=is_aborted,
        )

    def _announce(self, result: Result) -> Steps[None]:
        if self.checks:
            self.checks[-1] = (result, self.checks[-1][1])
        evidence = [*self.evidence.values()]
        decision = Decision(result, self.policy.profile.name, evidence, self.model, self.checks, self._started_ns)
        for observer in self.policy.observers:
            yield Call(partial(observer, decision), blocking=not getattr(observer, "is_quick", False))
        self.result = result

    def _refusal_without_model(self) -> Checked:
        reason = "no evidence fits max_evidence_tokens" if self._dropped else "no evidence was supplied"
        return Checked(Result("refused", "", "", self.question, refusal_reason=reason), Output(Context("", {})))
