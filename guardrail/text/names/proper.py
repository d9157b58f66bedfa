"""The names of people, companies and products, as far as capitals show them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache

from guardrail.text import language as data
from guardrail.text.language import meanings
from guardrail.text.lexicon import is_listed, usage_of
from guardrail.text.names.mention import UPPER, folded_function_words, listed_words
from guardrail.text.patterns import UNSPACED, pattern
from guardrail.text.text import Text, text_of
from guardrail.text.words import folded, root_of
from guardrail.types.claims import Span

_CODE_OR_WORD = pattern(rf"`[^`\n]*+`|(?<![\w'’@./-])([a-z]?[{UPPER}][^\W\d_{UNSPACED}]{{2,}}+)(?![\w@]|\.\w)")
_IN_SENTENCE = pattern(r"(?:[a-zß-ÿ],?|[a-z]['’]s) \Z")
_PLAIN_WORD_AFTER = pattern(r"(?: [A-Z][a-z]++){0,3}+(?: [a-z]|[.,!?]| *\Z)")
_ADJECTIVE = pattern(data.phrases("naming.adjectives"))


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
