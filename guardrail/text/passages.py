"""Evidence as sentences, and the search for those that bear on a claim."""

from __future__ import annotations

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, MutableSequence, Sequence, Set
from functools import lru_cache, partial
from heapq import nsmallest
from itertools import chain, repeat
from operator import itemgetter, neg
from typing import Any, NamedTuple, TypeAlias

from guardrail.text.sentences import sentence_spans
from guardrail.text.text import Text, keeping_recent
from guardrail.text.words import has_words, root_of, split_humps, terms_of, words_of
from guardrail.types.caching import cached_property

_LONGEST_SENTENCE = 500
_OVERLAP = 100
_CANDIDATES = 40

_QUOTED_SHARE = 0.15
_LONGEST_KEPT = 8_000
_MOST_KEPT = 256

_Place: TypeAlias = tuple[int, int]
_compact = partial(array, "I")


class _Excerpts(Sequence[Text]):
    """The sentences of a long text, read again when asked for. Kept, they would take thirty times its size."""

    def __init__(self, count: int, read: Callable[[int], Text]) -> None:
        self._places, self._read = range(count), lru_cache(_MOST_KEPT)(read)

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, at: Any) -> Any:
        return [*map(self._read, self._places[at])] if isinstance(at, slice) else self._read(self._places[at])


class Passage:
    """One evidence text, searched for each claim. It is cut into sentences, and indexed, only when that is needed."""

    def __init__(self, text: str, *, splits_identifiers: bool = False) -> None:
        self.text = text
        self.splits_identifiers = splits_identifiers
        self.is_short = len(text) <= _LONGEST_KEPT

    @cached_property
    def _opening(self) -> Text:
        """All of a short text, or the start of a long one."""
        return self._as_text(self.text[:_LONGEST_KEPT], None)

    @property
    def guessed_language(self) -> str | None:
        return self._opening.guessed_language

    @property
    def language(self) -> str:
        return self._opening.language

    @cached_property
    def terms(self) -> Set[str]:
        return set(self._opening.terms) if self.is_short else self.places.keys()

    @cached_property
    def size(self) -> int:
        """How many terms it has, or its start has if it is long."""
        return len(self._opening.terms)

    @cached_property
    def _edges(self) -> array[int]:
        """The start and the end of each sentence that has words."""
        return array("I", chain.from_iterable(span for span in _split(self.text) if has_words(self.text, *span)))

    @cached_property
    def sentences(self) -> Sequence[Text]:
        count = len(self._edges) // 2
        return [*map(self._read, range(count))] if self.is_short else _Excerpts(count, self._read)

    @cached_property
    def places(self) -> Mapping[str, Sequence[int]]:
        """For each term, the sentences that have it."""
        places: defaultdict[str, MutableSequence[int]] = defaultdict(list if self.is_short else _compact)
        for place, sentence in enumerate(self.sentences):
            for term in set(sentence.terms):
                places[term].append(place)
        places.default_factory = None
        return places

    def _read(self, place: int) -> Text:
        return self._as_text(self.text[self._edges[2 * place] : self._edges[2 * place + 1]], self.language)

    def _as_text(self, raw: str, language: str | None) -> Text:
        text = Text(" ".join(raw.split()), language)
        if self.splits_identifiers:
            text.words = words_of(split_humps(text.raw))
        return text

    def verbatim(self, first: int, last: int) -> str:
        """The sentences from `first` to `last` as the text has them, with the indent of the first."""
        piece = self.text[self._edges[2 * first] : self._edges[2 * last + 1]].rstrip()
        return piece[piece.rfind("\n", 0, len(piece) - len(piece.lstrip())) + 1 :]

    def steps_to_search(self, terms: Set[str]) -> int:
        """About how much work a search for these terms is."""
        return 1 + (len(terms) if self.is_short else sum([len(self.places.get(term, ())) for term in terms]))

    def has_same_root(self, term: str) -> bool:
        """Whether a term of it starts alike, as "Brazil" and "Brazilian" do. Stemmers keep such words apart."""
        return root_of(term) in self._roots

    @cached_property
    def _roots(self) -> set[str]:
        return {root_of(term) for term in self.terms}

    def quote_for(self, claim: str, found: str | None = None) -> str:
        """What backs the claim best, as the text has it, or nothing. `found` is a support check's own choice."""
        terms = set(terms_of(words_of(claim), self.language))
        hits = cover(search(list(terms), [self]), 2)
        is_other = found and (not hits or found != hits[0].sentence.raw)
        if found and is_other and (chosen := re.search(r"\s+".join(map(re.escape, found.split())), self.text)):
            return chosen[0]
        if not hits or len(hits[0].shared) < min(len(terms) / 2, max(2, _QUOTED_SHARE * len(terms))):
            return ""
        first = last = hits[0].place
        if abs(hits[-1].place - first) == 1 and len(hits[-1].shared - hits[0].shared) > 1:
            first, last = sorted((first, hits[-1].place))
        if self._edges[2 * last + 1] - self._edges[2 * first] > 2 * _LONGEST_SENTENCE + _OVERLAP:
            first = last = hits[0].place
        return self.verbatim(first, last).strip()


