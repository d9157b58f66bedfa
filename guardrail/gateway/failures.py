"""Errors, in the form that each provider's clients read."""

from __future__ import annotations

import logging
import traceback
from collections.abc import Mapping

from guardrail.adapters.codec import Json
from guardrail.types.errors import GuardrailError, InputError
from guardrail.types.result import Blocked, ProviderError, Result

log = logging.getLogger("guardrail.gateway")

_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


class HttpFailure(Exception):
    """An error for the client. Its message holds no key and nothing that a model wrote."""

    def __init__(
        self,
        status: int,
        code: str | None,
        message: str,
        *,
        headers: Mapping[str, str] | None = None,
        given: Json | None = None,
        result: Result | None = None,
    ) -> None:
        """`given` is the upstream's own error object, whose fields stand over ours."""
        super().__init__(message)
        self.status_code = status
        self.headers = headers or {}
        self.result = result
        kind = _TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        self._error = {"message": message, "type": kind, "param": None, "code": code, **(given or {})}

    def body(self, is_anthropic: bool) -> Json:
        if is_anthropic:
            return {"type": "error", "error": {name: self._error[name] for name in ("type", "message")}}
        return {"error": self._error}

    def event(self, api: str, place: int) -> Json:
        """The error as an event of a stream that has begun.

        OpenAI's clients raise only for one with an `error` field.
        """
        body = self.body(api == "messages")
        return {**self._error, "type": "error", "sequence_number": place, **body} if api == "responses" else body


def without_message(error: BaseException) -> str:
    """An exception's type and place for the log. Its message may quote a draft or a key."""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__


def failure_of(error: Exception) -> HttpFailure:
    if isinstance(error, HttpFailure):
        return error
    if isinstance(error, InputError):
        return HttpFailure(400, "invalid_request", str(error))
    if isinstance(error, Blocked):
        return HttpFailure(422, "blocked", str(error), result=error.result)
    if isinstance(error, ProviderError):
        return HttpFailure(502, "upstream_failed", str(error), given=error.body, result=error.result)
    # Our own errors hold no draft, but may name the operator's files.
    log.error("a request failed: %s", error if isinstance(error, GuardrailError) else f"\n{without_message(error)}")
    return HttpFailure(500, "internal_error", f"the gateway failed with {type(error).__name__}; its log says more")
