"""Whether the cited text supports a claim. Each tier has `score(claim, evidence)`, and is passed as `support=`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from guardrail.support.cascade import Cascade
    from guardrail.support.entailment.tier import Entailment
    from guardrail.support.judge.models import Judge
    from guardrail.support.lexical import Lexical

__all__ = ["Cascade", "Entailment", "Judge", "Lexical"]

# The rules use this package too, and should not wait for tiers that they do not need.
_MODULES = {"Cascade": "cascade", "Entailment": "entailment.tier", "Judge": "judge.models", "Lexical": "lexical"}


if not TYPE_CHECKING:  # type checkers would take any misspelt name for one of these

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
