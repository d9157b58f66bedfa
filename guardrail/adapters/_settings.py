"""What `wrap()` was given, and where each call's evidence comes from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from guardrail._engine.exchange import Exchange
from guardrail._engine.policy import Policy
from guardrail._engine.steps import Call, Steps, is_async
from guardrail._types.errors import InputError
from guardrail._types.evidence import EvidenceLike


@dataclass(frozen=True)
class Settings:
    policy: Policy
    retriever: Any = None
    prose_fields: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if not (self.retriever is None or callable(self.retriever) or hasattr(self.retriever, "invoke")):
            raise InputError("retriever must be a function from a question to evidence, or a LangChain retriever")

    def open(
        self, question: str, evidence: EvidenceLike | None, model: object, *, in_async: bool, config: Any = None
    ) -> Steps[Exchange]:
        """`config` is LangChain's, for a retriever of its own."""
        if evidence is None and self.retriever is not None:
            evidence = yield self._retrieval(question, in_async, config)
            if evidence is None:
                raise InputError("the retriever returned None; return a list of evidence, which may be empty")
        if evidence is None and self.policy.profile.needs_evidence:
            raise InputError("this call has no evidence; pass evidence=[…], or give wrap() a retriever")
        name = model if isinstance(model, str) else None
        exchange = Exchange(self.policy, question, () if evidence is None else evidence, name)
        yield from exchange.fit_evidence()
        return exchange

    def _retrieval(self, question: str, in_async: bool, config: Any) -> Call:
        if in_async and hasattr(self.retriever, "ainvoke"):
            return Call(partial(self.retriever.ainvoke, question, config), blocking=False)
        if hasattr(self.retriever, "invoke"):
            return Call(partial(self.retriever.invoke, question, config))
        return Call(partial(self.retriever, question), blocking=not is_async(self.retriever))
