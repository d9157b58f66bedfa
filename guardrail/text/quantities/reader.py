"""Reads the quantities in one sentence: dates, times, and each number with its scale, unit and bound."""

from __future__ import annotations

from itertools import compress, pairwise

from guardrail.text.language import phrases
from guardrail.text.patterns import FIRST_UNSPACED, pattern
from guardrail.text.quantities.numerals import OPENERS, codes_in, over_denominator, read_digits, read_spelled, set_time
from guardrail.text.quantities.quantity import COUNT, TIME, Day, Quantity, Unit
from guardrail.text.quantities.units_and_rates import read_rates, read_scale, read_unit
from guardrail.text.quantities.vocabulary import Roles, Tokens, writes_decimal_comma
from guardrail.types.caching import WordCache

_HALF_HOUR = 30
_OF_THE_CLOCK = frozenset(("morning", "afternoon", "clock"))
_DIGIT_BY_LETTER = pattern(r"\d[A-Za-z]")
_DECADE = pattern(rf"\d*0{phrases('numerals.decade')}")
_SIGNS = frozenset("-−–+▲△")
_HEDGES = ("about", "over", "under")
_PERIOD_REACH = 6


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


_OPENS = WordCache(lambda token: token[0].isnumeric() or bool(OPENERS[token]))
"""Whether each token may open a number."""


def read_quantities(text: str) -> list[Quantity]:
    tokens = Tokens(text)
    codes = codes_in(text) if _DIGIT_BY_LETTER.search(text) else []
    unread_codes = codes[::-1]
    found: list[tuple[Quantity, int, int]] = []
    after = 0
    for index in compress(range(tokens.count), map(_OPENS.__getitem__, tokens.lowered)):
        while unread_codes and unread_codes[-1].end <= tokens.start(index):
            unread_codes.pop()
        if index < after or (unread_codes and unread_codes[-1].start <= tokens.start(index)):
            continue
        if read := _read(tokens, index):
            quantity, first, after, last = read
            found.append((quantity, first, last))
    if len(found) > 1:
        for earlier, later in reversed(list(pairwise(found))):
            _join(tokens, earlier[0], later[0], earlier[2], later[1])
    for quantity in codes:
        quantity.left, quantity.right, quantity.written = quantity.start, quantity.end, quantity.values[0]
    quantities = [quantity for quantity, _, _ in found]
    return sorted(quantities + codes, key=lambda each: each.start) if codes else quantities


def _read(tokens: Tokens, index: int) -> tuple[Quantity, int, int, int] | None:
    """The quantity, its first token, where to read on, and the index after its last token."""
    word = tokens.lowered[index]
    if word[0].isnumeric() and not word.isalpha():
        if not (word[0].isdecimal() or "¼" <= word[0] <= "¾" or "⅐" <= word[0] <= "⅞"):
            return None
        quantity, after = _in_digits(tokens, index)
    elif spelled := read_spelled(tokens, index):
        quantity, after = spelled
    else:
        return None
    first, last = index, after
    if end := after if quantity.days else _read_moment(tokens, quantity, index, after):
        after = last = end
    elif quantity.form != "ordinal":
        first = _read_before(tokens, quantity, index)
        after, last = _read_after(tokens, quantity, after)
        is_periodless = quantity.units and quantity.units[0].kind != TIME and not quantity.period
        if is_periodless and tokens.may_have("period", first - _PERIOD_REACH, first):
            quantity.implied_period = _period_near(tokens, first)
    quantity.left = min(quantity.start, tokens.start(first))
    quantity.right = max(quantity.end, tokens.end(last - 1))
    quantity.written = " ".join(tokens.text[quantity.left : quantity.right].replace("*", "").split())
    return quantity, first, after, last


def _read_moment(tokens: Tokens, quantity: Quantity, index: int, after: int) -> int | None:
    return read_time(tokens, quantity, index, after) or read_date(tokens, quantity, index, after)


def _in_digits(tokens: Tokens, index: int) -> tuple[Quantity, int]:
    quantity, after = read_digits(tokens.text, tokens.start(index), tokens.end(index)), index + 1
    while after < tokens.count and tokens.start(after) < quantity.end:
        after += 1
    if len(quantity.values) == 2 and quantity.form == "digits" and writes_decimal_comma(tokens.language):
        quantity.values = quantity.values[::-1] if len(quantity.amounts) == 2 else quantity.values
        quantity.step = 0.001 if "," in tokens.lowered[index] else 1
    if tokens.word(after) >= FIRST_UNSPACED and quantity.amounts:
        return over_denominator(tokens, index, after, quantity.amounts[0]) or (quantity, after)
    return quantity, after


def _read_before(tokens: Tokens, quantity: Quantity, index: int) -> int:
    """Read the currency, sign, hedge and label before a number. Return the index of its first token."""
    first = index - (tokens.word(index - 1) == "." and tokens.word(index).isdecimal() and quantity.step < 1)
    first = _read_sign(tokens, quantity, first)
    roles, start = tokens.before(first)
    units = roles.get("unit", ())
    is_sign = not tokens.word(start).isalpha() or not tokens.written[start].islower() or len(tokens.word(start)) == 2
    is_anothers = (
        tokens.word(start - 1)[-1:].isdecimal() and bool(tokens.space_before(first)) and not tokens.space_before(start)
    )
    if units and units[0].is_money and is_sign and not is_anothers and tokens.word(start) < "\u3000":
        quantity.units = units
        first = start if quantity.sign else _read_sign(tokens, quantity, start)
        roles, start = tokens.before(first)
    elif quantity.form == "digits":
        _read_label(tokens, quantity, index, tokens.word(start) if "labels" in roles else "")
    if "minus" in roles and not (quantity.units or tokens.word(start - 1)[-1:].isdecimal()):
        quantity.sign, first = -1, start
        roles = tokens.before(first)[0]
    if roles and not (tokens.word(first - 2)[-1:].isdecimal() and "joiners" in roles):
        quantity.hedge = next((hedge for hedge in _HEDGES if hedge in roles), "")
    return first


