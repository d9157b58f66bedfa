"""The characters of a Word footnote as a reader sees them, each with its style and its place in the XML."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from guardrail.legal._markup import BOLD, ITALIC, SMALL_CAPS
from guardrail.legal._passage import HIDDEN
from guardrail.legal.documents._package import Element

TOGGLES = {"b": BOLD, "i": ITALIC, "smallCaps": SMALL_CAPS}
SPECIAL_CHARACTERS = {"tab": "\t", "noBreakHyphen": "\u2011", "br": "\n", "cr": "\n", "ptab": "\t"}
_OBJECTS = ("sym", "drawing", "pict", "object", "AlternateContent")
_UNSEEN = ("del", "moveFrom", "pPr", "sdtPr", "Fallback", "oMath", "oMathPara")
_MAX_STYLE_DEPTH = 20


class Character(NamedTuple):
    text: str
    style: int = 0
    holder: Element | None = None
    """The child of a run that holds it. `None` for what stands for structure, such as a paragraph break."""
    offset: int = 0
    is_generated: bool = False
    """Whether it is in a field's result or a link, which text that is added beside it should stay out of."""


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def qualified(beside: Element, name: str) -> str:
    """Word has two namespaces, transitional and strict, so names take theirs from an element at hand."""
    return f"{str(beside.tag).rpartition('}')[0]}}}{name}"


def attribute(element: Element | None, name: str = "val") -> str | None:
    return None if element is None else element.get(qualified(element, name))


def child(element: Element | None, *path: str) -> Element | None:
    for name in path:
        element = None if element is None else element.find(f"{{*}}{name}")
    return element


def is_on(element: Element | None, name: str = "val") -> bool:
    return element is not None and attribute(element, name) not in ("0", "false", "off")


def visible(element: Element, name: str) -> Iterator[Element]:
    """The outermost descendants of this name that are left when all tracked changes are accepted."""
    for item in element:
        if name_of(item) == name:
            yield item
        elif name_of(item) not in _UNSEEN:
            yield from visible(item, name)


class Styles:
    def __init__(self, root: Element | None) -> None:
        styles = () if root is None else root.iterfind("{*}style")
        self._by_id = {attribute(style, "styleId"): style for style in styles}
        self._known: dict[str | None, int] = {None: 0}
        self._paragraphs: dict[Element | None, int] = {}

    def inherited(self, run: Element) -> int:
        """A paragraph's style and a character style toggle each other: italic in italic is roman."""
        paragraph = next(run.iterancestors("{*}p"), None)
        if paragraph not in self._paragraphs:  # looking again for each run would read all the others
            self._paragraphs[paragraph] = self._of(attribute(child(paragraph, "pPr", "pStyle")))
        return self._paragraphs[paragraph] ^ self._of(attribute(child(run, "rPr", "rStyle")))

    def of_run(self, run: Element) -> int:
        return _overlaid(self.inherited(run), child(run, "rPr"))

    def _of(self, name: str | None, depth: int = 0) -> int:
        if name not in self._known:
            style = self._by_id.get(name)
            base = self._of(attribute(child(style, "basedOn")), depth + 1) if depth < _MAX_STYLE_DEPTH else 0
            self._known[name] = _overlaid(base, child(style, "rPr"))
        return self._known[name]


def _overlaid(style: int, properties: Element | None) -> int:
    for setting in () if properties is None else properties:
        flag = TOGGLES.get(name_of(setting), 0)
        style = style | flag if is_on(setting) else style & ~flag
    return style


def read_note(note: Element, styles: Styles) -> list[Character]:
    characters: list[Character] = []
    fields: list[str | None] = []
    for paragraph in visible(note, "p"):
        if "quot" in (attribute(child(paragraph, "pPr", "pStyle")) or "").lower():
            characters += map(Character, "> ")
        for run in visible(paragraph, "r"):
            characters += _read_run(run, styles.of_run(run), fields)
        if child(paragraph, "pPr", "rPr", "del") is None:
            characters += map(Character, "\n\n")
    seen = [index for index, character in enumerate(characters) if not character.text.isspace()]
    return characters[seen[0] : seen[-1] + 1] if seen else []


def _read_run(run: Element, style: int, fields: list[str | None]) -> Iterator[Character]:
    """`fields` holds the state of each open field: its code comes after "begin", its result after "separate"."""
    is_linked = next(run.iterancestors("{*}hyperlink", "{*}fldSimple"), None) is not None
    is_hidden = is_on(child(run, "rPr", "vanish"))
    for item in run:
        name = name_of(item)
        if name == "fldChar":
            state = attribute(item, "fldCharType")
            del fields[len(fields) - (state != "begin") :]
            fields += [state] * (state != "end")
        elif is_hidden or fields[-1:] == ["begin"]:
            continue
        elif name in _OBJECTS:
            yield Character(HIDDEN)
        else:
            text = (item.text or "").replace("\n", " ") if name == "t" else SPECIAL_CHARACTERS.get(name, "")
            yield from (Character(c, style, item, offset, is_linked or bool(fields)) for offset, c in enumerate(text))
