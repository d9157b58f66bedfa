"""What a profile is built from, and what it gives the door."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from guardrail._engine.chain import Validator
from guardrail._engine.policy import Profile
from guardrail._engine.prompt import Message, Prompt
from guardrail._io.resources import fill, prompt_text


class Choices(Protocol):
    """The options that profiles depend on."""

    @property
    def prompt(self) -> str | None: ...
    @property
    def support(self) -> Any: ...
    @property
    def support_block_below(self) -> float | None: ...
    @property
    def support_warn_below(self) -> float | None: ...
    @property
    def severity(self) -> Mapping[str, str]: ...
    @property
    def sources(self) -> Mapping[str, Any] | Sequence[Any]: ...
    @property
    def exempt_sections(self) -> Sequence[str]: ...
    @property
    def release(self) -> str: ...
    @property
    def audit(self) -> object: ...


class Recipe(NamedTuple):
    profile: Profile
    rules: Sequence[Validator]
    support: Any = None
    """The support check, if there is one. Its tier also verifies claims that have no marker."""
    support_rule: Validator | None = None
    """That check as it runs after the rules."""


def prompt_of(name: str, own: str | None, slots: Mapping[str, str], example: Sequence[Message] = ()) -> Prompt:
    """The file of that name in prompts/, or the user's own instructions with nothing of ours added."""
    if own is not None:
        return Prompt(fill(own, **slots))
    return Prompt(
        prompt_text(name, **slots),
        prompt_text("tools"),
        example,
        prompt_text("conversation") if name == "answer" else "",
    )
