"""A weekday that does not fit the date beside it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date
from functools import cache

from guardrail._text.language import meanings
from guardrail._text.patterns import pattern
from guardrail._text.quantities.quantity import Quantity
from guardrail._text.quantities.stock import Sighting, Wording
from guardrail._types.claims import Span

_WORD_BEFORE = pattern(r"([^\W\d_]+(?:-[^\W\d_]+)?)\.?[*,]*+ (?:[a-z]{2,3} )?\**\Z")
_WORD_AFTER = pattern(r"\** ?[(（]([^\W\d_]+)[)）]")
_REACH = 30


@cache
def _weekdays() -> dict[str, int]:
    return {name: int(number) for _, name, number in meanings("calendar.weekdays")}


def _weekday_beside(quantity: Quantity, sentence: Wording) -> tuple[int, Span] | None:
    before = _WORD_BEFORE.search(sentence.text, max(0, quantity.left - _REACH), quantity.left)
    for found in filter(None, (before, _WORD_AFTER.match(sentence.text, quantity.right))):
        if number := _weekdays().get(found[1].lower()):
            return number, found.span(1)
    return None


def wrong_weekday(claimed: Quantity, claim: Wording, given: Callable[[], Iterable[Sighting]]) -> Span | None:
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
