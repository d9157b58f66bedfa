"""`Guard`: a policy, and the ways to put text through it."""

from __future__ import annotations

from collections.abc import AsyncIterable, Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, Self, Unpack

from guardrail._building import build_policy
from guardrail._options import Options, OptionValues, check_option_names
from guardrail.engine.exchange import Exchange
from guardrail.engine.gate import Draft
from guardrail.engine.policy import Policy
from guardrail.engine.steps import Steps, arun, run
from guardrail.io.files import Path
from guardrail.types.errors import MAX_ANSWER_CHARACTERS, InputError
from guardrail.types.evidence import EvidenceLike
from guardrail.types.result import Result

if TYPE_CHECKING:
    from guardrail._typed import Wrap
    from guardrail.engine.codec import Codec, Transport
    from guardrail.engine.relay import AsyncStream, Stream

Model = Callable[[list[dict[str, Any]]], Any]


class Guard(Options):
    """A policy. It is immutable, picklable, and safe to share between threads and tasks."""

    _policy: Policy

    def __init__(self, **options: Unpack[OptionValues]) -> None:
        check_option_names(options)
        super().__init__(**options)
        vars(self)["_policy"] = build_policy(self)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Guard is immutable; make a new one with the options that you want")

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._values()), ()

    @classmethod
    def from_file(cls, path: Path, **overrides: Unpack[OptionValues]) -> Self:
        """Read the options from a TOML file (schemas/config.schema.json)."""
        from guardrail._config import load_guard

        return load_guard(cls, path, overrides)

    def check(self, answer: str, evidence: EvidenceLike = (), *, question: str = "") -> Result:
        """Check an answer that is already written. No model is called, so `repairs` plays no part."""
        return run(self._check(answer, evidence, question))

    async def acheck(self, answer: str, evidence: EvidenceLike = (), *, question: str = "") -> Result:
        return await arun(self._check(answer, evidence, question))

    def ask(self, model: Model, question: str, evidence: EvidenceLike = ()) -> Result:
        """Build the prompt, call `model(messages)` for its text, and check that."""
        return run(self._ask(model, question, evidence, False))

    async def aask(self, model: Model, question: str, evidence: EvidenceLike = ()) -> Result:
        """As `ask`, for async code. `model` may be async, and a plain function runs in a thread."""
        return await arun(self._ask(model, question, evidence, True))

    def stream(self, chunks: Iterable[str], evidence: EvidenceLike = (), *, question: str = "") -> Stream[str]:
        """Iterate over the text that has passed. Afterwards the stream has a `.result`."""
        from guardrail.engine.relay import Stream

        return Stream.started(*self._relayed(chunks, evidence, question))

    def astream(
        self, chunks: AsyncIterable[str] | Iterable[str], evidence: EvidenceLike = (), *, question: str = ""
    ) -> AsyncStream[str]:
        from guardrail.engine.relay import AsyncStream

        return AsyncStream.started(*self._relayed(chunks, evidence, question))

    if TYPE_CHECKING:

        @property
        def wrap(self) -> Wrap: ...

    else:

        def wrap(self, target, *, retriever=None, prose_fields=None, **options):
            """Guard a client, a LangChain chat model or a function. Further options override this guard's."""
            from guardrail.adapters.settings import Settings
            from guardrail.adapters.targets import wrap_target

            return wrap_target(target, Settings(self._with(options)._policy, retriever, prose_fields))

    def _with(self, options: OptionValues) -> Self:
        return type(self)(**{**self._values(), **options}) if options else self

    def _ask(self, model: Model, question: str, evidence: EvidenceLike, in_async: bool) -> Steps[Result]:
        from guardrail.adapters.function import ask
        from guardrail.adapters.settings import Settings

        return ask(Settings(self._policy), model, question, evidence, in_async)

    def _check(self, answer: str, evidence: EvidenceLike, question: str) -> Steps[Result]:
        if not isinstance(answer, str):
            raise InputError(f"the answer must be a string, not {type(answer).__name__}")
        if len(answer) > MAX_ANSWER_CHARACTERS:
            raise InputError(f"the answer is longer than {MAX_ANSWER_CHARACTERS:,} characters; check it in parts")
        exchange = Exchange(self._policy, question, evidence)
        yield from exchange.fit_evidence()
        yield from exchange.check(Draft([answer]), is_attempt=False)
        return (yield from exchange.decide()).result

    def _relayed(self, chunks: object, evidence: EvidenceLike, question: str) -> tuple[Codec, Transport]:
        from guardrail.adapters.function import TextCodec
        from guardrail.engine.codec import Transport

        if self.repairs:
            raise InputError("repairs need a model to call, and stream() has only its text; use ask() or wrap()")
        run((exchange := Exchange(self._policy, question, evidence)).fit_evidence())
        return TextCodec(exchange, None), Transport(lambda request: chunks)
