"""Written by evals/fit_entailment.py, for each model that it was run with."""

FITTED = {
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": {
        "supported": {
            "bias": 0.198,
            "wording": 0.735,
            "entailed": 0.139,
        },
        "sound": {
            "bias": 2.272,
            "entailed": 0.3,
            "rejected": 0.241,
            "contradicted": -0.348,
            "length": 0.669,
            "entailed_by_length": -0.066,
            "contradicted_by_length": 0.342,
            "new_share": 0.766,
            "new_words": -0.157,
            "new_names": -0.3,
            "firmer": -1.987,
            "hedge_dropped": -0.77,
            "wider": -2.558,
            "condition_dropped": -0.787,
        },
    },
    "cross-encoder/nli-deberta-v3-base": {
        "supported": {
            "bias": 0.318,
            "wording": 0.717,
            "entailed": 0.104,
        },
        "sound": {
            "bias": 3.554,
            "entailed": 0.115,
            "rejected": 0.172,
            "contradicted": -0.284,
            "length": 0.697,
            "entailed_by_length": 0.042,
            "contradicted_by_length": 0.18,
            "new_share": 0.617,
            "new_words": -0.039,
            "new_names": -0.578,
            "firmer": -1.967,
            "hedge_dropped": -0.363,
            "wider": -2.811,
            "condition_dropped": -1.11,
        },
    },
}
