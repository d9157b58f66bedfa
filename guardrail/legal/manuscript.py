"""A manuscript's footnotes, each parsed once, with an index by which a short form finds its authority."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from guardrail.legal.authorities import CitedAuthority, Locator
from guardrail.legal.manual import form, listed, source
from guardrail.legal.markup import ITALIC
from guardrail.legal.passage import CitationText, blanked
from guardrail.text.language import words
from guardrail.text.patterns import pattern

_WORD = pattern(rf"[^\W_]++(?:[’'](?!{source('legal_prose.possessive')}\b)\w++)?")
_JOINT = form("cross_references.joint")
_IGNORED = (
    words("parentheticals.function_words") | words("parentheticals.links") | frozenset(listed("vocabulary.ignored"))
)
_MAX_COMPARED = 200


@lru_cache(maxsize=4096)
def name_words(text: str) -> tuple[str, ...]:
    """The words of a name, without case, accents, initials, and words that any name may have."""
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    found = (word.replace("’", "'") for word in _WORD.findall(text.casefold()))
    return tuple(word for word in found if len(word) > 1 and word not in _IGNORED)


def has_several_authors(name: str) -> bool:
    return _JOINT.search(name) is not None


def is_short_for(word: str, other: str) -> bool:
    """Whether one may abbreviate the other, as `nat'l` does `national`."""
    short, long = sorted((word.replace("'", ""), other.replace("'", "")), key=len)
    letters = iter(long)
    return short == long or (len(short) < len(long) - 1 and short[:2] == long[:2] and all(c in letters for c in short))


class Footnote(NamedTuple):
    number: int | None
    passage: CitationText
    targets: Mapping[int, int]
    """By its place in the plain text, the note that a cross-reference field points to."""


class FullCitation(NamedTuple):
    position: int
    """Of its footnote in the manuscript."""
    cited: CitedAuthority
    words: frozenset[str]
    authors: frozenset[str]
    """The words before its title."""
    short_names: tuple[frozenset[str], ...]
    is_joint: bool
    """Whether it has several authors."""

    def is_before(self, position: int, index: int) -> bool:
        return (self.position, self.cited.name_end) < (position, index)


class Manuscript:
    """Footnotes with rising numbers. Where the numbers start again, as in a book, each chapter is one."""

    def __init__(self, notes: Sequence[Footnote], *, body_cites: bool) -> None:
        self.notes = notes
        self.positions = {note.number: n for n, note in enumerate(notes) if note.number is not None}
        self.is_whole = list(self.positions) == list(range(1, len(self.positions) + 1))
        """False for an excerpt, whose references may lead to notes that are not here."""
        self.body_cites = body_cites
        """Whether the text above the notes, which is not read, may cite too."""
        self.has_every_citation = self.is_whole and not body_cites
        self.in_note: list[list[FullCitation]] = []
        self.by_locator: dict[tuple[str, str], list[tuple[FullCitation, Locator]]] = defaultdict(list)
        self.defined: dict[frozenset[str], FullCitation] = {}
        """Where *hereinafter* first gives each short name."""
        self._by_word: dict[str, list[FullCitation]] = defaultdict(list)
        self._named: dict[frozenset[str], list[FullCitation]] = {}
        self._own_words: dict[int, set[str]] = {}
        self._unparsed_words: dict[int, set[str]] = {}
        for position, note in enumerate(notes):
            self.in_note.append([_full(position, note.passage, c) for c in note.passage.authorities if c.is_full])
            for full in self.in_note[-1]:
                for name in filter(None, full.short_names):
                    self.defined.setdefault(name, full)
                for word in full.words:
                    self._by_word[word].append(full)
                for locator in full.cited.locators:
                    self.by_locator[locator.key].append((full, locator))

    def named(self, words: Iterable[str]) -> list[FullCitation]:
        """The full citations that this name fits, in order: by a short name, else by author, else by any words."""
        name = frozenset(words)
        if name not in self._named:
            rarest = min((self._by_word.get(word, []) for word in name), key=len, default=[])
            fitting = [full for full in rarest[:_MAX_COMPARED] if name <= full.words]
            by_author = [full for full in fitting if name in full.short_names or name <= full.authors]
            self._named[name] = by_author or fitting
        return self._named[name]

    def own_words(self, position: int) -> set[str]:
        """The words of a note, without the names that it only refers to."""
        if position not in self._own_words:
            passage = self.notes[position].passage
            names = [each.name for cited in passage.authorities for each in cited.references]
            self._own_words[position] = set(name_words(blanked(passage.text, names)))
        return self._own_words[position]

    def unparsed_words(self, position: int) -> set[str]:
        """The words of a note's clauses that look like citations and were not read as part of any."""
        if position not in self._unparsed_words:
            passage = self.notes[position].passage
            rest = blanked(passage.outline, [(cited.start, cited.end) for cited in passage.authorities])
            words = (word[0] for word in _WORD.finditer(rest) if passage.clauses.is_citation(word.start()))
            self._unparsed_words[position] = set(name_words(" ".join(words)))
        return self._unparsed_words[position]

    def place_of(self, fulls: Iterable[FullCitation]) -> str:
        numbers = [*dict.fromkeys(self.notes[full.position].number for full in fulls)]
        shown = [str(number) for number in numbers if number is not None][:5]
        return f"note{'s' * (len(shown) > 1)} {', '.join(shown)}" if shown else "an unnumbered note"


def chapters(notes: Sequence[Footnote]) -> list[list[Footnote]]:
    found: list[list[Footnote]] = [[]]
    last = 0
    for note in notes:
        if note.number == 1 and last > 1:
            found.append([])
        found[-1].append(note)
        last = note.number or last
    return found


def _full(position: int, passage: CitationText, cited: CitedAuthority) -> FullCitation:
    styles = passage.styles
    title = next((n for n in range(cited.start, cited.name_end) if styles[n] & ITALIC), cited.name_end)
    # The name of a collection that this work is in belongs to the note that cites the collection.
    end = min([cited.end, *(reference.name[0] for reference in cited.references)])
    short_names = tuple(frozenset(name_words(passage.text[start:stop])) for start, stop in cited.short_names)
    words = frozenset(name_words(passage.text[cited.start : end])).union(*short_names)
    authors = frozenset(name_words(passage.text[cited.start : min(title, end)]))
    is_joint = has_several_authors(passage.text[cited.start : min(title, end)].partition(",")[0])
    return FullCitation(position, cited, words, authors, short_names, is_joint)
