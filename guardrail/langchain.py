"""The LangChain integration's own names. For a chat model, `guardrail.wrap(model)` is all that is needed."""

from guardrail._errors import missing_extra

try:
    from guardrail.adapters._langchain_agent import GuardrailMiddleware
except ModuleNotFoundError as error:
    if not (error.name or "").startswith("lang"):
        raise
    raise missing_extra("the agent middleware", "agents") from error

__all__ = ["GuardrailMiddleware"]
