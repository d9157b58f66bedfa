"""`Judge`: a function or a LangChain chat model as the judge, and what every provider's call has in common."""

from __future__ import annotations

import sys
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from inspect import Parameter, signature
from itertools import accumulate
from typing import Any

from guardrail.engine.conversation import Message
from guardrail.engine.judging import JudgeRequest, JudgeUnavailable, Part, PartVerdict
from guardrail.engine.steps import Call, Steps, is_async
from guardrail.support.claim_evidence import ClaimEvidence, Tier, Verdict
from guardrail.support.judge.protocol import ChatJudge, Reply, reply_schema
from guardrail.types.claims import Claim
from guardrail.types.errors import InputError
from guardrail.types.evidence import Evidence
from guardrail.types.result import Usage

_REFUSED_REQUEST = (400, 422)
_MOST_REMEMBERED = 1_000
_LOOSE = 0.5


class AcceptedForms(dict[object, int]):
    """For each model, which form of the request its provider took, so that a refusal is paid for only once."""

    def first_accepted(self, model: object, forms: Sequence[Callable[[], Steps[Reply]]]) -> Steps[Reply]:
        """Send each form, the strictest first, until the provider does not refuse it."""
        place = self.get(model, 0)
        while True:
            try:
                reply = yield from forms[place]()
            except Exception as error:  # each provider has error types of its own
                is_refused = isinstance(error, NotImplementedError) or status_of(error) in _REFUSED_REQUEST
                if not is_refused or (place := place + 1) == len(forms):
                    raise
            else:
                if place and len(self) < _MOST_REMEMBERED:
                    self[model] = place
                return reply


def status_of(error: BaseException) -> int | None:
    status = getattr(error, "status_code", None)
    return status if isinstance(status, int) else None


class CallFailed(JudgeUnavailable):
    """The judge's call failed. It keeps only the status, since the error's own words may quote the draft."""

    status_code: int | None = None


class ProvidersJudge(ChatJudge):
    """The model that a guarded call is made to. If its call fails, that is the provider's failure."""

    def __init__(self, *candidates: Callable[[list[Message]], Steps[Reply]]) -> None:
        """Each candidate makes the call. Any after the first is a fallback."""
        self._candidates = candidates

    def complete(self, messages: list[Message]) -> Steps[Reply]:
        for complete in self._candidates:
            try:
                return (yield from complete(messages))
            except InputError:
                raise
            except Exception as error:
                status = status_of(error)
                cause = f"status {status}" if status else type(error).__name__
        failure = CallFailed(f"the judge's call failed with {cause}")
        failure.status_code = status
        raise failure


class FunctionJudge(ChatJudge):
    """A function from messages to text: plain or async, whole or in pieces."""

    def __init__(self, function: Callable[..., Any], model: object = None) -> None:
        """`model` is passed on under that name, if it is given."""
        self._function = function
        self._options = {} if model is None else {"model": model}

    def complete(self, messages: list[Message]) -> Steps[Reply]:
        options = self._options | ({"schema": reply_schema()} if _takes_schema(self._function) else {})
        reply = yield Call(partial(self._function, messages, **options), blocking=not is_async(self._function))
        if isinstance(reply, AsyncIterator):
            reply = yield Call(partial(_joined, reply), blocking=False)
        elif isinstance(reply, Iterator):
            reply = yield Call(partial("".join, reply))
        return _reply_of(reply)


class LangChainJudge(ChatJudge):
    """A runnable, asked out of sight of the caller's callbacks and streams."""

    def __init__(self, model: Any, accepted: AcceptedForms) -> None:
        self._model = model
        self._accepted = accepted

    def complete(self, messages: list[Message]) -> Steps[Reply]:
        forms = [partial(self._ask_structured, messages), partial(_invoke, self._model, messages)]
        return self._accepted.first_accepted(type(self._model), forms)

    def _ask_structured(self, messages: list[Message]) -> Steps[Reply]:
        try:
            model = self._model.with_structured_output(
                reply_schema(), include_raw=True, method="json_schema", strict=True
            )
        except (AttributeError, TypeError, ValueError) as error:  # the integration has no such mode
            raise NotImplementedError from error
        return _invoke(model, messages)


