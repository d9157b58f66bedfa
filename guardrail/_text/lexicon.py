"""Whether a capitalised word is an ordinary English word, a name, or may be either."""

from __future__ import annotations

import os
from functools import cache
from typing import Literal

from guardrail._text.patterns import word_set

_WORDS = os.path.join(os.path.dirname(__file__), "data", "words.txt.gz")
PREFIXES = word_set("anti co counter de dis extra in inter intra mis multi non over post pre re sub un under")
_SUFFIXES = word_set("s ed ing ly al ial able ability ary ory less ness ment ive ion ation ship ity ized")
_TERMS_OF_ART = word_set("""
    ab actus amici amicus appellee arguendo assumpsit bona caselaw certiorari comity coram curiae de dicta en estoppel
    ex factfinder factfinding habeas in indicia inter ipse laches lis mandamus mens mootness movant nolo nunc obiter
    parens parol pendente per prima pro qui quo remittitur replevin res respondeat scienter sua tortfeasor tortious
    ultra vacatur venire voir
""")


@cache
def _listed() -> frozenset[str]:
    """SCOWL's words in their own case, as evals/build_word_list.py wrote them."""
    import gzip

    with gzip.open(_WORDS, "rt", encoding="utf-8") as file:
        return frozenset(file.read().split()) | _TERMS_OF_ART


def is_listed(word: str) -> bool:
    return word in _listed() or word.lower() in _listed()


def usage_of(word: str) -> Literal["ordinary", "name", "either"]:
    """A word that English does not have in lowercase, even by adding an affix, is a name."""
    lower = word.lower()
    if word in _listed():
        return "either" if lower in _listed() else "name"
    return "ordinary" if lower in _listed() or _is_derived(lower) else "name"


def _is_derived(word: str) -> bool:
    stems = [word, *(word[len(prefix) :] for prefix in PREFIXES if word.startswith(prefix))]
    roots = [
        stem[: -len(suffix)] + ending
        for stem in stems
        for suffix in _SUFFIXES
        if stem.endswith(suffix)
        for ending in ("", "e")
    ]
    return any(len(root) > 4 and root in _listed() for root in (*stems, *roots))
