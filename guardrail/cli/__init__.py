"""The `guardrail` command."""

from guardrail.cli._app import main

__all__ = ["main"]
