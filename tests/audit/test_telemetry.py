import pytest
from opentelemetry import logs, trace
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import guardrail


@pytest.fixture
def exported(monkeypatch):
    """Patched in, since a global provider can be set only once in a process."""
    spans, events = InMemorySpanExporter(), InMemoryLogRecordExporter()
    tracing, logging = TracerProvider(), LoggerProvider()
    tracing.add_span_processor(SimpleSpanProcessor(spans))
    logging.add_log_record_processor(SimpleLogRecordProcessor(events))
    monkeypatch.setattr(trace, "get_tracer", tracing.get_tracer)
    monkeypatch.setattr(logs, "get_logger", logging.get_logger)
    return spans, events


@pytest.mark.parametrize(("marker", "label", "score"), [("[1]", "grounded", 1), ("[secret_9]", "blocked", 0)])
def test_a_span_and_an_event_with_no_text(exported, marker, label, score):
    with trace.get_tracer("app").start_as_current_span("request") as parent:
        guardrail.check(f"The secret is out {marker}.", ["The secret is out."])
    span, _ = exported[0].get_finished_spans()
    [event], [logged] = span.events, exported[1].get_finished_logs()
    assert (span.name, span.parent.span_id) == ("guardrail.check", parent.context.span_id)
    assert event.name == logged.log_record.event_name == "gen_ai.evaluation.result"
    assert logged.log_record.span_id == parent.context.span_id
    assert span.start_time <= logged.log_record.timestamp == event.timestamp <= span.end_time
    assert event.attributes["gen_ai.evaluation.score.label"] == label
    assert event.attributes["gen_ai.evaluation.score.value"] == score
    assert "secret" not in span.to_json()


def test_with_no_span_of_the_callers_the_event_is_under_ours(exported):
    guardrail.check("It opens [1].", ["It opens."])
    [span], [logged] = exported[0].get_finished_spans(), exported[1].get_finished_logs()
    assert logged.log_record.span_id == span.context.span_id


def test_broken_telemetry_stops_nothing(monkeypatch):
    monkeypatch.setattr(trace, "get_tracer", lambda *_: 1 / 0)
    assert guardrail.check("It opens [1].", ["It opens."]).status == "grounded"
