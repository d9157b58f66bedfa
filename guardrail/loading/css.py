"""What a page's own styles say about its elements. Linked style sheets and media queries are not read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import soupsieve
import tinycss2
from bs4 import BeautifulSoup, Tag

# The properties that change what a page says, each under its short name.
_PROPERTIES = {name: name for name in ("display", "visibility", "text-decoration", "list-style")}
_PROPERTIES |= {"text-decoration-line": "text-decoration", "list-style-type": "list-style"}
_INLINE = (1_000, 0, 0)


class _Declaration(NamedTuple):
    is_important: bool
    specificity: tuple[int, int, int]
    name: str
    value: str


class Styles:
    def __init__(self, page: BeautifulSoup) -> None:
        sheets = (sheet for sheet in page.find_all("style") if sheet.get("media") != "print")
        self._rules = [rule for sheet in sheets for rule in _rules_in(str(sheet.string or ""))]
        self._page = page
        self._styled = page.find_all(style=True)

    def value(self, element: Tag, name: str) -> str:
        """The value that wins among those set on the element itself, or an empty string."""
        found = [each for selector, each in self._rules if each.name == name and selector.match(element)]
        found += [each for each in _declarations(str(element.get("style", "")), _INLINE) if each.name == name]
        return max(reversed(found), key=lambda each: each[:2]).value if found else ""

    def having(self, name: str, keyword: str) -> list[Tag]:
        """The elements on which a property has this keyword."""
        selectors = (selector for selector, each in self._rules if each.name == name and keyword in each.value)
        candidates = [*self._styled, *(element for selector in selectors for element in selector.select(self._page))]
        return [element for element in candidates if keyword in self.value(element, name).split()]


@lru_cache(maxsize=8)  # the pages of one site repeat the same sheet
def _rules_in(sheet: str) -> list[tuple[soupsieve.SoupSieve, _Declaration]]:
    rules = []
    for rule in tinycss2.parse_stylesheet(sheet):
        for selector in (
            re.split(r",(?![^()]*\))", tinycss2.serialize(rule.prelude)) if rule.type == "qualified-rule" else ()
        ):
            ids, classes = selector.count("#"), len(re.findall(r"[.:\[]", selector))
            specificity = ids, classes, len(re.findall(r"(?:^|[\s>+~])[a-zA-Z]", selector))
            # A browser too passes over a selector that it does not know, such as jQuery's `:contains`.
            with suppress(soupsieve.SelectorSyntaxError, NotImplementedError, ValueError):
                for each in _declarations(rule.content, specificity) if ":contains" not in selector else ():
                    rules.append((soupsieve.compile(selector), each))
    return rules


def _declarations(block: Any, specificity: tuple[int, int, int]) -> Iterator[_Declaration]:
    for each in tinycss2.parse_blocks_contents(block):
        if each.type == "declaration" and (name := _PROPERTIES.get(each.lower_name)):
            yield _Declaration(each.important, specificity, name, tinycss2.serialize(each.value).strip().lower())
