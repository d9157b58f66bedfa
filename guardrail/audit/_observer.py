"""Writes a decision's records before anything is released."""

from __future__ import annotations

import os
import threading
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from guardrail._engine.policy import Decision
from guardrail._engine.steps import is_async
from guardrail._io.files import Path
from guardrail._types.errors import GuardrailError, InputError
from guardrail.audit._hashes import Link, Record, chained
from guardrail.audit._log import append
from guardrail.audit._policy import policy_hash
from guardrail.audit._records import records_of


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
    """A chain of its own for each guard, handed over one record at a time."""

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
