"""What a profile is built from, and the `answer` profile. `reports` and `legal` each have their own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from guardrail.engine.chain import Context, Validator
from guardrail.engine.policy import Profile
from guardrail.engine.prompt import Message, Prompt
from guardrail.engine.prose_gate import ProseGate
from guardrail.io.resources import fill, prompt_text
from guardrail.reading.fixed_sentences import FixedSentences
from guardrail.reading.markdown import MarkdownReader
from guardrail.reading.markers import MarkerReader
from guardrail.reading.segments import Reader
from guardrail.rules import PROSE_RULES
from guardrail.rules.wording import ContraryClaim


class ProfileOptions(Protocol):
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


class ProfileParts(NamedTuple):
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


def build(options: ProfileOptions) -> ProfileParts:
    prompt, gate = partial(_prompt, options.prompt), partial(ProseGate, _reader)
    profile = Profile("answer", prompt, gate, refuses_without_evidence=True)
    if options.support in (None, "off", "judge"):
        return ProfileParts(profile, (*PROSE_RULES, ContraryClaim()))
    from guardrail.support.validator import support_validator

    support: Validator = support_validator(options.support, options.support_block_below, options.support_warn_below)
    return ProfileParts(profile, PROSE_RULES, support, support)


def _prompt(own: str | None, slots: Mapping[str, str]) -> Prompt:
    example = [
        {"role": "user", "content": prompt_text("answer-example-question")},
        {"role": "assistant", "content": prompt_text("answer-example-reply")},
    ]
    return prompt_of("answer", own, slots, example)


def _reader(context: Context, fixed_sentences: FixedSentences, offset: int) -> Reader:
    return MarkdownReader(MarkerReader(context.supplied, context.user_words, context._dropped), fixed_sentences, offset)
