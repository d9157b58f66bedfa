"""A stretch of text as tokens, and what each can mean beside a number."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from itertools import accumulate
from typing import Any, TypeAlias

from guardrail._text.language import DEFAULT, by_language, pairs, words
from guardrail._text.patterns import UNSPACED, pattern
from guardrail._text.quantities.digits import NUMERAL
from guardrail._text.quantities.units import SPEEDS, SUFFIX_SCALES, SYMBOLS, UNITS, units_named
from guardrail._text.wordlists import listed, meanings

Roles: TypeAlias = Mapping[str, Any]
"""Such as {"unit": ..., "suffix": 1e6} for "m"."""

_TOKEN = pattern(rf"([A-Za-zß-öø-ÿ]++(?![^\W\d_{UNSPACED}])|{NUMERAL}|[^\W\d_{UNSPACED}]++|[^\s*_])")
_NO_ROLES: Roles = {}
_PLAIN_ROLES = {
    "numerals": """and_a_half one_and_a_half articles of positions ordinal_endings minus about over under about_after
        joiners labels parts_of counters""",
    "measures": "per each offsets declaring exceptions",
    "calendar": "morning afternoon morning_before afternoon_before clock noon midnight",
}
_SIGNS = {"per": "/ ／", "about": "~ ≈", "joiners": "- – — ~ ～ 〜 ×", "labels": "# § ¶"}
_LONGEST_PHRASE = 6


class _Phrase:
    """A phrase, and those that go on from it."""

    __slots__ = ("local", "longer", "roles")

    def __init__(self) -> None:
        self.roles: dict[str, Any] = {}
        self.local: dict[str, dict[str, Any]] = {}
        """By language, what it means only there."""
        self.longer: dict[str, _Phrase] = {}


class _Vocabulary:
    def __init__(self) -> None:
        self.symbols: dict[str, _Phrase] = {}
        self.words: dict[str, _Phrase] = {}
        self.last_tokens: set[str] = set()
        """Of the phrases that have several."""
        self.homographs = set(listed("numerals.homographs"))
        self.articles = {phrase for _, phrase in listed("numerals.articles")}
        self.clause_breaks: dict[str, set[str]] = {}
        for code, phrase in listed("reckoning.clause_breaks"):
            self.clause_breaks.setdefault(phrase, set()).add(code)
        self.function_words = words("terms.function_words") | words("terms.negations")
        self.languages: dict[str, set[str]] = {}
        """In which each word is a function word, or names a unit or month."""
        for code, entry_words in by_language("terms.function_words").items():
            for word in entry_words.split():
                self.languages.setdefault(word, set()).add(code)
        for code, phrase, role, value in _named():
            if role in ("unit", "month", "period") and (code, phrase) not in self.homographs:
                self.languages.setdefault(phrase, set()).add(code)
            entry = self._entry(self.words, phrase)
            roles = entry.local.setdefault(code, {}) if (code, phrase) in self.homographs else entry.roles
            roles.setdefault(role, value)
        for symbol, role, value in _signed():
            self._entry(self.symbols, symbol).roles[role] = value

    def _entry(self, entries: dict[str, _Phrase], phrase: str) -> _Phrase:
        *first, last = [phrase] if phrase.isalpha() and phrase < "\u0e00" else _TOKEN.findall(phrase)
        for token in first:
            entries = entries.setdefault(token, _Phrase()).longer
            self.last_tokens.add(last.lower())
        return entries.setdefault(last, _Phrase())


def _named() -> Iterator[tuple[str, str, str, Any]]:
    for table, roles in _PLAIN_ROLES.items():
        for role in roles.split():
            yield from ((code, phrase, role, True) for code, phrase in listed(f"{table}.{role}"))
    for key, role, read in (
        ("measures.units", "unit", cache(units_named)),
        ("measures.periods", "period", lambda name: UNITS[name][0]),
        ("numerals.scales", "scale", float),
        ("numerals.fractions", "fraction", int),
        ("numerals.multiples", "multiple", int),
        ("calendar.months", "month", int),
    ):
        yield from ((code, phrase, role, read(meaning)) for code, phrase, meaning in meanings(key))
    yield from (("", mark, "mark", part) for mark, part in pairs("calendar.marks").items())
    yield from (("", digit, "digit", int(value)) for digit, value in pairs("numerals.digits").items())


def _signed() -> Iterator[tuple[str, str, Any]]:
    yield from ((symbol, "unit", units_named(names)) for symbol, names in SYMBOLS.items())
    yield from ((symbol, "suffix", scale) for symbol, scale in SUFFIX_SCALES.items())
    yield from ((sign, role, True) for role, signs in _SIGNS.items() for sign in signs.split())
    for symbol, length in SPEEDS.items():
        yield symbol, "unit", UNITS[length]
        yield symbol, "rate", UNITS["hour"][0]


vocabulary = cache(_Vocabulary)


@cache
def writes_decimal_comma(language: str) -> bool:
    return bool(by_language("numerals.decimal_comma").get(language))


class Tokens:
    """Words, numerals and signs. An index out of range is an empty token, so that readers need not check."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._pieces = _TOKEN.split(text)
        self._offsets = list(accumulate(map(len, self._pieces)))
        self.written: list[str] = self._pieces[1::2]
        self.lowered = list(map(str.lower, self.written))
        self.count = len(self.written)
        self.vocabulary = vocabulary()
        self._phrases: dict[int, tuple[Roles, int]] = {}

    @cached_property
    def language(self) -> str:
        """Short texts have few function words, so the names of units and months count too."""
        votes = {DEFAULT: 0}
        for languages in filter(None, map(self.vocabulary.languages.get, set(self.lowered))):
            for code in languages:
                votes[code] = votes.get(code, 0) + 1
        most = max(votes.values())
        return DEFAULT if votes[DEFAULT] == most else min(code for code in votes if votes[code] == most)

    def start(self, index: int) -> int:
        return self._offsets[2 * index]

    def end(self, index: int) -> int:
        return self._offsets[2 * index + 1]

    def word(self, index: int) -> str:
        return self.lowered[index] if 0 <= index < self.count else ""

    def gap(self, index: int) -> str:
        """The white space and emphasis before a token."""
        return self._pieces[2 * index] if 0 < index < self.count else " "

    def is_content(self, index: int) -> bool:
        word = self.word(index)
        return word.isalpha() and word not in self.vocabulary.function_words

    def at(self, index: int) -> tuple[Roles, int]:
        """What the longest phrase from here can mean, and the index after it."""
        if (found := self._phrases.get(index)) is None:
            found = self._phrases[index] = self._phrase(index) if 0 <= index < self.count else (_NO_ROLES, index + 1)
        return found

    def _phrase(self, index: int) -> tuple[Roles, int]:
        roles, end = _NO_ROLES, index + 1
        if entry := self.vocabulary.words.get(self.lowered[index]):
            roles, end = self._longest(entry, self.lowered, index)
        if entry := self.vocabulary.symbols.get(self.written[index]):
            as_symbol, symbol_end = self._longest(entry, self.written, index)
            if as_symbol and symbol_end >= end:
                return {**roles, **as_symbol} if roles and symbol_end == end else as_symbol, symbol_end
        return roles, end

    def before(self, index: int) -> tuple[Roles, int]:
        """What the longest phrase that ends just before here can mean, and where it starts."""
        if index > 1 and self.lowered[index - 1] in self.vocabulary.last_tokens:
            for start in range(max(0, index - _LONGEST_PHRASE), index - 1):
                roles, end = self.at(start)
                if end == index:
                    return roles, start
        roles, end = self.at(index - 1)
        return roles if end == index else _NO_ROLES, index - 1

    def _longest(self, entry: _Phrase, tokens: list[str], index: int) -> tuple[Roles, int]:
        roles, end = _NO_ROLES, index + 1
        while True:
            index += 1
            if entry.local and (local := entry.local.get(self.language)):
                roles, end = {**entry.roles, **local}, index
            elif entry.roles:
                roles, end = entry.roles, index
            if index == self.count or not (longer := entry.longer.get(tokens[index])):
                return roles, end
            entry = longer
