"""Evidence as sentences, and the search for those that bear on a claim."""

from __future__ import annotations

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, MutableSequence, Sequence
from functools import lru_cache, partial
from heapq import nsmallest
from itertools import chain, islice, repeat
from operator import itemgetter, neg
from typing import Any, NamedTuple, TypeAlias

from guardrail.text import language as data
from guardrail.text.sentences import sentence_spans
from guardrail.text.text import Text, keeping_recent
from guardrail.text.words import root_of, split_humps, terms_of, words_of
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
    """One evidence text, read once and searched for each claim."""

    def __init__(self, text: str, *, splits_identifiers: bool = False) -> None:
        self.text = text
        self.splits_identifiers = splits_identifiers
        self.size = 0
        self._starts, self._ends = array("I"), array("I")
        spans = _split(text)
        opening = list(islice(spans, _CANDIDATES))
        self.guessed_language = data.guess_language(words_of(text[: opening[-1][1]]))
        self.language = self.guessed_language or data.DEFAULT
        is_short, kept = len(text) <= _LONGEST_KEPT, []
        places: defaultdict[str, MutableSequence[int]] = defaultdict(list if is_short else _compact)
        for start, end in chain(opening, spans):
            if not (sentence := self._read(start, end)).words:
                continue
            for term in set(sentence.terms):
                places[term].append(len(self._starts))
            self._starts.append(start)
            self._ends.append(end)
            self.size += len(sentence.terms)
            kept += [sentence] * is_short
        places.default_factory = None
        self.places = places
        """For each term, the sentences that have it."""
        self.sentences: Sequence[Text] = kept if is_short else _Excerpts(len(self._starts), self._read_again)

    def _read(self, start: int, end: int) -> Text:
        sentence = Text(" ".join(self.text[start:end].split()), self.language)
        if self.splits_identifiers:
            sentence.words = words_of(split_humps(sentence.raw))
        return sentence

    def _read_again(self, place: int) -> Text:
        return self._read(self._starts[place], self._ends[place])

    def verbatim(self, first: int, last: int) -> str:
        """The sentences from `first` to `last` as the text has them, with the indent of the first."""
        piece = self.text[self._starts[first] : self._ends[last]].rstrip()
        return piece[piece.rfind("\n", 0, len(piece) - len(piece.lstrip())) + 1 :]

    def has_same_root(self, term: str) -> bool:
        """Whether a term of it starts alike, as "Brazil" and "Brazilian" do. Stemmers keep such words apart."""
        return root_of(term) in self._roots

    @cached_property
    def _roots(self) -> set[str]:
        return {root_of(term) for term in self.places}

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
        if self._ends[last] - self._starts[first] > 2 * _LONGEST_SENTENCE + _OVERLAP:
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
