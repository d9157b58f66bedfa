"""The `answer` profile: prose or Markdown with `[id]` markers, checked against the evidence passed in."""

from __future__ import annotations

from typing import TYPE_CHECKING

from guardrail._chain import Validator
from guardrail.profiles import Profile
from guardrail.profiles._prose_gate import ProseGate
from guardrail.validators._citations import EmptySource, UncitedClaim, UnknownId
from guardrail.validators._links import UnknownLink
from guardrail.validators._numbers import NumberNotFound
from guardrail.validators._parentheticals import MisflaggedParenthetical
from guardrail.validators._quotes import QuoteNotFound

if TYPE_CHECKING:
    from guardrail._options import Options

PROSE_RULES: tuple[Validator, ...] = (
    UnknownId(),
    UncitedClaim(),
    EmptySource(),
    QuoteNotFound(),
    NumberNotFound(),
    UnknownLink(),
    MisflaggedParenthetical(),
)


def _validators(options: Options) -> tuple[Validator, ...]:
    if options.support in (None, "off"):
        return PROSE_RULES
    from guardrail.support._validator import support_validator

    return (*PROSE_RULES, support_validator(options))


PROFILE = Profile("answer", ProseGate, _validators, refuses_without_evidence=True)
