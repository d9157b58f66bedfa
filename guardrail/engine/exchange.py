"""One guarded call from start to end: its evidence, its attempts, and those who observe the decision."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial

from guardrail.engine.action import Carriers, Release, StandIns, act, cleared, provider_failure, wants_repair
from guardrail.engine.chain import Context, Judging
from guardrail.engine.conversation import Message
from guardrail.engine.gate import Checked, Draft, Gate
from guardrail.engine.judging import JudgeModel, JudgeUnavailable
from guardrail.engine.output import Output
from guardrail.engine.policy import Decision, Policy
from guardrail.engine.prompt import Prompt, render_item, repair_turn
from guardrail.engine.steps import Call, Steps
from guardrail.io.resources import prompt_text
from guardrail.types.caching import cached_property
from guardrail.types.claims import changed
from guardrail.types.errors import InputError
from guardrail.types.evidence import EvidenceLike, read_evidence
from guardrail.types.result import Attempt, Result, Usage, total_usage

CHECKING, CHECKED = Call(bool, blocking=False), Call(bool, blocking=False)
"""Steps that do nothing. They tell a server that rules run from here on, and that a stream's events go on again."""


class Exchange:
    def __init__(
        self,
        policy: Policy,
        question: str,
        evidence: EvidenceLike,
        model: str | None = None,
        *,
        history: Sequence[Message] = (),
        judge: JudgeModel | None = None,
        tool_calls: Mapping[str, str] | None = None,
        follows_tool: bool = False,
        in_prompt: Collection[str] = (),
    ) -> None:
        """`history` is what was said before the question, as plain text. It counts only under `conversation=True`.

        `judge` is the called model, if it can act as the judge. `tool_calls` has the call behind each item of evidence
        that is a tool's result, and `follows_tool` says that a tool has run since the question. `in_prompt` has the
        IDs of the sources that the caller's own prompt shows.
        """
        if not isinstance(question, str):
            raise InputError(f"the question must be a string, not {type(question).__name__}")
        self.policy = policy = policy.with_judge() if judge and policy.with_judge else policy
        self._judge = policy.judge or judge
        if policy.judge_stage and not self._judge:
            raise InputError(
                'support="judge" asks the wrapped model, and this call has none; use support=Judge(model) or wrap()'
            )
        self._judge_usage: list[Usage] = []
        self._is_judge_down = False
        self._tool_calls = tool_calls or {}
        self._follows_tool = follows_tool
        self._in_prompt = in_prompt
        self.question = question
        self.evidence = read_evidence(evidence)
        self.model = model
        self.refusal = policy.fixed_sentences.refusal_for(question)
        self.result: Result | None = None
        self.checks: list[tuple[Result, Context]] = []
        self._history = history
        self._started_ns = time.time_ns()
        self._dropped: tuple[str, ...] = ()
        self._attempts: list[Attempt] = []
        self._drafts: list[Draft] = []
        self._last: Checked | None = None
        self._is_cancelled = False

    @cached_property
    def prompt(self) -> Prompt:
        prompt = self.policy.profile.prompt({"refusal": self.refusal})
        notes = [
            prompt_text("own-sources") if self._in_prompt else "",
            prompt.about_conversation if self.policy.conversation else "",
        ]
        return prompt._replace(instructions="\n\n".join([prompt.instructions, *filter(None, notes)]))

    @property
    def lacks_evidence(self) -> bool:
        """Whether the only possible answer is the refusal, so that the model need not be called."""
        policy = self.policy
        return policy.profile.refuses_without_evidence and not (self.evidence or policy.conversation or policy.monitors)

    def fork(self) -> Exchange:
        """Make an exchange for another choice of the same request."""
        sibling = Exchange(
            self.policy,
            self.question,
            (),
            self.model,
            history=self._history,
            judge=self._judge,
            tool_calls=self._tool_calls,
            follows_tool=self._follows_tool,
        )
        sibling.evidence, sibling._dropped = self.evidence, self._dropped
        return sibling

    def fit_evidence(self) -> Steps[None]:
        if (budget := self.policy.max_evidence_tokens) is None:
            return
        from guardrail.engine.prompt import count_fitting, surely_fits

        names = [name for name in self.evidence if name not in self._in_prompt]
        rendered = [render_item(self.evidence[name]) + "\n" for name in names]
        if not surely_fits(rendered, budget):
            kept = yield Call(partial(count_fitting, rendered, budget))
            self._dropped = tuple(names[kept:])
            for name in self._dropped:
                del self.evidence[name]

    def open_gate(self, *, is_stream: bool = False) -> Gate:
        said = self._history if self.policy.conversation else ()
        earlier = [message["content"] for message in said if message["role"] == "user"]
        judge = self._judge if self.policy.judge_stage else None
        judging = Judging(judge, self._tool_calls, self._judge_usage) if judge else None
        context = Context(
            self.question, self.evidence, dropped=self._dropped, earlier_questions=earlier, _judging=judging
        )
        return self.policy.profile.gate(self.policy, context, is_stream)

    def check(self, draft: Draft, gate: Gate | None = None, *, is_attempt: bool = True) -> Steps[Checked]:
        """Reach the verdict on a draft. A stream passes the gate that it has been feeding."""
        yield CHECKING
        if found := {item.id: item for item in draft.evidence if item.text or item.id not in self.evidence}:
            self.evidence = self.evidence | found
        gate = gate or self.open_gate()
        checked = yield from gate.finish(draft)
        result = changed(checked.result, checked_by=self.policy.checked_by, judge_usage=total_usage(self._judge_usage))
        self._is_judge_down = isinstance(gate.judge_failure, JudgeUnavailable)
        if failure := str(gate.judge_failure) if self._is_judge_down else provider_failure(draft, result):
            result = changed(result, provider_error=failure, refusal_reason=f"the provider failed: {failure}")
        elif gate.judge_failure:
            # The reason is logged and serialised, as a finding's own words are not.
            result = changed(result, refusal_reason=f"{result.refusal_reason}: {gate.judge_failure}")
        self._last = checked._replace(result=result)
        self._drafts.append(draft)
        self.checks.append((result, gate.context))
        if is_attempt:
            self._attempts.append(Attempt(result.status, result.draft, result.findings, result.claims, draft.usage))
        return self._last

    def check_silently(self, draft: Draft) -> Steps[tuple[Result, Context]]:
        """Check a draft without calling `on_block` or the observers."""
        checked = yield from self.check(draft, is_attempt=False)
        return cleared(checked, self.refusal)[1], self.checks[-1][1]

    def converse(self, attempt: Callable[[list[Message]], Steps[None]]) -> Steps[None]:
        """The one repair loop. `attempt` calls the model with these messages added, and has its draft checked."""
        added: list[Message] = []
        yield from attempt(added)
        while wants_repair(self.policy, result := self.checks[-1][0], self._drafts[-1], len(self._attempts)):
            added = [*added, *repair_turn(result, self.refusal, self._drafts[-1].as_written)]
            yield from attempt(added)

    def decide(self, *, carriers: Carriers | None = None, is_aborted: bool = False) -> Steps[Release]:
        """Act on the last verdict. With no draft checked, refuse for want of evidence."""
        checked = self._last or self._refusal_without_model()
        if self._attempts or self._dropped:
            result = changed(checked.result, attempts=tuple(self._attempts), dropped_evidence=self._dropped)
            checked = checked._replace(result=result)
        return act(
            self.policy,
            checked,
            self._drafts[-1] if self._drafts else Draft([]),
            stand_ins=self._stand_ins,
            announce=self._announce,
            carriers=carriers,
            is_aborted=is_aborted,
            must_raise=self._is_judge_down,
        )

    @property
    def _stand_ins(self) -> StandIns:
        fixed_sentences, question = self.policy.fixed_sentences, self.question
        follows_tool = self._follows_tool or any(draft.ran_tool for draft in self._drafts)
        blocked = partial(fixed_sentences.unconfirmed_for if follows_tool else fixed_sentences.refusal_for, question)
        return StandIns(self.refusal, blocked, partial(fixed_sentences.notice_for, question))

    def _announce(self, result: Result) -> Steps[None]:
        if self.checks:
            self.checks[-1] = (result, self.checks[-1][1])
        decision = Decision(
            result,
            self.policy.profile.name,
            [*self.evidence.values()],
            self.model,
            self.checks,
            self._started_ns,
            self._drafts,
            self._history,
            not self.policy.monitors,
            lambda: self._request_id,
            lambda: self._is_cancelled,
        )
        told_again = []
        try:
            for observer in self.policy.observers:
                telling = Call(partial(observer, decision), blocking=not getattr(observer, "is_quick", False))
                if getattr(observer, "hears_cancellation", False):
                    told_again.append(telling := telling._replace(on_cancel=self._cancel))
                yield telling
        except (Exception, GeneratorExit):
            raise
        except BaseException:
            self._cancel()
            for telling in told_again:
                with suppress(Exception):  # the cancellation must reach the caller
                    yield telling
            raise
        self.result = result

    def _cancel(self) -> None:
        self._is_cancelled = True

    @cached_property
    def _request_id(self) -> str:
        from uuid import uuid4

        return str(uuid4())

    def _refusal_without_model(self) -> Checked:
        reason = "no evidence fits max_evidence_tokens" if self._dropped else "no evidence was supplied"
        result = Result("refused", "", "", self.question, refusal_reason=reason, checked_by=self.policy.checked_by)
        return Checked(result, Output(Context("", {})))
