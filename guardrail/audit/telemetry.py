"""A span and a `gen_ai.evaluation.result` event for each check. They carry no text from the draft."""

from __future__ import annotations

import logging
import time
from contextlib import suppress
from typing import Any

from guardrail.engine.policy import Decision
from guardrail.types.version import __version__

_EVENT = "gen_ai.evaluation.result"


def trace_decision(decision: Decision) -> None:
    """Report a decision to OpenTelemetry. Unlike a fault in the audit log, one here never stops an answer."""
    try:
        _trace(decision)
    except Exception as error:
        logging.getLogger("guardrail").debug("telemetry failed: %s", type(error).__name__)


def _trace(decision: Decision) -> None:
    from opentelemetry import trace

    tracer = trace.get_tracer("guardrail", __version__)
    caller, now = trace.get_current_span(), time.time_ns()
    with tracer.start_as_current_span("guardrail.check", start_time=decision.started_ns) as span:
        if span.is_recording():
            span.set_attributes(_span_attributes(decision))
            span.add_event(_EVENT, _event_attributes(decision), now)
        # The conventions define the event as a log record, which older releases cannot emit.
        with suppress(ImportError):
            from opentelemetry.logs import get_logger

            # Its parent is the operation that was evaluated, and not the evaluation, where the caller traces one.
            parent = trace.set_span_in_context(caller if caller.get_span_context().is_valid else span)
            get_logger("guardrail", __version__).emit(
                event_name=_EVENT, timestamp=now, context=parent, attributes=_event_attributes(decision)
            )


def _span_attributes(decision: Decision) -> dict[str, Any]:
    result = decision.result
    return {
        "guardrail.profile": decision.profile,
        "guardrail.status": result.status,
        "guardrail.attempts": len(decision.checks),
        "guardrail.claims": len(result.claims),
        "guardrail.rules": sorted({finding.rule for finding in result.findings}),
        **({"gen_ai.request.model": str(decision.model)} if decision.model else {}),
    }


def _event_attributes(decision: Decision) -> dict[str, Any]:
    result = decision.result
    is_unchecked = any(finding.rule == "check-failed" for finding in result.findings)
    return {
        "gen_ai.evaluation.name": "groundedness",
        "gen_ai.evaluation.score.label": result.status,
        "gen_ai.evaluation.score.value": 0.0 if result.status == "blocked" else 1.0,
        **({"gen_ai.evaluation.explanation": result.refusal_reason} if result.refusal_reason else {}),
        **({"error.type": "check-failed"} if is_unchecked else {}),
    }
