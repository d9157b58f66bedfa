"""The functions for people who need no `Guard` of their own."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any, Unpack

from guardrail._guard import Guard
from guardrail._options import OptionValues
from guardrail.engine.exchange import Exchange
from guardrail.engine.steps import run
from guardrail.types.errors import InputError, LimitExceeded
from guardrail.types.evidence import EvidenceLike, read_evidence
from guardrail.types.result import REFUSAL, Result


@cache
def _default_guard() -> Guard:
    return Guard()


def check(answer: str, evidence: EvidenceLike = (), *, question: str = "", **options: Unpack[OptionValues]) -> Result:
    """Check an answer that is already written. Takes `Guard`'s options."""
    if options.get("repairs"):
        raise InputError("repairs need a model to call, and check() has only its text; use Guard.ask() or wrap()")
    return (Guard(**options) if options else _default_guard()).check(answer, evidence, question=question)


if TYPE_CHECKING:
    from guardrail._typed import Wrap

    wrap: Wrap
else:

    def wrap(target, *, retriever=None, prose_fields=None, **options):
        """Guard an OpenAI or Anthropic client, a LangChain chat model, or a function from messages to text.

        Takes `Guard`'s options. `retriever` supplies the evidence of calls that pass none, and `prose_fields` names
        what to check in structured output and tool calls.
        """
        return Guard(**options).wrap(target, retriever=retriever, prose_fields=prose_fields)


def build_grounded_prompt(
    question: str, evidence: EvidenceLike, **options: Unpack[OptionValues]
) -> list[dict[str, Any]]:
    """The chat messages that a guard with these options would send."""
    from guardrail.engine.prompt import as_messages, ground

    exchange = Exchange(Guard(**options)._policy, question, evidence)
    run(exchange.fit_evidence())
    return ground(as_messages(question), exchange.prompt, exchange.evidence.values())


def extract_citations(text: str, evidence: EvidenceLike | None = None) -> list[str]:
    """The IDs that `text` cites, known or not, once each and in order.

    With `evidence`, its IDs are recognised whatever their shape; without, only what is shaped like an ID.
    """
    from guardrail.reading.fixed_sentences import FixedSentences
    from guardrail.reading.markdown import MarkdownReader
    from guardrail.reading.markers import MarkerReader

    if not isinstance(text, str):
        raise InputError(f"the text must be a string, not {type(text).__name__}")
    reader = MarkdownReader(MarkerReader(read_evidence(() if evidence is None else evidence)), FixedSentences(REFUSAL))
    try:
        segments = reader.feed(text, is_final=True)
    except LimitExceeded as limit:
        raise InputError(f"{limit}; pass a shorter text") from None
    return list({name: None for segment in segments for marker in segment.claim.markers for name in marker.ids})
