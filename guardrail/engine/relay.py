"""The one loop that passes a stream through gates, and the sync and async iterators that callers read from it."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from guardrail.engine.action import Release
from guardrail.engine.codec import MALFORMED, Codec, Piece, Translator, Transport, answer
from guardrail.engine.conversation import Message
from guardrail.engine.exchange import CHECKED, CHECKING, Exchange
from guardrail.engine.gate import PROVIDER_ERROR, UNREADABLE, Draft, Gate
from guardrail.engine.steps import Call, Emit, Steps, aadvance, advance
from guardrail.types.errors import MAX_ANSWER_CHARACTERS, GuardrailError, InputError
from guardrail.types.result import ProviderError, Result

_END = object()
_OPENED = Emit(None)
# How far a blocked stream is read on for its usage, which comes last. Past this, the tokens saved matter more.
_CHARACTERS_FOR_USAGE = 2_000
T = TypeVar("T")


class Abandoned(BaseException):
    """Thrown into a relay whose reader has closed the stream."""


class _Stop(NamedTuple):
    """Why an upstream is read no further. With nothing set, we had read enough."""

    is_drained: bool = False
    fault: str | None = None
    failure: str | None = None

    @classmethod
    def by(cls, error: BaseException) -> _Stop:
        if isinstance(error, Abandoned):
            return cls(fault="the stream was closed before its end")
        reason = f"the stream raised {type(error).__name__}"
        is_upstreams = isinstance(error, Exception) and not isinstance(error, InputError)
        return cls(failure=reason) if is_upstreams else cls(fault=reason)


_DRAINED = _Stop(is_drained=True)
_UNREADABLE = _Stop(fault=UNREADABLE)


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


class _StreamedDraft:
    """One draft on its way through a stream. One that is read whole has no gate before its end."""

    def __init__(self, exchange: Exchange, *, is_live: bool) -> None:
        self._exchange = exchange
        self._gate: Gate | None = exchange.open_gate(is_stream=True) if is_live else None
        self._part = self._length = self._past_block = 0

    def wants_more(self, patience: Callable[[], int]) -> bool:
        """Whether to read on. `patience` says how many characters to read past a block."""
        if self._length > MAX_ANSWER_CHARACTERS:
            return False
        return self._gate is None or not self._gate.is_shut or self._past_block < patience()

    def absorbs(self, piece: Piece) -> bool:
        text, part, _, restarts = piece
        if restarts or part != self._part or not (self._gate and self._gate.absorbs(text)):
            return False
        self._length += len(text)
        return True

    def feed(self, piece: Piece) -> Steps[Sequence[Piece]]:
        """Take a piece of the draft, and return the text that is cleared."""
        self._length += len(piece.text)
        if (gate := self._gate) is None:
            return ()
        if piece.restarts and gate.has_given:
            gate.fail("what was taken for the answer was the model's reasoning")
        elif piece.restarts:
            gate = self._gate = self._exchange.open_gate(is_stream=True)
            self._past_block = 0
        self._past_block += gate.is_shut and len(piece.text)
        yield CHECKING
        if piece.part != self._part:
            self._part = piece.part
            yield from gate.begin_part()
        cleared = yield from gate.feed(piece.text)
        yield CHECKED
        return [Piece(text, part, piece.choice) for part, text in cleared.items()]

    def finish(self, draft: Draft) -> Steps[Any]:
        return self._exchange.check(draft, self._gate)


class Relay:
    def __init__(self, codec: Codec, transport: Transport) -> None:
        policy = codec.exchange.policy
        self._holds = policy.holds_streams or codec.reads_whole
        if policy.repairs and not self._holds:
            raise InputError('repairs cannot recall sentences that a stream has released; add release="answer"')
        self.exchanges = [codec.exchange, *(codec.exchange.fork() for _ in range(codec.choices - 1))]
        self.releases: Sequence[Release] = ()
        self.source: Any = None
        self._codec = codec
        self._transport = transport
        self._policy = policy
        self._translator: Translator = codec.translator()
        self._replies: list[Any] = []

    def run(self, is_async: bool) -> Steps[None]:
        """Relay the stream. The first item that is emitted only says that the upstream is open."""
        if self._codec.calls_model:
            yield from self._codec.exchange.converse(partial(self._attempt, is_async))
        else:
            yield _OPENED
        yield from self._decide()
        if self._policy.monitors:
            events = self._translator.end_monitored(self.releases)
        else:
            shown = [self._codec.shown_rest(release, choice) for choice, release in enumerate(self.releases)]
            events = self._translator.end(self._replies, shown)
        for event in events:
            yield Emit(self._transport.encode_event(event))

    def _attempt(self, is_async: bool, added: list[Message]) -> Steps[None]:
        self.source = yield Call(partial(self._transport.send, self._codec.grounded(added)), blocking=False)
        upstream = _Upstream(self.source, is_async)
        if added:
            self._translator = self._codec.translator()
        is_live = not (self._codec.reads_whole or self._policy.monitors)
        lanes = [_StreamedDraft(exchange, is_live=is_live) for exchange in self.exchanges]
        body = None
        try:
            if (error_body := self._transport.error_body) and not self._policy.monitors:
                body = yield Call(partial(error_body, self.source), blocking=False)
            if not (added or body):
                yield _OPENED
            stop = _Stop(failure=PROVIDER_ERROR) if body else (yield from self._pump(upstream, lanes))
        except GeneratorExit:
            raise
        except BaseException as error:
            yield from upstream.close()
            yield from self._finish(lanes, _Stop.by(error))
            yield from self._decide(is_aborted=True)
            raise
        yield from upstream.close()
        yield from self._finish(lanes, stop)
        if body:
            yield from self._decide(is_aborted=True)
            raise ProviderError(self.releases[0].result, body)

    def _pump(self, upstream: _Upstream, lanes: list[_StreamedDraft]) -> Steps[_Stop]:
        translator, transport, monitors = self._translator, self._transport, self._policy.monitors
        take, give, decode, pull = translator.take, translator.give, transport.decode, upstream.pull
        has_events, stop, is_wanted, patience = False, None, True, self._patience
        while monitors or (stop is None and is_wanted):
            if (event := (yield pull)) is _END:
                return stop or (_DRAINED if has_events or not translator.is_metered else _UNREADABLE)
            if event is None:
                continue  # `data: null`, or what SDKs give for a chunk with no text
            has_events = True
            cleared: list[Piece] = []
            try:
                pieces = tuple(take(decode(event)))
            except MALFORMED:
                pieces, stop = (), _UNREADABLE
            for piece in pieces:
                if not (lane := lanes[piece.choice]).absorbs(piece):
                    cleared += yield from lane.feed(piece)
                    is_wanted = lane.wants_more(patience) or any(other.wants_more(patience) for other in lanes)
            if monitors:
                yield Emit(event)
            elif not self._holds:
                if cleared:
                    cleared = [each._replace(text=self._codec.shown(each.text, each.choice)) for each in cleared]
                for checked in give(cleared):
                    yield Emit(transport.encode_event(checked))
        return stop or _Stop()

    def _patience(self) -> int:
        """How many characters to read past a block, for tool calls, the usage, or an `on_block` function."""
        translator = self._translator
        if self._codec.offers_tools or translator.has_tool_calls or callable(self._policy.on_block):
            return MAX_ANSWER_CHARACTERS
        if self._holds and (translator.is_metered or translator.may_restart):
            return MAX_ANSWER_CHARACTERS
        return _CHARACTERS_FOR_USAGE if translator.is_metered else 0

    def _finish(self, lanes: list[_StreamedDraft], stop: _Stop) -> Steps[None]:
        drafts, reply = self._codec.drafts_in(self._translator.reply())
        self._replies.append(reply)
        for choice, lane in enumerate(lanes):
            draft = drafts[min(choice, len(drafts) - 1)]
            has_ended = self._translator.has_ended(choice, stop.is_drained)
            if (stop.fault or stop.failure) and not (has_ended and self._policy.monitors):
                draft = draft._replace(fault=stop.fault, failure=stop.failure)
            elif not has_ended and stop.is_drained:
                draft = draft._replace(failure=draft.failure or "the stream was cut off before its end")
            elif not has_ended:
                draft = draft._replace(cut_short="the stream was closed after its first fault")
            yield from lane.finish(draft)

    def _decide(self, *, is_aborted: bool = False) -> Steps[None]:
        releases = []
        for exchange in self.exchanges:
            releases.append((yield from exchange.decide(carriers=self._codec.carriers, is_aborted=is_aborted)))
        self.releases = releases


class _Checked:
    _is_async: ClassVar[bool]

    def __init__(self, codec: Codec, transport: Transport) -> None:
        self._relay = Relay(codec, transport)
        self._steps = self._relay.run(self._is_async)
        self._watchers: list[Callable[[Any], None]] = []
        """Each sees an item just before the reader does."""

    @classmethod
    def opened(cls, codec: Codec, transport: Transport) -> Steps[Self]:
        """Run the relay until its upstream is open, so that a failed request raises where it was made."""
        stream = cls(codec, transport)
        yield Call(partial(aadvance if cls._is_async else advance, stream._steps), blocking=False)
        return stream

    @classmethod
    def started(cls, codec: Codec, transport: Transport) -> Self:
        """As `opened`, for an upstream that opens without waiting."""
        stream = cls(codec, transport)
        advance(stream._steps)
        return stream

    @property
    def result(self) -> Result:
        """The verdict, once the stream has ended or been closed."""
        return self.results[0]

    @property
    def results(self) -> list[Result]:
        """The verdict for each choice."""
        return self._results()

    @property
    def has_results(self) -> bool:
        return all(exchange.result is not None for exchange in self._relay.exchanges)

    @property
    def _releases(self) -> Sequence[Release]:
        return self._relay.releases

    @property
    def response(self) -> _Response:
        return _Response(self, getattr(self._relay.source, "response", None))

    def _watched(self, item: Any) -> Any:
        for watcher in self._watchers:
            watcher(item)
        return item

    def _results(self) -> list[Result]:
        if not self.has_results:
            raise GuardrailError("the stream has no result yet; read it to its end first")
        return [exchange.result for exchange in self._relay.exchanges if exchange.result]


class _Response:
    """What the SDKs' streams offer of their HTTP response, without its unchecked body."""

    def __init__(self, stream: Any, response: Any) -> None:
        self.close = self.aclose = stream.close
        self.headers = getattr(response, "headers", {})
        self.status_code = getattr(response, "status_code", 200)


