"""Writes a decision's records, and the hash of its policy, before anything is released."""

from __future__ import annotations

import dataclasses
import os
import re
import threading
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import is_dataclass
from functools import partial
from typing import Any

from guardrail.audit.log import Link, Record, append, chained, digest
from guardrail.audit.records import records_of
from guardrail.engine.policy import Decision
from guardrail.engine.steps import is_async
from guardrail.io.files import Path
from guardrail.io.resources import prompt_text
from guardrail.types.errors import GuardrailError, InputError
from guardrail.types.version import __version__

_LOGGING = ("audit", "audit_text", "record")
_MAX_DEPTH = 6


def policy_hash(options: Mapping[str, Any]) -> str:
    values = {name: value for name, value in options.items() if name not in _LOGGING}
    values["prompt"] = options["prompt"] or prompt_text(options["profile"])
    return digest([__version__, _described(values, _MAX_DEPTH)])


def _described(value: object, depth: int) -> object:
    """Describe an option for hashing. An object is its class and public settings, without its code or address."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, re.Pattern):
        return [str(value.pattern), value.flags]
    if not depth:
        return None
    if isinstance(value, Mapping):
        return {str(_described(name, 1)): _described(item, depth - 1) for name, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        items = [_described(item, depth - 1) for item in value]
        return items if isinstance(value, list | tuple) else sorted(items, key=digest)
    if isinstance(value, partial):
        return _described([value.func, value.args, value.keywords], depth - 1)
    if hasattr(value, "__qualname__"):
        return f"{getattr(value, '__module__', None)}.{value.__qualname__}"
    names = (
        [field.name for field in dataclasses.fields(value)] if is_dataclass(value) else getattr(value, "__dict__", ())
    )
    settings = {name: getattr(value, name, None) for name in names if not name.startswith("_")}
    return [_described(type(value), depth), _described(settings, depth - 1)]


class AuditObserver:
    hears_cancellation = True

    def __init__(self, destination: Path | Callable[[Record], Any], has_text: bool, options: Mapping[str, Any]) -> None:
        self._policy_hash = policy_hash(options)
        self._has_text = has_text
        self._write: Callable[[list[Record], Callable[[], bool]], Awaitable[None] | None]
        if callable(destination):
            self._write = _FunctionLog(destination).append
        elif not destination:
            raise InputError("audit must be a path that is not empty, or a function")
        else:
            path = os.path.abspath(destination)
            self._write = lambda records, is_cancelled: append(path, records)

    def __call__(self, decision: Decision) -> Awaitable[None] | None:
        return self._write(records_of(decision, self._policy_hash, self._has_text), decision.is_cancelled)


class _FunctionLog:
    """Hands records to the user's function one at a time, with a separate chain for each guard."""

    def __init__(self, function: Callable[[Record], Any]) -> None:
        self._function = function
        self._last = Link()
        self._lock = threading.RLock()
        self._amended: set[object] = set()
        """The requests whose decision was changed to "cancelled" in time, and so needs no second record."""

    def append(self, contents: list[Record], is_cancelled: Callable[[], bool]) -> Awaitable[None] | None:
        if is_async(self._function):
            return self._append_async(contents, is_cancelled)
        with self._lock:
            for fields in contents:
                record = chained(fields, self._last)
                last = Link.after(record)
                try:
                    outcome = self._function(record)
                except Exception as error:
                    raise _failure(error) from error
                if hasattr(outcome, "__await__"):
                    getattr(outcome, "close", lambda: None)()
                    raise InputError("the audit function returned something to await; define it with async def")
                self._last = last
        return None

    async def _append_async(self, contents: list[Record], is_cancelled: Callable[[], bool]) -> None:
        """No lock is held while awaiting, so concurrent calls' records may interleave. `sequence` orders them."""
        *_, decision = contents
        if decision["request_id"] in self._amended:
            self._amended.remove(decision["request_id"])
            return
        records, links = [], []
        with self._lock:
            for fields in contents:
                links.append(self._last)
                records.append(chained(fields, self._last))
                self._last = end = Link.after(records[-1])
        for record, link in zip(records, links, strict=True):
            with self._lock:  # a decision that has not been handed over can change, unless another call has chained on
                if (
                    record.get("action") != "cancelled"
                    and record is records[-1]
                    and is_cancelled()
                    and self._last is end
                ):
                    record = chained(decision | {"action": "cancelled"}, link)
                    self._last = end = Link.after(record)
                    self._amended.add(decision["request_id"])
            try:
                await self._function(record)
            except Exception as error:
                with self._lock:  # unless another call has chained on, the records that were not kept leave no hole
                    self._last = link if self._last is end else self._last
                raise _failure(error) from error


def _failure(error: Exception) -> GuardrailError:
    return GuardrailError(f"nothing was released, because the audit function raised {type(error).__name__}")
