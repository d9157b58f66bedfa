"""Evidence-only prompts for chat models, and a gate that releases only the answers that pass its checks."""

from importlib import import_module
from typing import TYPE_CHECKING

from guardrail._api import build_grounded_prompt, check, extract_citations, wrap
from guardrail._guard import Guard
from guardrail.engine.chain import Context, Validator
from guardrail.engine.replies import result_of
from guardrail.types.citations import CitedClaim
from guardrail.types.claims import Claim, Finding
from guardrail.types.errors import GuardrailError, InputError
from guardrail.types.evidence import Evidence
from guardrail.types.result import REFUSAL, Blocked, ProviderError, Result
from guardrail.types.version import __version__ as __version__

__all__ = [
    "REFUSAL",
    "Blocked",
    "CitedClaim",
    "Claim",
    "Context",
    "Evidence",
    "Finding",
    "Guard",
    "GuardrailError",
    "InputError",
    "ProviderError",
    "Result",
    "Validator",
    "build_grounded_prompt",
    "check",
    "extract_citations",
    "result_of",
    "wrap",
]

_SUBPACKAGES = ("audit", "evaluation", "langchain", "legal", "loading", "sources", "support")

if not TYPE_CHECKING:  # type checkers would take any misspelt name for one of these

    def __getattr__(name):
        """`guardrail.legal.lint` works after a plain `import guardrail`, which stays quick."""
        if name not in _SUBPACKAGES:
            raise AttributeError(f"module 'guardrail' has no attribute {name!r}")
        return import_module(f"guardrail.{name}")
