"""A page's text, and the stretch of it that each anchor names."""

from __future__ import annotations

import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

_NEAR = 200
LONGEST_HEADING = 500


class DocsPage(NamedTuple):
    text: str
    title: str
    sections: dict[str, list[int]]


class PageHeading(NamedTuple):
    start: int
    end: int
    level: int
    words: str
    """As a reader sees them."""


class PageAnchor(NamedTuple):
    start: int
    end: int = 0
    """Of the element that has it, if that is a container."""
    limit: int = 0
    """Where its stretch ends at the latest, if its markup says."""


def github_slug(heading: str) -> str:
    """Every space is a hyphen, so "A & B" is `a--b`."""
    kept = (one for one in heading.lower() if one in " -_" or unicodedata.category(one)[0] in "LMN")
    return "".join(kept).replace(" ", "-")


def slug(heading: str) -> str:
    """As most site generators make it, with one hyphen between words."""
    return "-".join(filter(None, map(github_slug, heading.split())))


def sections_of(text: str, headings: list[PageHeading], anchors: dict[str, PageAnchor]) -> dict[str, list[int]]:
    """A heading's section runs to the next of its rank. Another anchor's runs to its limit, or the next heading."""
    ends = _section_ends(headings, len(text))
    closes = [heading.end for heading in headings]
    sections = {}
    for name, (start, element_end, limit) in anchors.items():
        index = bisect_left(closes, start + 1)
        following = headings[index].start if index < len(headings) else len(text)
        is_at_heading = index < len(headings) and following - start < _NEAR and not text[start:following].strip()
        if is_at_heading and _is_blank(text, headings[index].end, element_end):
            sections[name] = [following, ends[index]]
        else:
            sections[name] = [start, max(element_end, min(following, limit or following))]
    for spell in (github_slug, slug):
        for name, heading, end in zip(_numbered(spell(one.words) for one in headings), headings, ends, strict=True):
            sections.setdefault(name, [heading.start, end])
    return sections


def _is_blank(text: str, start: int, end: int) -> bool:
    return end - start < _NEAR and not text[start:end].strip()


def _numbered(names: Iterator[str]) -> Iterator[str]:
    """A repeated slug gets the next number that is free."""
    repeats: Counter[str] = Counter()
    taken = set()
    for name in names:
        unique = name
        while unique in taken:
            repeats[name] += 1
            unique = f"{name}-{repeats[name]}"
        taken.add(unique)
        yield unique


def _section_ends(headings: list[PageHeading], length: int) -> list[int]:
    ends, next_at_level = [], [length] * 7
    for heading in reversed(headings):
        ends.append(min(next_at_level[: heading.level + 1]))
        next_at_level[heading.level] = heading.start
    return ends[::-1]
