FITTED = {"MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": {}}
