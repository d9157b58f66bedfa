"""Users' JSONL, JSON and CSV files, however they were saved."""

from guardrail.loading._evidence import load_evidence

__all__ = ["load_evidence"]
