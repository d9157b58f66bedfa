"""E-mail addresses and phone numbers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from guardrail.text.language import any_of
from guardrail.text.names.mention import Mention, SearchedText
from guardrail.text.patterns import pattern

_EMAIL = pattern(
    r"(?<![\w.%+-])[a-z0-9][\w.%+-]{0,63}+@(?:[a-z0-9-]{1,63}+\.){1,8}[a-z]{2,24}+(?![a-z0-9-]|:\w)", re.I | re.A
)
_PLACEHOLDER = pattern(r"(?i)@example\.(?:com|org|net)\Z")
_GAP = r"[ \u00a0\u202f.\-‐‑–/]"
_DIALLED = pattern(
    rf"(?<![\d.,/+$€£#A-Za-z_-])[+(（]{{0,2}}\d++(?:(?:{_GAP}?[(（]|[)）]{_GAP}?|{_GAP}| - )\d++){{0,7}}+"
)
_NOT_DIALLED = pattern(
    r"\(?(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4})(?!\d|[-/.]\d).*|\d{1,3}(?:\.\d{1,3}){3}|[+(]?\d+\.\d+"
    r"|\(\d{4}\) .*|[+(]?[1-9]\d{0,2}(?:[ .\u00a0\u202f]\d{3})+(?:[-–].*)?"
)
_PLAINLY_DIALLED = pattern(r"\(?\+|\(\d{2,5}\)|\(?0\d{1,4}\D+\d|(?:1[-. ‑])?\d{3}[-.‑]\d{3,4}[-.‑]\d{4}\Z")
_SEVEN_DIGITS = pattern(r"\d(?:[^\w,\n]{0,3}\d){6}")
_GROUP = pattern(r"\d+")
_SHORTEST, _LONGEST = 7, 15
_LONGEST_COUNTRY_CODE = 3


def contacts_in(prose: str) -> Iterator[Mention]:
    if "@" in prose:
        for address in _EMAIL.finditer(prose.replace("\\_", "__")):
            is_sample = _PLACEHOLDER.search(address[0]) and prose.count("`", 0, address.start()) % 2
            if not is_sample:
                written = prose[address.start() : address.end()].replace("\\", "").lower()
                yield Mention(*address.span(), "e-mail address", partial(_has_address, written))
    if _SEVEN_DIGITS.search(prose):
        for number in _DIALLED.finditer(prose):
            if _is_phone(number, prose):
                yield Mention(*number.span(), "phone number", partial(_has_phone, number[0]))


def _has_address(address: str, haystack: SearchedText) -> bool:
    return address in haystack.read(_addresses)


def _addresses(text: str) -> set[str]:
    return {found[0].lower() for found in _EMAIL.finditer(text.replace("\\_", "_"))} if "@" in text else set()


def _is_phone(number: re.Match[str], prose: str) -> bool:
    if not _SHORTEST <= len(_digits(number[0])) <= _LONGEST or prose[number.end() : number.end() + 1] in ("%", "€"):
        return False
    if _PLAINLY_DIALLED.match(number[0]) and not _NOT_DIALLED.fullmatch(number[0].replace("+", "+0", 1)):
        return not prose[number.end() : number.end() + 2].lstrip(",:").isdecimal()
    is_called = any_of("naming.calling").search(prose, max(0, number.start() - 20), number.start())
    return bool(is_called) and not _NOT_DIALLED.fullmatch(number[0]) and "–" not in number[0]


def _digits(number: str) -> str:
    return "".join(str(int(digit)) for digit in number.replace("(0)", "") if digit.isdecimal())


def _has_phone(number: str, haystack: SearchedText) -> bool:
    """Whether the text has the phone number, with or without its country code, and in any grouping."""
    ours = _digits(number).lstrip("0")
    has_code = number.lstrip("(").startswith(("+", "00", "1-", "1 ", "1."))
    for written in haystack.read(_dialled).get(ours[-_SHORTEST + 1 :], ()):
        theirs = _digits(written).lstrip("0")
        is_international = written.lstrip("(").startswith(("+", "00"))
        if theirs == ours or (theirs.endswith(ours) and not number.lstrip("(").startswith(("+", "00"))):
            left_out = theirs[: len(theirs) - len(ours)]
            groups = _GROUP.findall(written)
            if len(left_out) <= _LONGEST_COUNTRY_CODE or any(
                _digits("".join(groups[n:])) == ours for n in range(len(groups))
            ):
                return True
        if (
            has_code
            and not is_international
            and ours.endswith(theirs)
            and len(ours) - len(theirs) <= _LONGEST_COUNTRY_CODE
        ):
            return True
    return False


def _dialled(text: str) -> dict[str, set[str]]:
    """A text's phone numbers by their last digits. One may run into the next, so each group may be its last."""
    found: dict[str, set[str]] = {}
    for number in _DIALLED.finditer(text):
        for group in _GROUP.finditer(number[0], _SHORTEST - 1, 3 * _LONGEST):
            written = number[0][: group.end()]
            if len(digits := _digits(written)) >= _SHORTEST:
                found.setdefault(digits[-_SHORTEST + 1 :], set()).add(written)
    return found
