"""Finding the passages for a question with SQLite's FTS5, and answering from them with no model.

This ranks a whole corpus, so its words are cut as FTS5 cuts them. `text.passages` instead finds the few sentences of
one call's evidence that together cover a claim.
"""

from __future__ import annotations

import os
import sqlite3
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from itertools import chain, count, pairwise, zip_longest
from threading import Lock

from guardrail.engine.conversation import Message
from guardrail.io.files import Path
from guardrail.loading.corpus import read_corpus
from guardrail.reading.fixed_sentences import FixedSentences
from guardrail.reading.markdown import MarkdownReader
from guardrail.reading.markers import MarkerReader
from guardrail.text import language
from guardrail.text.patterns import UNSPACED, pattern
from guardrail.types.errors import InputError, LimitExceeded
from guardrail.types.evidence import Evidence, EvidenceLike, read_item

_UNSPACED = pattern(rf"[{UNSPACED}]")
_WORD = pattern(r"(?:[^\W_]|[\u0300-\u036f\u0900-\u0963\u0970-\u0dff])+")
# A flag, or a name with a dot, an underscore or a hyphen in it.
_IDENTIFIER = pattern(r"(?<![\w-])(?:--?[^\W\d_][\w-]*+|[^\W\d]\w*+(?:[.-]\w++)++|[^\W_]*+_\w++)")
_FILE_NAME = pattern(r"^[^:]*\.\w{2,8}(?:, page \d+)?(?:: |$)")
_INDENTATION = pattern(r"(?m)^[ \t]+")
_MAX_TERMS = 64
_LONGEST_QUESTION = 20_000
_LONGEST_READ = 100_000
_TITLE_WEIGHT = 3
_PAIR_WEIGHTS = {'"{} {}"': 0.3, 'NEAR("{}" "{}", 8)': 0.2}


class Retriever:
    """Searches documents or passages, as `wrap(client, retriever=Retriever("handbook/"))`.

    `corpus` is a path that `--evidence` would take, or passages in any shape of evidence. A call gives the best `top`
    of them, best first. The index is built once, in memory, and any number of threads may ask it.
    """

    def __init__(self, corpus: Path | EvidenceLike, *, top: int = 8) -> None:
        if type(top) is not int or top < 1:
            raise InputError(f"top is {top!r}; give the number of passages to find, from 1")
        self._index = PassageIndex(read_corpus(corpus) if isinstance(corpus, str | os.PathLike) else _passages(corpus))
        self._top = top

    def __call__(self, question: str, messages: Sequence[Message] = ()) -> list[Evidence]:
        """Find the passages for a question. `messages` is the conversation that ends with it.

        A follow-up such as "And on Sundays?" names no subject, so the question before it is searched for too.
        """
        earlier = [message["content"] for message in messages[:-1] if message["role"] == "user"]
        return self._best(question, *(f"{question}\n{before}" for before in earlier[-1:]))

    def _best(self, *queries: str) -> list[Evidence]:
        in_turn = chain.from_iterable(zip_longest(*(self._index.rank(query, self._top) for query in queries)))
        # What fits whole goes whole, since a question may share no word with the passage that answers it.
        rest = self._index.items if len(self._index.items) <= self._top else ()
        return list(dict.fromkeys(chain(filter(None, in_turn), rest)))[: self._top]


def _passages(given: EvidenceLike) -> list[Evidence]:
    """Passages with lasting IDs. Unlike one call's evidence, a corpus has no limit of size."""
    if isinstance(given, Mapping):
        given = [replace(read_item(item, repr(name)), id=str(name)) for name, item in given.items()]
    items = [read_item(item, place) for place, item in enumerate(given, 1)]
    taken = {item.id for item in items}
    free = (number for number in map(str, count(1)) if number not in taken)
    return [item if item.id else replace(item, id=next(free)) for item in items]


