"""What a model sent back, as an adapter reads it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from guardrail._types.result import Usage


@dataclass
class Draft:
    parts: Sequence[str]
    """Its prose: one text, or one for each field of structured output."""
    usage: Usage | None = None
    has_tool_calls: bool = False
    fault: str | None = None
    """Why it cannot be checked, in words that quote nothing from it."""
    as_written: str | None = None
    """What to show the model when asking for a repair, if that is not the prose alone."""
    is_structured: bool = False
    """Whether the parts come from JSON or a tool call, which is released whole or not at all."""
    json: str = ""
    """The text of structured output, without its tool calls."""
    reply: Any = None
