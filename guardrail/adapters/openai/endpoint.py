"""A model by name at any OpenAI-compatible endpoint, as the function from messages to text that the commands use."""

from __future__ import annotations

import os
from typing import Any

from guardrail.adapters.judge import FORMATS
from guardrail.support.judge.models import AcceptedForms, status_of
from guardrail.support.judge.protocol import ChatJudge
from guardrail.types.errors import GuardrailError, InputError


class ModelUnreachable(GuardrailError):
    """The endpoint gave no usable reply. The SDK's error, if there was one, is the cause."""


class Endpoint:
    """A model at an OpenAI-compatible endpoint.

    The key comes from `OPENAI_API_KEY`; an endpoint of one's own may need none. The SDK retries a failed call
    twice, and a rate limit is waited out for `patience` seconds more.
    """

    def __init__(
        self, model_name: str, base_url: str | None = None, *, patience: float = 0, **client_options: Any
    ) -> None:
        from openai import OpenAI

        if not (model_name := model_name.strip()):
            raise InputError("--model is blank; give the name of a model")
        base_url = base_url or os.environ.get("OPENAI_BASE_URL") or None
        key = os.environ.get("OPENAI_API_KEY")
        if not key and not base_url:
            raise InputError("a model needs an endpoint; set OPENAI_API_KEY, or OPENAI_BASE_URL or --base-url")
        if base_url and not base_url.startswith(("http://", "https://")):
            raise InputError(f"the base URL {base_url!r} must start with http:// or https://")
        self.model_name = model_name
        self._client = OpenAI(base_url=base_url, api_key=key or "none", **client_options)
        self._accepted = AcceptedForms()
        self._patience = patience

    def describe(self) -> str:
        return f"{self.model_name} at {self._client.base_url.copy_with(username=None, password=None, query=None)}"

    def judge(self, model_name: str | None = None) -> ChatJudge:
        """This model as the judge, or another of the same endpoint."""
        return FORMATS["chat"].judge(self._create, model_name or self.model_name, self._accepted)

    def __call__(self, messages: list[Any], **parameters: Any) -> str:
        from openai import APIStatusError, OpenAIError

        where = self.describe()
        try:
            reply = self._create({"model": self.model_name, "messages": messages, **parameters})
            message = reply.choices[0].message
        except APIStatusError as error:
            detail = error.body.get("message", "") if isinstance(error.body, dict) and error.status_code != 401 else ""
            raise ModelUnreachable(f"{where} answered {error.status_code} {str(detail)[:200]}".rstrip()) from error
        except OpenAIError as error:
            raise ModelUnreachable(f"{where} could not be reached: {error}") from error
        except (AttributeError, IndexError, TypeError, ValueError):
            raise ModelUnreachable(f"{where} did not answer with a chat completion; check the base URL") from None
        text = getattr(message, "content", None) or getattr(message, "refusal", None) or ""
        if not isinstance(text, str):
            raise ModelUnreachable(f"{where} did not answer with text")
        return text

    def _create(self, request: dict[str, Any]) -> Any:
        from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_random_exponential

        retrying = Retrying(
            retry=retry_if_exception(_is_rate_limit),
            wait=wait_random_exponential(max=60),
            stop=stop_after_delay(self._patience),
            reraise=True,
        )
        return retrying(self._client.chat.completions.create, **request)


def _is_rate_limit(error: BaseException) -> bool:
    """OpenAI gives the same status to an account with no credit, which no wait will mend."""
    return status_of(error) == 429 and getattr(error, "code", None) != "insufficient_quota"
