"""What is known about each language, read from languages/CODE.toml by code that names none.

A key such as "terms.negations" is a table and an entry. A language that lacks it adds nothing.
"""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any

from guardrail.text.patterns import FIRST_UNSPACED

DEFAULT = "en"
"""Assumed where a text gives no sign of its language."""

_FOLDER = os.path.join(os.path.dirname(__file__), "languages")

_COMMON_WORDS = ("terms.function_words", "terms.negations", "intent.words")
_WORDS_TO_TELL = 250
_REFERENCE = re.compile(r"\{([a-z_]+\.[a-z_]+)\}")


@cache
def _languages() -> dict[str, dict[str, Any]]:
    languages: dict[str, dict[str, Any]] = {DEFAULT: {}}
    for name in sorted(os.listdir(_FOLDER)):
        with open(os.path.join(_FOLDER, name), "rb") as file:
            languages[name.removesuffix(".toml")] = tomllib.load(file)
    return languages


def by_language(key: str) -> dict[str, Any]:
    """The entry as each language writes it, by language code."""
    table, _, entry = key.partition(".")
    found = {code: data[table][entry] for code, data in _languages().items() if entry in data.get(table, ())}
    if not found:
        raise KeyError(f"no file in {_FOLDER} has {key}")
    return found


def _entries(key: str, language: str | None) -> Iterable[tuple[str, Any]]:
    return [(code, entry) for code, entry in by_language(key).items() if language in (None, code)]


def words(key: str, language: str | None = None) -> frozenset[str]:
    """An entry that lists words between spaces: one language's, or those of all."""
    return frozenset([word for _, entry in _entries(key, language) for word in entry.split()])


def pairs(key: str, language: str | None = None) -> dict[str, str]:
    """An entry that lists `word:value` between spaces."""
    return dict([pair.rsplit(":", 1) for _, entry in _entries(key, language) for pair in entry.split()])


def phrases(key: str, language: str | None = None) -> str:
    """An entry with a regular expression on each line, as one group that matches any of them.

    `{table.entry}` in a line stands for that entry of the same language.
    """
    choices = [
        _REFERENCE.sub(lambda name, code=code: phrases(name[1], code), line.strip())  # type: ignore[misc]
        for code, entry in _entries(key, language)
        for line in entry.splitlines()
        if line.strip()
    ]
    return f"(?:{'|'.join(choices) or '(?!)'})"


def spelled_out(entry: str) -> Iterator[str]:
    """The phrases of an entry in which `_` is a space, and "day/s" stands for "day" and "days"."""
    for phrase in entry.split():
        stem, *endings = phrase.replace("_", " ").split("/")
        yield stem
        for ending in endings:
            yield stem + ending


def listed(key: str) -> Iterator[tuple[str, str]]:
    """Each phrase after its language."""
    return ((code, phrase) for code, entry in by_language(key).items() for phrase in spelled_out(entry))


def meanings(key: str) -> Iterator[tuple[str, str, str]]:
    """The language, phrase and meaning, from an entry with `meaning: phrases` on each line."""
    for code, entry in by_language(key).items():
        for line in entry.splitlines():
            meaning, _, phrases = line.partition(": ")
            for phrase in spelled_out(phrases):
                yield code, phrase, meaning


@cache
def any_of(key: str, language: str | None = None) -> re.Pattern[str]:
    """Finds the whole phrases of one language or of all. Those of a script without spaces count in every language."""
    own = language if language is None or language in by_language(key) else DEFAULT
    phrases = sorted({p for code, p in listed(key) if own in (None, code) or p >= FIRST_UNSPACED}, key=len)[::-1]
    # "n't" is the end of a word.
    loose = [phrase for phrase in phrases if phrase >= FIRST_UNSPACED or phrase[1:2] in ("'", "’")]
    whole = "|".join(re.escape(phrase) for phrase in phrases if phrase not in loose) or "(?!)"
    return re.compile("|".join([rf"(?<![^\W\d_])(?:{whole})(?![^\W\d_])", *map(re.escape, loose)]), re.I)


def guess_language(text_words: Sequence[str]) -> str | None:
    """The language of these lowercase words, by their script, common words and telling letters, or `None`."""
    sample = text_words[:_WORDS_TO_TELL]
    votes = [*chain.from_iterable(filter(None, map(_languages_by_word().get, sample)))]
    if not (text := "".join(sample)).isascii():
        counts = {code: len(script.findall(text)) for code, script in _patterns_of("intent.script").items()}
        # Japanese shares a script with Chinese, and comes first if it shows its own.
        if sum(counts.values()) > 2 * max(map(votes.count, set(votes)), default=0):
            return next(code for code, count in counts.items() if count)
        votes += [code for code, letters in _patterns_of("intent.letters").items() if letters.search(text)]
    # Of languages with as many votes, the first wins, and that is the default one.
    return max(dict.fromkeys([DEFAULT, *votes]), key=votes.count) if votes else None


@cache
def _patterns_of(key: str) -> dict[str, re.Pattern[str]]:
    return {code: re.compile(source) for code, source in by_language(key).items()}


@cache
def _languages_by_word() -> dict[str, list[str]]:
    """Short texts have few function words, so the words of conversation and the names of units and months count too."""
    known = {
        (code, word.rstrip("*")) for key in _COMMON_WORDS for code in by_language(key) for word in words(key, code)
    }
    names = {(code, name) for key in ("measures.units", "calendar.months") for code, name, _ in meanings(key)}
    found: dict[str, list[str]] = {}
    by_script = by_language("intent.script")
    for code, word in sorted(known | (names - set(listed("numerals.homographs")))):
        if code not in by_script:
            found.setdefault(word, []).append(code)
    return found