def _invoke(model: Any, messages: list[Message]) -> Steps[Reply]:
    from guardrail.io.langchain_listeners import quiet_config, quietly

    config = quiet_config(None)
    plain, awaited = (
        partial(quietly, partial(method, messages, config), config, in_async)
        for method, in_async in ((model.invoke, False), (model.ainvoke, True))
    )
    try:
        reply = yield Call(plain, async_function=awaited)
    except Exception as error:
        if not type(error).__name__.endswith(("FinishReasonError", "RefusalError")):
            raise
        return Reply(None)  # the model did reply, but with no verdict
    if isinstance(reply, dict) and "raw" in reply:
        raw = _reply_of(reply["raw"])
        return Reply(raw.content or reply["parsed"], raw.usage)
    return _reply_of(reply)


def _reply_of(reply: object) -> Reply:
    """Text, a parsed object, or a message that has its text under `text`."""
    counts = getattr(reply, "usage_metadata", None)
    usage = Usage(counts["input_tokens"], counts["output_tokens"]) if counts else None
    return Reply(reply if isinstance(reply, str | dict) else getattr(reply, "text", None), usage)


async def _joined(pieces: AsyncIterator[str]) -> str:
    return "".join([piece async for piece in pieces])


def _takes_schema(function: Callable[..., object]) -> bool:
    """Whether the function has a parameter named `schema` with no value of its own."""
    with suppress(ValueError, TypeError):  # not every callable has a signature
        found = signature(function).parameters.get("schema")
        return found is not None and found.default in (Parameter.empty, None)
    return False


class Judge(Tier):
    """A chat model as the judge, for calls that have no model of their own or that should use another.

    `model` is a function from messages to text, plain or async, or a LangChain chat model. A function with a parameter
    named `schema` is given the reply's JSON schema, for the provider's structured output. Evidence beyond
    `max_characters` is searched, and the judge is shown the sentences that bear on each claim.
    """

    block_below = _LOOSE
    unsure_between = (0.2, 1.0)
    _name = "judge"

    def __init__(self, model: Any, *, max_characters: int = 24_000) -> None:
        if not isinstance(max_characters, int) or max_characters < 1_000:
            raise InputError(f"max_characters must be a whole number from 1000 up, not {max_characters!r}")
        if isinstance(model, ChatJudge):
            self._model = model
        elif not callable(function := getattr(model, "invoke", model)):
            raise InputError(
                f"the judge must be a function from messages to text or a chat model, not {type(model).__name__}"
            )
        elif "langchain_core" in sys.modules and hasattr(model, "ainvoke"):
            self._model = LangChainJudge(model, AcceptedForms())
        else:
            self._model = FunctionJudge(function)
        self._model.max_characters = max_characters
        self._model_name: str = getattr(model, "__name__", type(model).__name__)

    def _assess_steps(self, cases: Sequence[ClaimEvidence]) -> Steps[list[Verdict]]:
        """Scores for claims that stand alone. In a guard, the judge's stage reads the whole answer instead."""
        cited = dict.fromkeys(passage for case in cases for passage in case.passages)
        items = {passage: Evidence(str(number), passage.text) for number, passage in enumerate(cited, 1)}
        claims = []
        for case, start in zip(cases, accumulate([len(case.claim) for case in cases], initial=0), strict=False):
            names = tuple(items[passage].id for passage in case.passages)
            text = f"{case.claim} {''.join(f'[{name}]' for name in names)}"
            claims.append(Claim((start, start + len(case.claim)), text, names, prose=case.claim))
        request = JudgeRequest([*map(Part, claims)], [*items.values()], cases[0].setting.user_words)
        verdicts = yield from self._model.verdicts(request, [])
        return [_as_score(verdicts[claim.span], claim) for claim in claims]

    def __repr__(self) -> str:
        return f"Judge({self._model_name})"


def score_of(verdict: PartVerdict) -> float:
    """A verdict as a score. A loose wording scores just at the default threshold, so that it is a warning."""
    return 0.0 if verdict.misleads else _LOOSE if verdict.faults else 1.0


def _as_score(verdict: PartVerdict, claim: Claim) -> Verdict:
    quote = next((verdict.quotes[name] for name in claim.cited_sources if name in verdict.quotes), None)
    return Verdict(score_of(verdict), quote) if quote else Verdict(0.0, reason="the judge found no support")
