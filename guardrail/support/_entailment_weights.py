"""Written by evals/fit_support.py, from 4,291 labelled claims.

Sources: expertqa, factcheck, gensearch, hagrid, ragtruth, spectrum, wice.
Model: cross-encoder/nli-deberta-v3-base.
"""

ENTAILMENT = {
    "bias": 0.935,
    "three_sentences": 0.927,
    "best_stretch": 1.452,
    "phrases": 0.323,
    "names": -0.308,
    "missing_names": -0.499,
    "missing_number": -0.71,
    "claim_length": 0.123,
    "evidence_length": -0.48,
    "entailed": 0.198,
    "entailed_by_length": -0.046,
    "rejected": 0.144,
}
ENTAILMENT_BLOCK_BELOW = 0.087
