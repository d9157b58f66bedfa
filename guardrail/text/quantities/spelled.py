"""Numbers in words: "forty-one", "two thirds", "twice", "an hour", "三十"."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from guardrail.text.language import by_language
from guardrail.text.quantities.digits import set_time
from guardrail.text.quantities.quantity import TIME, UNITS, Form, Quantity, canonical
from guardrail.text.quantities.vocabulary import Roles, Tokens, vocabulary

_OPENING_ROLES = frozenset(["fraction", "multiple", "digit", "noon", "midnight", "one_and_a_half", "scale"])
_MOST_REMEMBERED = 50_000
_MOST_WORDS = 20
_LONGEST_WORD = 60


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


@cache
def _starts() -> dict[str, tuple[str, ...]]:
    return {code: tuple(entry.split()) for code, entry in by_language("numerals.starts").items()}


def _first_number(words: list[str], language: str) -> tuple[float, int, bool] | None:
    """Its value, its length in words and whether it is an ordinal, if the words open with a number."""
    from text_to_num import find_numbers

    with suppress(ValueError):
        for found in find_numbers([_Word(word) for word in words], language, 0)[:1]:
            if found.start == 0:
                return found.value, found.end, found.is_ordinal
    return None


class _Openers(dict[str, tuple[str, ...]]):
    """For each lowercase word, the languages in which it may open a number; "" for one of our own lists."""

    def __missing__(self, word: str) -> tuple[str, ...]:
        if len(word) > _LONGEST_WORD or not word.isalpha():
            return ()
        found = [code for code, starts in _starts().items() if word.startswith(starts) and _first_number([word], code)]
        if entry := vocabulary().words.get(word):
            roles = {role for each in (entry.roles, *entry.local.values()) for role in each}
            found += [""] if roles & _OPENING_ROLES or "articles" in roles or word >= "\u0e00" else []
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        self[word] = tuple(found)
        return tuple(found)


OPENERS = _Openers()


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