def _read_sign(tokens: Tokens, quantity: Quantity, first: int) -> int:
    sign, before = tokens.word(first - 1), tokens.word(first - 2)
    if sign not in _SIGNS or tokens.space_before(first) or before[-1:].isdecimal() or before == "%":
        return first
    stands_free = (
        tokens.space_before(first - 1) or before in ("(", "$", "€", "£", "|", "=", ":", "~") or before >= "\u3000"
    )
    if not stands_free or (first == 1 and sign != "−"):  # it joins two words, or is a bullet
        return first
    quantity.sign = 1 if sign == "+" else -1
    return first - 1


def _read_label(tokens: Tokens, quantity: Quantity, index: int, label: str) -> None:
    before, space_before = tokens.word(index - 1), tokens.space_before(index)
    if before.isalpha() and before.isascii() and space_before in ("", "_"):
        # "v2.1", "p95", "3x5" and the "T" of a timestamp leave the number as it is.
        if before not in ("v", "x", "p") and not (before in ("h", "t") and tokens.word(index - 2).isdecimal()):
            quantity.label, quantity.is_in_word = before, True
    elif (
        before in ("-", "^")
        and not space_before
        and not tokens.space_before(index - 1)
        and tokens.word(index - 2).isalpha()
    ):
        if before == "^" or tokens.written[index - 2].isupper():
            quantity.label, quantity.is_in_word = tokens.word(index - 2), before == "^"
    else:
        quantity.label = label


def _read_after(tokens: Tokens, quantity: Quantity, after: int) -> tuple[int, int]:
    """Read the scale, unit and rates after a number. Return where to read on, and where the quantity ends."""
    if not tokens.space_before(after) and quantity.form == "digits":
        if "ordinal_endings" in tokens.at(after)[0]:
            return after + 1, after + 1
        if not quantity.units and _DECADE.match(tokens.text, quantity.start) and len(quantity.values[0]) == 4:
            return after, after
    after = read_unit(tokens, quantity, read_scale(tokens, quantity, after))
    if quantity.units and quantity.label and not (quantity.is_in_word and len(quantity.label) < 3):
        quantity.label, quantity.is_in_word = "", False  # words that ran together, or "line 5 metres long"
    return read_rates(tokens, quantity, after)


def _period_near(tokens: Tokens, first: int) -> Unit | None:
    for index in range(first - 1, max(-1, first - 1 - _PERIOD_REACH), -1):
        word = tokens.lowered[index]
        if word in ",;|，、" or word[0].isdecimal():
            break
        if word in tokens.vocabulary.words and "period" in (roles := tokens.at(index)[0]):
            period: Unit = roles["period"]
            return period
    return None


def _join(tokens: Tokens, first: Quantity, second: Quantity, after_first: int, second_start: int) -> None:
    """Give two neighbours what they share, as in "$3 to 5 million", "886–87" and "1 hour 30 minutes"."""
    if second_start - after_first > 2 or first.days or second.days or not (first.amounts and second.amounts):
        return
    roles, end = tokens.at(after_first)
    is_joined = "joiners" in roles and end == second_start
    is_dashed = is_joined and not tokens.word(after_first).isalpha()
    if first.units and second.units and (second_start == after_first or (is_joined and not is_dashed)):
        big, small = first.units[0], second.units[0]
        if big.kind == small.kind != COUNT and small.size <= small.to_base(second.amounts[0]) < big.size:
            first.total = second.total = big.to_base(first.amounts[0]) + small.to_base(second.amounts[0])
    if not is_joined and not (tokens.word(after_first) in ",/" and second_start == after_first + 1):
        return
    low, high = first.values[0], second.values[0]
    digits = second.end - second.start
    is_shortened = tokens.word(after_first) in "-–—/" and (low + high).isdecimal() and 0 < len(low) - digits <= 2
    if is_shortened and len(low) > 2 and not second.units and (whole := low[:-digits] + high.zfill(digits)) > low:
        second.values += (whole,)
    if not is_joined or first.is_year:
        return
    second.label = second.label or (first.label if not (first.is_in_word or second.units) else "")
    if second.scale != 1 and first.scale == 1 and first.right == first.end:
        first.scale_by(second.scale, is_certain=False)  # "3 to 5 million" may start at 3
        first.values = first.values[::-1]
    if first.is_money and not (second.units or second.is_count or tokens.word(after_first) in "x×"):
        second.units, second.is_unit_assumed = first.units, True
    if first.right == first.end and not first.label and not (second.is_money and tokens.word(after_first) in "x×"):
        if not first.units:
            first.units, first.is_unit_assumed = second.units, True
            first.noun = second.noun
        first.rates = first.rates or second.rates
    second.hedge = second.hedge or first.hedge
