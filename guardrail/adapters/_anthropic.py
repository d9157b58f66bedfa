"""`Anthropic`, its clients for other clouds, and their async twins."""

from __future__ import annotations

from typing import Any

from anthropic._models import construct_type
from anthropic.types import Message, ParsedMessage, RawMessageStreamEvent

from guardrail._engine.steps import is_async
from guardrail.adapters._messages import MessagesCodec
from guardrail.adapters._proxy import Proxy, Routes
from guardrail.adapters._sdk import Binding
from guardrail.adapters._settings import Settings

_MESSAGES = Binding(
    MessagesCodec,
    lambda reply: Message.construct(**reply),
    lambda event: construct_type(value=event, type_=RawMessageStreamEvent),
    lambda reply, parser, releases: ParsedMessage.construct(**reply.to_dict()),
)
_ROUTES = Routes(guarded={"messages": _MESSAGES}, passed=frozenset({"models", "messages.count_tokens"}))


def wrap_anthropic(client: Any, settings: Settings) -> Proxy:
    return Proxy(client, _ROUTES, settings, is_async(client.close))
