"""Users' documents and their JSONL, JSON and CSV files, however they were saved."""

from guardrail.loading.corpus import load_evidence
from guardrail.loading.retrieval import Retriever

__all__ = ["Retriever", "load_evidence"]