class PassageIndex:
    """Built once, in memory. Any number of threads may ask it."""

    def __init__(self, items: Iterable[Evidence]) -> None:
        self.items = tuple(items)
        self._lock = Lock()
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        rows = ((place, _indexed(item.title or ""), _indexed(item.text)) for place, item in enumerate(self.items))
        with self._database as database:
            database.execute(
                "CREATE VIRTUAL TABLE texts USING fts5(title, text, content='', tokenize='porter unicode61')"
            )
            database.executemany("INSERT INTO texts(rowid, title, text) VALUES (?, ?, ?)", rows)

    def rank(self, question: str, top: int = 8) -> list[Evidence]:
        """The best of the items that share a word with the question, by BM25.

        An identifier counts as its words, again as a whole, and once more in a title, where it is being defined.
        Words that follow each other in the question add a little where they stand together, or near each other.
        """
        words, identifiers = search_terms(question), _identifiers(question[:_LONGEST_QUESTION])[:_MAX_TERMS]
        # A term is only letters and digits, and is quoted, so that a question cannot be read as query syntax.
        scores = self._scores([*(f'"{t}"' for t in (*words, *identifiers)), *(f'title: "{t}"' for t in identifiers)])
        for form, weight in _PAIR_WEIGHTS.items():
            for place, score in self._scores([form.format(*pair) for pair in pairwise(words)]).items():
                scores[place] += weight * score
        return [self.items[place] for place in nlargest(top, scores, key=scores.__getitem__)]

    def _scores(self, alternatives: list[str]) -> dict[int, float]:
        """By place in `items`, and in their order, the score of each that matches any of these FTS5 queries."""
        if not alternatives:
            return {}
        query = "SELECT rowid, -bm25(texts, ?, 1) FROM texts WHERE texts MATCH ? ORDER BY rowid"
        with self._lock:
            return dict(self._database.execute(query, [_TITLE_WEIGHT, " OR ".join(alternatives)]))

    def terms_in(self, terms: list[str]) -> list[set[str]]:
        """For each of `items`, those of the terms that it has."""
        found = [set[str]() for _ in self.items]
        for term in terms:
            for place in self._scores([f'"{term}"']):
                found[place].add(term)
        return found


def _indexed(text: str) -> str:
    return " ".join([_spaced(text), *_identifiers(text)])


def _identifiers(text: str) -> list[str]:
    """Each identifier as one term that FTS5 neither cuts nor stems."""
    return [f"{name.lower().encode().hex()}0" for name in _IDENTIFIER.findall(text)]


def search_terms(question: str) -> list[str]:
    words = dict.fromkeys(_WORD.findall(_spaced(question[:_LONGEST_QUESTION].lower())))
    code = language.guess_language(list(words)) or language.DEFAULT
    left_out = language.words("terms.function_words", code) | language.words("retrieval.asking", code)
    return [word for word in words if word not in left_out][:_MAX_TERMS]


def _spaced(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", text.encode("utf-8", "replace").decode())


@dataclass(frozen=True)
class ExtractiveAnswerer:
    """Quotes the sentence that best covers the question, or refuses if none covers most of it."""

    items: Sequence[Evidence]
    question: str
    refusal: str
    model_name = "built-in extractive answerer"

    def __call__(self, messages: object = None) -> str:
        terms = search_terms(self.question)
        sentences = [(place, text) for place, item in enumerate(self.items) for text in self._sentences(item)]

        def terms_in(texts: Iterable[str]) -> list[set[str]]:
            return PassageIndex(Evidence("", text) for text in texts).terms_in(terms)

        in_item = PassageIndex(self.items).terms_in(terms)
        in_title = terms_in(item.title or "" for item in self.items)
        in_heading = terms_in(_FILE_NAME.sub("", item.title or "") for item in self.items)
        unknown = set(terms).difference(*in_item)
        scores = {}
        for (place, text), own in zip(sentences, terms_in(text for _, text in sentences), strict=True):
            covered, missing = own | in_heading[place], set(terms) - own - in_title[place]
            # A word that the evidence lacks altogether is likely to be what the question is about, so it counts twice.
            is_enough = len(covered) > len(missing) + len(unknown)
            if own and is_enough and not self._narrows(set(terms) - in_item[place], covered):
                has_figure = any(map(str.isdecimal, text))
                scores[place, text] = -len(missing), len(in_heading[place]), len(own), has_figure
        if not scores:
            return self.refusal
        place, text = max(scores, key=scores.__getitem__)
        return f"“{text.replace('“', '‘').replace('”', '’')}” [{self.items[place].id}]"

    def _narrows(self, absent: set[str], covered: set[str]) -> bool:
        """Whether a word that the passage lacks stands right before one that it has, as in "parental leave"."""
        words = self.question[:_LONGEST_QUESTION].lower().split()
        return any(word in absent and after.strip("?!.,") in covered for word, after in pairwise(words))

    def _sentences(self, item: Evidence) -> list[str]:
        reader = MarkdownReader(MarkerReader({}), FixedSentences(self.refusal))
        try:
            segments = reader.feed(_INDENTATION.sub("", item.text[:_LONGEST_READ]), is_final=True)
        except LimitExceeded:  # the gate would block a quotation of it for the same reason
            return []
        return [" ".join(segment.claim.text.split()) for segment in segments if segment.claim.needs_citation]
