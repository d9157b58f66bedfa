"""A model by name at any OpenAI-compatible endpoint, as the function from messages to text that the commands use."""

from __future__ import annotations

import os
from typing import Any

from guardrail.adapters.judge import FORMATS
from guardrail.engine.judging import JudgeModel
from guardrail.support.judge.models import AcceptedForms
from guardrail.types.errors import GuardrailError, InputError


class ModelUnreachable(GuardrailError):
    """The endpoint gave no usable reply. The SDK's error, if there was one, is the cause."""


class Endpoint:
    """A model at an OpenAI-compatible endpoint.

    The key comes from `OPENAI_API_KEY`; an endpoint of one's own may need none. Retries are the SDK's.
    """

    def __init__(self, model_name: str, base_url: str | None = None, **client_options: Any) -> None:
        from openai import OpenAI

        base_url = base_url or os.environ.get("OPENAI_BASE_URL") or None
        key = os.environ.get("OPENAI_API_KEY")
        if not key and not base_url:
            raise InputError("a model needs an endpoint; set OPENAI_API_KEY, or OPENAI_BASE_URL or --base-url")
        if base_url and not base_url.startswith(("http://", "https://")):
            raise InputError(f"the base URL {base_url!r} must start with http:// or https://")
        self.model_name = model_name
        self._client = OpenAI(base_url=base_url, api_key=key or "none", **client_options)
        self._accepted = AcceptedForms()

    def judge(self, model_name: str | None = None) -> JudgeModel:
        """This model as the judge, or another of the same endpoint."""
        create = self._client.chat.completions.create
        return FORMATS["chat"].judge(lambda request: create(**request), model_name or self.model_name, self._accepted)

    def __call__(self, messages: list[Any], **parameters: Any) -> str:
        from openai import APIStatusError, OpenAIError

        where = f"{self.model_name} at {self._client.base_url.copy_with(username=None, password=None)}"
        try:
            reply = self._client.chat.completions.create(model=self.model_name, messages=messages, **parameters)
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
