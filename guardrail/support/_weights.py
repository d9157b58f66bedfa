"""Written by evals/fit_support.py, from 4,291 labelled claims.

Sources: expertqa, factcheck, gensearch, hagrid, ragtruth, spectrum, wice.
Model: cross-encoder/nli-deberta-v3-base.
"""

LEXICAL = {
    "bias": -0.874,
    "three_sentences": 1.713,
    "best_stretch": 1.943,
    "phrases": 0.458,
    "names": -0.167,
    "missing_names": -0.715,
    "missing_number": -0.974,
    "claim_length": 0.295,
    "evidence_length": -0.435,
}
LEXICAL_BLOCK_BELOW = 0.09
