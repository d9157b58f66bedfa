"""Cite-checking for law reviews: footnotes in, corrections out, with code deciding all that code can decide."""

from guardrail.legal._lint import fix, lint
from guardrail.legal._report import Review
from guardrail.legal._review import review, review_manuscript
from guardrail.legal._rule_file import load_rules

__all__ = ["Review", "fix", "lint", "load_rules", "review", "review_manuscript"]
