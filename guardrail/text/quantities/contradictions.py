"""Figures that are certainly wrong: one changed in a copied sentence, and a weekday that does not fit its date."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date
from functools import cache

from guardrail.text.language import meanings
from guardrail.text.patterns import pattern
from guardrail.text.quantities.evidence import EvidenceQuantities, Occurrence, Sentence
from guardrail.text.quantities.quantity import Quantity
from guardrail.text.text import text_of
from guardrail.types.claims import Span

_FEWEST_WORDS = 2
_LONG_COPY = 6
_MOST_SOURCES = 50
_MOST_COUNTED = 20_000
_WORD_BEFORE = pattern(r"([^\W\d_]+(?:-[^\W\d_]+)?)\.?[*,]*+ (?:[a-z]{2,3} )?\**\Z")
_WORD_AFTER = pattern(r"\** ?[(（]([^\W\d_]+)[)）]")
_REACH = 30


def original_of(
    claimed: Quantity,
    claim: Sentence,
    sources: Sequence[EvidenceQuantities],
    user: EvidenceQuantities,
    *,
    is_whole: bool = False,
) -> Quantity | None:
    """The quantity that stands between the same words in the evidence.

    Where the user gave figures, a few such words may apply the sentence to them, so the claim must copy most of it.
    With `is_whole`, it must copy all of it.
    """
    before, after = _words_around(claimed, claim)
    length = len(before) + len(after)
    if length < _FEWEST_WORDS or claim.header:
        return None
    ours = [each.values for each in claim.quantities if each is not claimed]
    # A word's first letter may be a capital in the source.
    tails = [word[1:] or word for word in sorted(before + after, key=len)[-3:]]
    for source in sources[:_MOST_SOURCES]:
        for given, sentence, *_ in source.with_text(min(tails, key=source.text[:_MOST_COUNTED].count)):
            # The same words in a record or a row may hide another unit, such as cents.
            if (
                given.units != claimed.units
                or given.values == claimed.values
                or sentence.header
                or '":' in sentence.text
            ):
                continue
            their_before, their_after = _words_around(given, sentence)
            is_copy = their_before[len(their_before) - len(before) :] == before and their_after[: len(after)] == after
            is_most = length >= (_LONG_COPY if user.sample() else _FEWEST_WORDS + 1) or 2 * length >= len(
                their_before
            ) + len(their_after)
            is_most = length == len(their_before) + len(their_after) if is_whole else is_most
            theirs = [each.values for each in sentence.quantities if each is not given]
            # With a second figure changed, the claim may apply the sentence to another case.
            if is_copy and is_most and all(values in theirs for values in ours):
                return given
    return None


def _words_around(quantity: Quantity, sentence: Sentence) -> tuple[list[str], list[str]]:
    words = [token for token in text_of(sentence.text).tokens if token.word.isalpha()]
    before, after = ([t for t in words if t.end <= quantity.start], [t for t in words if t.start >= quantity.end])
    return [token.word for token in before], [token.word for token in after]


@cache
def _weekdays() -> dict[str, int]:
    return {name: int(number) for _, name, number in meanings("calendar.weekdays")}


def _weekday_beside(quantity: Quantity, sentence: Sentence) -> tuple[int, Span] | None:
    before = _WORD_BEFORE.search(sentence.text, max(0, quantity.left - _REACH), quantity.left)
    for found in filter(None, (before, _WORD_AFTER.match(sentence.text, quantity.right))):
        if number := _weekdays().get(found[1].lower()):
            return number, found.span(1)
    return None


def wrong_weekday(claimed: Quantity, claim: Sentence, given: Callable[[], Iterable[Occurrence]]) -> Span | None:
    """Where the claim names the wrong weekday for this date. A date with no year takes it from the evidence."""
    if not claimed.days or not (named := _weekday_beside(claimed, claim)):
        return None
    same = [each for each in given() if any(day.may_be(ours) for day in each.quantity.days for ours in claimed.days)]
    possible = {stated[0] for each in same if (stated := _weekday_beside(each.quantity, each.statement))}
    for day in (*claimed.days, *(day for each in same for day in each.quantity.days)):
        if day.year and any(day.may_be(ours) for ours in claimed.days):
            with suppress(ValueError):  # no such day
                possible.add(date(day.year, day.month, day.day).isoweekday())
    return named[1] if possible and named[0] not in possible else None
