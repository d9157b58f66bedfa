"""Every contact, named source and legal authority in a claim."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from guardrail.text.language import listed, meanings
from guardrail.text.names.authorities import cases_in, statutes_in
from guardrail.text.names.contacts import contacts_in
from guardrail.text.names.mention import Mention
from guardrail.text.names.works import works_in
from guardrail.text.patterns import UNSPACED, pattern
from guardrail.text.text import text_of
from guardrail.text.words import words_of

_CITATION = pattern(r"[§\dD](?:(?<=§)|(?<=\d)\]? [A-Z][A-Za-z]{0,7}+[. ][A-Za-z.'’ ]{0,16}+\d|(?<=D)\. ?[A-Z])")
_UNSPACED = pattern(f"[{UNSPACED}]")


def mentions_in(prose: str) -> Iterator[Mention]:
    yield from contacts_in(prose)
    yield from works_in(prose)
    # Few claims are about law, and reading for it is slow.

    if (
        not _legal_words().isdisjoint(text_of(prose).words)
        or _CITATION.search(prose)
        or (not prose.isascii() and _UNSPACED.search(prose))
    ):
        yield from cases_in(prose)
        yield from statutes_in(prose)


@cache
def _legal_words() -> frozenset[str]:
    """A word of each phrase that an authority may have."""
    keys = ("versus", "loosely_versus", "matters", "sections", "laws", "circuit", "district")
    phrases = [phrase for key in keys for _, phrase in listed(f"authorities.{key}")]
    phrases += [phrase for key in ("courts", "codes") for _, phrase, _ in meanings(f"authorities.{key}")]
    return frozenset(max(reversed(words_of(phrase)), key=len, default=phrase) for phrase in phrases)
