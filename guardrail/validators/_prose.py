"""The rules that are always on for prose, in the order in which they run."""

from guardrail._engine.chain import Validator
from guardrail.validators._citations import EmptySource, UncitedClaim, UnknownId
from guardrail.validators._links import UnknownLink
from guardrail.validators._names import NameNotFound
from guardrail.validators._numbers import NumberNotFound
from guardrail.validators._parentheticals import MisflaggedParenthetical
from guardrail.validators._quotes import QuoteNotFound

SOURCE_RULES: tuple[Validator, ...] = (
    QuoteNotFound(),
    NameNotFound(),
    NumberNotFound(),
    UnknownLink(),
    MisflaggedParenthetical(),
)
"""Those that compare a claim with its sources."""
PROSE_RULES: tuple[Validator, ...] = (UnknownId(), UncitedClaim(), EmptySource(), *SOURCE_RULES)
