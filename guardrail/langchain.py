"""The LangChain integration's own names. For a chat model, `guardrail.wrap(model)` is all that is needed."""

from collections.abc import Sequence
from typing import Unpack

from guardrail._guard import Guard
from guardrail._options import OptionValues
from guardrail.adapters.settings import Settings
from guardrail.types.errors import missing_extra

try:
    from guardrail.adapters.langchain.agent import CheckingMiddleware
except ModuleNotFoundError as error:
    if not (error.name or "").startswith("lang"):
        raise
    raise missing_extra("the agent middleware", "agents") from error

__all__ = ["GuardrailMiddleware"]


class GuardrailMiddleware(CheckingMiddleware):
    """Checks each of an agent's model replies. Put it last in `middleware`, so that no other sees a draft."""

    def __init__(
        self, guard: Guard | None = None, *, prose_fields: Sequence[str] | None = None, **options: Unpack[OptionValues]
    ) -> None:
        super().__init__(Settings((guard or Guard())._with(options)._policy, prose_fields=prose_fields))
