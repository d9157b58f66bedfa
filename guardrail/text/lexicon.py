"""Whether a capitalised word is an ordinary English word, a name, or may be either."""

from __future__ import annotations

import os
from functools import cache
from typing import Literal

from guardrail.text.language import words

_WORDS = os.path.join(os.path.dirname(__file__), "data", "words.txt.gz")
PREFIXES = words("lexicon.prefixes")
_SUFFIXES = words("lexicon.suffixes")
_ENDINGS = ("", *words("lexicon.dropped_endings"))
_TERMS_OF_ART = words("lexicon.terms_of_art")


@cache
def _listed() -> frozenset[str]:
    """SCOWL's words in their own case, as evals/fitting/word_list.py wrote them."""
    import gzip

    with gzip.open(_WORDS, "rt", encoding="utf-8") as file:
        return frozenset(file.read().split()) | _TERMS_OF_ART


def is_listed(word: str) -> bool:
    return word in _listed() or word.lower() in _listed()


def usage_of(word: str) -> Literal["ordinary", "name", "either"]:
    """Whether a capitalised word is ordinary, a name, or either.

    One that English has in no lowercase form is a name.
    """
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
        for ending in _ENDINGS
    ]
    return any(len(root) > 4 and root in _listed() for root in (*stems, *roots))
