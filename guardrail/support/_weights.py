"""Written by evals/fit_support.py, from 4,291 labelled claims.

Sources: expertqa, factcheck, gensearch, hagrid, ragtruth, spectrum, wice.
"""

LEXICAL = {
    "bias": 0.821,
    "three_sentences": -0.109,
    "best_stretch": 2.023,
    "phrases": 0.515,
    "names": -0.165,
    "missing_names": -0.69,
    "missing_number": -0.964,
    "foreign": -1.292,
    "worst_clause": 0.256,
    "missing_end": -0.159,
    "claim_length": 0.281,
    "evidence_length": -0.478,
}
LEXICAL_BLOCK_BELOW = 0.084
