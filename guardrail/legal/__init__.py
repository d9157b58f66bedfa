"""Cite-checking for law reviews: footnotes in, corrections out, with code deciding all that code can decide."""

from guardrail.legal.linter import fix, lint
from guardrail.legal.report import Review
from guardrail.legal.reviewer import review, review_manuscript
from guardrail.legal.rule_file import load_rules

__all__ = ["Review", "fix", "lint", "load_rules", "review", "review_manuscript"]
