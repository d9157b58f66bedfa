"""Printed pages as prose: their lines in paragraphs, and the words and sentences that the layout broke made whole."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

_FULL_LINE = 0.7
_MARGIN_LINES = 2
_SENTENCE_END = r"[.!?:][\"”’)\]]{0,3}(?:\^\d+)?"
_LONGEST_CARRIED = 600


class _PrintedPage(NamedTuple):
    head: list[str]
    body: list[str]
    foot: list[str]


def as_prose(pages: list[list[str]]) -> list[str]:
    """A sentence stands whole on the page where it begins. Nothing is dropped but the pages' own numbers."""
    printed = _printed(pages)
    bodies = [_as_paragraphs(page.body) for page in printed]
    for place in range(len(bodies) - 1):
        if rest := _rest_of_sentence(printed[place].body, bodies[place + 1]):
            bodies[place : place + 2] = f"{bodies[place]}\n{rest}", bodies[place + 1][len(rest) :].lstrip()
    texts = ["\n\n".join([*page.head, body, *page.foot]) for body, page in zip(bodies, printed, strict=True)]
    words = set(re.findall(r"\w+", "\n".join(texts).lower()))

    def joined(broken: re.Match[str]) -> str:
        """The hyphen may be the word's own, so it goes only if the document has the word without it."""
        return whole if (whole := broken[1] + broken[2]).lower() in words else broken[0]

    return [re.sub(r"\b([^\W\d]++)-\n([^\W\d]++)", joined, text) for text in texts]


def _printed(pages: list[list[str]]) -> list[_PrintedPage]:
    """A running line is at the edge of most pages, and the same on each but for a number that goes up with them."""

    def forms(line: str, place: int) -> set[object]:
        numbers = re.finditer(r"(?<!\d)\d{1,5}(?!\d)", line[:200])
        return {line, *((line[: each.start()], int(each[0]) - place, line[each.end() :]) for each in numbers)}

    seen = Counter(
        form
        for place, lines in enumerate(pages)
        for form in {form for line in (*lines[:_MARGIN_LINES], *lines[-_MARGIN_LINES:]) for form in forms(line, place)}
    )
    running = {form for form, count in seen.items() if count > max(1, len(pages) / 2)}
    printed = []
    for place, lines in enumerate(pages):
        page = _PrintedPage([], body := [*lines], [])
        for edge, margin in ((0, page.head), (-1, page.foot)) * _MARGIN_LINES:
            if body and (found := forms(body[edge], place) & running):
                line = body.pop(edge)
                margin += [] if line.isdecimal() and line not in found else [line]
        printed.append(page)
    return printed


def _is_full(line: str, widest: int) -> bool:
    return len(line) >= _FULL_LINE * widest


def _as_paragraphs(lines: list[str]) -> str:
    """A page has only lines. One that stops short, before a new start, ends a paragraph, a heading or a row."""
    widest = max(map(len, lines), default=0)
    return "".join(
        line + ("\n" if _is_full(line, widest) or after[:1].islower() else "\n\n")
        for line, after in zip(lines, [*lines[1:], ""], strict=False)
    ).rstrip()


def _rest_of_sentence(lines: list[str], next_page: str) -> str:
    if not lines or not _is_full(lines[-1], max(map(len, lines))) or re.search(rf"{_SENTENCE_END}$", lines[-1]):
        return ""
    if re.match(r"\d+[.)]\W|[•*-]", next_page) or (next_page[:1].isupper() and lines[-1][-1] not in ",-"):
        return ""  # after a row or an item with no full stop, that is a new start
    rest = re.match(rf"(?s)(?:(?!\n\n).){{1,{_LONGEST_CARRIED}}}?{_SENTENCE_END}(?=\s+[^a-z]|$)", next_page)
    return rest[0] if rest else ""
