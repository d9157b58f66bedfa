"""Evidence as sentences, and the search for those that bear on a claim."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from heapq import nlargest
from typing import NamedTuple

from guardrail._text import language as data
from guardrail._text.patterns import pattern
from guardrail._text.terms import split_humps, terms_of, words_of

# The parser's sentence splitter is for answers, where a boundary decides a verdict. Here a wrong one costs little,
# and the text may be megabytes of web page or code. A line that goes on in lower case was only wrapped.
_BOUNDARY = pattern(r"""[.!?]["”’')\]]{0,3}+(?:\[\d{1,3}\]){0,5}+\s(?![ \t]{0,3}[a-z])|[。！？।]|\n(?![a-z])""")
_ABBREVIATIONS = data.words("terms.abbreviations")
_LAST_WORD = pattern(r"[A-Za-z]+\Z")
_LONGEST_SENTENCE = 500
_OVERLAP = 100
_CANDIDATES = 40
_ROOT = 4
_QUOTED_SHARE = 0.15


class Excerpt(NamedTuple):
    text: str
    words: list[str]
    terms: list[str]


class Passage:
    """One evidence text, read once and searched for each claim."""

    def __init__(self, text: str, *, splits_identifiers: bool = False) -> None:
        self.text = text
        self.splits_identifiers = splits_identifiers
        self.sentences: list[Excerpt] = []
        self.places: dict[str, list[int]] = defaultdict(list)
        """For each term, the sentences that have it."""
        self._pieces: list[str] = []
        read = [(piece, words_of(split_humps(piece) if splits_identifiers else piece)) for piece in _split(text)]
        self.language = data.language_of(word for _, words in read[:_CANDIDATES] for word in words)
        for piece, words in read:
            if words:
                terms = terms_of(words, self.language)
                for term in set(terms):
                    self.places[term].append(len(self.sentences))
                self.sentences.append(Excerpt(" ".join(piece.split()), words, terms))
                self._pieces.append(piece)
        self.size = sum([len(sentence.terms) for sentence in self.sentences])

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
        start = self.text.find(self._pieces[first])
        end = self.text.find(self._pieces[last], start) + len(self._pieces[last])
        return self.text[start:end] if end - start <= 2 * _LONGEST_SENTENCE + _OVERLAP else self._pieces[hits[0].place]


class Hit(NamedTuple):
    passage: int
    place: int
    sentence: Excerpt
    shared: set[str]


def search(terms: Sequence[str], passages: Sequence[Passage]) -> list[Hit]:
    """The sentences that share most with `terms`, best first. Each term that the evidence has is in one of them."""
    wanted = set(terms)
    counts: Counter[tuple[int, int]] = Counter()
    firsts: dict[str, tuple[int, int]] = {}
    for number, passage in enumerate(passages):
        for term in wanted & passage.places.keys():
            places = passage.places[term]
            firsts.setdefault(term, (number, places[0]))
            counts.update([(number, place) for place in places])
    best = nlargest(_CANDIDATES, counts, key=lambda at: (counts[at], -at[0], -at[1]))
    hits = []
    for number, place in {*best, *firsts.values()}:
        sentence = passages[number].sentences[place]
        hits.append(Hit(number, place, sentence, wanted.intersection(sentence.terms)))
    return sorted(hits, key=lambda hit: (-len(hit.shared), len(hit.sentence.terms), hit.passage, hit.place))


def cover(hits: Sequence[Hit], most: int) -> list[Hit]:
    """Up to `most` of the hits, each the one that adds most to those before it."""
    chosen: list[Hit] = []
    covered: set[str] = set()
    while hits and len(chosen) < most:
        gains = [len(hit.shared - covered) for hit in hits]
        if not max(gains):
            break
        chosen.append(hits[gains.index(max(gains))])
        covered |= chosen[-1].shared
    return chosen


def _split(text: str) -> Iterator[str]:
    start = 0
    for boundary in _BOUNDARY.finditer(text):
        at = boundary.start()
        word = _LAST_WORD.search(text[max(0, at - 8) : at]) if boundary[0] == ". " else None
        if word and (len(word[0]) == 1 or word[0].lower() in _ABBREVIATIONS):
            continue
        yield from _windows(text, start, boundary.end())
        start = boundary.end()
    yield from _windows(text, start, len(text))


def _windows(text: str, start: int, end: int) -> Iterator[str]:
    """Text without sentence ends is read in overlapping pieces, so that none of it is out of a model's reach."""
    while end - start > _LONGEST_SENTENCE:
        limit = start + _LONGEST_SENTENCE
        cut = max(text.rfind(" ", limit - _OVERLAP, limit), 0) or limit
        yield text[start:cut].strip()
        start = max(text.find(" ", cut - _OVERLAP, cut), 0) or cut - _OVERLAP
    yield text[start:end].strip()
