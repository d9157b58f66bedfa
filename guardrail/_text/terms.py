"""Text as terms: its words without case, typography or inflection, so that "Shipped" meets "shipping"."""

from __future__ import annotations

import unicodedata
from contextlib import suppress
from functools import cache

from guardrail._text import language as data
from guardrail._text.patterns import UNSPACED, pattern

NOT = "¬"
"""The one term for every negation, so that "never ships" meets "doesn't ship"."""

_NEGATING = pattern(data.phrases("terms.negating"))
_NEGATION = f" {data.by_language('terms.negations')[data.DEFAULT].split()[0]}"
_FALSE_NEGATION = pattern(data.phrases("terms.false_negations"))
_MAY_NEGATE = pattern(data.phrases("terms.negation_signs"))
_WORD = pattern(rf"\d++(?:[.,]\d++)*+|[{UNSPACED}%]|(?:[^\W\d_{UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])++")
_ASCII_WORD = pattern(r"[a-z]++|\d++(?:[.,]\d++)*+|%")
_LETTERS_ONLY = bytes(c if chr(c).islower() else ord("0" if chr(c) in "0123456789%" else " ") for c in range(256))
"""A zero stands for any part of a figure. Most sentences have none, and part much more quickly this way."""
_INVISIBLE = pattern(r"[\u00ad\u200b-\u200f\u2060\ufeff]")
_ACCENT = pattern(r"[\u0300-\u036f]")
_HUMP = pattern(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_MAX_REMEMBERED = 50_000
_LONGEST_WORD = 40


def words_of(text: str) -> list[str]:
    """In lower case. Identifiers part at dots and underscores, as all words do."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).replace("’", "'")
    text = text.lower()
    if _MAY_NEGATE.search(text):
        text = _FALSE_NEGATION.sub(" ", _NEGATING.sub(_NEGATION, text))
    if not text.isascii():
        return _WORD.findall(text)
    letters = text.encode().translate(_LETTERS_ONLY)
    return _ASCII_WORD.findall(text) if b"0" in letters else letters.decode().split()


def terms_of(words: list[str], language: str = data.DEFAULT) -> list[str]:
    """Without the function words."""
    return list(filter(None, map(_terms_in(language).__getitem__, words)))


def listed_terms(key: str) -> frozenset[str]:
    """The terms of a list of words in the language files."""
    return frozenset(term for code, entry in data.by_language(key).items() for term in terms_of(entry.split(), code))


def split_humps(text: str) -> str:
    """ "parseHTTPHeader" becomes "parse HTTP Header"."""
    return _HUMP.sub(" ", text)


class _Terms(dict[str, str]):
    """One language's term for each word, worked out when it is first met."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._stemmer: str | None = data.by_language("terms.stemmer").get(language)
        self._function_words = data.words("terms.function_words", language)
        self._irregular = data.pairs("terms.irregular", language)
        # Scripts cannot be mistaken for one another, so a negation in any other counts too.
        foreign = {word for word in data.words("terms.negations") if word > "\u0370"}
        self._negations = data.words("terms.negations", language) | foreign

    def __missing__(self, word: str) -> str:
        if len(word) >= _LONGEST_WORD:
            return word
        if len(self) >= _MAX_REMEMBERED:
            self.clear()
        term = self[word] = self._term(word)
        return term

    def _term(self, word: str) -> str:
        if word in self._negations:
            return NOT
        if word in self._function_words:
            return ""
        if word[0].isdigit():
            digits = word.replace(",", "")
            return digits.rstrip("0").rstrip(".") if digits.count(".") == 1 else digits.lstrip("0") or "0"
        if not self._stemmer:
            return word
        from snowballstemmer import stemmer
        from text_to_num import text2num

        with suppress(ValueError):
            if 1 < (value := text2num(word, self._language)) < 100:  # "one" is too often a pronoun
                return str(value)
        # A stemmer keeps state, so threads cannot share one.
        stem: str = stemmer(self._stemmer).stemWord(self._irregular.get(word, word))
        return (
            stem
            if stem.isascii()
            else unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", stem)))
        )


_terms_in = cache(_Terms)
