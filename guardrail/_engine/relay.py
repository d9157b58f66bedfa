"""The one loop that passes an upstream through gates, for every provider and for sync and async alike."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from guardrail._engine.action import Release
from guardrail._engine.draft import Draft
from guardrail._engine.exchange import Exchange
from guardrail._engine.prompt import Message
from guardrail._engine.steps import Call, Emit, Steps
from guardrail._engine.structured import Shape
from guardrail._types.claims import Span
from guardrail._types.errors import InputError
from guardrail._types.limits import MAX_ANSWER_CHARACTERS
from guardrail._types.result import Result, Usage

_END = object()
_OPENED = Emit(None)


class Abandoned(BaseException):
    """Thrown into a relay whose reader has closed the stream."""


class _Upstream:
    """Any sync or async iterable, with a way to close it."""

    def __init__(self, source: Any, is_async: bool) -> None:
        self._source = source
        if is_async and hasattr(source, "__aiter__"):
            self._iterator: Any = aiter(source)
            self.pull = Call(partial(anext, self._iterator, _END), blocking=False)
        elif hasattr(source, "__iter__"):
            self._iterator = iter([source] if isinstance(source, str) else source)
            self.pull = Call(partial(next, self._iterator, _END), blocking=not isinstance(source, str | list | tuple))
        else:
            way_out = "use astream" if hasattr(source, "__aiter__") else "pass an iterable of strings"
            raise InputError(f"{type(source).__name__} cannot be streamed; {way_out}")

    def close(self) -> Steps[None]:
        for owner in [self._source] if self._source is self._iterator else [self._iterator, self._source]:
            if close := getattr(owner, "aclose", None) or getattr(owner, "close", None):
                with suppress(Exception):  # a failure to close must not hide the verdict
                    yield Call(close, blocking=False)


class Lane:
    """One draft on its way through a stream. Structured output is collected, since JSON means nothing until whole."""

    def __init__(self, exchange: Exchange, shape: Shape) -> None:
        self.exchange = exchange
        self.gate = exchange.open_gate(is_stream=not shape.prose_fields)
        self.draft = Draft([])
        self.is_complete = False
        """Whether the upstream said that this draft has ended. If it never does, the tail is not released."""
        self.has_declined = False
        """Whether the model used its provider's own way to refuse."""
        self.usage: Usage | None = None
        self.release: Release | None = None
        self._shape = shape
        self._collected: list[str] = []
        self._collected_length = 0
        self._tool_calls: defaultdict[object, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))

    @property
    def result(self) -> Result:
        assert self.exchange.result is not None
        return self.exchange.result

    @property
    def withholds_tool_calls(self) -> bool:
        return self.release is not None and self.release.withholds_tool_calls

    @property
    def rest(self) -> str:
        """What is left to release, once the verdict is in."""
        return self.release.rest if self.release else ""

    def feed(self, text: str) -> Steps[str]:
        if not self._shape.prose_fields:
            return (yield from self.gate.feed(text))
        self._collected.append(text)
        self._collected_length += len(text)
        if self._collected_length > MAX_ANSWER_CHARACTERS:
            self.gate.fail(f"the answer is longer than {MAX_ANSWER_CHARACTERS:,} characters")
        return ""

    def feed_tool_call(self, key: object, name: str | None, arguments: str | None) -> None:
        self._tool_calls[key][0].append(name or "")
        self._tool_calls[key][1].append(arguments or "")

    def finish(self) -> Steps[None]:
        gate, text = self.gate, "".join(self._collected)
        if not self.is_complete:
            gate.fail("the stream was cut off before its end")
        if self.has_declined and not (text or gate.context.draft):
            text = self.exchange.refusal
        calls = [("".join(name), "".join(arguments)) for name, arguments in self._tool_calls.values()]
        self.draft = self._shape.read([text] if text else [], calls)
        self.draft.usage = self.usage
        yield from self.exchange.check(self.draft, gate)


