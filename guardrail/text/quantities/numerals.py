"""One number, in the digits of any script or in words: "1,200.50", "9:30", "two thirds", "an hour", "三十"."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from guardrail.text.language import phrases
from guardrail.text.patterns import FIRST_UNSPACED, pattern
from guardrail.text.quantities.quantity import TIME, UNITS, Day, Form, Quantity, canonical
from guardrail.text.quantities.vocabulary import Roles, Tokens, vocabulary
from guardrail.text.words import number_starts
from guardrail.types.caching import WordCache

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
_OPENING_ROLES = frozenset(["fraction", "multiple", "digit", "noon", "midnight", "one_and_a_half", "scale"])

_MOST_WORDS = 20
_LONGEST_WORD = 60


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
        compound := _date(text, start) or _clock(text, start) or _fraction_in_digits(text, start, end, digits)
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


def _fraction_in_digits(text: str, start: int, end: int, digits: str) -> Quantity | None:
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


class _Word:
    """A token, as text2num wants it."""

    def __init__(self, word: str) -> None:
        self._word = word

    def text(self) -> str:
        return self._word

    def nt_separated(self, previous: object) -> bool:
        return False

    def not_a_number_part(self) -> bool:
        return False


def _first_number(words: list[str], language: str) -> tuple[float, int, bool] | None:
    """Its value, its length in words and whether it is an ordinal, if the words open with a number."""
    from text_to_num import find_numbers

    with suppress(ValueError):
        for found in find_numbers([_Word(word) for word in words], language, 0)[:1]:
            if found.start == 0:
                return found.value, found.end, found.is_ordinal
    return None


def _languages_opened(word: str) -> tuple[str, ...]:
    if len(word) > _LONGEST_WORD or not word.isalpha():
        return ()
    found = [
        code for code, starts in number_starts().items() if word.startswith(starts) and _first_number([word], code)
    ]
    if entry := vocabulary().words.get(word):
        roles = {role for each in (entry.roles, *entry.local.values()) for role in each}
        found += [""] if roles & _OPENING_ROLES or "articles" in roles or word >= FIRST_UNSPACED else []
    return tuple(found)


OPENERS = WordCache(_languages_opened)
"""For each lowercase word, the languages in which it may open a number; "" for one of our own lists."""


def read_spelled(tokens: Tokens, index: int) -> tuple[Quantity, int] | None:
    """The number that opens at this token, and the index after it."""
    roles, after = tokens.at(index)
    if "digit" in roles or ("scale" in roles and "parts_of" in tokens.at(after)[0]):
        return _in_characters(tokens, index)
    if "noon" in roles or "midnight" in roles:
        time = _quantity(tokens, index, after, 12)
        set_time(time, 12 if "noon" in roles else 24, 0, is_certain=True)
        return time, after
    if "one_and_a_half" in roles:
        return _quantity(tokens, index, after, 1.5), after
    if "multiple" in roles:
        multiple = _quantity(tokens, index, after, roles["multiple"])
        multiple.units = UNITS["times"]
        return multiple, after
    if "articles" in roles:
        if not (tokens.at(after)[0] or OPENERS[tokens.word(after)]):
            return None
        return _after_article(tokens, index, after) or _in_words(tokens, index, after_article=True)
    if roles.get("fraction") == 2 and "positions" not in tokens.before(index)[0]:
        return _fraction(tokens, index, index, 1)
    return _in_words(tokens, index)


def _quantity(tokens: Tokens, first: int, after: int, value: float, form: Form = "words") -> Quantity:
    return Quantity(tokens.start(first), tokens.end(after - 1), (canonical(value),), form)


def _after_article(tokens: Tokens, index: int, after: int) -> tuple[Quantity, int] | None:
    roles = tokens.at(after)[0]
    if "fraction" in roles:
        return _fraction(tokens, index, after, 1)
    if "scale" in roles and not any(OPENERS[tokens.word(after)]):
        return _quantity(tokens, index, after, 1), after
    if "unit" in roles and roles["unit"][0].kind == TIME and roles["unit"][0].size > 1:  # not "a second try"
        return _quantity(tokens, index, after, 1, "article"), after
    return None


def _is_dash(tokens: Tokens, index: int) -> bool:
    return tokens.word(index) in ("-", "‑") and not tokens.space_before(index) and not tokens.space_before(index + 1)


def _in_words(tokens: Tokens, index: int, *, after_article: bool = False) -> tuple[Quantity, int] | None:
    word = tokens.word(index)
    languages = [code for code in OPENERS[word] if code]
    if not languages:
        return None
    homographs = tokens.vocabulary.homographs
    if len(languages) > 1 or (languages[0], word) in homographs:
        own = [code for code in languages if code == tokens.language]
        languages = own or [code for code in languages if (code, word) not in homographs]
    words = list(_words_from(tokens, index))
    if not languages or not (found := _first_number([word for word, _ in words], languages[0])):
        return None
    value, length, is_ordinal = found
    after = words[length - 1][1]
    if after_article and length == 1:
        return None
    denominator = after + _is_dash(tokens, after)
    if not is_ordinal and 0 < value < 10 and (fraction := _fraction(tokens, index, denominator, value)):
        return fraction
    return _quantity(tokens, index, after, value, "ordinal" if is_ordinal else "words"), after


def _words_from(tokens: Tokens, index: int) -> Iterator[tuple[str, int]]:
    """Each word, and the index after it. A hyphen is a space, and a unit ends them."""
    for count in range(_MOST_WORDS):
        word = tokens.word(index)
        if not word.isalpha() or (count and "unit" in tokens.at(index)[0]):
            return
        yield word, index + 1
        if count > 1 and not (OPENERS[word] or OPENERS[tokens.word(index + 1)]):
            return
        index += 1 + _is_dash(tokens, index + 1)


def _fraction(tokens: Tokens, first: int, denominator: int, numerator: float) -> tuple[Quantity, int] | None:
    roles, after = tokens.at(denominator)
    if "fraction" not in roles or (numerator >= roles["fraction"]):
        return None
    following = tokens.at(after)[0]
    # "A third party" and "two quarters ago" are no fractions.
    is_doubtful = roles["fraction"] > 2 and numerator == 1 and not _is_dash(tokens, denominator - 1)
    if "offsets" in following or (is_doubtful and tokens.is_content(after) and "unit" not in following):
        return None
    if _is_dash(tokens, after) and "unit" not in tokens.at(after + 1)[0] and first == denominator:
        return None  # "half-time"
    fraction = _quantity(tokens, first, after, numerator / roles["fraction"])
    fraction.is_fraction = True
    article, unit = tokens.at(after + ("of" in following))
    return fraction, unit if "articles" in article and "unit" in tokens.at(unit)[0] else after


def _in_characters(tokens: Tokens, index: int) -> tuple[Quantity, int] | None:
    """Read a number in Chinese characters. They are in many words, so a unit or a counter must follow."""
    value, after = _run_of_characters(tokens, index)
    roles = tokens.at(after)[0]
    if fraction := over_denominator(tokens, index, after, value):
        return fraction
    if not {"unit", "counters", "mark"} & roles.keys():
        return None
    return _quantity(tokens, index, after, value, "article" if value == 1 else "words"), after


def over_denominator(tokens: Tokens, first: int, after: int, denominator: float) -> tuple[Quantity, int] | None:
    """Read a fraction that starts with its denominator: "三分之一" is a third, and "百分之五" five per cent."""
    roles, start = tokens.at(after)
    if "parts_of" not in roles or not denominator:
        return None
    if tokens.word(start).replace(".", "", 1).isdecimal() and len(tokens.word(start)) < _MOST_WORDS:
        numerator, end = float(tokens.word(start)), start + 1
    else:
        numerator, end = _run_of_characters(tokens, start)
    if end == start:
        return None
    fraction = _quantity(tokens, first, end, numerator if denominator == 100 else numerator / denominator)
    fraction.units, fraction.is_fraction = UNITS["percent"] if denominator == 100 else (), denominator != 100
    return fraction, end


def _run_of_characters(tokens: Tokens, index: int) -> tuple[float, int]:
    total = group = digits = 0.0
    for _ in range(_MOST_WORDS):
        roles, after = tokens.at(index)
        if (worth := _worth(roles)) is None:
            break
        if worth < 10:
            digits = digits * 10 + worth
        elif worth < 10_000:
            group, digits = group + (digits or 1) * worth, 0
        else:
            total, group, digits = total + (group + digits or 1) * worth, 0, 0
        index = after
    return total + group + digits, index


def _worth(roles: Roles) -> float | None:
    worth: float | None = roles.get("digit", roles.get("scale"))
    return worth
