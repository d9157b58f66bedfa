"""What a model sent back, as a codec reads it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from guardrail._types.evidence import Evidence
from guardrail._types.result import Usage

UNREADABLE = "the provider's reply is not in the expected format"
PROVIDER_ERROR = "it reported an error"
PART_BREAK = "\n\n"
"""What stands between the parts of a draft when they are read as one text."""


class Draft(NamedTuple):
    """`fault`, `failure` and `cut_short` are in words that quote nothing from the draft."""

    parts: Sequence[str]
    """Its prose: one text, or one for each message of a reply, or for each field of structured output."""
    usage: Usage | None = None
    has_tool_calls: bool = False
    """Whether the turn goes on after it, so that its text is only a preamble."""
    fault: str | None = None
    """Why it cannot be checked."""
    failure: str | None = None
    """How the provider failed. None of its text can be trusted to be whole."""
    cut_short: str | None = None
    """Why it ends before the model had finished. It is checked as it stands."""
    as_written: str | None = None
    """What to show the model when asking for a repair, if that is not the prose alone."""
    is_structured: bool = False
    """Whether the parts come from JSON or a tool call, which is released whole or not at all."""
    texts: Sequence[str] = ()
    """The texts of structured output as they were written, without its tool calls."""
    evidence: Sequence[Evidence] = ()
    """What the provider's own search found while it wrote."""
    ran_tool: bool = False
    """Whether the provider itself ran a tool that may have changed something, as an MCP server's may."""
