"""One guarded call from start to end: evidence, attempts, the policy's decision, and those who observe it."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from guardrail._chain import Context
from guardrail._errors import Blocked, InputError
from guardrail._evidence import Evidence, EvidenceLike, read_evidence
from guardrail._gate import Gate
from guardrail._result import Attempt, Result, Usage
from guardrail._steps import Call, Steps

if TYPE_CHECKING:
    from guardrail._guard import Guard
    from guardrail._options import Options
    from guardrail._prompt import Message


@dataclass
class Draft:
    """What a model sent back, as an adapter reads it."""

    parts: Sequence[str]
    """Its prose: one text, or one for each field of structured output."""
    usage: Usage | None = None
    has_tool_calls: bool = False
    fault: str | None = None
    """Why it cannot be checked, in words that quote nothing from it."""
    as_written: str | None = None
    """What to show the model when asking for a repair, if that is not the prose alone."""
    is_structured: bool = False
    """Whether the parts come from JSON or a tool call, which is released whole or not at all."""
    reply: Any = None

    def put_through(self, gate: Gate) -> Steps[str]:
        if self.fault:
            gate.fail(self.fault)
        for index, part in enumerate(self.parts):
            yield from gate.feed("\n\n" + part if index else part, ends_part=True)
        return (yield from gate.finish(has_tool_calls=self.has_tool_calls))

    def is_replaced_in(self, result: Result) -> bool:
        """Whether the reply must carry `result.answer` in place of what the model wrote."""
        if self.is_structured:
            return result.status == "blocked"
        return result.status in ("blocked", "refused") or result.answer != result.draft


class Decision(NamedTuple):
    """What an observer, such as an audit log, is told before anything is released. If it raises, nothing is."""

    result: Result
    options: Options
    evidence: Sequence[Evidence]
    """As the model was given it."""
    model: str | None
    checks: Sequence[tuple[Result, Context]]
    """Each draft that was checked, in order: one for `check`, and one more for each repair."""
    started_ns: int


Observer: TypeAlias = Callable[[Decision], object]
Send: TypeAlias = Callable[[list["Message"]], Steps[Draft]]
"""Calls the model, with these messages added to the conversation."""


class Exchange:
    def __init__(self, guard: Guard, question: str, evidence: EvidenceLike, model: str | None = None) -> None:
        if not isinstance(question, str):
            raise InputError(f"the question must be a string, not {type(question).__name__}")
        self.guard = guard
        self.question = question
        self.evidence = read_evidence(evidence)
        self.model = model
        self._started_ns = time.time_ns()
        self.result: Result | None = None
        self.present: Callable[[str], str] | None = None
        """Takes an adapter's own markers out of the released text."""
        self.released_with_markers = ""
        self._dropped: tuple[str, ...] = ()
        self._checks: list[tuple[Result, Context]] = []
        self._attempts: list[Attempt] = []

    @property
    def lacks_evidence(self) -> bool:
        """Whether the only possible answer is the refusal, so that the model need not be called."""
        return self.guard._profile.refuses_without_evidence and not self.evidence

    @property
    def can_repair(self) -> bool:
        """Whether the last draft failed in a way that the model can mend, and may be sent back."""
        result = self._checks[-1][0]
        is_mendable = any(finding.severity == "error" and finding.rule != "check-failed" for finding in result.findings)
        return is_mendable and len(self._attempts) <= self.guard.repairs

    def fork(self) -> Exchange:
        """An exchange for another choice of the same request."""
        sibling = Exchange(self.guard, self.question, (), self.model)
        sibling.evidence, sibling._dropped = self.evidence, self._dropped
        return sibling

    def fit_evidence(self) -> Steps[None]:
        if (budget := self.guard.max_evidence_tokens) is None:
            return
        from guardrail._budget import count_fitting, surely_fits
        from guardrail._prompt import render_item

        rendered = [render_item(item) + "\n" for item in self.evidence.values()]
        if not surely_fits(rendered, budget):
            kept = yield Call(partial(count_fitting, rendered, budget))
            names = list(self.evidence)
            self.evidence, self._dropped = {name: self.evidence[name] for name in names[:kept]}, tuple(names[kept:])

    def open_gate(self, *, is_stream: bool = False) -> Gate:
        guard = self.guard
        holds = not is_stream or guard._holds_streams
        context = Context(self.question, self.evidence)
        context._dropped = self._dropped
        return guard._profile.gate(guard, guard._chain, context, is_stream=is_stream, holds=holds)

    def check(self, draft: Draft, *, is_attempt: bool = True) -> Steps[None]:
        yield from draft.put_through(gate := self.open_gate())
        self.note(gate, draft.usage, is_attempt=is_attempt)

    def note(self, gate: Gate, usage: Usage | None = None, *, is_attempt: bool = True) -> None:
        """Take the verdict of a finished gate."""
        result = gate.result()
        self._checks.append((result, gate.context))
        if is_attempt:
            self._attempts.append(Attempt(result.status, result.draft, result.findings, result.claims, usage))

    def repair_turn(self, as_written: str | None = None) -> list[Message]:
        from guardrail._prompt import repair_turn

        return repair_turn(self._checks[-1][0], self.guard.refusal, as_written)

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

    def decide(self, *, is_aborted: bool = False) -> Steps[Result]:
        """Apply `on_block` to the last verdict. With no draft checked, refuse for want of evidence.

        A stream that was aborted has an error or a closed reader of its own, and gets no stand-in text.
        """
        guard = self.guard
        result = self._checks[-1][0] if self._checks else self._refusal_without_model()
        if self._attempts or self._dropped:
            result = replace(result, attempts=tuple(self._attempts), dropped_evidence=self._dropped)
        if result.status == "blocked" and not is_aborted:
            result = yield from self._withhold(result)
        self.released_with_markers = result.answer
        if self.present:
            result = replace(result, answer=self.present(result.answer))
        yield from self._announce(result)
        self.result = result
        if result.status == "blocked" and guard.on_block == "raise" and not is_aborted:
            raise Blocked(result)
        return result

    def _announce(self, result: Result) -> Steps[None]:
        is_traced = "opentelemetry.trace" in sys.modules  # whoever configured it has imported it
        if not (is_traced or self.guard._observers):
            return
        decision = Decision(result, self.guard, [*self.evidence.values()], self.model, self._checks, self._started_ns)
        for observer in self.guard._observers:
            yield Call(partial(observer, decision))
        if is_traced:
            from guardrail.audit._telemetry import trace_decision

            trace_decision(decision)

    def _withhold(self, result: Result) -> Steps[Result]:
        """A stream that has released something just ends; otherwise other text stands in for the draft."""
        released = result.answer
        result = replace(result, answer=released or self.guard.refusal)
        if self._attempts:
            import logging

            logging.getLogger("guardrail").warning("blocked: %s", result.refusal_reason)
        if not callable(self.guard.on_block):
            return result
        substitute = yield Call(partial(self.guard.on_block, result))
        if not isinstance(substitute, str | None):
            raise InputError(f"on_block must return text or None, not {type(substitute).__name__}")
        return result if released or substitute is None else replace(result, answer=substitute)

    def _refusal_without_model(self) -> Result:
        reason = "no evidence fits max_evidence_tokens" if self._dropped else "no evidence was supplied"
        return Result("refused", self.guard.refusal, "", self.question, refusal_reason=reason)
