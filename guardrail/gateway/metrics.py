"""What `/metrics` shows. Every label is a name of ours or the operator's, and never a client's or a model's text."""

from __future__ import annotations

import os
from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from guardrail.types.result import Result

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""The variable that names where workers keep their counts."""

_BUCKETS = (0.0005, 0.001, 0.002, 0.003, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


def outcome_of(result: Result) -> str:
    """The label for a result. A provider's failure is kept apart from `blocked`, as it says nothing of answers."""
    return "provider_error" if result.provider_error else result.status


class GatewayMetrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        own: CollectorRegistry | None = self._registry
        if SHARED_FOLDER in os.environ:
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
            own = None
        self._requests = Counter("guardrail_requests", "Requests, by how they ended.", ["route", "code"], registry=own)
        self._verdicts = Counter("guardrail_verdicts", "Checked answers.", ["route", "status"], registry=own)
        self._checks = Counter(
            "guardrail_checks", "Checked answers, by their strongest check.", ["route", "checked_by"], registry=own
        )
        self._rules = Counter(
            "guardrail_rules", "Checked answers in which a rule fired.", ["rule", "severity", "status"], registry=own
        )
        self._unchecked = Counter(
            "guardrail_unchecked", "Requests for a model that is not checked.", ["route", "model"], registry=own
        )
        self._added = Histogram(
            "guardrail_added_seconds",
            "A checked request's time, less its waits for the upstream and the client.",
            ["route"],
            buckets=_BUCKETS,
            registry=own,
        )

    def count_request(self, route: str, code: int) -> None:
        self._requests.labels(route, code).inc()

    def count_unchecked(self, route: str, model: str) -> None:
        self._unchecked.labels(route, model).inc()

    def count_verdicts(self, route: str, results: Iterable[Result], added_seconds: float) -> None:
        self._added.labels(route).observe(added_seconds)
        for result in results:
            self._verdicts.labels(route, outcome := outcome_of(result)).inc()
            self._checks.labels(route, result.checked_by).inc()
            for rule, severity in {(finding.rule, finding.severity) for finding in result.findings}:
                self._rules.labels(rule, severity, outcome).inc()

    def exposition(self) -> bytes:
        return generate_latest(self._registry)
