"""OpenAI's chat completions."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from openai.types.chat import ChatCompletion, ChatCompletionChunk

from guardrail._engine.action import Release
from guardrail._engine.draft import Draft
from guardrail._engine.prompt import Message, ground
from guardrail._engine.relay import Lane, Relay
from guardrail._engine.steps import Emit, Steps
from guardrail._engine.structured import ToolCall
from guardrail.adapters._sdk import UNREADABLE, Api, Request, text_of, total_usage, usage_of, without_extras

_SAFE_EXTRAS = ("prompt_filter_results", "content_filter_results", "timings", "provider")


class ChatApi(Api):
    conversation_key = "messages"
    unguardable: ClassVar[Mapping[str, str]] = {"audio": "ask for text, and speak what was released"}
    decisive = ("n", "response_format", "functions")

    def asks_for_json(self) -> bool:
        wanted = self.request.get("response_format")
        return bool(wanted) and wanted != {"type": "text"}

    def grounded(self, added: list[Message]) -> Request:
        messages = ground(
            self.conversation,
            self.exchange.prompt,
            self.exchange.evidence.values(),
            offers_tools=self.offers_tools,
            wants_example=not self.shape.is_json,
        )
        return {**self.request, "messages": messages + added}

    def read(self, reply: Any) -> list[Draft] | None:
        return [self._read(choice.message) for choice in reply.choices] if isinstance(reply, ChatCompletion) else None

    def _read(self, message: Any) -> Draft:
        calls: list[ToolCall] = [
            (call.function.name, call.function.arguments)
            if hasattr(call, "function")
            else (call.custom.name, {"input": call.custom.input})
            for call in message.tool_calls or ()
        ]
        if message.function_call:
            calls.append((message.function_call.name, message.function_call.arguments))
        # The model's own words of refusal are unchecked text too.
        return self.shape.read([text_of(message.content) or (self.exchange.refusal if message.refusal else "")], calls)

    def identity(self) -> dict[str, Any]:
        return {"id": "chatcmpl-guardrail", "created": int(time.time()), "model": self.exchange.model or ""}

    def blank_reply(self) -> Any:
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": None}}
        return ChatCompletion.construct(**self.identity(), object="chat.completion", choices=[choice])

    def write(self, reply: Any, releases: Sequence[Release]) -> None:
        without_extras(reply, *_SAFE_EXTRAS)
        for choice, (result, text, _, withholds_tool_calls) in zip(reply.choices, releases, strict=True):
            message = without_extras(without_extras(choice, *_SAFE_EXTRAS).message)
            if text is not None or message.refusal:
                message.content, message.annotations = result.answer or None, None
                message.refusal = result.answer if message.refusal and result.status == "refused" else None
            if message.audio:
                message.audio = None
            if choice.logprobs and (choice.logprobs.refusal or _spelled(choice.logprobs) != message.content):
                choice.logprobs = None
            if result.status == "blocked":
                choice.finish_reason = "content_filter"
                if withholds_tool_calls:
                    message.tool_calls = message.function_call = None

    def parsed(self, reply: Any, parser: Callable[[Any], Any], is_withheld: list[bool]) -> Any:
        # The SDK's parser raises for a blocked choice, so it is shown an empty one.
        shown = reply.model_copy(deep=True)
        for choice, withheld in zip(shown.choices, is_withheld, strict=True):
            if withheld:
                choice.finish_reason, choice.message.content = "stop", None
        parsed = parser(shown)
        for choice, original, withheld in zip(parsed.choices, reply.choices, is_withheld, strict=True):
            if withheld:
                choice.finish_reason = original.finish_reason
                choice.message.content = choice.message.refusal = original.message.content
        return parsed

    def relay(self, start: Callable[[list[Message]], Any]) -> Relay:
        return _ChatRelay(self, start)


def _spelled(logprobs: Any) -> str:
    return "".join(str(getattr(entry, "token", "")) for entry in logprobs.content or ())


class _ChatRelay(Relay):
    """Every chunk that goes out is built anew, so no field of the upstream's can carry text past the gate."""

    def __init__(self, api: ChatApi, start: Callable[[list[Message]], Any]) -> None:
        super().__init__(api.exchange, start, api.shape, choices=api.choices)
        self.awaits_tool_calls = api.offers_tools
        self._identity = api.identity()
        self._usages: list[Any] = []

    def begin(self) -> None:
        self._greeted: set[int] = set()
        self._finish_reasons: dict[int, str] = {}
        self._usages.append(None)

    def carry(self, item: Any) -> Steps[None]:
        if item.id:
            self._identity = {name: getattr(item, name) for name in ("id", "created", "model", "system_fingerprint")}
        if item.usage:
            self._usages[-1], self.lanes[0].usage = item.usage, usage_of(item.usage)
        for choice in item.choices or ():
            index, delta = choice.index or 0, choice.delta
            if index not in range(len(self.lanes)) or not isinstance(getattr(delta, "content", None), str | None):
                for lane in self.lanes:
                    lane.gate.fail(UNREADABLE)
                return
            if delta:
                yield from self._carry_delta(index, self.lanes[index], delta)
            if choice.finish_reason:
                self._finish_reasons[index], self.lanes[index].is_complete = choice.finish_reason, True

    def _carry_delta(self, index: int, lane: Lane, delta: Any) -> Steps[None]:
        if index not in self._greeted:
            self._greeted.add(index)
            yield from self.forward(self._chunk(index, role="assistant", content=""))
        lane.has_declined = lane.has_declined or bool(delta.refusal)
        if delta.content and (cleared := (yield from lane.feed(delta.content))):
            yield Emit(self._chunk(index, content=cleared))
        for key, call in [
            *((call.index, call.function) for call in delta.tool_calls or ()),
            (None, delta.function_call),
        ]:
            if call or key is not None:
                lane.feed_tool_call(key, getattr(call, "name", None), getattr(call, "arguments", None))
        if calls := {name: getattr(delta, name) for name in ("tool_calls", "function_call") if getattr(delta, name)}:
            self.awaits_tool_calls = True
            yield from self.forward(self._chunk(index, **calls), lane)

    def end(self) -> Steps[None]:
        for index, lane in enumerate(self.lanes):
            if index not in self._greeted:
                yield Emit(self._chunk(index, role="assistant", content=""))
            if lane.rest:
                yield Emit(self._chunk(index, content=lane.rest))
            is_blocked = lane.result.status == "blocked"
            yield Emit(self._chunk(index, "content_filter" if is_blocked else self._finish_reasons.get(index, "stop")))
        if usage := total_usage(self._usages):
            yield Emit(self._built([], usage=usage))

    def _chunk(self, index: int, finish_reason: str | None = None, **delta: Any) -> Any:
        return self._built([{"index": index, "delta": delta, "finish_reason": finish_reason}])

    def _built(self, choices: list[dict[str, Any]], **fields: Any) -> Any:
        return ChatCompletionChunk.construct(
            **self._identity, object="chat.completion.chunk", choices=choices, **fields
        )
