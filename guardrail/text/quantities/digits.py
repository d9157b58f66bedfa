"""Numbers in digits, in any script and format: grouped, decimal, fractional, or a date or time of day."""

from __future__ import annotations

import re
import unicodedata
from datetime import UTC, datetime

from guardrail.text.language import phrases
from guardrail.text.patterns import pattern
from guardrail.text.quantities.quantity import Day, Quantity, canonical

NUMERAL = (
    r"\d(?:(?<![\d,.]\d)\d{0,2}(?:[ \u00a0\u202f\u2009'’]\d{3}(?!\d))++(?:[.,]\d++)?|\d*+(?:[.,٫٬]\d++)*+)|[¼-¾⅐-⅞]"
)
_GROUP_SPACE = pattern(r"[ \u00a0\u202f\u2009'’]")
_GROUPED = pattern(r"[1-9]\d{0,2}(?:(,)(?:\d{2,3},)*\d{3}|(\.)(?:\d{3}\.)*\d{3})(?:(?(1)\.|,)(\d+))?")
_CLOCK = pattern(r"([01]?\d|2[0-4])[:h]([0-5]\d)(?::\d\d)?(?!\d)", re.A)
_DATE = pattern(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)(?!\.?\d)|(\d\d?)([-/.])(\d\d?)\6((?:19|20)\d\d)(?!\.?\d)")
_FRACTION = pattern(r"(?: (?=\d[/⁄])(\d))?[/⁄](\d{1,3})(?![\d/]|[.,]\d)| ?([¼-¾⅐-⅞])")
# A hash, a UUID or a key: letters and digits in turn.
_CODE = pattern(
    r"(?<![^\W_])(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?=\d*+[a-f])(?=[a-f]*+\d)[\da-f]{7,}+"
    r"|[a-z]*+(?:\d++(?![xht]\d)[a-z]++){3}[a-z\d]*+)(?![^\W_])",
    re.I,
)
_POWER_OF_TEN = pattern(r" *[×x·*] *10(?:\^[ (]*([-−+]?\d\d?)\)?|(⁻?[⁰¹²³⁴-⁹]{1,2}))(?!\d)|[eE]([-−+]\d\d?)(?!\w)")
_TIME_FIELD = pattern(rf"""(?i){phrases("calendar.time_fields")}["']?: ?\Z""")
_LONGEST = 40


def codes_in(text: str) -> list[Quantity]:
    return [Quantity(*code.span(), (code[0].lower(),), "code") for code in _CODE.finditer(text)]


def read_digits(text: str, start: int, end: int) -> Quantity:
    """The number that opens with the numeral from `start` to `end`. It may end later."""
    digits = text[start:end]
    if len(digits) > _LONGEST:
        return Quantity(start, end, (digits.replace(",", ""),))
    if not digits[0].isdecimal():
        return Quantity(start, end, (canonical(unicodedata.numeric(digits)),), is_fraction=True)
    if not digits.isascii():
        digits = "".join(str(int(c)) if c.isdecimal() else {"٫": ".", "٬": ","}.get(c, c) for c in digits)
    following = text[end : end + 2]
    if (following[1:].isnumeric() or following[:1].isnumeric() or digits.count(".") == 2) and (
        compound := _date(text, start) or _clock(text, start) or _fraction(text, start, end, digits)
    ):
        return compound
    before = text[max(0, start - 5) : start]
    if before.endswith(".") and not before[-2:-1].strip(" $(") and digits.isdecimal():
        digits = f"0.{digits}"
    if (power := _POWER_OF_TEN.match(text, end)) and digits.replace(".", "", 1).isdecimal():
        exponent = unicodedata.normalize("NFKC", power[1] or power[2] or power[3]).replace("−", "-")
        return Quantity(start, power.end(), (canonical(float(f"{digits}e{exponent}")),), step=0.0)
    if digits.isdecimal():
        return Quantity(
            start, end, (digits.lstrip("0") or "0",), days=_unix_day(digits, text[max(0, start - 40) : start])
        )
    values, parts = _values(digits)
    decimals = len(re.split("[.,]", digits)[-1])
    is_whole = "." not in values[0] and values[0].endswith(digits[-decimals:]) and decimals >= 3
    return Quantity(start, end, values, parts=parts, step=1 if is_whole else 10.0**-decimals)


