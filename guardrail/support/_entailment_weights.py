"""Written by evals/fit_entailment.py, for each model that it was run with."""

FITTED = {
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": {
        "at_first": {
            "bias": 0.216,
            "wording": 0.598,
            "first": 0.119,
            "first_rejected": 0.246,
            "first_by_length": 0.043,
        },
        "at_last": {
            "bias": -0.012,
            "wording": 0.5,
            "first": 0.094,
            "last": 0.127,
        },
        "sound": {
            "bias": 3.116,
            "first": 0.201,
            "first_contradicted": -0.171,
            "last": 0.183,
            "last_rejected": 0.289,
            "last_contradicted": -0.195,
            "length": 0.716,
            "new_share": 1.605,
            "new_words": -0.427,
            "firmer": -1.664,
            "hedge_dropped": -0.906,
            "wider": -1.914,
        },
    },
}
