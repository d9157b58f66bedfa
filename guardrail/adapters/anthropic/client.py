"""`Anthropic`, its clients for other clouds, and their async twins."""

from __future__ import annotations

from typing import Any

from anthropic._models import construct_type
from anthropic.types import Message, ParsedMessage, RawMessageStreamEvent

from guardrail.adapters.anthropic.messages import MessagesCodec
from guardrail.adapters.proxy import Proxy, Routes
from guardrail.adapters.sdk import Binding
from guardrail.adapters.settings import Settings
from guardrail.engine.steps import is_async

_MESSAGES = Binding(
    MessagesCodec,
    lambda reply: Message.construct(**reply),
    lambda event: construct_type(value=event, type_=RawMessageStreamEvent),
    lambda reply, parser, releases: ParsedMessage.construct(**reply.to_dict()),
)
_ROUTES = Routes(guarded={"messages": _MESSAGES}, passed=frozenset({"models", "messages.count_tokens"}))


def wrap_anthropic(client: Any, settings: Settings) -> Proxy:
    return Proxy(client, _ROUTES, settings, is_async(client.close))
