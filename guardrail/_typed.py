"""What `wrap()` returns, for editors and type checkers. Nothing imports this at run time."""

# mypy: disable-error-code="override, misc, assignment, empty-body"

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Mapping, Sequence
from typing import Any, Generic, Protocol, TypeAlias, TypedDict, TypeVar, Unpack, overload

import anthropic
import openai
from anthropic.types import Message, RawMessageStreamEvent, message_create_params
from openai.types.chat import ChatCompletion, ChatCompletionChunk, completion_create_params
from openai.types.responses import Response, ResponseStreamEvent, response_create_params

from guardrail._options import OptionValues
from guardrail.adapters.langchain.runnable import GuardedRunnable
from guardrail.engine.relay import AsyncStream, Stream
from guardrail.types.evidence import EvidenceLike

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
Later: TypeAlias = Coroutine[Any, Any, T]


class _Extras(TypedDict, total=False):
    evidence: EvidenceLike
    prose_fields: Sequence[str]
    extra_headers: Mapping[str, str]
    extra_query: Mapping[str, object]
    extra_body: object
    timeout: Any


class _ChatParams(completion_create_params.CompletionCreateParamsNonStreaming, _Extras): ...


class _ChatStreamParams(completion_create_params.CompletionCreateParamsStreaming, _Extras): ...


class _ResponseParams(response_create_params.ResponseCreateParamsNonStreaming, _Extras): ...


class _ResponseStreamParams(response_create_params.ResponseCreateParamsStreaming, _Extras): ...


class _MessageParams(message_create_params.MessageCreateParamsNonStreaming, _Extras): ...


class _MessageStreamParams(message_create_params.MessageCreateParamsStreaming, _Extras): ...


Whole = TypeVar("Whole", covariant=True)
Streamed = TypeVar("Streamed", covariant=True)


class _Helpers(Protocol):
    def parse(self, *, evidence: EvidenceLike = ..., prose_fields: Sequence[str] = ..., **params: Any) -> Any: ...
    def stream(self, *, evidence: EvidenceLike = ..., prose_fields: Sequence[str] = ..., **params: Any) -> Any: ...


class _Completions(_Helpers, Protocol[Whole, Streamed]):
    @overload
    def create(self, **params: Unpack[_ChatParams]) -> Whole: ...
    @overload
    def create(self, **params: Unpack[_ChatStreamParams]) -> Streamed: ...


class _Responses(_Helpers, Protocol[Whole, Streamed]):
    @overload
    def create(self, **params: Unpack[_ResponseParams]) -> Whole: ...
    @overload
    def create(self, **params: Unpack[_ResponseStreamParams]) -> Streamed: ...


class _Messages(_Helpers, Protocol[Whole, Streamed]):
    @overload
    def create(self, **params: Unpack[_MessageParams]) -> Whole: ...
    @overload
    def create(self, **params: Unpack[_MessageStreamParams]) -> Streamed: ...


class _Chat(Generic[Whole, Streamed]):
    completions: _Completions[Whole, Streamed]


class GuardedOpenAI(openai.OpenAI):
    chat: _Chat[ChatCompletion, Stream[ChatCompletionChunk]]
    responses: _Responses[Response, Stream[ResponseStreamEvent]]


class GuardedAsyncOpenAI(openai.AsyncOpenAI):
    chat: _Chat[Later[ChatCompletion], Later[AsyncStream[ChatCompletionChunk]]]
    responses: _Responses[Later[Response], Later[AsyncStream[ResponseStreamEvent]]]


class GuardedAnthropic(anthropic.Anthropic):
    messages: _Messages[Message, Stream[RawMessageStreamEvent]]


class GuardedAsyncAnthropic(anthropic.AsyncAnthropic):
    messages: _Messages[Later[Message], Later[AsyncStream[RawMessageStreamEvent]]]


class GuardedFunction(Protocol[T_co]):
    def __call__(self, messages: str | Sequence[Any], evidence: EvidenceLike | None = None, **options: Any) -> T_co: ...


class _WrapOptions(OptionValues, total=False):
    retriever: Any
    prose_fields: Sequence[str]


class _Invokable(Protocol):
    def invoke(self, input: Any, config: Any = ...) -> Any: ...


class Wrap(Protocol):
    @overload
    def __call__(self, target: openai.OpenAI, **options: Unpack[_WrapOptions]) -> GuardedOpenAI: ...
    @overload
    def __call__(self, target: openai.AsyncOpenAI, **options: Unpack[_WrapOptions]) -> GuardedAsyncOpenAI: ...
    @overload
    def __call__(self, target: _Invokable, **options: Unpack[_WrapOptions]) -> GuardedRunnable: ...
    @overload
    def __call__(self, target: Callable[..., str], **options: Unpack[_WrapOptions]) -> GuardedFunction[str]: ...
    @overload
    def __call__(
        self, target: Callable[..., Awaitable[str]], **options: Unpack[_WrapOptions]
    ) -> GuardedFunction[Later[str]]: ...
    @overload
    def __call__(
        self, target: Callable[..., Iterator[str]], **options: Unpack[_WrapOptions]
    ) -> GuardedFunction[Stream[str]]: ...
    @overload
    def __call__(
        self, target: Callable[..., AsyncIterator[str]], **options: Unpack[_WrapOptions]
    ) -> GuardedFunction[AsyncStream[str]]: ...
    # Last, because where its package is not installed these match anything.
    @overload
    def __call__(self, target: anthropic.Anthropic, **options: Unpack[_WrapOptions]) -> GuardedAnthropic: ...
    @overload
    def __call__(self, target: anthropic.AsyncAnthropic, **options: Unpack[_WrapOptions]) -> GuardedAsyncAnthropic: ...
    @overload
    def __call__(self, target: object, **options: Unpack[_WrapOptions]) -> Any: ...
