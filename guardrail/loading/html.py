"""A web page as Markdown that says what the page shows to a reader."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote

import soupsieve
import tinycss2
from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString
from markdownify import MarkdownConverter

from guardrail.loading.list_labels import label_of

# The properties that change what a page says, each under its short name.
_PROPERTIES = {name: name for name in ("display", "visibility", "text-decoration", "list-style")}
_PROPERTIES |= {"text-decoration-line": "text-decoration", "list-style-type": "list-style"}
_STYLE_ATTRIBUTE = (1_000, 0, 0)
_NOT_CONTENT = {"title", "script", "style", "template", "noscript", "svg", "nav", "del", "s", "strike"}
# The last are the navigation and the link marks of manuals made with DocBook and Sphinx.
_NOT_CONTENT_ROLES, _NOT_CONTENT_CLASSES = {"navigation", "search"}, {"navheader", "navfooter", "headerlink"}
# markdownify would run the text of these into that of the next.
_BLOCKS = {"address", "aside", "button", "details", "footer", "header", "label", "legend", "main", "option", "summary"}
_EMPHASIS = {"b", "strong", "i", "em", "u", "mark", "ins", "font"}
_INLINE = _EMPHASIS | {"a", "abbr", "bdi", "big", "data", "small", "span", "sub", "time"}
_EMBEDDED = {"iframe": "frames", "object": "embedded objects", "embed": "embedded objects", "canvas": "drawings"}
_PANEL = re.compile(r"(?i)accordion|collaps|faq|answer|panel|toggle|(?<![a-z])tab(?!le)")
_TARGETS = ("aria-controls", "data-target", "data-bs-target")
_LIST_STYLES = {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A", "lower-roman": "i"}
_LIST_STYLES |= {"upper-roman": "I", "decimal": "1", "decimal-leading-zero": "01"}
_LABEL = "data-guardrail-label"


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
        found += [each for each in _declarations(str(element.get("style", "")), _STYLE_ATTRIBUTE) if each.name == name]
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


def page_as_markdown(markup: str) -> tuple[str, list[str]]:
    """A page's text, and the kinds of content in it that cannot be read."""
    # Beautiful Soup prints a warning for markup that opens like XML or looks like a file's name.
    page = BeautifulSoup("<!DOCTYPE html>" + re.sub(r"^(?:\s*<\?[^>]*>)+", "", markup), "lxml")
    styles = Styles(page)
    for element in _unseen(page, styles):
        element.extract()
    unread = [_EMBEDDED[element.name] for element in page.find_all(_EMBEDDED)]
    unread += _describe_pictures(page)
    for element in page.find_all(True):
        if element.name in _BLOCKS:
            element.name = "div"
        elif element.name == "ol":
            _label_items(element, styles)
        elif element.name == "table" and element.find(rowspan=True):
            _repeat_tall_cells(element)
        elif element.name == "a":
            _show_contact(element)
        elif element.name == "sup":
            _flatten_fraction(element)
        elif element.name == "dt":
            _join_terms(element)
    _part_figures(page)
    page.smooth()  # or the spaces on both sides of what was taken out would both stay
    converter = _Converter(
        heading_style="atx",
        strip=["a", "img", "b", "strong", "i", "em"],
        sup_symbol="^",  # or 10³ would be 103
        table_infer_header=True,
        wrap=True,  # with no width, this puts each paragraph on one line
        wrap_width=None,
    )
    return str(converter.convert_soup(page)), unread


def _unseen(page: BeautifulSoup, styles: Styles) -> list[Tag]:
    """What is no content, is struck out, or is hidden with no way for a reader to open it."""
    unseen = styles.having("text-decoration", "line-through")
    hidden = styles.having("display", "none") + styles.having("visibility", "hidden")
    targets = set()
    for element in page.find_all(True):
        if (
            element.name in _NOT_CONTENT
            or element.get("role") in _NOT_CONTENT_ROLES
            or not _NOT_CONTENT_CLASSES.isdisjoint(element.get_attribute_list("class"))
        ):
            unseen.append(element)
        elif element.has_attr("hidden"):
            hidden.append(element)
        targets |= {name.lstrip("#") for key in _TARGETS for name in str(element.get(key, "")).split()}
    return unseen + [element for element in hidden if not _can_be_opened(element, targets)]


def _can_be_opened(element: Tag, targets: set[str]) -> bool:
    """Whether a hidden element is a collapsed answer or a tab, or else a whole page that a script reveals."""
    if element.get("hidden") == "until-found" or element.get("id") in targets or element.name in ("html", "body", "dd"):
        return True
    if element.name in _INLINE:
        return False
    before = element.find_previous_sibling()
    if before and (before.has_attr("aria-expanded") or before.find(None, {"aria-expanded": True})):
        return True
    names = (each.get(key, "") for each in (element, element.parent) if each for key in ("class", "id", "role"))
    return any(_PANEL.search(str(name)) for name in names)


def _describe_pictures(page: BeautifulSoup) -> list[str]:
    """Put a picture's description in its place where it stands for a cell's value or for words of a sentence."""
    unread = []
    for picture in page.find_all("img"):
        is_in_cell = picture.find_parent(["td", "th"]) is not None
        beside = (picture.previous_sibling, picture.next_sibling)
        if not picture.has_attr("alt"):
            unread += ["pictures in a table"] * is_in_cell
        elif is_in_cell or any(type(each) is NavigableString and each.strip() for each in beside):
            picture.replace_with(f" {picture['alt']} ")
    return unread


