"""Suites of recorded answers, replayed offline. The commands are `guardrail eval` and `guardrail record`."""

from guardrail.evaluation.pytest_suites import suite_tests

__all__ = ["suite_tests"]
