"""One call to the judge's model, with the provider's structured output where there is one."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from inspect import signature
from typing import Any

from guardrail._engine.steps import is_async
from guardrail._io.resources import schema
from guardrail._types.errors import InputError

_REFUSED_REQUEST = (400, 422)
# Strict modes refuse these. The reply is checked against the whole schema all the same.
_NOT_STRICT = ("$schema", "minimum", "maxItems")


class JudgeModel:
    def __init__(self, model: Any) -> None:
        if not callable(getattr(model, "invoke", model)):
            raise InputError(
                f"the judge must be a function from messages to text or a chat model, not {type(model).__name__}"
            )
        self.name: str = getattr(model, "__name__", type(model).__name__)
        self._model = model
        self._is_structured = hasattr(model, "with_structured_output")

    def call(self, messages: list[dict[str, str]]) -> tuple[Callable[[], object | Awaitable[object]], bool]:
        """What makes the call, and whether that is known to be async."""
        if self._is_structured:
            return partial(self._ask_structured, messages), False
        function = getattr(self._model, "invoke", self._model)
        extra = {"schema": strict_schema()} if _takes_schema(function) else {}
        return partial(function, messages, **extra), is_async(function)

    def _ask_structured(self, messages: list[dict[str, str]]) -> object:
        try:
            reply = self._model.with_structured_output(strict_schema(), include_raw=True).invoke(messages)
        except Exception as error:  # each provider has error types of its own
            if not isinstance(error, NotImplementedError) and getattr(error, "status_code", 0) not in _REFUSED_REQUEST:
                raise
            plain = self._model.invoke(messages)
            self._is_structured = False  # only now is it known that the schema was what it refused
            return plain
        return reply["parsed"] or reply["raw"]


def strict_schema() -> dict[str, Any]:
    """The reply's schema as providers want it: every field required, and no others."""
    return {**_strict(schema("judge")), "title": "verdicts"}


def _strict(part: dict[str, Any]) -> dict[str, Any]:
    part = {key: value for key, value in part.items() if key not in _NOT_STRICT}
    if "items" in part:
        part["items"] = _strict(part["items"])
    if "properties" in part:
        fields = {name: _strict(field) for name, field in part["properties"].items()}
        part.update(properties=fields, required=list(fields), additionalProperties=False)
    return part


def _takes_schema(function: Callable[..., object]) -> bool:
    """One that has a value for it already is left as it is."""
    with suppress(ValueError, TypeError):  # not every callable has a signature
        found = signature(function).parameters.get("schema")
        return found is not None and found.default in (found.empty, None)
    return False
