"""The action stage: a status to the text that goes out. Adapters carry a `Release`, and decide nothing."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from guardrail.engine.chain import Context
from guardrail.engine.composer import closing_marks
from guardrail.engine.gate import PART_BREAK, UNREADABLE, Checked, Draft, by_part
from guardrail.engine.output import LazyCitations
from guardrail.engine.policy import Policy
from guardrail.engine.steps import Call, Steps
from guardrail.types.claims import Span, changed
from guardrail.types.errors import InputError
from guardrail.types.result import Blocked, ProviderError, Result

Carriers: TypeAlias = Callable[[str], Sequence[Span]]
"""Finds the markers that an adapter put into a draft, to carry a provider's own citations through the gate."""


class StandIns(NamedTuple):
    """The guard's own sentences for one question. Those that need its language are made only when used."""

    refusal: str
    """In place of a draft that declines."""
    blocked: Callable[[], str]
    """In place of a draft that is blocked."""
    notice: Callable[[], str]
    """After the part of a blocked draft that a stream has released."""


class Release(NamedTuple):
    result: Result
    rest: Mapping[int, str]
    """The text that has yet to go out, with any carriers, by the part of the draft in whose place it goes."""
    withholds_tool_calls: bool = False
    says_blocked: bool = False
    """Whether the reply ends as one that was filtered. Otherwise it ends as the provider ended it."""
    is_stand_in: bool = False
    """Whether the model's text is gone, so that there is nothing to parse."""
    keeps_reasoning: bool = False
    """Whether the turn goes on, so that the next request needs the provider's reasoning back as it was."""

    @property
    def text(self) -> str:
        """The text to show in a reply that has one place for text."""
        return PART_BREAK.join(self.rest.values())


def provider_failure(draft: Draft, result: Result) -> str | None:
    """How the provider failed, if it did. A reply that was stopped before any text counts as a failure."""
    if result.status != "blocked":
        return None
    if draft.fault == UNREADABLE:
        return UNREADABLE
    is_empty = all(finding.rule == "empty-answer" for finding in result.findings if finding.severity == "error")
    return draft.failure or (f"{draft.cut_short}, with no answer yet" if draft.cut_short and is_empty else None)


def wants_repair(policy: Policy, result: Result, draft: Draft, attempts: int) -> bool:
    """Whether the draft failed in a way that the model can mend, and may be sent back."""
    if attempts > policy.repairs or result.provider_error or (_is_preamble(draft) and policy.on_block != "raise"):
        return False
    return any(finding.severity == "error" and finding.rule != "check-failed" for finding in result.findings)


def cleared(checked: Checked, refusal: str, carriers: Carriers | None = None) -> tuple[str, Result]:
    """The text that the verdict lets out, and the result with that as its answer. Nothing stands in for a block yet."""
    result, output = checked.result, checked.output
    if result.status == "refused":
        return refusal, changed(result, answer=refusal)
    text = output.given if result.status == "blocked" else output.text
    layout = output.layout(text, carriers(text) if carriers else ())
    return text, changed(result, answer=layout.answer, released=layout.released, _citations=layout)


def act(
    policy: Policy,
    checked: Checked,
    draft: Draft,
    *,
    stand_ins: StandIns,
    announce: Callable[[Result], Steps[None]],
    carriers: Carriers | None = None,
    is_aborted: bool = False,
    must_raise: bool = False,
) -> Steps[Release]:
    """Apply `on_block` to a verdict.

    A stream that was aborted has an error or a closed reader of its own, and gets no text of ours.

    `must_raise` is for a provider's failure that the reply itself does not show, such as that of the judge's call.
    """
    text, result = cleared(checked, stand_ins.refusal, carriers)
    if result.status == "blocked" and result.attempts and not is_aborted:
        import logging

        outcome = "would be blocked" if policy.monitors else "blocked"
        logging.getLogger("guardrail").warning("%s: %s", outcome, result.refusal_reason)
    if policy.monitors:
        release = Release(_as_it_went_out(checked, result, text, draft, carriers), {})
    elif result.status == "blocked":
        added = "" if is_aborted else (yield from _ending(policy, result, draft, stand_ins))
        release = _blocked(checked, changed(result, answer=result.answer + added), added, draft)
    else:
        release = _passed(checked, result, text, draft)
    yield from announce(release.result)
    raises = policy.on_block == "raise" or (must_raise and not policy.monitors)
    if result.status == "blocked" and raises and not is_aborted:
        raise (ProviderError if result.provider_error else Blocked)(release.result)
    return release


def _is_preamble(draft: Draft) -> bool:
    return draft.has_tool_calls and not (draft.is_structured or draft.failure or draft.fault)


def _shows_failure(result: Result) -> bool:
    """Whether the provider's own ending tells of its failure. A reply that cannot be read has none to pass on."""
    return result.provider_error not in (None, UNREADABLE)


def _passed(checked: Checked, result: Result, text: str, draft: Draft) -> Release:
    given = len(checked.output.given)
    is_stand_in = result.status == "refused" and not draft.is_structured
    if draft.is_structured:  # JSON goes out as it was written, or not at all
        rest = dict(enumerate(draft.texts))
    elif is_stand_in:
        rest = {len(checked.breaks): text}
    elif text == result.draft and not given:
        rest = dict(enumerate(draft.parts))
    else:
        rest = by_part(checked.output, checked.breaks, text[given:], given)
    return Release(result, rest, is_stand_in=is_stand_in, keeps_reasoning=draft.has_tool_calls)


def _blocked(checked: Checked, result: Result, added: str, draft: Draft) -> Release:
    shown = by_part(checked.output, checked.breaks, checked.output.given, 0)
    place = max(shown, default=max(0, len(draft.texts or draft.parts) - 1))
    goes_on = _is_preamble(draft)
    return Release(
        result,
        {place: added} if added else {},
        withholds_tool_calls=not goes_on,
        says_blocked=not (goes_on or _shows_failure(result)),
        is_stand_in=True,
        keeps_reasoning=goes_on,
    )


def _ending(policy: Policy, result: Result, draft: Draft, stand_ins: StandIns) -> Steps[str]:
    """What follows the part of a blocked draft that a stream has released, or stands in for the whole."""
    own = None
    if callable(policy.on_block) and not result.provider_error:
        own = yield Call(partial(policy.on_block, changed(result, answer=result.answer or stand_ins.blocked())))
        if not isinstance(own, str | None):
            raise InputError(f"on_block must return text or None, not {type(own).__name__}")
    if result.answer:
        notice = "" if _is_preamble(draft) else stand_ins.notice()
        return closing_marks(result.answer) + (f"{PART_BREAK}{notice}" if notice else "")
    if _shows_failure(result) or _is_preamble(draft):
        return ""
    return stand_ins.blocked() if own is None else own


def _as_it_went_out(checked: Checked, result: Result, text: str, draft: Draft, carriers: Carriers | None) -> Result:
    """The result with the text that really went out, and only the citations that still point into that."""
    if text == result.draft and result.status != "blocked":
        return result
    whole = result.draft or PART_BREAK.join(draft.texts or draft.parts)
    answer = LazyCitations(whole, (), carriers(whole) if carriers else (), Context("", {})).answer
    return changed(checked.result, answer=answer, released=tuple(claim.span for claim in result.claims))
