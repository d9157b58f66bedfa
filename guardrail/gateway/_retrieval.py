"""The passages of `--evidence` for a request that brings none."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, islice, zip_longest

from guardrail._engine.conversation import Message
from guardrail._text.patterns import pattern
from guardrail._types.evidence import Evidence
from guardrail.loading._index import PassageIndex

_NAME = pattern(r"\w+(?:[.#:/-]\w+)*")
_MOST_NAMED = 100


class CorpusSearch:
    def __init__(self, corpus: Sequence[Evidence], top: int) -> None:
        self._index = PassageIndex(corpus)
        self._by_id = {item.id: item for item in corpus}
        self._top = top

    def for_question(self, question: str, messages: Sequence[Message]) -> list[Evidence]:
        """A follow-up such as "And on Sundays?" names no subject, so the question before it is searched for too."""
        earlier = [message["content"] for message in messages[:-1] if message["role"] == "user"]
        return self._best(question, *(f"{question}\n{before}" for before in earlier[-1:]))

    def for_answer(self, question: str, answer: str) -> list[Evidence]:
        """A written answer may cite any passage by its ID."""
        named = (self._by_id[name] for name in dict.fromkeys(_NAME.findall(answer)) if name in self._by_id)
        return _distinct(chain(islice(named, _MOST_NAMED), self._best(answer, question)))

    def _best(self, *queries: str) -> list[Evidence]:
        in_turn = chain.from_iterable(zip_longest(*(self._index.rank(query, self._top) for query in queries)))
        # What fits whole goes whole, since a question may share no word with the passage that answers it.
        rest = self._index.items if len(self._index.items) <= self._top else ()
        return _distinct(chain(filter(None, in_turn), rest))[: self._top]


def _distinct(items: Iterable[Evidence]) -> list[Evidence]:
    return list(dict.fromkeys(items))