def _label_items(items: Tag, styles: Styles) -> None:
    styled = (_LIST_STYLES[word] for word in styles.value(items, "list-style").split() if word in _LIST_STYLES)
    kind, entries = next(styled, str(items.get("type", "1"))[:1]), items.find_all("li", recursive=False)
    step = -1 if items.has_attr("reversed") else 1
    number = _number(items, "start", len(entries) if step < 0 else 1)
    for entry in entries:
        number = _number(entry, "value", number)
        entry[_LABEL] = f"{label_of(number, str(entry.get('type', kind))[:2])}."
        number += step


def _number(element: Tag, name: str, default: int) -> int:
    given = re.match(r"\s*(-?\d{1,9})", str(element.get(name, "")))
    return int(given[1]) if given else default


def _repeat_tall_cells(table: Tag) -> None:
    """Repeat a cell in each row that it spans. Otherwise Markdown would put its neighbours in wrong columns."""
    above: list[tuple[int, int, Tag]] = []  # the column, the rows left, and the cell
    for row in table.select(":scope > tr, :scope > * > tr"):
        cells, column, below = [*row.find_all(["td", "th"], recursive=False)][::-1], 0, []
        while cells or above:
            if above and (above[0][0] <= column or not cells):
                _, height, cell = above.pop(0)
                cell = copy(cell)
            else:
                height = _number(cell := cells.pop(), "rowspan", 1)
            row.append(cell)
            below += [(column, height - 1, cell)] * (height > 1)
            column += _number(cell, "colspan", 1)
        above = below


def _show_contact(link: Tag) -> None:
    contact = re.match(r"(?i)(?:mailto|tel):([^?]+)", str(link.get("href", "")))
    if contact and re.sub(r"\W", "", address := unquote(contact[1])) not in re.sub(r"\W", "", link.text):
        link.append(f" ({address})")


def _flatten_fraction(raised: Tag) -> None:
    slash = raised.next_sibling
    if slash and slash.text in ("/", "⁄") and isinstance(low := slash.next_sibling, Tag) and low.name == "sub":
        raised.name = low.name = "span"
        raised.insert_before(" ")


def _join_terms(term: Tag) -> None:
    """Put terms that share a definition, such as `-a` and `--all`, on one line."""
    if term.parent and term.parent.name == "dt":  # the parser nests a term in one that was not closed
        term.insert_before(", ")
        term.name = "span"
    while (after := term.find_next_sibling()) and after.name == "dt":
        after.name = "span"
        term.extend([", ", after])


def _part_figures(page: BeautifulSoup) -> None:
    """Keep digits apart that only a style could set apart, such as the dollars and the raised cents of a price."""
    texts = [text for text in page.descendants if type(text) is NavigableString or getattr(text, "name", "") == "br"]
    for left, right in pairwise(texts):
        if not (left.text[-1:].isdecimal() and right.text[:1].isdecimal()) or left.find_parent(["pre", "code"]):
            continue
        shared = {id(each) for each in left.parents} & {id(each) for each in right.parents}
        crossed = [each for text in (left, right) for each in text.parents if id(each) not in shared]
        if any(each.name == "sup" or (each.name not in _INLINE and "-" not in each.name) for each in crossed):
            continue
        if any(each.name not in _EMPHASIS or each.attrs for each in crossed):
            # Three digits after a space would be read as thousands.
            right.insert_before("; " if re.match(r"\d{3}(?!\d)", right.text) else " ")


class _Converter(MarkdownConverter):
    def escape(self, text: str, parent_tags: set[str]) -> str:
        """Escape only what would start a heading or a fence."""
        return re.sub(r"^( ?)(#{1,6} |```|~~~)", r"\1\\\2", text)

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "_inline" in parent_tags:
            return f" {text} "
        code = re.sub(r"\A(?:[ \t]*\n)+", "", text).rstrip()
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
        return f"\n\n{fence}\n{code}\n{fence}\n\n" if code else ""

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        label, text = str(el.get(_LABEL, "-")), text.strip()
        if not text:
            return "\n"
        # Markdown has no lettered lists, so such an item is a bullet that opens with its letter.
        marker, text = (label, text) if re.fullmatch(r"-|\d+\.", label) else ("-", f"{label}{_gap(text)}{text}")
        return f"{marker} " + re.sub(r"\n(?=.)", "\n" + " " * (len(marker) + 1), text) + "\n"

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        cell = re.sub(r"(?<!\\)\|", r"\\|", " ".join(text.split()))
        return f" {cell}" + " |" * max(1, min(1000, _number(el, "colspan", 1)))

    convert_th = convert_td

    def convert_dt(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        term = " ".join(text.split()).replace(" , ", ", ")
        if "_inline" in parent_tags or not term:
            return f" {term} "
        # A term such as "-" or "1. Scope" must not open a list.
        return "\n\n" + re.sub(r"^(\d+(?=[.)] )|(?=[-*+](?: |$)|>))", r"\1\\", term) + "\n"


def _gap(text: str) -> str:
    return "\n\n" if text.startswith("```") else " "
