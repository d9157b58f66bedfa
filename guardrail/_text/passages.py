"""Evidence as sentences, and the search for those that bear on a claim."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, MutableSequence, Sequence
from functools import cached_property, lru_cache, partial
from heapq import nsmallest
from itertools import chain, islice, pairwise, repeat
from operator import itemgetter, neg
from typing import Any, NamedTuple, TypeAlias

from guardrail._text import language as data
from guardrail._text.patterns import pattern
from guardrail._text.recent import keeping_recent
from guardrail._text.terms import split_humps, terms_of, words_of

# The parser's sentence splitter is for answers, where a boundary decides a verdict. Here a wrong one costs little,
# and the text may be megabytes of web page or code. A line that goes on in lower case was only wrapped.
_BOUNDARY = pattern(
    r"[.!?。！？।\n](?:(?<=[。！？।])|(?<=\n)(?![a-z])"
    r"""|(?<=[.!?])["”’')\]]{0,3}+(?:\[\d{1,3}\]){0,5}+\s(?![ \t]{0,3}[a-z]))"""
)
_ABBREVIATIONS = data.words("terms.abbreviations")
_LAST_WORD = pattern(r"[A-Za-z]+")
"""Read backwards."""
_JSON_START = pattern(r"""\s*+[\[{][\s\[{]*+["']""")
_JSON_TOKEN = pattern(r'"(?:[^"\\]++|\\.)*+"|[\[\]{},]')
_LONGEST_RECORD = 300
_DEEPEST_CUT = 8
_LONGEST_SENTENCE = 500
_OVERLAP = 100
_CANDIDATES = 40
_ROOT = 4
_QUOTED_SHARE = 0.15
_LONGEST_KEPT = 8_000
_MOST_KEPT = 256

_Place: TypeAlias = tuple[int, int]
_compact = partial(array, "I")
_new_tuple = tuple.__new__


class Excerpt(NamedTuple):
    text: str
    words: list[str]
    terms: list[str]


class _Excerpts(Sequence[Excerpt]):
    """The sentences of a long text, read again when asked for. Kept, they would take thirty times its size."""

    def __init__(self, count: int, read: Callable[[int], Excerpt]) -> None:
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
        read = ((start, end, self._words(start, end)) for start, end in _split(text))
        opening = list(islice(read, _CANDIDATES))
        self.language = data.language_of(chain.from_iterable([words for _, _, words in opening]))
        is_short, kept = len(text) <= _LONGEST_KEPT, []
        places: defaultdict[str, MutableSequence[int]] = defaultdict(list if is_short else _compact)
        for place, (start, end, words) in enumerate(filter(itemgetter(2), chain(opening, read))):
            terms = terms_of(words, self.language)
            for term in set(terms):
                places[term].append(place)
            self._starts.append(start)
            self._ends.append(end)
            self.size += len(terms)
            if is_short:
                kept.append(_new_tuple(Excerpt, (" ".join(text[start:end].split()), words, terms)))
        places.default_factory = None
        self.places = places
        """For each term, the sentences that have it."""
        self.sentences: Sequence[Excerpt] = kept if is_short else _Excerpts(len(self._starts), self._excerpt)

    def _words(self, start: int, end: int) -> list[str]:
        piece = self.text[start:end]
        return words_of(split_humps(piece) if self.splits_identifiers else piece)

    def _excerpt(self, place: int) -> Excerpt:
        start, end = self._starts[place], self._ends[place]
        words = self._words(start, end)
        return Excerpt(" ".join(self.text[start:end].split()), words, terms_of(words, self.language))

    def verbatim(self, first: int, last: int) -> str:
        """The sentences from `first` to `last` as the text has them, with the indent of the first."""
        piece = self.text[self._starts[first] : self._ends[last]].rstrip()
        return piece[piece.rfind("\n", 0, len(piece) - len(piece.lstrip())) + 1 :]

    def has_kin_of(self, term: str) -> bool:
        """Whether a term of it starts alike, as "Brazil" and "Brazilian" do. Stemmers keep such words apart."""
        return term[:_ROOT] in self._roots

    @cached_property
    def _roots(self) -> set[str]:
        return {term[:_ROOT] for term in self.places}

    def quote_for(self, claim: str, found: str | None = None) -> str:
        """What backs the claim best, as the text has it, or nothing. `found` is a support check's own choice."""
        terms = set(terms_of(words_of(claim), self.language))
        hits = cover(search(list(terms), [self]), 2)
        is_other = found and (not hits or found != hits[0].sentence.text)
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
    sentence: Excerpt
    shared: set[str]


def search(terms: Sequence[str], passages: Sequence[Passage]) -> list[Hit]:
    """The sentences that share most with `terms`, best first. Each term that the evidence has is in one of them."""
    wanted = set(terms)
    is_few = sum([len(passage.sentences) for passage in passages]) <= _CANDIDATES
    likeliest = None if is_few else _likeliest(wanted, passages)
    ranked = [
        (-len(shared), len(sentence.terms), _new_tuple(Hit, (number, place, sentence, shared)))
        for number, passage in enumerate(passages)
        for place, sentence in (enumerate(passage.sentences) if likeliest is None else likeliest[number])
        if (shared := wanted.intersection(sentence.terms))
    ]
    ranked.sort()
    return list(map(itemgetter(2), ranked))


def _likeliest(wanted: set[str], passages: Sequence[Passage]) -> dict[int, list[tuple[int, Excerpt]]]:
    """By passage, each after its place."""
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
    """Text without sentence ends is read in overlapping pieces, so that none of it is out of a model's reach."""
    start = 0
    for end in _json_ends(text) if _JSON_START.match(text) else chain(_ends(text, 0, len(text)), [len(text)]):
        while end - start > _LONGEST_SENTENCE:
            limit = start + _LONGEST_SENTENCE
            cut = max(text.rfind(" ", limit - _OVERLAP, limit), 0) or limit
            yield start, cut
            start = max(text.find(" ", cut - _OVERLAP, cut), 0) or cut - _OVERLAP
        yield start, end
        start = end


def _json_ends(text: str) -> Iterator[int]:
    """JSON is cut into records, a long record into its fields, and a long field into sentences."""
    commas: defaultdict[int, list[int]] = defaultdict(list)
    level = 0
    for token in _JSON_TOKEN.finditer(text):
        level += (token[0] in "[{") - (token[0] in "]}")
        if token[0] == ",":
            commas[level].append(token.end())

    def cut(start: int, end: int, depth: int) -> Iterator[int]:
        if end - start <= _LONGEST_RECORD:
            yield end
        elif depth > _DEEPEST_CUT:
            yield from (*_ends(text, start, end), end)
        else:
            inside = commas[depth][bisect_right(commas[depth], start) : bisect_left(commas[depth], end)]
            for member in pairwise([start, *inside, end]):
                yield from cut(*member, depth + 1)

    return cut(0, len(text), 1)


def _ends(text: str, start: int, end: int) -> Iterator[int]:
    for boundary in _BOUNDARY.finditer(text, start, end):
        at = boundary.start()
        word = _LAST_WORD.match(text[max(0, at - 8) : at][::-1]) if boundary[0] == ". " else None
        if not word or (len(word[0]) > 1 and word[0][::-1].lower() not in _ABBREVIATIONS):
            yield boundary.end()
