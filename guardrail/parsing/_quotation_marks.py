"""Pairs the brackets and quotation marks of legal text, straight or curly."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from guardrail._text.language import phrases
from guardrail._text.patterns import pattern
from guardrail._types.claims import Span

MARKUP = pattern(r"\[/?SC\]|\*|_")

_SIGNIFICANT = pattern(r"[()\"“”\n](?:(?<!\n)|[ \t\r]*+\n)")
_POSSESSIVE = pattern(rf"{phrases('legal_prose.possessive')}(?: |\Z)")
_DOUBLE = pattern(r"[\"“”\n]")
_FEET_AND_INCHES = pattern(r"\d['′]\s?\d{1,2}(?:\.\d{1,2}|\s?\d/\d{1,2}|[½¼¾])?\Z")
_NOTHING_QUOTED = pattern(r"\Z|\s(?!['‘\"“]\S|\. \.)|[)\],;:?!]|\.(?!\s?\.)")
_SINGLY_QUOTED = pattern(
    rf"[‘'](?<![^\s(\[*].)(?!{phrases('legal_prose.elisions')}\b)"
    r"(?=[*\[]{0,3}[^\W\d_])((?:[^‘'’\n]|(?<=\w)['’](?=\w))++)(?<!\s)['’]"
)


class Pair(NamedTuple):
    start: int
    end: int
    """After the closing mark, or at the end of the paragraph if there is none."""
    is_quotation: bool
    is_closed: bool = True


def neighbours(text: str, index: int) -> tuple[str, str]:
    """The character before `index` and the few after it, as a reader sees them."""
    return MARKUP.sub("", text[max(0, index - 16) : index])[-1:], MARKUP.sub("", text[index + 1 : index + 20])


def opens(text: str, index: int) -> bool:
    """Whether the straight quotation mark at `index` faces the words after it."""
    before, after = neighbours(text, index)
    if _NOTHING_QUOTED.match(after):
        return False
    if before and before in "'\"‘“:":
        return before in "‘“" or ((after[0].isalnum() or after[0] == "[") and not _POSSESSIVE.match(after))
    return not before or before.isspace() or before in "([{—–-/>="


@lru_cache(maxsize=1)  # parentheticals, quotations and the checks each ask about the same text in turn
def turned_marks(text: str) -> tuple[tuple[int, str], ...]:
    """Each bracket, paragraph break and double quotation mark, the straight ones made curly. Inches are left out."""
    marks = []
    depth = 0
    for match in _SIGNIFICANT.finditer(text):
        index, mark = match.start(), match[0][0]
        if mark == '"':
            if _is_inches(text, index, depth):
                continue
            mark = "“" if opens(text, index) else "”"
        if mark not in "()":
            depth = 0 if mark == "\n" else max(0, depth + (mark == "“") - (mark == "”"))
        marks.append((index, mark))
    return tuple(marks)


@lru_cache(maxsize=1)
def find_pairs(text: str) -> tuple[Pair, ...]:
    return tuple(sorted(_pairs(text)))


def _pairs(text: str) -> Iterator[Pair]:
    """Brackets and quotation marks are matched together, so that a bracket in a quotation cannot close one outside."""
    stack: list[tuple[str, int]] = []
    quotations = 0
    for index, mark in (*turned_marks(text), (len(text), "\n")):
        if mark in "(“":
            stack.append((mark, index))
            quotations += mark == "“"
        elif mark == ")" and stack and stack[-1][0] == "(":
            yield Pair(stack.pop()[1], index + 1, False)
        elif mark == "”" and quotations:
            while (opened := stack.pop())[0] != "“":
                yield Pair(opened[1], index, False, False)
            quotations -= 1
            yield Pair(opened[1], index + 1, True)
        elif mark == "\n":
            yield from (Pair(start, index, opener == "“", False) for opener, start in stack)
            stack, quotations = [], 0


@lru_cache(maxsize=1)
def find_quotations(text: str) -> tuple[Span, ...]:
    """What stands inside quotation marks, double or single: outermost only, and in order."""
    spans = [(pair.start + 1, pair.end - pair.is_closed) for pair in find_pairs(text) if pair.is_quotation]
    outermost: list[Span] = []
    for start, end in sorted([*spans, *(match.span(1) for match in _SINGLY_QUOTED.finditer(text))]):
        if outermost and start <= outermost[-1][1]:
            outermost[-1] = (outermost[-1][0], max(end, outermost[-1][1]))
        else:
            outermost.append((start, end))
    return tuple(outermost)


def _is_inches(text: str, index: int, depth: int) -> bool:
    if not text[index - 1 : index].isnumeric():
        return False
    if not depth:
        return True
    # Inside a quotation, the mark is a measure only if another is left to close the quotation.
    following = _DOUBLE.search(text, index + 1)
    is_spare = following is not None and (
        following[0] == "”" or (following[0] == '"' and not opens(text, following.start()))
    )
    return is_spare and (depth == 1 or _FEET_AND_INCHES.search(text, max(0, index - 12), index) is not None)
