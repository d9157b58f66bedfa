"""The built-in validators, which have the same interface as a user's own, and the list of those that check prose."""

from guardrail.engine.chain import Validator
from guardrail.rules.citations import EmptySource, UncitedClaim, UnknownId
from guardrail.rules.identifiers import IdentifierNotFound
from guardrail.rules.links import UnknownLink
from guardrail.rules.names import NameNotFound, UnknownName
from guardrail.rules.numbers import NumberNotFound
from guardrail.rules.parentheticals import MisflaggedParenthetical
from guardrail.rules.quotes import QuoteNotFound
from guardrail.rules.wording import UnbackedPromise

SOURCE_RULES: tuple[Validator, ...] = (
    QuoteNotFound(),
    NameNotFound(),
    UnknownName(),
    IdentifierNotFound(),
    NumberNotFound(),
    UnknownLink(),
    MisflaggedParenthetical(),
)
"""Those that compare a claim with its sources."""
PROSE_RULES: tuple[Validator, ...] = (UnknownId(), UncitedClaim(), EmptySource(), *SOURCE_RULES, UnbackedPromise())
