"""Courts, by a key that is the same for "9th Cir." and "the Ninth Circuit"."""

from __future__ import annotations

import re
from functools import cache

from guardrail._text.language import DEFAULT, by_language, meanings, pairs, phrases
from guardrail._text.names.mention import Haystack, either, either_of, listed_words
from guardrail._text.quantities.reader import read_quantities

_SUPREME = "supreme"
_MOST_CIRCUITS = 11


@cache
def state_names() -> dict[str, str]:
    """By abbreviation."""
    return {short: name for _, name, short in meanings("authorities.states")}


@cache
def _keys() -> dict[str, str]:
    states = {spelling: short for short, name in state_names().items() for spelling in (short, name)}
    named = meanings("authorities.courts")
    directions = {name: letter for letter, name in pairs("authorities.directions").items()}
    return {_squashed(k): v for k, v in {**{phrase: key for _, phrase, key in named}, **states, **directions}.items()}


@cache
def _special_circuits() -> dict[str, str]:
    return {_squashed(phrase): key for _, phrase, key in meanings("authorities.special_circuits")}


def _squashed(name: str) -> str:
    return "".join(name.split())


@cache
def _pattern() -> re.Pattern[str]:
    short = (
        "(?:" + "|".join(re.escape(name).replace(r"\.", r"\.\s?").removesuffix(r"\s?") for name in state_names()) + ")"
    )
    state = either_of(set(state_names().values()))
    special = either_of({phrase for _, phrase, _ in meanings("authorities.special_circuits")})
    named = either_of({phrase for _, phrase, _ in meanings("authorities.courts")})
    directions = either_of(set(pairs("authorities.directions").values()))
    before, after = by_language("authorities.state_court")[DEFAULT].split("|")
    return re.compile(
        rf"(?<![A-Za-z\d.])(?:(?P<circuit>{special}|\d\d?(?:d|{phrases('marker_words.endings')})|[A-Z][a-z]{{3,7}})\s{either('authorities.circuit')}"
        rf"|(?:(?P<direction>{directions})\s)?{either('authorities.district')}\s(?P<state>{state})"
        rf"|(?:(?P<letter>[NSEWCM])\.\s?)?D\.\s?(?P<short>{short})"
        rf"|{before.replace('{state}', f'(?P<own>{state})')}|{after.replace('{state}', f'(?P<its>{state})')}"
        rf"|(?P<named>{named}))(?![A-Za-z])"
    )


def courts_in(text: str) -> list[tuple[int, int, str]]:
    """The start, end and key of each."""
    return [(*found.span(), key) for found in _pattern().finditer(text) if (key := _key(found))]


def _key(found: re.Match[str]) -> str:
    keys = _keys()
    if circuit := found["circuit"]:
        if special := _special_circuits().get(_squashed(circuit)):
            return f"circuit {special}"
        numbers = [each.values[0] for each in read_quantities(circuit) if each.amounts[:1] <= [_MOST_CIRCUITS]]
        return f"circuit {numbers[0]}" if numbers else ""
    if state := found["state"] or found["short"]:
        letter = found["letter"] or keys.get(found["direction"] or "", "")
        is_place = found["state"] and keys[_squashed(state)].startswith("D.")  # the District of Columbia
        return "" if is_place else f"district {letter.lower()} {keys[_squashed(state)]}"
    if state := found["own"] or found["its"]:
        return f"state {keys[_squashed(state)]}"
    return keys[_squashed(found["named"])]


def court_of_parenthesis(inside: str) -> str:
    """The key of the court in a citation's "(7th Cir. 1996)" or "(Cal. 1990)"."""
    if courts := courts_in(inside):
        return courts[0][2]
    name = _squashed(inside.rstrip("0123456789"))
    return f"state {name}" if name in state_names() else ""


def has_court(court: str, haystack: Haystack, *, cited_in: set[str], cited_by: set[str]) -> bool:
    """`cited_in` are the reporters of the evidence's citations, and `cited_by` their courts."""
    known = {key for *_, key in haystack.read(courts_in)} | cited_by - {""}
    if not cited_in.isdisjoint(listed_words("authorities.supreme_reporters")):
        known.add(_SUPREME)
    kind, _, place = court.partition(" ")
    if court in known:
        return True
    if kind == "district":
        state = place.partition(" ")[2]
        in_state = {key for key in known if key.startswith(kind) and key.endswith(f" {state}")}
        return (bool(in_state) and place.startswith(" ")) or (not known and state_names()[state] in haystack.text)
    if kind == "state":
        return (not known or _SUPREME in known) and state_names()[place] in haystack.text
    # An opinion may speak of its own court only as "this Court".
    return kind != "circuit" and (not known or (court == _SUPREME and any(key.startswith("state") for key in known)))
