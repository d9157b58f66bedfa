"""The words by which a short form finds its authority."""

from __future__ import annotations

import unicodedata
from functools import lru_cache

from guardrail._text.language import words
from guardrail._text.patterns import pattern
from guardrail.legal._manual import form, listed, source

_WORD = pattern(rf"[^\W_]++(?:[’'](?!{source('legal_prose.possessive')}\b)\w++)?")
_JOINT = form("cross_references.joint")
_IGNORED = (
    words("parentheticals.function_words") | words("parentheticals.links") | frozenset(listed("vocabulary.ignored"))
)


@lru_cache(maxsize=4096)
def name_words(text: str) -> tuple[str, ...]:
    """Without case, accents, initials, and words that any name may have."""
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    found = (word.replace("’", "'") for word in _WORD.findall(text.casefold()))
    return tuple(word for word in found if len(word) > 1 and word not in _IGNORED)


def has_several_authors(name: str) -> bool:
    return _JOINT.search(name) is not None


def is_short_for(word: str, other: str) -> bool:
    """Whether one may abbreviate the other, as `nat'l` does `national`."""
    short, long = sorted((word.replace("'", ""), other.replace("'", "")), key=len)
    letters = iter(long)
    return short == long or (len(short) < len(long) - 1 and short[:2] == long[:2] and all(c in letters for c in short))
