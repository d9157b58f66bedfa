"""What follows a number: its scale, its unit or noun, and what it is given for."""

from __future__ import annotations

from guardrail.text.language import phrases
from guardrail.text.patterns import FIRST_UNSPACED, pattern
from guardrail.text.quantities.numerals import OPENERS, read_digits
from guardrail.text.quantities.quantity import COUNT, TIME, TIMES, UNITS, Quantity, Unit, canonical
from guardrail.text.quantities.vocabulary import Roles, Tokens

_PLURAL = pattern(phrases("numerals.plural"))
_OPENS_RATE = frozenset(("per", "period", "each"))
_MOST_RATES = 3
_MOST_WORDS_BEFORE_RATE = 7
_MOST_WORDS_BETWEEN = 2


def read_scale(tokens: Tokens, quantity: Quantity, after: int) -> int:
    """Read a scale such as "million". Like the other readers here, it returns the index after what it has read."""
    after = _read_half(tokens, quantity, after)
    for _ in range(2):  # "mil millones"
        roles, end = _next(tokens, after)
        if "scale" not in roles:
            break
        quantity.scale_by(roles["scale"])
        quantity.end, after = tokens.end(end - 1), end
    if quantity.scale != 1:
        return _read_lower_places(tokens, quantity, after) if tokens.word(after - 1) >= FIRST_UNSPACED else after
    if "suffix" not in roles or quantity.form != "digits" or tokens.word(after) == "-":
        return after
    is_money = bool(quantity.units) or any(unit.is_money for unit in tokens.at(end)[0].get("unit", ()))
    if not is_money and tokens.space_before(after):
        return after
    quantity.scale_by(roles["suffix"], is_certain=is_money)  # "5m" may be metres or minutes
    quantity.end = tokens.end(end - 1)
    if not is_money and "unit" in roles:
        quantity.units, quantity.is_unit_assumed = roles["unit"] + UNITS["minute"], True
    return end


def _read_lower_places(tokens: Tokens, quantity: Quantity, after: int) -> int:
    """The rest of "3万5千" and "1万2,000"."""
    place = quantity.scale
    while tokens.word(after)[:1].isdecimal() and not tokens.space_before(after) and quantity.amounts:
        roles, end = tokens.at(after + 1)
        amounts = read_digits(tokens.text, tokens.start(after), tokens.end(after)).amounts
        if not amounts or amounts[0] * roles.get("scale", 1) >= place:
            break
        quantity.step = place = roles.get("scale", 1)
        quantity.values = (canonical(quantity.amounts[0] + amounts[0] * place),)
        after = end if "scale" in roles else after + 1
        quantity.end = tokens.end(after - 1)
    return after


def _read_half(tokens: Tokens, quantity: Quantity, after: int) -> int:
    roles, end = tokens.at(after)
    if "and_a_half" not in roles or not quantity.amounts:
        return after
    quantity.values, quantity.step = (canonical(quantity.amounts[0] + 0.5),), 0.1
    quantity.form = "words" if quantity.form == "article" else quantity.form
    return end


def _next(tokens: Tokens, after: int) -> tuple[Roles, int]:
    """The phrase after a number, past the hyphen of "30-day", unless a new line starts with it."""
    space_before = tokens.space_before(after)
    if space_before != " ":
        if "\n" in space_before and not tokens.written[after][0].islower():
            return {}, after + 1
        if not space_before and tokens.word(after) in ("-", "‑") and tokens.word(after + 1).isalpha():
            after += 1
    return tokens.at(after)


def read_unit(tokens: Tokens, quantity: Quantity, after: int) -> int:
    if tokens.word(after) in ("+", ")") and not tokens.space_before(after) and "unit" in tokens.at(after + 1)[0]:
        after += 1  # "50+ years", "thirty (30) days"
    roles, end = _next(tokens, after)
    if "about_after" in roles:
        quantity.hedge, after = "about", end
        roles, end = _next(tokens, after)
    if quantity.units:
        return _narrow(quantity, roles, end) or after
    if "unit" not in roles and end - 1 < tokens.count and tokens.is_content(end - 1) and not quantity.is_fraction:
        return _read_noun(tokens, quantity, after, end - 1)
    if "unit" not in roles or _opens_another(tokens, roles, end):
        return after
    quantity.units, quantity.is_fraction = roles["unit"], False
    if "rate" in roles:
        quantity.rates = (roles["rate"],)
    end = _read_half(tokens, quantity, end)
    if tokens.word(end) >= FIRST_UNSPACED and "about_after" in (following := tokens.at(end))[0]:
        quantity.hedge, end = "about", following[1]
    return end


def _narrow(quantity: Quantity, roles: Roles, end: int) -> int | None:
    """Narrow a currency by the code after it, as in "$5 CAD"."""
    unit = roles.get("unit", (None,))[0]
    if unit is None or not (unit.is_money and quantity.is_money and unit.size == 1 and unit.variant):
        return None
    quantity.units = (unit,)
    return end


