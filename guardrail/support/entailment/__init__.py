"""Support by local entailment models. `tier.py` is the entry."""
