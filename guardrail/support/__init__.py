"""Whether the cited text supports a claim. Each tier has `score(claim, evidence)`, and is passed as `support=`."""

from guardrail.support._cascade import Cascade
from guardrail.support._entailment import Entailment
from guardrail.support._lexical import Lexical
from guardrail.support.judge.tier import Judge

__all__ = ["Cascade", "Entailment", "Judge", "Lexical"]
