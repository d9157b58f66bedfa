W = {
    "at_first": {"bias": 0.2, "wording": 0.73, "first": 0.14},
    "at_last": {"bias": 0.2, "wording": 0.73, "last": 0.14},
    "sound": {"bias": 1.8, "first": 0.1, "last": 0.3, "last_contradicted": -0.2},
}
FITTED = {"MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": W}
