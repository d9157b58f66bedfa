"""`OpenAI`, `AzureOpenAI` and their async twins."""

from __future__ import annotations

from openai import AsyncOpenAI, OpenAI

from guardrail.adapters._openai_chat import ChatApi
from guardrail.adapters._openai_responses import ResponsesApi
from guardrail.adapters._proxy import Proxy, Routes
from guardrail.adapters._settings import Settings

_ROUTES = Routes(
    guarded={"chat.completions": ChatApi, "responses": ResponsesApi, "beta.chat.completions": ChatApi},
    passed=frozenset(
        {"embeddings", "models", "moderations", "vector_stores", "uploads"}
        | {f"files.{method}" for method in ("create", "delete", "list", "retrieve")}
    ),
)


def wrap_openai(client: OpenAI | AsyncOpenAI, settings: Settings) -> Proxy:
    return Proxy(client, _ROUTES, settings, isinstance(client, AsyncOpenAI))