class Relay(ABC):
    """Carries one provider's stream. Subclasses translate items; every decision is made here or in the gate."""

    def __init__(
        self, exchange: Exchange, start: Callable[[list[Message]], Any], shape: Shape, *, choices: int = 1
    ) -> None:
        """`start` opens the upstream, with the given messages added to the conversation."""
        self._holds = exchange.policy.holds_streams or bool(shape.prose_fields)
        if exchange.policy.repairs and not self._holds:
            raise InputError('repairs cannot recall sentences that a stream has released; add release="answer"')
        self.exchange = exchange
        self.lanes = [Lane(exchange.fork() if index else exchange, shape) for index in range(choices)]
        self.awaits_tool_calls = False
        """Tool calls pass even when the text before them is blocked, so then the upstream is read to its end."""
        self.source: Any = None
        self._start = start
        self._shape = shape
        self._upstream: _Upstream | None = None
        self._held: list[tuple[Any, Lane | None]] = []

    @abstractmethod
    def carry(self, item: Any) -> Steps[None]:
        """Feed an upstream item's text to its lane, and `forward` what is cleared."""

    @abstractmethod
    def end(self) -> Steps[None]:
        """Emit each lane's `rest`, and whatever closes the stream."""

    def begin(self) -> None:  # noqa: B027
        """Forget the last attempt."""

    def carriers(self, text: str) -> Sequence[Span]:
        return ()

    def drained(self) -> Steps[None]:
        """The upstream has ended by itself."""
        yield from ()

    def forward(self, item: Any, tool_call_of: Lane | None = None) -> Steps[None]:
        if self._holds:
            self._held.append((item, tool_call_of))
        else:
            yield Emit(item)

    def run(self, is_async: bool, *, calls_model: bool = True) -> Steps[None]:
        """The first item emitted only says that the upstream is open."""
        self.begin()
        try:
            if calls_model:
                yield from self._attempts(is_async)
            else:
                yield _OPENED
        except GeneratorExit:
            raise
        except BaseException as error:
            yield from self._abort(error)
            raise
        for lane in self.lanes:
            lane.release = yield from lane.exchange.decide(carriers=self.carriers)
        for item, lane_of_call in self._held:
            if not (lane_of_call and lane_of_call.withholds_tool_calls):
                yield Emit(item)
        yield from self.end()

    def _attempts(self, is_async: bool) -> Steps[None]:
        added: list[Message] = []
        while True:
            self.source = yield Call(partial(self._start, added), blocking=False)
            upstream = self._upstream = _Upstream(self.source, is_async)
            if not added:
                yield _OPENED
            while self.awaits_tool_calls or not all(lane.gate.is_shut for lane in self.lanes):
                if (item := (yield upstream.pull)) is _END:
                    yield from self.drained()
                    break
                yield from self.carry(item)
            self._upstream = None
            yield from upstream.close()
            for lane in self.lanes:
                yield from lane.finish()
            if not self.exchange.can_repair:
                return
            added = [*added, *self.exchange.repair_turn(self.lanes[0].draft.as_written)]
            self.lanes, self._held = [Lane(self.exchange, self._shape)], []
            self.begin()

    def _abort(self, error: BaseException) -> Steps[None]:
        if self._upstream is None:
            return
        yield from self._upstream.close()
        reason = "was closed before its end" if isinstance(error, Abandoned) else f"raised {type(error).__name__}"
        for lane in self.lanes:
            lane.gate.fail(f"the stream {reason}")
            yield from lane.finish()
            yield from lane.exchange.decide(carriers=self.carriers, is_aborted=True)


class TextRelay(Relay):
    """Strings in, strings out."""

    def carry(self, item: Any) -> Steps[None]:
        if item is None:
            return  # SDKs give None for a chunk with no text
        if not isinstance(item, str):
            raise InputError(f"a stream's chunks must be strings, not {type(item).__name__}")
        if cleared := (yield from self.lanes[0].gate.feed(item)):
            yield Emit(cleared)

    def drained(self) -> Steps[None]:
        self.lanes[0].is_complete = True
        yield from ()

    def end(self) -> Steps[None]:
        if rest := self.lanes[0].rest:
            yield Emit(rest)
