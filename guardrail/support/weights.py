"""Written by evals/fitting/lexical.py, from 4,291 labelled claims.

Sources: expertqa, factcheck, gensearch, hagrid, ragtruth, spectrum, wice.
"""

LEXICAL = {
    "bias": 0.316,
    "three_sentences": 0.184,
    "best_stretch": 2.007,
    "phrases": 0.496,
    "names": -0.171,
    "missing_names": -0.681,
    "missing_number": -0.976,
    "foreign": -0.802,
    "worst_clause": 0.392,
    "missing_end": -0.174,
    "claim_length": 0.299,
    "evidence_length": -0.462,
}
LEXICAL_BLOCK_BELOW = 0.089
