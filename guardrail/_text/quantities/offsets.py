"""Dates, years and times of day that follow from another and a length of time, and the time between two."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import permutations

from guardrail._text.quantities.quantity import Day, Quantity
from guardrail._text.quantities.units import DAY, HOUR, MINUTE, MONTH, TIME, WORKING, YEAR

_ANY_YEAR = 2001
_MOST_WORKDAYS = 400


def is_moment(quantity: Quantity) -> bool:
    return bool(quantity.days) or quantity.is_year or quantity.form == "time"


def is_duration(quantity: Quantity) -> bool:
    return bool(quantity.units and quantity.amounts) and quantity.units[0].kind == TIME and not quantity.rates


def offset_to(claimed: Quantity, start: Quantity, duration: Quantity, direction: int) -> str | None:
    """The working, if that long after `start` (or before, with -1) is the claimed moment."""
    seconds = direction * (duration.total or duration.units[0].to_base(duration.amounts[0]))
    if claimed.days:
        reached = (_moved(day, duration, seconds) for day in start.days)
        fits = any(day and day.may_be(other) for day in reached for other in claimed.days)
    elif claimed.form == "time":
        begun, ended = _minutes(start), _minutes(claimed)
        clock = 1440 if claimed.minutes is not None and start.minutes is not None else 720
        is_timed = begun is not None and ended is not None and abs(seconds) < DAY
        fits = is_timed and ((begun or 0) + seconds / MINUTE - (ended or 0)) % clock == 0
    else:
        year = _year(start)
        fits = year is not None and math.isclose(year + seconds / YEAR, int(claimed.values[0]), abs_tol=1e-6)
    return f"{start.written} {'+' if direction > 0 else '−'} {duration.written}" if fits else None


def _moved(day: Day, duration: Quantity, seconds: float) -> Day | None:
    try:
        start = date(day.year or _ANY_YEAR, day.month, day.day)
        if duration.units[0].size >= MONTH:
            if not math.isclose(seconds / MONTH, round(seconds / MONTH)):
                return None
            year, month = divmod(start.year * 12 + start.month - 1 + round(seconds / MONTH), 12)
            last = date(year + (month == 11), (month + 1) % 12 + 1, 1) - timedelta(1)
            end = last.replace(day=min(start.day, last.day))
        elif seconds % DAY:
            return None
        elif duration.units[0].variant != WORKING:
            end = start + timedelta(seconds=seconds)
        elif day.year and abs(seconds) <= _MOST_WORKDAYS * DAY:
            end = _after_workdays(start, round(seconds / DAY))
        else:
            return None
    except (ValueError, OverflowError):  # no such day
        return None
    return Day(end.year if day.year else None, end.month, end.day)


def _after_workdays(day: date, count: int) -> date:
    for _ in range(abs(count)):
        day += timedelta(1 if count > 0 else -1)
        while day.weekday() > 4:
            day += timedelta(1 if count > 0 else -1)
    return day


def _year(quantity: Quantity) -> int | None:
    return int(quantity.values[0]) if quantity.is_year else quantity.days[0].year if quantity.days else None


def _minutes(quantity: Quantity) -> int | None:
    if quantity.form != "time" or quantity.minutes is not None:
        return quantity.minutes
    hour, _, minute = quantity.values[0].partition(":")
    return int(hour) * 60 + int(minute or 0)


def spans_between(moments: Sequence[Quantity]) -> Iterator[tuple[float, Quantity, Quantity]]:
    """In seconds, with the later and the earlier moment."""
    for later, earlier in permutations(moments, 2):
        seconds = 0.0
        if later.days and earlier.days:
            seconds = _between_days(later.days[0], earlier.days[0])
        elif later.minutes is not None and earlier.minutes is not None:
            seconds = (later.minutes - earlier.minutes) * HOUR / 60
        elif (end := _year(later)) and (start := _year(earlier)):
            seconds = (end - start) * YEAR
        if seconds > 0:
            yield seconds, later, earlier


def _between_days(later: Day, earlier: Day) -> float:
    year = later.year or earlier.year or _ANY_YEAR
    try:
        end, start = (date(day.year or year, day.month, day.day) for day in (later, earlier))
    except ValueError:
        return 0
    return (end - start).total_seconds()
