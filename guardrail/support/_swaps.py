"""Whether a claim is a sentence of the evidence with two roles exchanged, as in "Globex bought Acme"."""

from __future__ import annotations

from typing import NamedTuple

from guardrail._text import language as data
from guardrail._text.passages import Excerpt
from guardrail.support._case import Pairing

_JOINING = data.words("reversals.joining")
_MUTUAL = data.words("reversals.mutual")
_UNCLEAR = data.words("reversals.unclear")
_LINKING = data.words("reversals.linking")
_MARKING = data.words("reversals.marking")
_LONGEST_COPY = 120
_LONGEST_PHRASE = 8


class _Exchange(NamedTuple):
    before: list[str]
    first: list[str]
    between: list[str]
    second: list[str]


def swaps_roles(case: Pairing, sentence: Excerpt) -> bool:
    found = _find_exchange(case, sentence)
    return found is not None and not _keeps_meaning(found, sentence) and not _is_unclear(found)


def only_reorders(case: Pairing, sentence: Excerpt) -> bool:
    """As "Bob and Ann" does "Ann and Bob", which entailment models take for a contradiction."""
    found = _find_exchange(case, sentence)
    return found is not None and _keeps_meaning(found, sentence)


def _find_exchange(case: Pairing, sentence: Excerpt) -> _Exchange | None:
    claim, source = case.words, sentence.words
    if len(claim) > _LONGEST_COPY or f" {' '.join(claim)} " in f" {' '.join(source)} ":
        return None
    bag = sorted(claim)
    for start in range(len(source) - len(claim) + 1):
        window = source[start : start + len(claim)]
        if window[0] in bag and window[-1] in bag and sorted(window) == bag and (found := _exchange(claim, window)):
            return found
    return None


def _exchange(claim: list[str], source: list[str]) -> _Exchange | None:
    """The source as "… first between second …", if the claim is "… second between first …"."""
    differing = [place for place, (ours, theirs) in enumerate(zip(claim, source, strict=True)) if ours != theirs]
    start, end = differing[0], differing[-1] + 1
    ours, theirs = claim[start:end], source[start:end]
    sizes = range(1, min(len(ours) - 1, _LONGEST_PHRASE + 1))
    firsts = [size for size in sizes if theirs[:size] == ours[-size:]]
    seconds = [size for size in sizes if ours[:size] == theirs[-size:]]
    found = [
        _Exchange(source[:start], theirs[:first], theirs[first:-second], theirs[-second:])
        for first in firsts
        for second in seconds
        if theirs[first:-second] and theirs[first:-second] == ours[second:-first]
    ]
    return max(found, key=lambda exchange: len(exchange.between), default=None)


def _keeps_meaning(exchange: _Exchange, sentence: Excerpt) -> bool:
    before, first, between, second = exchange
    link, text = _link(between), sentence.text.casefold()
    if not link:
        return not _JOINING.isdisjoint(between)
    is_mutual = len(link) <= 3 and not _MUTUAL.isdisjoint(link)
    is_listed = f"{first[-1]}, {between[0]}" in text and f"{between[-1]}, {second[0]}" in text
    is_parallel = link == _link(before)[-len(link) :]  # "in Oslo in 1950"
    return is_mutual or is_listed or is_parallel


def _is_unclear(exchange: _Exchange) -> bool:
    _, first, between, second = exchange
    link = _link(between)
    has_two_readings = not link or between[-1] in _JOINING or (len(link) <= 3 and not _UNCLEAR.isdisjoint(link))
    return has_two_readings or not _MARKING.isdisjoint((first[0], second[0]))


def _link(words: list[str]) -> list[str]:
    return [word for word in words if word not in _JOINING and word not in _LINKING]
