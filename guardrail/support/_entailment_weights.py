"""Written by evals/fit_entailment.py, for each model that it was run with."""

FITTED = {
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": {
        "at_first": {
            "bias": 0.206,
            "wording": 0.595,
            "first": 0.124,
            "first_rejected": 0.226,
            "first_by_length": 0.045,
        },
        "at_last": {
            "bias": -0.029,
            "wording": 0.487,
            "first": 0.089,
            "last": 0.131,
        },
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
    },
    "cross-encoder/nli-deberta-v3-base": {
        "at_first": {
            "bias": 0.288,
            "wording": 0.716,
            "first": 0.091,
            "first_rejected": 0.043,
            "first_by_length": -0.008,
        },
        "at_last": {
            "bias": 0.052,
            "wording": 0.836,
            "first": -0.003,
            "last": 0.169,
        },
        "sound": {
            "bias": 3.066,
            "first": 0.02,
            "first_contradicted": -0.014,
            "last": 0.21,
            "last_rejected": 0.342,
            "last_contradicted": -0.236,
            "length": 0.421,
            "new_share": 0.778,
            "new_words": 0.055,
            "firmer": -2.184,
            "hedge_dropped": 0.405,
            "wider": -2.067,
        },
    },
}
