"""What is known about each language, read from languages/CODE.toml by code that names none.

A key such as "terms.negations" is a table and an entry. A language that lacks it adds nothing.
"""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Iterable
from functools import cache
from typing import Any

DEFAULT = "en"
"""Assumed where a text gives no sign of its language."""

_FOLDER = os.path.join(os.path.dirname(__file__), "languages")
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


@cache
def _signs() -> dict[str, frozenset[str]]:
    return {code: words("terms.function_words", code) for code in by_language("terms.function_words")}


def language_of(text_words: Iterable[str], among: Iterable[str] | None = None) -> str:
    """The language that has most of these lowercase words as function words. Of equals, the first of `among`."""
    if among is not None and len(among := dict.fromkeys(among)) == 1:
        return next(iter(among))
    signs, present = _signs(), set(text_words)
    return max(signs if among is None else among, key=lambda code: len(present.intersection(signs.get(code, ()))))
