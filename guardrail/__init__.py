"""Evidence-only prompts for chat models, and a gate that releases only the answers that pass its checks."""

from guardrail._api import build_grounded_prompt, check, extract_citations, wrap
from guardrail._chain import Context, Validator
from guardrail._claims import Claim, Finding
from guardrail._errors import Blocked, GuardrailError, InputError
from guardrail._evidence import Evidence
from guardrail._guard import Guard
from guardrail._replies import result_of
from guardrail._result import REFUSAL, Result

__version__ = "0.1.0"

__all__ = [
    "REFUSAL",
    "Blocked",
    "Claim",
    "Context",
    "Evidence",
    "Finding",
    "Guard",
    "GuardrailError",
    "InputError",
    "Result",
    "Validator",
    "build_grounded_prompt",
    "check",
    "extract_citations",
    "result_of",
    "wrap",
]
