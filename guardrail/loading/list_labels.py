"""The labels of numbered lists, which Word and browsers compute and do not store."""

from __future__ import annotations

_ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl", 10: "x", 9: "ix", 5: "v"}
_ROMAN |= {4: "iv", 1: "i"}
_LARGEST = 3999


def label_of(number: int, kind: str) -> str:
    """Write a number in the way that `kind` writes one: "1", "01", "a", "A", "i" or "I". After "z" come "aa", "ab"."""
    if kind.lower() not in ("a", "i") or not 0 < number <= _LARGEST:
        return str(number).zfill(len(kind))
    label = ""
    if kind.lower() == "i":
        for value, numeral in _ROMAN.items():
            count, number = divmod(number, value)
            label += numeral * count
    while number:
        number, letter = divmod(number - 1, 26)
        label = chr(ord("a") + letter) + label
    return label.upper() if kind.isupper() else label
