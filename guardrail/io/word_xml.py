"""The elements of a Word document's XML, in either of its two namespaces: transitional and strict."""

from __future__ import annotations

from typing import TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element
MAX_STYLE_DEPTH = 20
"""How far styles that are based on each other are followed. A damaged file may have a circle of them."""


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def qualified(beside: Element, name: str) -> str:
    """The full name of a tag or attribute, in the namespace of `beside`."""
    return f"{str(beside.tag).rpartition('}')[0]}}}{name}"


def attribute(element: Element | None, name: str = "val") -> str | None:
    return None if element is None else element.get(qualified(element, name))


def child(element: Element | None, *path: str) -> Element | None:
    """The element at a path, whose steps may also be joined by slashes, as in "pPr/numPr"."""
    return None if element is None else element.find("{*}" + "/".join(path).replace("/", "/{*}"))


def is_on(element: Element | None, name: str = "val") -> bool:
    return element is not None and attribute(element, name) not in ("0", "false", "off", "none")
