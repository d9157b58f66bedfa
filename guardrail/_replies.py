"""Keeping a `Result` with a reply without letting the draft travel with it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from guardrail._errors import InputError
from guardrail._result import Result, without_draft

T = TypeVar("T")

_ATTRIBUTE = "_guardrail_results"


class _Attached:
    """Copies share it, and a pickle of it holds no unreleased text."""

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


def result_of(reply: object, choice: int = 0) -> Result:
    """The `Result` behind a wrapped call's reply, one of its choices or messages, or a stream that has ended."""
    if isinstance(reply, Result):
        return reply
    attached = getattr(reply, "__dict__", {}).get(_ATTRIBUTE)
    results: Sequence[Result]
    if attached is not None:
        results = attached.results
    elif hasattr(type(reply), "_results"):
        results = reply._results()  # type: ignore[attr-defined]
    else:
        raise InputError(f"this {type(reply).__name__} has no result; pass the reply of a call made through wrap()")
    if not 0 <= choice < len(results):
        raise InputError(f"the reply has no choice {choice}; it has {len(results)}, counted from 0")
    return results[choice]
