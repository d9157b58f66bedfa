"""Fitted by evals/fit_support.py."""

LEXICAL = {"bias": -2.5, "three_sentences": 3.0, "best_stretch": 1.0, "missing_number": -1.0}
LEXICAL_BLOCK_BELOW = 0.15
ENTAILMENT = {**LEXICAL, "entailed": 0.2}
ENTAILMENT_BLOCK_BELOW = 0.15
