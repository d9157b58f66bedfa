"""The tokeniser, and the stems of its words.

Only the reader of quantities has tokens of its own, since it needs numerals with spaces in them, and every sign.
"""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from guardrail.text import language as data
from guardrail.text.patterns import FIRST_UNSPACED, LAST_UNSPACED, UNSPACED, pattern
from guardrail.types.caching import WordCache

NOT = "¬"
"""The one term for every negation, so that "never ships" meets "doesn't ship"."""

# A number, a character of a script without spaces, or a run of letters with the combining marks that belong to it.
# Plain Latin letters come first, as they match in half the time.
_WORD = (
    rf"[A-Za-z]++(?![^\x00-\x7f])|\d++(?:[.,]\d++)*+|[{UNSPACED}%]"
    rf"|(?:[^\W\d_{UNSPACED}]++|[\u0900-\u0963\u0970-\u0dff])++"
)
_MARK = r"[,;:()—–!?、。$€£¥]|[.-](?= )(?<!\.\w\.)"
_WORDS, _WORDS_AND_MARKS = pattern(f" ?+({_WORD})"), pattern(f" ?+({_WORD}|{_MARK})")
_UNSPACED_PAIR = pattern(f"(?=([{UNSPACED}]{{2}}))")
_CONTRACTED = {
    short.replace("_", " "): full.replace("_", " ") for short, full in data.pairs("terms.contractions").items()
}
_CONTRACTION = pattern("|".join(re.escape(short) + r"\b" for short in sorted(_CONTRACTED, key=len, reverse=True)))
_FALSE_NEGATION = pattern(data.phrases("terms.false_negations"))
_INVISIBLE = pattern(r"[\u00ad\u200b-\u200f\u2060\ufeff]")
_ACCENT = pattern(r"[\u0300-\u036f]")
_HUMP = pattern(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LONGEST_WORD = 40
_ROOT = 5


class Token(NamedTuple):
    word: str
    """In lower case."""
    start: int
    end: int


def tokens_of(text: str) -> list[Token]:
    return [Token(found[1].lower(), *found.span(1)) for found in _WORDS.finditer(text)]


def normalized(text: str) -> str:
    """The text in lower case, without typographic variants and invisible characters."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).replace("’", "'")
    return text.lower()


def folded(text: str) -> str:
    """The text without case and accents."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text))).casefold()


def written_words(text: str) -> list[str]:
    """The words and numbers in lower case, and otherwise as they stand."""
    return _WORDS.findall(normalized(text))


def words_of(text: str, *, with_marks: bool = False) -> list[str]:
    """The words and numbers in lower case, with "doesn't" as "does not", and without a "not" that denies nothing.

    `with_marks` adds the punctuation between clauses, and currency signs.
    """
    text = normalized(text)
    if "'" in text or "not" in text:
        text = _CONTRACTION.sub(lambda short: _CONTRACTED[short[0]], text)
    if "no" in text:
        text = _FALSE_NEGATION.sub(" ", text)
    return (_WORDS_AND_MARKS if with_marks else _WORDS).findall(text)


def has_words(text: str, start: int, end: int) -> bool:
    return _WORDS.search(text, start, end) is not None


def split_humps(text: str) -> str:
    """Part the words of an identifier, so that "parseHTTPHeader" becomes "parse HTTP Header"."""
    return _HUMP.sub(" ", text)


@cache
def function_words(language: str | None = None) -> frozenset[str]:
    """The function words of one language, or of all."""
    return data.words("terms.function_words", language)


@cache
def negations(language: str | None = None) -> frozenset[str]:
    """The negations of one language, or of all. Those of other scripts always count, as they cannot be mistaken."""
    in_other_scripts = {word for word in data.words("terms.negations") if word > "\u0370"}
    return data.words("terms.negations", language) | in_other_scripts


def terms_of(words: list[str], language: str = data.DEFAULT) -> list[str]:
    """The stems of the words that carry content, so that "Shipped" meets "shipping"."""
    return list(filter(None, map(_terms_in(language).__getitem__, words)))


def listed_terms(key: str) -> frozenset[str]:
    """The terms of a list of words in the language files."""
    return frozenset(term for code, entry in data.by_language(key).items() for term in terms_of(entry.split(), code))


def root_of(word: str) -> str:
    """The start of a word. Unlike a stem, it needs no known language, and it joins "Brazil" and "Brazilian"."""
    return word if word[0].isdecimal() else (word.removesuffix("s") or word)[:_ROOT]


def content_roots(text: str) -> frozenset[str]:
    """The roots of a text's content words. A script without spaces gives each pair of characters."""
    roots = frozenset(filter(None, map(_CONTENT_ROOTS.__getitem__, _WORDS.findall(text))))
    return roots if text.isascii() else roots.union(filter(function_words().isdisjoint, _UNSPACED_PAIR.findall(text)))


def _content_root(written: str) -> str:
    word = written.lower()
    if word == "%" or FIRST_UNSPACED <= word <= LAST_UNSPACED:
        return ""
    is_label = len(written) == 1 and written.isupper()  # as in "Zone A"
    return root_of(word) if is_label or word not in function_words() else ""


_CONTENT_ROOTS = WordCache(_content_root)


@cache
def _terms_in(language: str) -> WordCache[str]:
    return WordCache(partial(_term, language=language))


def _term(word: str, language: str) -> str:
    if len(word) > _LONGEST_WORD:
        return word
    if word in negations(language):
        return NOT
    if word in function_words(language):
        return ""
    if word[0].isdigit():
        digits = word.replace(",", "")
        return digits.rstrip("0").rstrip(".") if digits.count(".") == 1 else digits.lstrip("0") or "0"
    algorithm, irregular = _stemming(language)
    if not algorithm:
        return word
    from Stemmer import Stemmer
    from text_to_num import text2num

    if word.startswith(number_starts().get(language, ())):
        with suppress(ValueError):
            if 1 < (value := text2num(word, language)) < 100:  # "one" is too often a pronoun
                return str(value)
    # A stemmer keeps state, so threads cannot share one.
    return folded(Stemmer(algorithm, 0).stemWord(irregular.get(word, word)))


@cache
def _stemming(language: str) -> tuple[str | None, dict[str, str]]:
    return data.by_language("terms.stemmer").get(language), data.pairs("terms.irregular", language)


@cache
def number_starts() -> dict[str, tuple[str, ...]]:
    """For each language, how its words for numbers begin."""
    return {code: tuple(entry.split()) for code, entry in data.by_language("numerals.starts").items()}
