"""The rules that are always on for prose, in the order in which they run."""

from guardrail._engine.chain import Validator
from guardrail.validators._citations import EmptySource, UncitedClaim, UnknownId
from guardrail.validators._identifiers import IdentifierNotFound
from guardrail.validators._links import UnknownLink
from guardrail.validators._names import NameNotFound, UnknownName
from guardrail.validators._numbers import NumberNotFound
from guardrail.validators._parentheticals import MisflaggedParenthetical
from guardrail.validators._quotes import QuoteNotFound
from guardrail.validators._wording import UnbackedPromise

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
