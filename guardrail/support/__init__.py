"""Whether the cited text supports a claim. Each tier has `score(claim, evidence)`, and is passed as `support=`."""

from guardrail.support.cascade import Cascade
from guardrail.support.entailment.tier import Entailment
from guardrail.support.judge.models import Judge
from guardrail.support.lexical import Lexical

__all__ = ["Cascade", "Entailment", "Judge", "Lexical"]
