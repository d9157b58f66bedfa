"""Written by evals/fit_support.py, from 4,291 labelled claims.

Sources: expertqa, factcheck, gensearch, hagrid, ragtruth, spectrum, wice.
Model: cross-encoder/nli-deberta-v3-base.
"""

LEXICAL = {
    "bias": -0.853,
    "three_sentences": 1.743,
    "best_stretch": 1.907,
    "phrases": 0.47,
    "names": -0.156,
    "missing_names": -0.701,
    "missing_number": -0.972,
    "claim_length": 0.272,
    "evidence_length": -0.429,
}
LEXICAL_BLOCK_BELOW = 0.106

ENTAILMENT = {
    "bias": 0.507,
    "three_sentences": 1.047,
    "best_stretch": 1.478,
    "phrases": 0.252,
    "names": -0.358,
    "missing_names": -0.478,
    "missing_number": -0.74,
    "claim_length": 0.222,
    "evidence_length": -0.474,
    "entailed": 0.114,
}
ENTAILMENT_BLOCK_BELOW = 0.106
