"""Users' documents and their JSONL, JSON and CSV files, however they were saved."""

from guardrail.loading.corpus import load_evidence

__all__ = ["load_evidence"]
