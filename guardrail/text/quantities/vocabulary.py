"""A stretch of text as tokens, and what each can mean beside a number."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import accumulate, compress
from typing import Any, ClassVar, TypeAlias

from guardrail.text.language import DEFAULT, by_language, guess_language, listed, meanings, pairs, words
from guardrail.text.patterns import FIRST_UNSPACED, UNSPACED, pattern
from guardrail.text.quantities.quantity import SPEEDS, SUFFIX_SCALES, SYMBOLS, UNITS, units_named

Roles: TypeAlias = Mapping[str, Any]
"""Such as {"unit": ..., "suffix": 1e6} for "m"."""

# Korean joins its scales, units and particles to a number, so beside numbers it is read a syllable at a time.
_LETTER = rf"[^\W\d_{UNSPACED}\uac00-\ud7a3]"
_NUMERAL = (
    r"\d(?:(?<![\d,.]\d)\d{0,2}(?:[ \u00a0\u202f\u2009'’]\d{3}(?!\d))++(?:[.,]\d++)?|\d*+(?:[.,٫٬]\d++)*+)|[¼-¾⅐-⅞]"
)
_TOKEN = pattern(rf"([A-Za-zß-öø-ÿ]++(?!{_LETTER})|{_NUMERAL}|{_LETTER}++|[^\s*_])")
_NO_ROLES: Roles = {}
_PLAIN_ROLES = {
    "numerals": """and_a_half one_and_a_half articles of positions ordinal_endings minus about over under about_after
        joiners labels parts_of counters""",
    "measures": "per each offsets leave_a_price_its_period declaring exceptions",
    "calendar": "morning afternoon morning_before afternoon_before clock noon midnight",
}
_SIGNS = {"per": "/ ／", "about": "~ ≈", "joiners": "- – — ~ ～ 〜 ×", "labels": "# § ¶"}
_LONGEST_PHRASE = 6
_PAST_THE_ENDS = 32
"""More tokens than any reader looks beyond either end of a text."""
_NO_WORDS, _NO_GAPS = [""] * _PAST_THE_ENDS, [" "] * _PAST_THE_ENDS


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
        self.last_tokens: dict[str, set[str]] = {}
        """Of the phrases that have several, each with their first ones."""
        self.homographs = set(listed("numerals.homographs"))
        self.articles = {phrase for _, phrase in listed("numerals.articles")}
        self.clause_breaks: dict[str, set[str]] = {}
        for code, phrase in listed("arithmetic.clause_breaks"):
            self.clause_breaks.setdefault(phrase, set()).add(code)
        self.function_words = words("terms.function_words") | words("terms.negations")
        self.first_tokens: dict[str, set[str]] = {"per": set(), "period": set()}
        """Of the phrases that may have these roles."""
        for code, phrase, role, value in _named():
            entry = self._entry(self.words, phrase)
            roles = entry.local.setdefault(code, {}) if (code, phrase) in self.homographs else entry.roles
            roles.setdefault(role, value)
            if role in self.first_tokens:
                self.first_tokens[role].add(_TOKEN.findall(phrase)[0])
        for symbol, role, value in _signed():
            self._entry(self.symbols, symbol).roles[role] = value

    def _entry(self, entries: dict[str, _Phrase], phrase: str) -> _Phrase:
        *first, last = [phrase] if phrase.isalpha() and phrase < FIRST_UNSPACED else _TOKEN.findall(phrase)
        for token in first:
            entries = entries.setdefault(token, _Phrase()).longer
            self.last_tokens.setdefault(last.lower(), set()).add(first[0].lower())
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


class Tokens(dict[int, tuple[Roles, int]]):
    """Words, numerals and signs. An index out of range is an empty token, so that readers need not check.

    Readers ask for each token many times, so `at`, `word`, `space_before`, `start` and `end` are plain look-ups.
    """

    __slots__ = (
        "_language",
        "count",
        "end",
        "lowered",
        "space_before",
        "start",
        "text",
        "vocabulary",
        "word",
        "written",
    )

    def __init__(self, text: str) -> None:
        pieces = _TOKEN.split(text)
        offsets = list(accumulate(map(len, pieces)))
        self.text = text
        self.written: list[str] = pieces[1::2]
        self.lowered = list(map(str.lower, self.written))
        self.count = len(self.written)
        self.vocabulary = vocabulary()
        self.start: Callable[[int], int] = offsets[::2].__getitem__
        self.end: Callable[[int], int] = offsets[1::2].__getitem__
        self.word: Callable[[int], str] = (self.lowered + _NO_WORDS).__getitem__
        self.space_before: Callable[[int], str] = [" ", *pieces[2:-1:2], *_NO_GAPS].__getitem__
        """The white space and emphasis before a token."""
        self._language = ""

    at: ClassVar[Callable[[Tokens, int], tuple[Roles, int]]] = dict.__getitem__
    """What the longest phrase from here can mean, and the index after it."""

    @property
    def language(self) -> str:
        self._language = self._language or guess_language(self.lowered) or DEFAULT
        return self._language

    def is_content(self, index: int) -> bool:
        word = self.word(index)
        return word.isalpha() and word not in self.vocabulary.function_words

    def may_have(self, role: str, start: int, end: int) -> bool:
        """Whether a phrase with this role may open in this stretch."""
        return not self.vocabulary.first_tokens[role].isdisjoint(self.lowered[max(0, start) : end])

    def __missing__(self, index: int) -> tuple[Roles, int]:
        found = _NO_ROLES, index + 1
        if word := self.word(index):
            if entry := self.vocabulary.words.get(word):
                is_plain = not entry.local and self.word(index + 1) not in entry.longer
                found = (entry.roles, index + 1) if is_plain else self._longest(entry, self.lowered, index)
            if entry := self.vocabulary.symbols.get(self.written[index]):
                (roles, end), (as_symbol, symbol_end) = found, self._longest(entry, self.written, index)
                if as_symbol and symbol_end >= end:
                    found = {**roles, **as_symbol} if roles and symbol_end == end else as_symbol, symbol_end
        self[index] = found
        return found

    def before(self, index: int) -> tuple[Roles, int]:
        """What the longest phrase that ends just before here can mean, and where it starts."""
        if index > 1 and self.lowered[index - 1] in self.vocabulary.last_tokens:
            last, starts = self.lowered[index - 1], range(max(0, index - _LONGEST_PHRASE), index - 1)
            for start in compress(starts, map(self.vocabulary.last_tokens[last].__contains__, map(self.word, starts))):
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
