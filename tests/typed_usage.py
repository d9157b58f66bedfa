"""Type-checked, never run. Each `type: ignore` marks a mistake that the checker must see."""

from typing import assert_type

from anthropic import Anthropic
from anthropic.types import Message
from openai import AsyncOpenAI, AzureOpenAI, OpenAI
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response

import guardrail

client = guardrail.wrap(OpenAI(), coverage="paragraph")
reply = client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Why?"}], evidence=["So."])
assert_type(reply, ChatCompletion)
assert_type(guardrail.result_of(reply), guardrail.Result)
assert_type(next(client.chat.completions.create(model="m", messages=[], stream=True)), ChatCompletionChunk)
assert_type(client.with_options(timeout=5).responses.create(model="m", input="Why?", evidence=[]), Response)
assert_type(client.embeddings.create(model="m", input="text").model, str)
assert_type(guardrail.Guard().wrap(AzureOpenAI()).responses.create(input="Why?", evidence=[]), Response)
assert_type(guardrail.wrap(Anthropic()).messages.create(model="m", max_tokens=9, messages=[], evidence=[]), Message)

client.chat.completions.create(model="m", messages=[], evidnce=[])  # type: ignore[call-overload]
guardrail.Guard(coverage="word")  # type: ignore[arg-type]


async def ask() -> None:
    create = guardrail.wrap(AsyncOpenAI()).chat.completions.create
    assert_type(await create(model="m", messages=[], evidence=[]), ChatCompletion)
