"""Dates and times of day that take several tokens: "4 March 2019", "2019年3月4日", "6:30 pm"."""

from __future__ import annotations

from guardrail._text.quantities.digits import set_time
from guardrail._text.quantities.quantity import Day, Quantity
from guardrail._text.quantities.vocabulary import Roles, Tokens

_HALF_HOUR = 30
_OF_THE_CLOCK = frozenset(("morning", "afternoon", "clock"))


def read_date(tokens: Tokens, quantity: Quantity, index: int, after: int) -> int | None:
    """If the number is a day of a month, make it the whole date and return the index after that."""
    number = _whole(tokens, index)
    if number is None or after != index + 1:
        return None
    if (mark := tokens.at(after)[0].get("mark")) in ("year", "month"):
        return _marked_date(tokens, quantity, index, number if mark == "year" else None)
    if not 1 <= number <= 31:
        return None
    after += "ordinal_endings" in tokens.at(after)[0]
    position = after + (tokens.word(after) in (".", "-"))
    roles, end = tokens.at(position + ("of" in tokens.at(position)[0]))
    first = index
    if "month" not in roles:
        roles, first = tokens.before(index - (tokens.word(index - 1) == "."))
        # "In March 20 people came", "you may 5".
        if "month" not in roles or not tokens.written[first][0].isupper() or "unit" in tokens.at(after)[0]:
            return None
        end = after
    position = end + (tokens.word(end) in (",", ".", "-") or "of" in tokens.at(end)[0])
    year = _whole(tokens, position) if len(tokens.word(position)) == 4 else None
    if year is not None and ("unit" in tokens.at(position + 1)[0] or year < 1000):
        year = None
    return _set_date(tokens, quantity, Day(year, roles["month"], number), first, position + 1 if year else end)


def _marked_date(tokens: Tokens, quantity: Quantity, index: int, year: int | None) -> int | None:
    position = index if year is None else index + 2
    month, day = _whole(tokens, position), _whole(tokens, position + 2)
    marks = [tokens.at(position + offset)[0].get("mark") for offset in (1, 3)]
    if month and day and marks == ["month", "day"] and month <= 12 and day <= 31:
        return _set_date(tokens, quantity, Day(year, month, day), index, position + 4)
    return index + 2 if year is None or year > 1000 else None  # a month or a year, and no length of time


def _set_date(tokens: Tokens, quantity: Quantity, day: Day, first: int, after: int) -> int:
    quantity.days = (day,)
    quantity.values = (f"{day.year or ''}.{day.month}.{day.day}",)
    quantity.parts = tuple(str(part) for part in (day.day, day.year) if part)
    quantity.start, quantity.end = tokens.start(first), tokens.end(after - 1)
    return after


def read_time(tokens: Tokens, quantity: Quantity, index: int, after: int) -> int | None:
    """If the number is a time of day, make it one and return the index after it."""
    roles, end = tokens.at(after)
    if quantity.form != "time" and "mark" not in roles and _OF_THE_CLOCK.isdisjoint(roles):
        return None
    hours, _, minutes = quantity.values[0].replace(".", ":").partition(":")
    if not hours.isdecimal() or int(hours[:3]) > 24 or not (minutes or "0").isdecimal() or len(minutes) > 2:
        return None
    hour, minute = int(hours), int(minutes.ljust(2, "0"))
    if roles.get("mark") == "hour":
        if (stated := _whole(tokens, end)) is not None and stated < 60:
            minute, end = stated, end + 1 + ("unit" in tokens.at(end + 1)[0])
        elif "and_a_half" in tokens.at(end)[0]:
            minute, end = _HALF_HOUR, end + 1
    elif _OF_THE_CLOCK.isdisjoint(roles):
        if quantity.form != "time":
            return None
        end = after
    half = _half_of_day(roles, tokens.before(index)[0])
    if half is not None and hour <= 12:
        hour = hour % 12 + half
    set_time(quantity, hour, minute, is_certain=half is not None or hour > 12 or quantity.minutes is not None)
    if hour == 0:
        quantity.values += tuple("12" + value[1:] for value in quantity.values)
    quantity.end = tokens.end(end - 1) - (tokens.word(end - 1) == ".")
    return end


def _half_of_day(following: Roles, preceding: Roles) -> int | None:
    if "afternoon" in following or "afternoon_before" in preceding:
        return 12
    return 0 if "morning" in following or "morning_before" in preceding else None


def _whole(tokens: Tokens, index: int) -> int | None:
    word = tokens.word(index)
    return int(word) if word.isdecimal() and len(word) <= 4 else None
