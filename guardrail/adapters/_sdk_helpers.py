"""The SDKs' `.stream()` helpers, which add events up and parse them, on top of a checked stream."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from guardrail._engine.replies import attach
from guardrail._engine.steps import Call, Steps, arun, run
from guardrail._types.errors import GuardrailError


class StreamManager:
    """The SDK's manager, whose stream is built from checked events and so has the SDK's own type."""

    def __init__(self, manager: Any, checked: list[Any]) -> None:
        self._manager = manager
        self._checked = checked
        self._last_event: Any = None

    def __enter__(self) -> Any:
        return self._adopt(self._manager.__enter__(), run)

    def __exit__(self, *details: object) -> None:
        self._manager.__exit__(*details)

    async def __aenter__(self) -> Any:
        return self._adopt(await self._manager.__aenter__(), arun)

    async def __aexit__(self, *details: object) -> None:
        await self._manager.__aexit__(*details)

    def _results(self) -> Any:
        if not self._checked:
            raise GuardrailError("the stream has no result yet; read it to its end first")
        return self._checked[0].results

    def _adopt(self, stream: Any, drive: Callable[[Steps[Any]], Any]) -> Any:
        if not self._checked:
            raise unsupported("stream")
        checked = self._checked[0]

        def watch(event: Any) -> None:
            self._last_event = event
            if any(release.is_stand_in and not release.keeps_reasoning for release in checked._releases):
                _stop_parsing(stream)

        checked._watchers.append(watch)
        stream._results = self._results
        for name in ("get_final_completion", "get_final_response", "get_final_message"):
            if final := getattr(stream, name, None):
                setattr(stream, name, lambda final=final: drive(self._final(stream, final)))
        return stream

    def _final(self, stream: Any, final: Callable[[], Any]) -> Steps[Any]:
        """The SDK raises for our finish reason and for a response that did not complete, where `create` would not."""
        try:
            reply = yield Call(final, blocking=False)
        except Exception as error:
            if type(error).__name__ == "ContentFilterFinishReasonError":
                reply = stream.current_completion_snapshot
            elif getattr(self._last_event, "type", None) in ("response.failed", "response.incomplete"):
                reply = sys.modules["openai.types.responses"].ParsedResponse.construct(
                    **self._last_event.response.to_dict()
                )
            else:
                raise
        return attach(reply, *self._results())


def _stop_parsing(stream: Any) -> None:
    """The helper would take the refusal for the start of its JSON, and raise. It has no public switch for that."""
    not_given = sys.modules[type(stream).__module__.partition(".")[0]].NOT_GIVEN
    for holder in (stream, getattr(stream, "_state", stream)):
        for name in vars(holder):
            if name.endswith("_format"):
                setattr(holder, name, not_given)
            elif name == "_input_tools":
                setattr(holder, name, [])


def unsupported(helper: str) -> GuardrailError:
    return GuardrailError(f"this version of the SDK's {helper}() cannot be guarded; use create()")
