"""The names in a claim: contacts, named sources, legal authorities, people, companies and products."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache

from guardrail.text import language as data
from guardrail.text.language import listed, meanings
from guardrail.text.lexicon import is_listed, usage_of
from guardrail.text.names.authorities import cases_in, statutes_in
from guardrail.text.names.contacts import contacts_in
from guardrail.text.names.mention import UPPER, Mention, folded_function_words, listed_words
from guardrail.text.names.works import works_in
from guardrail.text.patterns import UNSPACED, pattern
from guardrail.text.text import Text, text_of
from guardrail.text.words import folded, root_of, words_of
from guardrail.types.claims import Span

_CITATION = pattern(r"[§\dD](?:(?<=§)|(?<=\d)\]? [A-Z][A-Za-z]{0,7}+[. ][A-Za-z.'’ ]{0,16}+\d|(?<=D)\. ?[A-Z])")
_UNSPACED = pattern(f"[{UNSPACED}]")
_CODE_OR_WORD = pattern(rf"`[^`\n]*+`|(?<![\w'’@./-])([a-z]?[{UPPER}][^\W\d_{UNSPACED}]{{2,}}+)(?![\w@]|\.\w)")
_IN_SENTENCE = pattern(r"(?:[a-zß-ÿ],?|[a-z]['’]s) \Z")
_PLAIN_WORD_AFTER = pattern(r"(?: [A-Z][a-z]++){0,3}+(?: [a-z]|[.,!?]| *\Z)")
_ADJECTIVE = pattern(data.phrases("naming.adjectives"))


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


@cache
def _not_names() -> frozenset[str]:
    calendar = {folded(name) for key in ("months", "weekdays") for _, name, _ in meanings(f"calendar.{key}")}
    places = {word for place in listed_words("naming.places") for word in place.split()}
    return frozenset(folded_function_words() | listed_words("naming.not_names") | calendar | places)


def unknown_names(prose: str, is_known: Callable[[str], bool], *, is_title: bool) -> Iterator[Span]:
    """Each capitalised word that must be a name, and whose folded start `is_known` does not know."""
    text = text_of(prose)
    for found in _CODE_OR_WORD.finditer(prose):
        word = found[1]
        if not word or word.isupper() or (word[:-1].isupper() and word[-1] == "s"):  # an acronym may be spelled out
            continue
        key = folded(word)
        if (
            key in _not_names()
            or key.removesuffix("s") in _not_names()
            or is_known(max(root_of(key), key[:-3], key=len).removesuffix("y"))
        ):
            continue
        if _is_name(word, text, found.span(), is_title):
            yield found.span()


def _is_name(word: str, text: Text, span: Span, is_title: bool) -> bool:
    prose = text.raw
    is_inside = not is_title and _IN_SENTENCE.search(prose, max(0, span[0] - 4), span[0]) is not None
    language = text.guessed_language or (data.DEFAULT if prose.isascii() else "")
    if language != data.DEFAULT:  # there is no word list to ask, so only the word's place can tell
        return is_inside and bool(data.by_language("naming.capitals_mark_names").get(language))
    if _ADJECTIVE.fullmatch(word):
        return False
    usage = usage_of(word)
    if usage == "name":
        # A rare word at the start of a sentence or label is missing from the word list too.
        return is_inside or is_listed(word) or not word[1:].islower()
    return is_inside and _PLAIN_WORD_AFTER.match(prose, span[1]) is not None
