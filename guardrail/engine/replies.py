"""Keeping a `Result` with a reply without letting the draft travel with it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from guardrail.types.errors import InputError
from guardrail.types.result import Result, from_dict, without_draft

T = TypeVar("T")

_ATTRIBUTE = "_guardrail_results"


class _Attached:
    """Holds a reply's `Result`. Copies share it, and a pickle of it holds no unreleased text."""

    def __init__(self, results: Sequence[Result]) -> None:
        self.results = results

    def __deepcopy__(self, memo: object) -> _Attached:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _Attached, ([without_draft(result) for result in self.results],)


def attach(reply: T, *results: Result) -> T:
    # A name with an underscore stays out of pydantic's dumps, and so out of later requests.
    vars(reply)[_ATTRIBUTE] = _Attached(results)
    return reply


def results_behind(reply: object) -> Sequence[Result] | None:
    if attached := getattr(reply, "__dict__", {}).get(_ATTRIBUTE):
        results: Sequence[Result] = attached.results
        return results
    of_stream = getattr(reply, "_results", None)
    return of_stream() if callable(of_stream) else None


def result_of(reply: object, choice: int = 0) -> Result:
    """The `Result` behind a wrapped call's reply, one of its choices or messages, or a stream that has ended.

    A LangChain message that was stored or added up from chunks has only its metadata left, and gives a result
    without the unreleased text.
    """
    if isinstance(reply, Result):
        return reply
    results = results_behind(reply)
    if results is None and (stored := getattr(reply, "response_metadata", {}).get("guardrail")):
        results = [from_dict(stored)]
    if results is None:
        raise InputError(f"this {type(reply).__name__} has no result; pass the reply of a call made through wrap()")
    if not 0 <= choice < len(results):
        raise InputError(f"the reply has no choice {choice}; it has {len(results)}, counted from 0")
    return results[choice]
