"""Written by evals/fitting/entailment.py."""

FITTED = {
    "at_first": {"bias": 0.206, "wording": 0.595, "first": 0.124, "first_rejected": 0.226, "first_by_length": 0.045},
    "at_last": {"bias": -0.029, "wording": 0.487, "first": 0.089, "last": 0.131},
    "sound": {
        "bias": 2.99,
        "first": 0.202,
        "first_contradicted": -0.195,
        "last": 0.186,
        "last_rejected": 0.282,
        "last_contradicted": -0.203,
        "length": 0.653,
        "new_share": 1.581,
        "new_words": -0.363,
        "firmer": -1.639,
        "hedge_dropped": -0.882,
        "wider": -1.867,
    },
}
