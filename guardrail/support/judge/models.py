"""A function or a LangChain chat model as the judge, and what every provider's call has in common."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from inspect import Parameter, signature
from typing import Any

from guardrail.engine.conversation import Message
from guardrail.engine.judging import JudgeUnavailable
from guardrail.engine.steps import Call, Steps, is_async
from guardrail.support.judge.protocol import ChatJudge, Reply, reply_schema
from guardrail.types.errors import InputError
from guardrail.types.result import Usage

_REFUSED_REQUEST = (400, 422)
_MOST_REMEMBERED = 1_000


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