def _unix_day(digits: str, before: str) -> tuple[Day, ...]:
    """The day in UTC, for a record's field that holds seconds or milliseconds since 1970."""
    if len(digits) not in (10, 13) or digits[0] not in "12" or not _TIME_FIELD.search(before):
        return ()
    moment = datetime.fromtimestamp(int(digits[:10]), UTC)
    return (Day(moment.year, moment.month, moment.day),)


def _values(digits: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if len(groups := _GROUP_SPACE.split(digits)) > 1:
        return (_decimal("".join(groups).replace(",", ".")),), tuple(_decimal(g.replace(",", ".")) for g in groups)
    pieces = re.split("[.,]", digits)
    if grouped := _GROUPED.fullmatch(digits):
        whole = _decimal(f"{''.join(pieces[:-1])}.{pieces[-1]}" if grouped[3] else "".join(pieces))
        if len(pieces) > 2:
            return (whole, digits) if grouped[2] and not grouped[3] else (whole,), ()
        fractional = _decimal(".".join(pieces))
        # "1,500" is never 1.5, but "1,234" and "1.234" each have two readings.
        if grouped[1]:
            return (whole,) if digits.endswith("0") else (whole, fractional), ()
        return (fractional, whole), ()
    separately = tuple(piece.lstrip("0") or "0" for piece in pieces)
    if len(pieces) == 2:
        return (_decimal(".".join(pieces)),), separately if "," in digits and len(pieces[1]) > 2 else ()
    return (digits.replace(",", "."),), separately if "," in digits else ()


def _decimal(digits: str) -> str:
    whole, _, fraction = digits.partition(".")
    return f"{whole.lstrip('0') or '0'}.{fraction.rstrip('0')}".rstrip(".")


def _date(text: str, start: int) -> Quantity | None:
    if not (date := _DATE.match(text, start)):
        return None
    year, first, second = (int(date[group]) for group in ((1, 3, 4) if date[1] else (8, 5, 7)))
    orders = (
        [(first, second)] if date[1] else [(second, first)] if date[6] == "." else [(first, second), (second, first)]
    )
    days = tuple(Day(year, month, day) for month, day in orders if 1 <= month <= 12 and 1 <= day <= 31)
    parts = (str(year), str(first), str(second))
    return Quantity(start, date.end(), (".".join(parts),), parts=parts, days=days) if days else None


def _clock(text: str, start: int) -> Quantity | None:
    if not (clock := _CLOCK.match(text, start)):
        return None
    time = Quantity(start, clock.end(), (), parts=(str(int(clock[1])), str(int(clock[2]))))
    set_time(time, int(clock[1]), int(clock[2]), is_certain=int(clock[1]) > 12 or clock[1][0] == "0")
    return time


def set_time(quantity: Quantity, hour: int, minute: int, *, is_certain: bool) -> None:
    hours = [hour, hour - 12] if hour > 12 else [hour]
    quantity.values = tuple(f"{each}:{minute:02}" if minute else str(each) for each in hours)
    quantity.form, quantity.minutes = "time", (hour * 60 + minute) % 1440 if is_certain else None


def _fraction(text: str, start: int, end: int, digits: str) -> Quantity | None:
    match = _FRACTION.match(text, end)
    if not match or not digits.isdecimal() or len(digits) > 3 or text[start - 1 : start] == "/":
        return None
    if match[3]:
        return Quantity(start, match.end(), (canonical(int(digits) + unicodedata.numeric(match[3])),))
    if not int(match[2]):
        return None
    value = int(digits) + int(match[1]) / int(match[2]) if match[1] else int(digits) / int(match[2])
    parts = tuple(str(int(part)) for part in (digits, match[1], match[2]) if part)
    return Quantity(start, match.end(), (canonical(value),), parts=parts, is_fraction=value < 1)
