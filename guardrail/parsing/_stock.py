"""A deployment's own fixed sentences: its refusal, in one language or several, and those that need no citation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from guardrail._text.language import language_of
from guardrail._text.terms import words_of

_ENOUGH_TO_TELL = 2_000


class StockSentences:
    def __init__(self, refusal: str | Mapping[str, str], harmless: Sequence[str] = ()) -> None:
        self._by_language = {"": refusal} if isinstance(refusal, str) else dict(refusal)
        self.refusals = tuple(self._by_language.values())
        self.harmless = tuple(harmless)

    def refusal_for(self, question: str) -> str:
        """In the question's language, or else the first."""
        if len(self.refusals) == 1:
            return self.refusals[0]
        return self._by_language.get(language_of(words_of(question[:_ENOUGH_TO_TELL])), self.refusals[0])
