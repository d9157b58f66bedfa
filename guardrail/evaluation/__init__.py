"""Suites of recorded answers, replayed offline. The commands are `guardrail eval` and `guardrail record`."""

from guardrail.evaluation._pytest import suite_tests

__all__ = ["suite_tests"]
