"""The `answer` profile: prose or Markdown with `[id]` markers, checked against the evidence passed in."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from guardrail._engine.chain import Context, Validator
from guardrail._engine.policy import Profile
from guardrail._engine.prompt import Prompt
from guardrail._engine.prose_gate import ProseGate
from guardrail._io.resources import prompt_text
from guardrail.parsing._markdown import MarkdownReader
from guardrail.parsing._markers import MarkerReader
from guardrail.parsing._segments import Reader
from guardrail.parsing._stock import StockSentences
from guardrail.profiles._recipe import Choices, Recipe, prompt_of
from guardrail.validators._prose import PROSE_RULES
from guardrail.validators._wording import ContraryClaim


def build(choices: Choices) -> Recipe:
    prompt, gate = partial(_prompt, choices.prompt), partial(ProseGate, _reader)
    profile = Profile("answer", prompt, gate, refuses_without_evidence=True)
    if choices.support in (None, "off", "judge"):
        return Recipe(profile, (*PROSE_RULES, ContraryClaim()))
    from guardrail.support._validator import support_validator

    support: Validator = support_validator(choices.support, choices.support_block_below, choices.support_warn_below)
    return Recipe(profile, PROSE_RULES, support, support)


def _prompt(own: str | None, slots: Mapping[str, str]) -> Prompt:
    example = [
        {"role": "user", "content": prompt_text("answer-example-question")},
        {"role": "assistant", "content": prompt_text("answer-example-reply")},
    ]
    return prompt_of("answer", own, slots, example)


def _reader(context: Context, stock: StockSentences, offset: int) -> Reader:
    return MarkdownReader(MarkerReader(context.supplied, context.user_words, context._dropped), stock, offset)
