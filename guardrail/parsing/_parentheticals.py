"""Finds the parentheticals in legal text, and tells those that keep a capital from those that should not have one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from guardrail._claims import Span
from guardrail.parsing._patterns import end_of, pattern, word_set

Kind: TypeAlias = Literal["quotation", "name", "acronym", "judge", "court", "label", "explanatory", "doubtful"]

_KEEPS_CAPITAL = frozenset({"quotation", "name", "acronym", "judge", "court"})
_SIGNIFICANT = pattern(r"[()\"“”]|\n[ \t]*\n")
_MARKUP = pattern(r"(?:\s|\*|_|\[/?SC\])*+")
_LETTER = pattern(r"\[/?SC\]|([^\W\d_])")
_WORDS = pattern(r"[^\W\d_][\w’'.&-]*")
_JUDGE = pattern(
    r"(?:[\w’'.-]+,? ){1,6}?(?:C\. ?)?J{1,2}\.|(?:Chief |Associate |Magistrate )?(?:Justice|Judge)s? [A-Z]"
    r"|[A-Z][\w’'-]+, (?:dissenting|concurring)"
)
_COURT = pattern(r"(?:(?:[A-Z\d&][\w.’'&-]*|of|ed\.|rev\.),? ?){1,9}?(?<!\d)(?:1[5-9]|20)\d\d\Z")
_LABEL = pattern(r"[A-Za-z]{1,2}|[IVXLC]+|[ivxlc]+|\d.*|First|Second|Third|Fourth")
_REPORTS = word_set("said says wrote writes testified stated argued explained noted observed dissenting concurring")
_COMMON_OPENERS = word_set("""
    a an the this that these those no not if when where under in on for to of by with without absent same see court
    plaintiff defendant party witness officer counsel judge majority dissent government agency he she it they
    emphasis emphases citation citations internal alteration alterations footnote per en codified statement remarks
    opinion quotation last unpublished
""")


class Parenthetical(NamedTuple):
    start: int
    end: int
    """With its brackets."""
    kind: Kind
    letter: int | None
    """Where its first letter is."""
    in_quotation: bool

    @property
    def keeps_capital(self) -> bool:
        """Whether there is positive evidence that its first letter is not ours to change."""
        return self.kind in _KEEPS_CAPITAL


def find_parentheticals(text: str) -> list[Parenthetical]:
    """All of them, nested ones too, in order of their opening bracket."""
    found = [_classified(text, start, end, quoted) for kind, start, end, quoted in _pairs(text) if kind == "("]
    return sorted(found)


def find_quotations(text: str) -> list[Span]:
    """What stands inside double quotation marks, outermost only."""
    return [(start + 1, end - 1) for kind, start, end, quoted in _pairs(text) if kind == "“" and not quoted]


def _pairs(text: str) -> Iterator[tuple[str, int, int, bool]]:
    """Match brackets and quotation marks together, so that a bracket inside a quotation cannot close one outside."""
    stack: list[tuple[str, int]] = []
    quotations = 0
    for match in _SIGNIFICANT.finditer(text):
        mark, index = match[0], match.start()
        if mark == '"':
            before = text[max(0, index - 8) : index].removesuffix("[SC]").rstrip("*_")[-1:]
            opens = (not before or before.isspace() or before in "([—–‘'") and not text[index + 1 : index + 2].isspace()
            mark = "“" if opens and not (quotations and text[index + 1 : index + 2] in ")],;") else "”"
        if mark in "(“":
            stack.append((mark, index))
            quotations += mark == "“"
        elif mark == ")" and stack and stack[-1][0] == "(":
            yield "(", stack.pop()[1], index + 1, quotations > 0
        elif mark == "”" and quotations:
            while (opened := stack.pop())[0] != "“":
                pass
            quotations -= 1
            yield "“", opened[1], index + 1, quotations > 0
        elif mark[0] == "\n":
            yield from _unclosed(stack, index)
            stack, quotations = [], 0
    yield from _unclosed(stack, len(text))


def _unclosed(stack: list[tuple[str, int]], end: int) -> Iterator[tuple[str, int, int, bool]]:
    """What was never closed runs to the end of its paragraph."""
    quoted = False
    for mark, start in stack:
        yield mark, start, end + (mark == "“"), quoted
        quoted = quoted or mark == "“"


def _classified(text: str, start: int, end: int, in_quotation: bool) -> Parenthetical:
    opening = end_of(_MARKUP, text, start + 1)
    letters = (match.start() for match in _LETTER.finditer(text, opening, min(end, opening + 40)) if match[1])
    content = re.sub(r"\[/?SC\]|[*_]", "", text[opening : min(end, opening + 200)]).removesuffix(")")
    return Parenthetical(start, end, _kind(content.replace("\u00a0", " ")), next(letters, None), in_quotation)


def _kind(content: str) -> Kind:
    if content.startswith(("“", '"', "‘", "'", "„", "«")):
        return "quotation"
    if _JUDGE.match(content) and content[0].isupper():
        return "judge"
    if _COURT.match(content):
        return "court"
    words = _WORDS.findall(content)
    if _LABEL.fullmatch(content) or not words:
        return "label"
    first, second = words[0], words[1] if len(words) > 1 else ""
    if not first[0].isupper() or first.lower() in _COMMON_OPENERS:
        return "explanatory"
    if any(map(str.isupper, first[1:])):
        return "acronym"
    if first.endswith("ing"):
        return "explanatory"
    return "name" if second in _REPORTS or (second[:1].isupper() and second[1:].islower()) else "doubtful"
