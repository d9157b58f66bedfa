"""Numbers in text, by value: digits in any script and format, words, scales, fractions, dates and times."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from guardrail._text.number_words import MONTHS, SCALES, SUFFIX_SCALES, WORD_VALUES, read_number_words
from guardrail._text.patterns import pattern, word_set

_NUMBER = pattern(
    r"\d(?:(?<![\d,.]\d)\d{0,2}(?:[ \u00a0\u202f\u2009'’]\d{3}(?!\d))++(?:[.,]\d++)?|\d*+(?:[.,٫٬]\d++)*+)|[¼-¾⅐-⅞]"
)
_GROUP_SPACE = pattern(r"[ \u00a0\u202f\u2009'’]")
_GROUPED = pattern(r"[1-9]\d{0,2}(?:(,)(?:\d{2,3},)*\d{3}|(\.)(?:\d{3}\.)*\d{3})(?:(?(1)\.|,)(\d+))?")
_TAIL = pattern(r"[ \u00a0\u202f-]?(%|°\s?[CF]?|[€$£万億亿千]|[^\W\d_]+)\.?(?:[ -]([^\W\d_]+)(?: ([^\W\d_]+))?)?")
_RANGE_TAIL = pattern(r"\s?(?:[-–—]|to|and|or|bis|à|a)\s?[$€£]?(\d[\d.,]{0,20}+)")
_CLOCK = pattern(r"(?:[:h](\d\d)(?::\d\d)?(?!\d))?(?:\s?([ap])\.?\s?m\b)?", re.I)
_FRACTION = pattern(r"(?: (?=\d[/⁄])(\d))?[/⁄](\d{1,3})(?![\d/])| ?([¼-¾⅐-⅞])")
_NAME_PREFIX = pattern(r"[A-Za-z_]\Z(?<!\b[vxp])(?<!\bRs)(?<!\bUSD)(?<!\bEUR)(?<!\bGBP)(?<!\bINR)(?<!\d[xhT])")
_HEDGE = pattern(
    r"(?i)(?:\b(?:about|around|approximately|approx\.?|roughly|nearly|almost|over|under|than|some|close to|estimated"
    r"|circa|ca\.|etwa|rund|fast|über|environ|près de|plus de|unos|casi|más de)\s|[~≈]\s?)[$€£]?\Z"
)
_MONTH_NEAR = pattern(r"\b([^\W\d_]{3,10})\.?,? \d|\d(?:st|nd|rd|th|er|\.)? (?:of |de )?([^\W\d_]{3,10})\b")
_UNIT_NAMES = {
    "percent": "%",
    "per": "%",
    "pct": "%",
    "prozent": "%",
    "dollar": "$",
    "usd": "$",
    "euro": "€",
    "eur": "€",
}
_NOT_UNITS = word_set("and or to of in on at the a an is are was were for by with from as that which but st nd rd th")
_QUALIFIERS = word_set("business working calendar full consecutive additional more")
_LONGEST = 40


class Number(NamedTuple):
    start: int
    end: int
    values: tuple[str, ...]
    """Each way to read it; "1.234" has two."""
    unit: str = ""
    parts: tuple[str, ...] = ()
    """Smaller numbers that it may be read as, all together: 3/4 as 3 and 4."""
    in_words: bool = False
    is_name: bool = False
    """As in "B12": it counts in evidence, but a claim is not checked for it."""
    is_negative: bool = False


def canonical(value: float) -> str:
    return f"{value:.6f}".rstrip("0").rstrip(".") if value < 1e15 else f"{value:.12g}"


def read_numbers(text: str) -> Iterator[Number]:
    position = 0
    while match := _NUMBER.search(text, position):
        number = _read(text, match.start(), match.end())
        position = number.end
        yield number


def read_spelled_numbers(text: str) -> Iterator[Number]:
    for start, end, value in read_number_words(text):
        yield Number(start, end, (canonical(value),), _unit(text, start, end)[0], in_words=True)


def months_in(text: str) -> set[str]:
    """The numbers of the months that are named in dates, so that "March 4" backs "03/04"."""
    names = ((match[1] or match[2]).lower() for match in _MONTH_NEAR.finditer(text))
    return {str(MONTHS[name]) for name in names if name in MONTHS}


def is_hedged(text: str, number: Number) -> bool:
    return _HEDGE.search(text[max(0, number.start - 20) : number.start]) is not None


def _read(text: str, start: int, end: int) -> Number:
    digits = text[start:end]
    if len(digits) > _LONGEST:
        return Number(start, end, (digits.replace(",", ""),))
    if not digits[0].isdecimal():
        return Number(start, end, (canonical(unicodedata.numeric(digits)),), _unit(text, start, end)[0])
    if not digits.isascii():
        digits = "".join(str(int(c)) if c.isdecimal() else {"٫": ".", "٬": ","}.get(c, c) for c in digits)
    before = text[max(0, start - 6) : start]
    if before.endswith(".") and not before[-2:-1].strip(" $(") and digits.isdecimal():
        digits = f"0.{digits}"
    values, parts = _values(digits)
    if len(digits) <= 5 and (special := _clock(text, start, end, digits) or _fraction(text, start, end, digits)):
        return special
    unit, scale, end = _unit(text, start, end)
    if scale != 1 and values and values[0].count(".") <= 1:
        scaled = tuple(canonical(float(value) * abs(scale)) for value in values)
        # A negative scale may not be one: "5m" may be metres, and "3 to 5 million" may start at 3.
        values, parts = (scaled + values if scale < 0 else scaled), ()
    if len(digits) == 2 and len(before) >= 5 and before[-1] in "-–—/" and before[-5:-1].isdecimal():
        values += (before[-5:-3] + digits,)  # 1990–95
    is_negative = before.endswith(("-", "−")) and not before[-2:-1].strip(" ($") and not before[-3:-2].isdigit()
    is_name = bool(before) and _NAME_PREFIX.search(before) is not None
    return Number(start, end, values, unit, parts, False, is_name, is_negative and len(before) > 1)


def _values(digits: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if digits.isdecimal():
        return (digits.lstrip("0") or "0",), ()
    if len(groups := _GROUP_SPACE.split(digits)) > 1:
        return (_decimal("".join(groups).replace(",", ".")),), tuple(_decimal(g.replace(",", ".")) for g in groups)
    pieces = re.split("[.,]", digits)
    if grouped := _GROUPED.fullmatch(digits):
        whole = _decimal(f"{''.join(pieces[:-1])}.{pieces[-1]}" if grouped[3] else "".join(pieces))
        if len(pieces) > 2:
            return (whole, digits) if grouped[2] else (whole,), ()
        fractional = _decimal(".".join(pieces))
        # "1,500" is never 1.5, but "1,234" and "1.234" each have two readings.
        return (whole,) if grouped[1] and digits.endswith("0") else (fractional, whole), ()
    separately = tuple(piece.lstrip("0") or "0" for piece in pieces)
    if len(pieces) == 2:
        return (_decimal(".".join(pieces)),), separately if "," in digits and len(pieces[1]) > 2 else ()
    is_date = len(pieces) == 3 and len(pieces[2]) == 4
    return (digits.replace(",", "."),), separately if is_date or "," in digits else ()


def _decimal(digits: str) -> str:
    whole, _, fraction = digits.partition(".")
    return f"{whole.lstrip('0') or '0'}.{fraction.rstrip('0')}".rstrip(".")


def _clock(text: str, start: int, end: int, digits: str) -> Number | None:
    clock = _CLOCK.match(text, end)
    hour, _, minute = digits.partition(".")
    if not clock or not (clock[1] or clock[2]) or not hour.isdecimal() or int(hour) > 24:
        return None
    hours, minutes = [int(hour)], clock[1] or minute or "00"
    if clock[2] and clock[2] in "pP" and hours[0] < 12:
        hours.append(hours[0] + 12)
    elif hours[0] > 12:
        hours.append(hours[0] - 12)
    values = tuple(str(value) if minutes == "00" else f"{value}:{minutes}" for value in hours)
    return Number(
        start, clock.end(), values, "o'clock", (str(hours[0]), minutes.lstrip("0") or "0") if clock[1] else ()
    )


def _fraction(text: str, start: int, end: int, digits: str) -> Number | None:
    match = _FRACTION.match(text, end)
    if not match or not digits.isdecimal() or text[start - 1 : start] == "/" or (match[2] and not int(match[2])):
        return None
    if match[3]:
        value = int(digits) + unicodedata.numeric(match[3])
    else:
        value = int(digits) + int(match[1]) / int(match[2]) if match[1] else int(digits) / int(match[2])
    parts = tuple(str(int(part)) for part in (digits, match[1], match[2]) if part) if match[2] else ()
    is_year_pair = len(digits) == 4
    return (
        None
        if is_year_pair
        else Number(start, match.end(), (canonical(value),), _unit(text, start, match.end())[0], parts)
    )


def _unit(text: str, start: int, end: int) -> tuple[str, float, int]:
    """What it counts, its scale, and where it ends with that scale."""
    currency = next((sign for sign in text[max(0, start - 2) : start] if sign in "$€£¥₹"), "")
    if upper := _RANGE_TAIL.match(text, end):
        far = _TAIL.match(text, upper.end())
        word = far[1].lower() if far else ""
        if scale := SCALES.get(word) or SUFFIX_SCALES.get(word):
            return currency, -scale, end
        return currency or _unit_name(word), 1, end
    if not (tail := _TAIL.match(text, end)):
        return currency, 1, end
    word, following = tail[1].lower(), (tail[2] or "").lower()
    if word in SCALES:
        if following in SCALES:  # "mil millones", "hundred thousand"
            return currency, SCALES[word] * SCALES[following], tail.end(2)
        return currency or _unit_name(following), SCALES[word], tail.end(1)
    if word in SUFFIX_SCALES and (currency or tail.start(1) == end):
        return currency or word, SUFFIX_SCALES[word] * (1 if currency else -1), tail.end(1)
    return currency or _unit_name(following if word in _QUALIFIERS and following else word), 1, end


def _unit_name(word: str) -> str:
    if word in _NOT_UNITS or word in WORD_VALUES:
        return ""
    singular = word.removesuffix("s") if len(word) > 2 else word
    return _UNIT_NAMES.get(singular, singular)