passage_of = keeping_recent(Passage)


class Hit(NamedTuple):
    passage: int
    place: int
    sentence: Text
    shared: set[str]


def search(terms: Sequence[str], passages: Sequence[Passage]) -> list[Hit]:
    """The sentences that share most with `terms`, best first. Each term that the evidence has is in one of them."""
    wanted = set(terms)
    is_few = sum([len(passage.sentences) for passage in passages]) <= _CANDIDATES
    likeliest = None if is_few else _likeliest(wanted, passages)
    ranked = [
        (-len(shared), len(sentence.terms), Hit(number, place, sentence, shared))
        for number, passage in enumerate(passages)
        for place, sentence in (enumerate(passage.sentences) if likeliest is None else likeliest[number])
        if (shared := wanted.intersection(sentence.terms))
    ]
    ranked.sort(key=itemgetter(0, 1))
    return list(map(itemgetter(2), ranked))


def _likeliest(wanted: set[str], passages: Sequence[Passage]) -> dict[int, list[tuple[int, Text]]]:
    """For each passage, the sentences with most of the terms, each after its place."""
    best: list[tuple[int, int, int]] = []
    firsts: dict[str, _Place] = {}
    for number, passage in enumerate(passages):
        counts: Counter[int] = Counter()
        for term in wanted & passage.places.keys():
            firsts.setdefault(term, (number, passage.places[term][0]))
            counts.update(passage.places[term])
        best += nsmallest(_CANDIDATES, zip(map(neg, counts.values()), repeat(number), counts))
    found = defaultdict(list)
    for number, place in {*[each[1:] for each in nsmallest(_CANDIDATES, best)], *firsts.values()}:
        found[number].append((place, passages[number].sentences[place]))
    return found


def cover(hits: Sequence[Hit], most: int) -> list[Hit]:
    """Up to `most` of the hits, each the one that adds most to those before it."""
    chosen: list[Hit] = []
    shared = [hit.shared for hit in hits]
    uncovered: set[str] = set().union(*shared)
    while uncovered and len(chosen) < most:
        gains = list(map(len, map(uncovered.intersection, shared)))
        chosen.append(hits[gains.index(max(gains))])
        uncovered -= chosen[-1].shared
    return chosen


def _split(text: str) -> Iterator[tuple[int, int]]:
    """The spans of a text's sentences. A very long one is cut into overlapping pieces that a model can read."""
    for start, end in sentence_spans(text):
        while end - start > _LONGEST_SENTENCE:
            limit = start + _LONGEST_SENTENCE
            cut = max(text.rfind(" ", limit - _OVERLAP, limit), 0) or limit
            yield start, cut
            start = max(text.find(" ", cut - _OVERLAP, cut), 0) or cut - _OVERLAP
        yield start, end
