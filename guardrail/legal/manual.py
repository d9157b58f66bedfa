"""What the citation manual knows: its forms, and its tables of abbreviations with those of reporters-db and courts-db.

A key such as "months.names" is a table and an entry, in any of the TOML files in data/.
"""

from __future__ import annotations

import os
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

from guardrail.text.language import phrases
from guardrail.text.patterns import pattern

DATA = os.path.join(os.path.dirname(__file__), "data")
_REFERENCE = re.compile(r"\{([a-z_]+\.[a-z_]+)\}")
_NOT_LETTERS = pattern(r"[\s.’',]")
_LONG_ORDINAL = pattern(r"(?<!1)([23])[nr]d")


@cache
def _tables() -> dict[str, dict[str, Any]]:
    tables: dict[str, dict[str, Any]] = {}
    for name in ("manual.toml", "forms.toml", "slips.toml", "topics.toml"):
        with open(os.path.join(DATA, name), "rb") as file:
            tables |= tomllib.load(file)
    return tables


def table(name: str) -> dict[str, Any]:
    return _tables()[name]


def listed(key: str) -> list[str]:
    """An entry that is an array, or that lists words between spaces."""
    name, _, entry = key.partition(".")
    items = table(name)[entry]
    return items.split() if isinstance(items, str) else list(items)


@cache
def source(key: str) -> str:
    """An entry as a regular expression. Each line is one choice, and an indented line goes on from the one above.

    An array is a choice of plain texts. `{table.entry}` stands for that entry, of the manual or else of the languages.
    """
    name, _, entry = key.partition(".")
    if name not in _tables():
        return phrases(key)
    written = table(name)[entry]
    if isinstance(written, list):
        return "|".join(map(re.escape, sorted(written, key=len, reverse=True)))
    return expanded(written)


def expanded(written: str) -> str:
    """The regular expression that an entry's text stands for."""
    choices = "|".join(written.replace("\n  ", "").strip("\n").split("\n"))
    return _REFERENCE.sub(lambda reference: f"(?:{source(reference[1])})", choices)


def form(key: str) -> re.Pattern[str]:
    return pattern(source(key))


_CODES = listed("sources.codes")
_MISSING_WORDS = frozenset(listed("case_words.missing"))
_MISSPELT_WORDS = table("misspelt_words")
_MISSPELT_STATES = table("misspelt_states")
_COURT_WORDS = frozenset(listed("courts.words"))
_DISTRICT = pattern(r"(?:[CEMNSW]\.)?D\.(?:(?:[A-Z]\.){2})?")
_MISSING_COURTS = listed("courts.missing")
_CIRCUITS = listed("courts.circuits")


class Tables(NamedTuple):
    known: frozenset[str]
    """Reporters, journals and codes as they are rightly written."""
    sources: dict[str, str]
    variations: dict[str, str]
    """Other abbreviations that are in use for a reporter."""
    courts: dict[str, str]
    words: dict[str, str]
    in_use: frozenset[str]
    """Every source under every spelling."""


def curled(text: str) -> str:
    return text.replace("'", "’")


@lru_cache(maxsize=8192)
def squeezed(text: str) -> str:
    """What is left without spacing, punctuation and case, with `3rd` as `3d`."""
    return _LONG_ORDINAL.sub(r"\1d", _NOT_LETTERS.sub("", text).lower())


def is_neutral(volume: str, source: str) -> bool:
    return len(volume) == 4 and volume >= "1990" and "." not in source


SERIES = {squeezed(name): name for name in table("series")}
"""The reporters that the manual's own table has."""
CERTAIN = frozenset((*_CODES, *SERIES.values()))


@cache
def load_tables() -> Tables:
    """Raises `ImportError` without the `legal` extra."""
    import courts_db  # type: ignore[import-untyped]
    import reporters_db  # type: ignore[import-untyped]

    journals = [name for name in reporters_db.JOURNALS if not re.search(r"'\w+\.| On ", name)]
    ours = {squeezed(name): name for name in (*CERTAIN, *listed("reporters.missing"))}
    # Where the manual and reporters-db differ by a final period, the manual is right.
    theirs = [
        name for name in map(_respaced, (*reporters_db.EDITIONS, *journals)) if ours.get(squeezed(name)) != f"{name}."
    ]
    known = frozenset(map(curled, (*theirs, *ours.values())))
    variations = [
        (name, curled(_respaced(right))) for name, rights in reporters_db.VARIATIONS_ONLY.items() for right in rights
    ]
    courts = {court["citation_string"] for court in courts_db.courts}
    return Tables(
        known,
        _unambiguous((name, name) for name in known),
        _unambiguous(variations),
        _unambiguous(_courts(courts, set(reporters_db.STATE_ABBREVIATIONS))),
        _unambiguous(_words(reporters_db.CASE_NAME_ABBREVIATIONS)),
        frozenset(map(squeezed, (*known, *reporters_db.VARIATIONS_ONLY, *reporters_db.LAWS))),
    )


def _respaced(name: str) -> str:
    """The manual closes an ordinal up to single capitals, as in `U.S.P.Q.2d`, and reporters-db does not always."""
    return re.sub(r"(?<=\.[A-Z]\.) (?=\d)", "", name)


def _unambiguous(spellings: Iterable[tuple[str, str]]) -> dict[str, str]:
    meanings = defaultdict(set)
    for spelling, right in spellings:
        meanings[squeezed(spelling)].add(right)
    return {key: rights.pop() for key, rights in meanings.items() if len(rights) == 1}


def _courts(names: set[str], states: set[str]) -> Iterator[tuple[str, str]]:
    vocabulary = _COURT_WORDS | {word for state in states for word in state.split()}
    for name in (*names, *states, *_MISSING_COURTS):
        right = " ".join(table("respelt_courts").get(word, word) for word in name.split())
        is_regular = all(word in vocabulary or _DISTRICT.fullmatch(word) for word in right.split())
        if right and (name in _MISSING_COURTS or is_regular):
            right = re.sub(r"\bD\. (?=[A-Z]\.[A-Z]\.)", "D.", right)
            yield right, right
            for state in _MISSPELT_STATES.keys() & right.split():
                yield from ((right.replace(state, wrong), right) for wrong in _MISSPELT_STATES[state])
    for circuit in _CIRCUITS:
        number = circuit.rstrip("stdh") if circuit[0].isdigit() else circuit
        spellings = [shape.format(ordinal=circuit, number=number) for shape in listed("courts.circuit_spellings")]
        yield from ((spelling, spellings[0]) for spelling in spellings)


def _words(known: Iterable[str]) -> Iterator[tuple[str, str]]:
    rights = {
        curled(word) for word in known if re.fullmatch(r"[A-Z][a-z]+\.|[A-Z][a-z]*'[a-z]+", word)
    } | _MISSING_WORDS
    for spelling, right in (*((word, word) for word in rights), *_MISSPELT_WORDS.items()):
        yield spelling, right
        if len(right) > 3 and not right.endswith(("s.", "y")):
            yield f"{spelling}s", f"{right[:-1]}s." if right.endswith(".") else f"{right}s"