def _opens_another(tokens: Tokens, roles: Roles, end: int) -> bool:
    """Whether the sign is the next number's, as in "2019 $5" and "3 × 4"."""
    unit, following = roles["unit"][0], tokens.word(end)
    if unit.kind == TIMES:
        return following[:1].isdecimal() or (not following.isalpha() and tokens.word(end + 1)[:1].isdecimal())
    if tokens.word(end - 1) == "a":  # amperes, or the start of a sentence
        return bool(tokens.space_before(end - 1)) and following.isalpha()
    return (
        bool(unit.is_money)
        and following[:1].isdecimal()
        and (not tokens.space_before(end) or tokens.word(end - 1).isalpha())
    )


def _read_noun(tokens: Tokens, quantity: Quantity, after: int, noun: int) -> int:
    """Read what a number counts, which may stand a few words later: "20 paid vacation days"."""
    if quantity.is_year and not _PLURAL.fullmatch(tokens.word(noun)):
        return after
    quantity.noun = tokens.word(noun)
    for index in range(noun, noun + _MOST_WORDS_BETWEEN + 1):
        roles, end = tokens.at(index)
        is_plural = _PLURAL.fullmatch(tokens.word(end - 1)) is not None
        if "unit" in roles and roles["unit"][0].kind == TIME and is_plural:
            quantity.units, quantity.noun = roles["unit"], ""
            return end
        if not tokens.is_content(index) or (roles and index > noun) or tokens.word(index) >= FIRST_UNSPACED:
            break
        if is_plural and tokens.written[index].islower():
            quantity.noun, quantity.is_count = tokens.word(index), not quantity.is_year
            return end if quantity.is_count else after
    return after


def read_rates(tokens: Tokens, quantity: Quantity, after: int) -> tuple[int, int]:
    """Read rates such as "per month". Return where to read on, and the index after the last rate."""
    position, last = after, after
    if _OPENS_RATE.isdisjoint(_next(tokens, after)[0]):
        if not tokens.may_have("per", after, after + _MOST_WORDS_BEFORE_RATE):
            return after, after
        position = _start_of_far_rate(tokens, after)
    holds_number = False
    for _ in range(_MOST_RATES):
        roles, end = _next(tokens, position)
        rate: Unit | None = roles.get("period")
        if "per" in roles and not rate:
            holds_number = holds_number or tokens.word(end)[:1].isdecimal()
            is_article = "articles" in roles or tokens.word(position) == "a"
            rate, end = _rate(tokens, end, is_article=is_article, is_price=quantity.is_money)
        if "each" in roles and not rate:
            rate, end = Unit(COUNT), tokens.at(position)[1]
        if not rate or (rate.kind == TIME and quantity.period):
            break
        quantity.rates += (rate,)
        position = last = end
        position += (
            tokens.word(end) == "," and "per" in tokens.at(end + 1)[0] and "articles" not in tokens.at(end + 1)[0]
        )
    return after if holds_number else last, last


def _start_of_far_rate(tokens: Tokens, after: int) -> int:
    """Where a rate starts that stands some words later, as in "0.5% of the price for each week"."""
    for index in range(after, after + _MOST_WORDS_BEFORE_RATE):
        word = tokens.word(index)
        if not word.isalpha() or _ends_clause(tokens, word) or "\n" in tokens.space_before(index):
            break
        if word in tokens.vocabulary.words and (roles := tokens.at(index))[0]:
            is_article = "articles" in roles[0]
            if "per" in roles[0] and (index - after <= 2 or not is_article):
                rate = _rate(tokens, roles[1], is_article=is_article)[0]
                return index if rate and (rate.kind != COUNT or index - after <= 2) else after
            if "unit" in roles[0] or "period" in roles[0]:
                break
        if OPENERS[word] and word not in tokens.vocabulary.articles:
            break
    return after


def _ends_clause(tokens: Tokens, word: str) -> bool:
    languages = tokens.vocabulary.clause_breaks.get(word)
    return languages is not None and tokens.language in languages


def _rate(tokens: Tokens, index: int, *, is_article: bool, is_price: bool = False) -> tuple[Unit | None, int]:
    amount = 1.0
    if tokens.word(index)[:1].isdecimal():
        amounts = read_digits(tokens.text, tokens.start(index), tokens.end(index)).amounts
        if is_article or not amounts or not amounts[0]:
            return None, index
        amount, index = amounts[0], index + 1
    roles, end = tokens.at(index)
    if "scale" in roles or ("suffix" in roles and amount == 1 and tokens.word(index - 1) == "1"):
        amount, index = amount * roles.get("scale", roles.get("suffix")), end
        roles, end = tokens.at(index)
    if not (roles or is_article) and tokens.is_content(index) and "unit" in tokens.at(index + 1)[0]:
        roles, end = tokens.at(index + 1)  # "per full day"
    if "unit" in roles:
        unit = roles["unit"][0]
        following = tokens.at(end)[0] if is_article else {}
        is_offset = "offsets" in following and not (is_price and "leave_a_price_its_period" in following)
        if unit.kind == TIME and (amount != 1 or is_offset):
            return None, index
        return (None if unit.kind == TIMES else Unit(unit.kind, unit.size * amount)), end
    if is_article or (amount != 1 and tokens.word(index - 2) == "/" and not tokens.is_content(index)):
        return None, index
    if tokens.is_content(index):
        return Unit(COUNT, amount, tokens.word(index)), index + 1
    return (Unit(COUNT, amount), index) if amount != 1 else (None, index)
