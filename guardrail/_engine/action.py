"""The action stage: a status to the text that goes out. Adapters carry a `Release`, and decide nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

from guardrail._engine.draft import Draft
from guardrail._engine.gate import Checked
from guardrail._engine.policy import Policy
from guardrail._engine.steps import Call, Steps
from guardrail._types.claims import Span
from guardrail._types.errors import InputError
from guardrail._types.result import Blocked, Result

Carriers: TypeAlias = Callable[[str], Sequence[Span]]
"""Finds the markers that an adapter put into a draft, to carry a provider's own citations through the gate."""


class Release(NamedTuple):
    result: Result
    text: str | None
    """What the reply must hold in place of the model's text, with any carriers still in it. `None` leaves it be."""
    rest: str
    """What a stream has yet to give out."""
    withholds_tool_calls: bool

    @property
    def is_stand_in(self) -> bool:
        """Whether other text stands where the model's was, so that there is nothing to parse."""
        return self.text is not None and self.result.status in ("blocked", "refused")


def wants_repair(policy: Policy, result: Result, attempts: int) -> bool:
    """Whether the draft failed in a way that the model can mend, and may be sent back."""
    is_mendable = any(finding.severity == "error" and finding.rule != "check-failed" for finding in result.findings)
    return is_mendable and attempts <= policy.repairs


def cleared(checked: Checked, refusal: str, carriers: Carriers | None = None) -> tuple[str, Result]:
    """The text that the verdict lets out, and the result with that as its answer. Nothing stands in for a block yet."""
    result, output = checked
    if result.status == "refused":
        return refusal, replace(result, answer=refusal)
    text = output.given if result.status == "blocked" else output.text
    layout = output.layout(text, carriers(text) if carriers else ())
    return text, replace(result, answer=layout.answer, released=layout.released, _apparatus=layout)


def act(
    policy: Policy,
    checked: Checked,
    draft: Draft,
    *,
    refusal: str,
    announce: Callable[[Result], Steps[None]],
    carriers: Carriers | None = None,
    is_aborted: bool = False,
) -> Steps[Release]:
    """A stream that was aborted has an error or a closed reader of its own, and gets no stand-in text."""
    text, result = cleared(checked, refusal, carriers)
    is_blocked = result.status == "blocked"
    if is_blocked and not is_aborted and (stand_in := (yield from _stand_in(policy, result, refusal))) is not None:
        text, result = stand_in, replace(result, answer=stand_in)
    yield from announce(result)
    if is_blocked and policy.on_block == "raise" and not is_aborted:
        raise Blocked(result)
    if draft.is_structured and not is_blocked:  # JSON goes out whole or not at all
        return Release(result, None, draft.json, False)
    is_as_written = text == result.draft and result.status not in ("blocked", "refused")
    return Release(result, None if is_as_written else text, text[len(checked.output.given) :], draft.is_structured)


def _stand_in(policy: Policy, result: Result, refusal: str) -> Steps[str | None]:
    """`None` for a stream that has released something, which just ends."""
    if result.attempts:
        import logging

        logging.getLogger("guardrail").warning("blocked: %s", result.refusal_reason)
    own = None
    if callable(policy.on_block):
        own = yield Call(partial(policy.on_block, replace(result, answer=result.answer or refusal)))
        if not isinstance(own, str | None):
            raise InputError(f"on_block must return text or None, not {type(own).__name__}")
    return None if result.answer else refusal if own is None else own
