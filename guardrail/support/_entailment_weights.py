"""Written by evals/fit_entailment.py, for each model that it was run with."""

FITTED = {
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": {
        "at_first": {
            "bias": 0.214,
            "wording": 0.592,
            "first": 0.123,
            "first_rejected": 0.239,
            "first_by_length": 0.044,
        },
        "at_last": {
            "bias": -0.023,
            "wording": 0.484,
            "first": 0.091,
            "last": 0.131,
        },
        "sound": {
            "bias": 2.988,
            "first": 0.202,
            "first_contradicted": -0.195,
            "last": 0.186,
            "last_rejected": 0.282,
            "last_contradicted": -0.203,
            "length": 0.636,
            "new_share": 1.582,
            "new_words": -0.361,
            "firmer": -1.638,
            "hedge_dropped": -0.882,
            "wider": -1.864,
        },
    },
    "cross-encoder/nli-deberta-v3-base": {
        "at_first": {
            "bias": 0.291,
            "wording": 0.717,
            "first": 0.09,
            "first_rejected": 0.048,
            "first_by_length": -0.01,
        },
        "at_last": {
            "bias": 0.041,
            "wording": 0.831,
            "first": -0.006,
            "last": 0.168,
        },
        "sound": {
            "bias": 3.06,
            "first": 0.02,
            "first_contradicted": -0.014,
            "last": 0.209,
            "last_rejected": 0.342,
            "last_contradicted": -0.236,
            "length": 0.424,
            "new_share": 0.773,
            "new_words": 0.055,
            "firmer": -2.182,
            "hedge_dropped": 0.406,
            "wider": -2.065,
        },
    },
}
