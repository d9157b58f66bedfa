"""Whether a quantity in a claim is one that another text gives: as written, rounded, converted or inside a range."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Literal, TypeAlias

from guardrail.text.language import any_of, phrases
from guardrail.text.patterns import pattern
from guardrail.text.quantities.evidence import Occurrence, Sentence
from guardrail.text.quantities.quantity import (
    COUNT,
    DAY,
    MONTH,
    SHARE,
    TEMPERATURE,
    TIME,
    TIMES,
    WEEK,
    WORKING,
    Quantity,
    Unit,
    times_in,
)
from guardrail.text.quantities.vocabulary import Tokens

Likeness: TypeAlias = Literal["same", "converted", "rounded"]

_WHOLE = (Unit(SHARE),)
_MAX_ROUNDING = 0.1
_SHORTEST_CODE = 7
_BOUND_REACH = 10
"""From the "less" of "less than 5" to its number."""
_PINPOINT = pattern(rf"{phrases('numerals.pinpoints')} \Z")
_AFTER_FIRST_PAGE = pattern(r"[\w.] \d+, \Z")
_REACH = 30


def likeness(claimed: Quantity, claim: Sentence, found: Occurrence) -> Likeness | None:
    given = found.quantity
    if claimed.days and given.days:
        is_same = any(
            one.may_be(other) and (other.year or not one.year) for one in claimed.days for other in given.days
        )
        return "same" if is_same else None
    if "code" in (claimed.form, given.form):
        short, long = sorted((claimed.values[0], given.values[0]), key=len)
        return "same" if len(short) >= _SHORTEST_CODE and long.startswith(short) else None
    if claimed.minutes is not None and given.minutes is not None:
        return "same" if claimed.minutes == given.minutes else None
    if _is_for_another_period(claimed, given):
        return "converted"
    result = _by_digits(claimed, given) or _by_amount(claimed, given)
    if result and given.label and not _is_label(claimed, claim, given):
        return None
    return result if result and _signs_agree(claimed, claim, found) and _rates_agree(claimed, found) else None


def _is_for_another_period(claimed: Quantity, given: Quantity) -> bool:
    """Whether it is the same rate over another length of time, as $120 a year is $10 a month."""
    ours, theirs = claimed.period or claimed.implied_period, given.period or given.implied_period
    if not (ours and theirs and claimed.amounts and given.amounts) or ours.size == theirs.size:
        return False
    # A dose or a limit for one day does not carry over to a week, and an hourly wage is not paid all day.
    sizes = ours.size, theirs.size
    is_steady = (claimed.is_money and min(sizes) >= WEEK) or max(sizes) < DAY
    is_alike = claimed.units == given.units or (claimed.is_money and claimed.kind == given.kind)
    other_rates = [{rate for rate in each.rates if rate.kind != TIME} for each in (claimed, given)]
    amounts = [each.amounts[0] * (each.units[0].size if each.units else 1) for each in (claimed, given)]
    is_equal = math.isclose(amounts[0], amounts[1] * times_in(ours.size, theirs.size))
    return is_steady and is_alike and is_equal and other_rates[0] == other_rates[1] and claimed.sign == given.sign


def _by_digits(claimed: Quantity, given: Quantity) -> Likeness | None:
    for value in claimed.values:
        if value in given.values and _units_agree(claimed, given):
            is_rescaled = bool(given.unscaled) and value not in given.unscaled and not claimed.unscaled
            return "converted" if is_rescaled else "same"
        if not claimed.units and not claimed.is_fraction:
            if value in given.parts and not (claimed.is_count and given.days):
                return "same"
            if value in given.unscaled and claimed.is_count and given.is_money and given.is_unit_assumed:
                return "same"  # a row of people in a table of thousands of dollars
    return None


def _units_agree(claimed: Quantity, given: Quantity) -> bool:
    if claimed.units and given.units:
        for one in claimed.units:
            for other in given.units:
                if one.size == other.size and one.converts_to(other):
                    return one.variant != WORKING or other.variant == WORKING
        is_assumed = claimed.is_unit_assumed or given.is_unit_assumed
        is_rival = claimed.units[0].kind == given.units[0].kind or (claimed.is_money and given.is_money)
        return is_assumed and not is_rival and not (given.is_money and claimed.units[0].kind == SHARE)
    measured, other_one = (claimed, given) if claimed.units else (given, claimed)
    if not measured.units or measured.is_unit_assumed:
        return True
    kind = measured.units[0].kind
    if other_one.form == "time":
        return kind == TIME and measured.units[0].size < DAY
    if other_one.is_fraction:
        return kind != SHARE
    if other_one.form == "ordinal":
        return kind in (TIME, TIMES)
    # "9 passes" may come from "9 days", and "3 times" from "3 attempts".
    return not other_one.is_count or kind == TIMES or (kind == TIME and measured is given)


def _by_amount(claimed: Quantity, given: Quantity) -> Likeness | None:
    if claimed.days or given.days or "ordinal" in (claimed.form, given.form) or claimed.is_year or given.is_year:
        return None
    ours, theirs = _units_of(claimed, given), _units_of(given, claimed)
    if not (ours and theirs):
        is_near = claimed.hedge and _units_agree(claimed, given)
        return "rounded" if is_near and any(rounds_to(claimed, amount) for amount in given.amounts) else None
    for one in ours:
        for other in theirs:
            is_countable = one.size == other.size or WORKING not in (one.variant, other.variant)
            if one.converts_to(other) and is_countable and (result := _in_units(claimed, one, given, other)):
                return result
    return None


def _units_of(quantity: Quantity, other: Quantity) -> tuple[Unit, ...]:
    if quantity.units:
        return quantity.units
    is_decimal_share = not quantity.is_count and quantity.values[0].startswith("0.") and bool(other.units)
    return _WHOLE if quantity.is_fraction or is_decimal_share else ()


def _in_units(claimed: Quantity, one: Unit, given: Quantity, other: Unit) -> Likeness | None:
    sign = -1 if one.kind == TEMPERATURE and given.sign < 0 else 1
    bases = [other.to_base(sign * amount) for amount in given.amounts] + ([given.total] if given.total else [])
    if claimed.total and any(math.isclose(claimed.total, base) for base in bases):
        return "same" if given.total else "converted"
    for base in bases:
        exact = one.from_base(base)
        if one.kind == TIME and base != given.total:
            exact = base / other.size * times_in(other.size, one.size)
        if one.zero != other.zero and (exact < 0) != (claimed.sign < 0):
            continue
        exact = abs(exact)
        if (one.size != other.size or base == given.total) and any(math.isclose(a, exact) for a in claimed.amounts):
            return "converted"
        if claimed.hedge and rounds_to(claimed, exact):
            return "rounded"
        if one.size != other.size and _is_close_enough(claimed, one, given, other, exact):
            return "converted"
    return None


def _is_close_enough(claimed: Quantity, one: Unit, given: Quantity, other: Unit, exact: float) -> bool:
    """Whether an inexact conversion is fair: 5 km as 3.1 miles, a third as 33%, 30 days as "a month"."""
    amount = claimed.amounts[0] if claimed.amounts else 0
    if one.kind == TIME:
        slack = 0.09 if claimed.form == "article" else 0.015 if "words" in (claimed.form, given.form) else 0
        return MONTH in (one.size, other.size) and abs(amount - exact) <= slack * exact
    if claimed.is_fraction:
        return abs(amount - exact) < 0.005 and round(amount * 100, 6) % 1 != 0
    powers = math.log10(one.size / other.size)
    if one.kind == "data" or (math.isclose(powers, round(powers)) and not given.is_fraction):
        return False
    return abs(amount - exact) <= claimed.step / 2 + 1e-9 and (amount >= 10 * claimed.step or one.kind == TEMPERATURE)


def rounds_to(claimed: Quantity, exact: float) -> bool:
    """Whether "about", "over" or "under" this number is a fair way to say the exact one."""
    for value, rounded in zip(claimed.values, claimed.amounts, strict=False):
        whole, _, fraction = value.partition(".")
        step = 10.0 ** (-len(fraction) if fraction else len(whole) - len(whole.rstrip("0")))
        reach = rounded * 2 * _MAX_ROUNDING if claimed.is_fraction else min(step, rounded * _MAX_ROUNDING)
        if claimed.form != "digits" and not claimed.is_fraction:
            reach = rounded * _MAX_ROUNDING
        is_wrong_side = (claimed.hedge == "over" and exact < rounded) or (claimed.hedge == "under" and exact > rounded)
        if abs(exact - rounded) < reach and not is_wrong_side:
            return True
    return False


def _is_label(claimed: Quantity, claim: Sentence, given: Quantity) -> bool:
    """Whether the claim too uses the number as a name. The 9 of "ABC-9" or "line 9" is no amount."""
    if claimed.units and not claimed.is_unit_assumed:
        return False
    if claimed.label or claimed.is_year or claimed.form == "ordinal" or not claimed.values[0].isdecimal():
        return True
    if claimed.is_count:
        return False
    before = claim.text[max(0, claimed.left - 30) : claimed.left].rstrip(" -*_(").rpartition(" ")[2]
    is_named = before[:1].isupper() or before.lower().startswith(given.label) or claimed.noun.startswith(given.label)
    return is_named or len(claimed.values[-1]) > 2


def _signs_agree(claimed: Quantity, claim: Sentence, found: Occurrence) -> bool:
    given = found.quantity
    if (claimed.sign < 0) == (given.sign < 0):
        return True
    if claimed.units and given.units and claimed.units[0].zero != given.units[0].zero:
        return True  # the conversion has seen to it
    unsigned, statement = (given, found.statement) if claimed.sign < 0 else (claimed, claim)
    is_bracketed = statement.text[max(0, unsigned.left - 1) : unsigned.left] == "("
    in_words = _is_negative_in_words(unsigned, statement)
    is_cost = bool(found.statement.header) and found.statement.text[given.left - 1] == "(" and claimed.sign == 0
    return unsigned.sign == 0 and bool(in_words or is_cost or (is_bracketed and unsigned is given))


def _is_negative_in_words(quantity: Quantity, statement: Sentence) -> bool:
    """Whether words make the number negative, as in "fell 5%" and "5 below zero" but not "fell to 5%"."""
    text, downward = statement.text, any_of("measures.downward")
    word_before = text[max(0, quantity.left - _BOUND_REACH) : quantity.left].rstrip(" *").rpartition(" ")[2]
    start = quantity.left if any_of("measures.reaching").fullmatch(word_before) else 0
    bounds = {
        each.left
        for each in statement.quantities
        if each.hedge == "under" and (any(each.amounts) or not 0 <= each.left - quantity.right <= _BOUND_REACH)
    }
    return bool(downward.search(statement.header)) or any(
        bounds.isdisjoint(range(word.end(), word.end() + _BOUND_REACH)) for word in downward.finditer(text, start)
    )


def _rates_agree(claimed: Quantity, found: Occurrence) -> bool:
    given = found.quantity
    for one in claimed.rates:
        for other in given.rates:
            is_comparable = one.kind == other.kind and (one.kind != COUNT or len(claimed.rates + given.rates) == 2)
            if is_comparable and not math.isclose(one.size, other.size):
                return False
    period = claimed.period or claimed.implied_period
    if period is None or (claimed.period and given.period):
        return True
    if (stated := given.period or given.implied_period) and stated.size == period.size:
        return True
    statement = found.statement
    periods, durations = periods_in(f"{statement.header}\n{statement.text}")
    return not periods or period.size in periods | durations or period.size in periods_in(statement.caption)[0]


def periods_in(text: str) -> tuple[set[float], set[float]]:
    """The lengths of time that it names as "monthly" or "a month", and those that it names at all."""
    tokens = Tokens(text)
    periods: set[float] = set()
    durations: set[float] = set()
    for index, word in enumerate(tokens.lowered):
        if word in tokens.vocabulary.words:
            roles = tokens.at(index)[0]
            if "period" in roles:
                periods.add(roles["period"].size)
            elif "unit" in roles and roles["unit"][0].kind == TIME:
                count = tokens.word(index - 1 - (tokens.word(index - 1) == "-"))
                size = roles["unit"][0].size * (int(count) if count.isdecimal() and len(count) < 4 else 1)
                (periods if "per" in tokens.before(index)[0] else durations).add(size)
    return periods, durations


def is_rival(claimed: Quantity, given: Quantity) -> bool:
    """Whether both measure the same sort of thing."""
    if given.label or claimed.days or given.days or given.form in ("article", "ordinal", "code"):
        return bool(claimed.days and given.days)
    ours, theirs = (_WHOLE if each.is_fraction else each.units for each in (claimed, given))
    if ours and theirs:
        return any(one.kind == other.kind for one in ours for other in theirs) or (ours[0].is_money and given.is_money)
    if "time" in (claimed.form, given.form):
        return claimed.form == given.form
    return not (ours or theirs) and len(claimed.noun) > 2 and same_noun(claimed.noun, given.noun)


def same_noun(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return bool(short) and len(long) - len(short) <= 2 and long.startswith(short[: max(3, len(short) - 1)])


def is_cited_page(claimed: Quantity, claim: Sentence, given: Callable[[], Iterable[Occurrence]]) -> bool:
    if claimed.units or not claimed.amounts or not (claimed.label or _is_pinpoint(claimed, claim)):
        return False
    return any(
        _is_range_around(claimed.amounts[0], first, last, statement)
        and (first.label.startswith(claimed.label) if claimed.label else _opens_pinpoints(first, statement))
        for (first, statement, *_), (last, its_statement, *_) in pairwise(given())
        if statement is its_statement
    )


def _is_range_around(page: float, first: Quantity, last: Quantity, statement: Sentence) -> bool:
    is_range = statement.text[first.end : last.start] in ("-", "–", "—") and not (last.units or last.is_count)
    return is_range and min(first.amounts, default=page) < page < max(last.amounts, default=page)


def _is_pinpoint(page: Quantity, statement: Sentence) -> bool:
    return _PINPOINT.search(statement.text, max(0, page.left - _REACH), page.left) is not None


def _opens_pinpoints(first: Quantity, statement: Sentence) -> bool:
    follows_first_page = _AFTER_FIRST_PAGE.search(statement.text, max(0, first.left - _REACH), first.left)
    return follows_first_page is not None or _is_pinpoint(first, statement)
