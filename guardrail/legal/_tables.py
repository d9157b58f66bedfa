"""The abbreviations of reporters-db and courts-db, with their gaps filled, keyed by their letters alone."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from guardrail._text.patterns import pattern, word_set

_NOT_LETTERS = pattern(r"[\s.’',]")
_LONG_ORDINAL = pattern(r"(?<!1)([23])[nr]d")
_CODES = ("U.S.C.", "U.S.C.A.", "U.S.C.S.", "C.F.R.", "Fed. Reg.", "Cong. Rec.", "Stat.")
_MISSING_WORDS = word_set("Rsch. Lab’y Pol’y Regul. Advert. Ent. Hum. Intell. Sec’y")
_MISSPELT_WORDS = {"Svc": "Serv.", "Mgt": "Mgmt.", "Cntr": "Ctr.", "Dpt": "Dep’t", "Rsrch": "Rsch.", "Cmte": "Comm."}
_MISSPELT_STATES = {
    "Cal.": ("Calif.", "Cali."),
    "Fla.": ("Fl.",),
    "Kan.": ("Kans.",),
    "Neb.": ("Nebr.",),
    "Or.": ("Ore.",),
    "Pa.": ("Penn.", "Penna."),
    "Tex.": ("Tx.",),
    "Wis.": ("Wisc.",),
}
# courts-db also holds names in local styles. Only those made of these words, and of states, follow the Bluebook.
_COURT_WORDS = word_set("Bankr. Ct. App. Super. Sup. Crim. Civ. Ch. Dist. Div. Commw. Fed. Cl. Cir. Spec. Tax Fam.")
_DISTRICT = pattern(r"(?:[CEMNSW]\.)?D\.(?:(?:[A-Z]\.){2})?")
_MISSING_COURTS = ("D.C.", "D.C. Cir.", "Fed. Cir.", "D.D.C.", "Ct. Int’l Trade", "J.P.M.L.", "N.Y. App. Div.")
_CIRCUITS = ("1st", "2d", "3d", *(f"{number}th" for number in range(4, 12)), "D.C.", "Fed.")


class Tables(NamedTuple):
    known: frozenset[str]
    """Reporters, journals and codes as they are rightly written."""
    sources: dict[str, str]
    variations: dict[str, str]
    """Other abbreviations that are in use for a reporter."""
    courts: dict[str, str]
    words: dict[str, str]


def curled(text: str) -> str:
    return text.replace("'", "’")


@lru_cache(maxsize=1024)
def squeezed(text: str) -> str:
    """What is left without spacing, punctuation and case, with `3rd` as `3d`."""
    return _LONG_ORDINAL.sub(r"\1d", _NOT_LETTERS.sub("", text).lower())


@cache
def load_tables() -> Tables:
    """Raises `ImportError` without the `legal` extra."""
    import courts_db  # type: ignore[import-untyped]
    import reporters_db  # type: ignore[import-untyped]

    journals = [name for name in reporters_db.JOURNALS if not re.search(r"'\w+\.| On ", name)]
    known = frozenset(map(curled, (*reporters_db.EDITIONS, *journals, *_CODES)))
    variations = [(name, curled(right)) for name, rights in reporters_db.VARIATIONS_ONLY.items() for right in rights]
    listed = {court["citation_string"] for court in courts_db.courts}
    return Tables(
        known,
        _unambiguous((name, name) for name in known),
        _unambiguous(variations),
        _unambiguous(_courts(listed, set(reporters_db.STATE_ABBREVIATIONS))),
        _unambiguous(_words(reporters_db.CASE_NAME_ABBREVIATIONS)),
    )


def _unambiguous(spellings: Iterable[tuple[str, str]]) -> dict[str, str]:
    meanings = defaultdict(set)
    for spelling, right in spellings:
        meanings[squeezed(spelling)].add(right)
    return {key: rights.pop() for key, rights in meanings.items() if len(rights) == 1}


def _courts(listed: set[str], states: set[str]) -> Iterator[tuple[str, str]]:
    vocabulary = _COURT_WORDS | {word for state in states for word in state.split()}
    for name in (*listed, *states, *_MISSING_COURTS):
        right = name.replace("W.Va.", "W. Va.").replace("Penn.", "Pa.")
        is_regular = all(word in vocabulary or _DISTRICT.fullmatch(word) for word in right.split())
        if right and (name in _MISSING_COURTS or is_regular):
            right = re.sub(r"\bD\. (?=[A-Z]\.[A-Z]\.)", "D.", right)
            yield right, right
            for state in _MISSPELT_STATES.keys() & right.split():
                yield from ((right.replace(state, wrong), right) for wrong in _MISSPELT_STATES[state])
    for circuit in _CIRCUITS:
        number = circuit.rstrip("stdh") if circuit[0].isdigit() else circuit
        spellings = (f"{circuit} Cir.", f"{circuit} Circ.", f"{number} Cir.", f"CA{number}")
        yield from ((spelling, f"{circuit} Cir.") for spelling in spellings)


def _words(listed: Iterable[str]) -> Iterator[tuple[str, str]]:
    rights = {
        curled(word) for word in listed if re.fullmatch(r"[A-Z][a-z]+\.|[A-Z][a-z]*'[a-z]+", word)
    } | _MISSING_WORDS
    for spelling, right in (*((word, word) for word in rights), *_MISSPELT_WORDS.items()):
        yield spelling, right
        if len(right) > 3 and not right.endswith(("s.", "y")):
            yield f"{spelling}s", f"{right[:-1]}s." if right.endswith(".") else f"{right}s"
