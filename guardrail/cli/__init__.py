"""The `guardrail` command."""

from guardrail.cli.app import main

__all__ = ["main"]
