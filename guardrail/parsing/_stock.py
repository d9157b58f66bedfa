"""A deployment's own fixed sentences."""

from __future__ import annotations


class StockSentences:
    def __init__(self, refusal: str) -> None:
        self.refusal = refusal

    def refusal_for(self, question: str) -> str:
        return self.refusal
