"""All that the engine knows of a guard. The door builds it from the options, once."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from guardrail.engine.attribution import Attribution, Checker
from guardrail.engine.chain import Chain, Context
from guardrail.engine.conversation import Message
from guardrail.engine.gate import Draft, Gate
from guardrail.engine.judging import JudgeModel
from guardrail.engine.prompt import Prompt
from guardrail.engine.steps import Steps
from guardrail.reading.fixed_sentences import FixedSentences
from guardrail.reading.segments import Segment
from guardrail.types.evidence import Evidence
from guardrail.types.result import Result

OnBlock: TypeAlias = Literal["refuse", "raise", "strip", "monitor"] | Callable[[Result], Any]


class Decision(NamedTuple):
    """What an observer, such as an audit log, is told before anything is released. If it raises, nothing is."""

    result: Result
    profile: str
    evidence: Sequence[Evidence]
    """As the model was given it."""
    model: str | None
    checks: Sequence[tuple[Result, Context]]
    """Each draft that was checked, in order: one for `check`, and one more for each repair."""
    started_ns: int
    drafts: Sequence[Draft] = ()
    """As the codec read each of them."""
    history: Sequence[Message] = ()
    is_enforced: bool = True
    """False under `on_block="monitor"`, where the reply goes out whatever the status."""
    request_id: Callable[[], str] = str
    """Made when it is first asked for."""
    is_cancelled: Callable[[], bool] = bool
    """Whether the caller has left, with nothing. If so, an observer with `hears_cancellation` is told again."""


Observer: TypeAlias = Callable[[Decision], object]


class Profile(NamedTuple):
    """What the model is asked to write, and how that is read."""

    name: str
    prompt: Callable[[Mapping[str, str]], Prompt]
    """Given the values of the slots that depend on the call."""
    gate: Callable[[Policy, Context, bool], Gate]
    """Given whether the draft is a stream."""
    needs_evidence: bool = True
    """Whether a wrapped call must pass `evidence=`."""
    refuses_without_evidence: bool = False
    is_prose: bool = True
    """Whether it can be released sentence by sentence."""


class JudgeStage(Protocol):
    """Puts the segments of one draft to the judge, after the rules."""

    def cleared(self, segments: list[Segment], checker: Checker, *, ends_draft: bool) -> Steps[list[Segment]]:
        """Take the segments that were just read. Return, in order, those that now have their last verdict."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Policy:
    profile: Profile
    fixed_sentences: FixedSentences
    attribution: Callable[[], Attribution]
    """Makes the attribute stage for one draft."""
    chain: Chain
    on_block: OnBlock = "refuse"
    repairs: int = 0
    checked_by: str = "rules"
    judge_stage: Callable[[Attribution, bool], JudgeStage] | None = None
    """Makes the judge's stage for one draft, given its attribution and whether it is released as it comes."""
    judge: JudgeModel | None = None
    """The judge that the options name. Without one, a `judge_stage` needs the model that the call is made to."""
    with_judge: Callable[[], Policy] | None = None
    """The policy that takes this one's place where the called model can be the judge."""
    judge_model: str | None = None
    conversation: bool = False
    tool_evidence: bool | frozenset[str] = False
    holds_streams: bool = False
    """Whether a stream gives out nothing before the verdict."""
    max_evidence_tokens: int | None = None
    observers: Sequence[Observer] = ()

    @property
    def strips(self) -> bool:
        return self.on_block == "strip"

    @property
    def monitors(self) -> bool:
        return self.on_block == "monitor"

    @property
    def wants_called_model(self) -> bool:
        """Whether the model that is called would be the judge."""
        return self.with_judge is not None or (self.judge_stage is not None and self.judge is None)

    def trusts_tool(self, name: object) -> bool:
        """Whether its results are evidence."""
        return self.tool_evidence if isinstance(self.tool_evidence, bool) else name in self.tool_evidence