class Stream(_Checked, Iterator[T], Generic[T]):
    """Iterates over checked items only. Closing it closes the upstream."""

    _is_async = False

    def __next__(self) -> T:
        if isinstance(step := advance(self._steps), Emit):
            item: T = self._watched(step.item)
            return item
        raise StopIteration

    def close(self) -> None:
        with suppress(Abandoned):
            advance(self._steps, Abandoned())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        with suppress(Exception):
            self.close()


class AsyncStream(_Checked, AsyncIterator[T], Generic[T]):
    """Iterates over checked items only. Closing it, or cancelling its reader, closes the upstream."""

    _is_async = True

    async def __anext__(self) -> T:
        if isinstance(step := await aadvance(self._steps), Emit):
            item: T = self._watched(step.item)
            return item
        raise StopAsyncIteration

    async def aclose(self) -> None:
        with suppress(Abandoned):
            await aadvance(self._steps, Abandoned())

    close = aclose

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def guarded(codec: Codec, transport: Transport, *, is_stream: bool, in_async: bool) -> Steps[Any]:
    """The one way in for every adapter. It gives an `WholeReply`, a `Stream` or an `AsyncStream`."""
    if not is_stream:
        return answer(codec, transport)
    return (AsyncStream if in_async else Stream).opened(codec, transport)
