"""Which of a request's messages may supply evidence, where the application writes its sources into the prompt."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

from guardrail.loading.evidence import joined
from guardrail.loading.prompts import PromptParts, take_apart
from guardrail.types.evidence import Evidence

PromptSources: TypeAlias = Literal["all", "system", "off"]
"""Whether passages are read from the system prompt and the last user message, from the first alone, or from neither."""


def sources_in_prompt(
    instructions: Sequence[str], question: str, allowed: PromptSources, *, has_results: bool
) -> PromptParts:
    """The prompt's passages, and the question without them. A passage that is not trusted keeps only its ID.

    Nothing in a user message shows which words the application wrote. So it counts only if the system prompt has no
    passages, and beside a tool's results only if its passages are elements.
    """
    if allowed == "off":
        return PromptParts((), question)
    if own := [passage for text in instructions for passage in take_apart(text, has_question=False).passages]:
        return PromptParts(joined(own), question)
    if allowed == "system":
        return PromptParts((), question)
    parts = take_apart(question, has_question=True)
    if has_results and not parts.is_tagged:
        untrusted: list[Evidence] = [replace(passage, text="") for passage in parts.passages]
        return PromptParts(untrusted, question)
    return parts
