"""Asks the primary model, and then the fallback, for a review."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

from guardrail._engine.steps import is_async
from guardrail._guard import Guard
from guardrail._io.resources import schema
from guardrail._types.errors import InputError
from guardrail._types.evidence import Evidence
from guardrail._types.result import Result
from guardrail.adapters._endpoint import Endpoint, ModelUnreachable
from guardrail.legal._report import ModelCall
from guardrail.legal._settings import LegalSettings

Messages: TypeAlias = list[dict[str, Any]]
Model: TypeAlias = str | Callable[[Messages], str]

_ATTEMPTS = {"primary": 3, "fallback": 1}
_FIRST_WAIT_SECONDS = 0.5
_PATIENCE = 3
"""A model that could not be reached for this many citations in a row is not asked about the rest."""


class Consultant:
    """One model, over a run of citations."""

    def __init__(
        self, role: Literal["primary", "fallback"], model: Model, settings: LegalSettings, base_url: str | None
    ) -> None:
        if not (callable(model) or (isinstance(model, str) and model.strip())) or is_async(model):
            raise InputError(f"the {role} model must be a model's name, or a plain function from messages to text")
        self.role = role
        self._model = _NamedModel(model, settings, base_url) if isinstance(model, str) else model
        name = getattr(self._model, "model_name", None)
        self._name = name if isinstance(name, str) else None
        self._guard = Guard(profile="review", on_block="strip")
        self._outages = 0

    def ask(self, text: str, rules: Sequence[Evidence], briefing: str, log: list[ModelCall]) -> Result | None:
        """The checked review, or `None` if the model gave none that could be used. Each call is added to `log`."""
        from tenacity import Retrying, retry_if_result, stop_after_attempt, wait_exponential

        if self._outages >= _PATIENCE:
            log.append(self._call("unreachable", f"not asked, after failing on {_PATIENCE} citations in a row"))
            return None
        backoff = wait_exponential(_FIRST_WAIT_SECONDS)
        result: Result | None = Retrying(
            stop=stop_after_attempt(_ATTEMPTS[self.role]),
            wait=lambda state: backoff(state) if log[-1]["outcome"] == "unreachable" else 0,
            retry=retry_if_result(lambda result: result is None),
            retry_error_callback=lambda state: None,
        )(self._attempt, text, rules, briefing, log)
        self._outages = self._outages + 1 if log[-1]["outcome"] == "unreachable" else 0
        return result

    def _attempt(self, text: str, rules: Sequence[Evidence], briefing: str, log: list[ModelCall]) -> Result | None:
        def briefed(messages: Messages) -> str:
            *earlier, last = messages
            return self._model([*earlier, {**last, "content": f"{briefing}\n\n{last['content']}"}])

        try:
            result = self._guard.ask(briefed, text, rules)
        except Exception as error:
            # Another error's message may hold a key or a draft.
            detail = str(error) if isinstance(error, ModelUnreachable) else f"{type(error).__name__} was raised"
            log.append(self._call("unreachable", detail))
            return None
        is_usable = result.status in ("grounded", "trimmed")
        log.append(self._call("answered" if is_usable else "unusable", result.refusal_reason or ""))
        return result if is_usable else None

    def _call(self, outcome: Literal["answered", "unusable", "unreachable"], detail: str) -> ModelCall:
        return ModelCall(model=self.role, name=self._name, outcome=outcome, detail=detail)


class _NamedModel:
    """Asks for structured output until the endpoint rejects that. One call is one request: the SDK does not retry."""

    def __init__(self, name: str, settings: LegalSettings, base_url: str | None) -> None:
        self.model_name = name
        self._endpoint = Endpoint(name, base_url, max_retries=0, timeout=settings.timeout)
        self._limit = settings.max_tokens
        strict = {"name": "citation_review", "strict": True, "schema": _strict(schema("review"))}
        self._format: dict[str, Any] = {"response_format": {"type": "json_schema", "json_schema": strict}}

    def __call__(self, messages: Messages) -> str:
        try:
            return self._endpoint(messages, max_completion_tokens=self._limit, **self._format)
        except ModelUnreachable as error:
            is_rejected = getattr(error.__cause__, "status_code", None) in (400, 422, 501)
            if not (self._format and is_rejected) or "context" in str(error):
                raise
        self._format = {}
        return self(messages)


def _strict(node: dict[str, Any]) -> dict[str, Any]:
    """Structured output wants every field required, no others allowed, and a type beside each enum."""
    if "properties" in node:
        fields = {name: _strict(field) for name, field in node["properties"].items()}
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    if "items" in node:
        return {"type": "array", "items": _strict(node["items"])}
    if "enum" in node or isinstance(node["type"], list):
        return {**node, "type": ["string", "null"]}
    return node
