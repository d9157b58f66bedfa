"""A model that is a plain function: messages in, text out."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from guardrail._errors import InputError
from guardrail._evidence import EvidenceLike
from guardrail._exchange import Draft, Exchange
from guardrail._prompt import Message, as_messages, ground, question_in
from guardrail._result import Result
from guardrail._steps import Call, Steps, is_async

if TYPE_CHECKING:
    from guardrail._guard import Guard, Model


def ask(guard: Guard, model: Model, question: str | list[Any], evidence: EvidenceLike) -> Steps[Result]:
    if not callable(model):
        raise InputError(f"the model must be a function from messages to text, not {type(model).__name__}")
    conversation = as_messages(question)
    name = getattr(model, "model_name", None)
    exchange = Exchange(guard, question_in(conversation), evidence, name if isinstance(name, str) else None)
    yield from exchange.fit_evidence()

    def send(added: list[Message]) -> Steps[Draft]:
        messages = ground(conversation, guard, exchange.evidence.values()) + added
        text = yield Call(partial(model, messages), blocking=not is_async(model))
        if isinstance(text, str):
            return Draft([text])
        return Draft([], fault=f"the model returned {type(text).__name__}, not text")

    if not exchange.lacks_evidence:
        yield from exchange.converse(send)
    return (yield from exchange.decide())
