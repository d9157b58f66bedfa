"""The characters of a Word footnote as a reader sees them, each with its style and its place in the XML."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from guardrail.io.word_xml import MAX_STYLE_DEPTH, Element, attribute, child, is_on, name_of
from guardrail.legal.markup import BOLD, ITALIC, SMALL_CAPS, STYLES, UNDERLINE
from guardrail.legal.passage import HIDDEN

TOGGLES = {"b": BOLD, "i": ITALIC, "smallCaps": SMALL_CAPS}
SPECIAL_CHARACTERS = {"tab": "\t", "noBreakHyphen": "\u2011", "br": "\n", "cr": "\n", "ptab": "\t"}
_OBJECTS = ("sym", "drawing", "pict", "object", "AlternateContent")
_UNSEEN = ("del", "moveFrom", "pPr", "sdtPr", "Fallback", "oMath", "oMathPara")


@dataclass(eq=False)
class Field:
    """A field or a link. It is read piece by piece, and is whole when the note has been read."""

    first: Element
    last: Element
    code: str = ""


class Character(NamedTuple):
    text: str
    style: int = 0
    holder: Element | None = None
    """The child of a run that holds it. `None` for what stands for structure, such as a paragraph break."""
    offset: int = 0
    field: Field | None = None
    """The outermost field or link whose result it is in."""


def visible(element: Element, name: str) -> Iterator[Element]:
    """The outermost descendants of this name that are left when all tracked changes are accepted."""
    for item in element:
        if name_of(item) == name:
            yield item
        elif name_of(item) not in _UNSEEN:
            yield from visible(item, name)


class Styles:
    def __init__(self, root: Element | None, *, underlining_counts: bool) -> None:
        self.underlining_counts = underlining_counts
        styles = () if root is None else root.iterfind("{*}style")
        self._by_id = {attribute(style, "styleId"): style for style in styles}
        self._known: dict[str | None, int] = {None: 0}
        self._paragraphs: dict[Element | None, int] = {}

    def inherited(self, run: Element) -> int:
        """The style that a run inherits.

        A paragraph's style and a character style toggle each other: italic in italic is roman.
        """
        paragraph = next(run.iterancestors("{*}p"), None)
        if paragraph not in self._paragraphs:  # looking again for each run would read all the others
            self._paragraphs[paragraph] = self._of(attribute(child(paragraph, "pPr", "pStyle")))
        outer, inner = self._paragraphs[paragraph], self._of(attribute(child(run, "rPr", "rStyle")))
        return (outer ^ inner) | ((outer | inner) & UNDERLINE)

    def as_set(self, run: Element) -> int:
        """A run's style, with underlining kept apart from italics. A link's underlining does not count."""
        style = _overlaid(self.inherited(run), child(run, "rPr"))
        return style & ~UNDERLINE if style & UNDERLINE and name_of(next(run.iterancestors())) == "hyperlink" else style

    def of_run(self, run: Element) -> int:
        style = self.as_set(run)
        return style & STYLES | ITALIC * bool(style & UNDERLINE and self.underlining_counts)

    def _of(self, name: str | None, depth: int = 0) -> int:
        if name not in self._known:
            style = self._by_id.get(name)
            base = self._of(attribute(child(style, "basedOn")), depth + 1) if depth < MAX_STYLE_DEPTH else 0
            self._known[name] = _overlaid(base, child(style, "rPr"))
        return self._known[name]


def _overlaid(style: int, properties: Element | None) -> int:
    for setting in () if properties is None else properties:
        flag = UNDERLINE if (name := name_of(setting)) == "u" else TOGGLES.get(name, 0)
        style = style | flag if is_on(setting) else style & ~flag
    return style


def read_note(note: Element, styles: Styles) -> list[Character]:
    characters: list[Character] = []
    fields = _Fields()
    for paragraph in visible(note, "p"):
        if "quot" in (attribute(child(paragraph, "pPr", "pStyle")) or "").lower():
            characters += map(Character, "> ")
        for run in visible(paragraph, "r"):
            characters += _read_run(run, styles.of_run(run), fields)
        if child(paragraph, "pPr", "rPr", "del") is None:
            characters += map(Character, "\n\n")
    seen = [index for index, character in enumerate(characters) if not character.text.isspace()]
    return characters[seen[0] : seen[-1] + 1] if seen else []


class _Fields:
    """Follows the fields of a note. A field's code comes after its "begin", and its result after "separate"."""

    def __init__(self) -> None:
        self._states: list[str | None] = []
        self._outermost: Field | None = None
        self._wrappers: dict[Element, Field] = {}

    @property
    def is_in_code(self) -> bool:
        return "begin" in self._states

    def read(self, item: Element) -> None:
        if name_of(item) == "instrText":
            if self._outermost and len(self._states) == 1:
                self._outermost.code += item.text or ""
            return
        state = attribute(item, "fldCharType")
        if state == "begin" and not self._states:
            self._outermost = Field(item, item)
        elif self._outermost:
            self._outermost.last = item
        del self._states[len(self._states) - (state != "begin") :]
        self._states += [state] * (state != "end")

    def around(self, run: Element) -> Field | None:
        if self._states:
            return self._outermost
        if not (wrappers := list(run.iterancestors("{*}hyperlink", "{*}fldSimple"))):
            return None
        outermost = wrappers[-1]
        return self._wrappers.setdefault(outermost, Field(outermost, outermost, attribute(outermost, "instr") or ""))


def _read_run(run: Element, style: int, fields: _Fields) -> Iterator[Character]:
    is_hidden = is_on(child(run, "rPr", "vanish"))
    for item in run:
        name = name_of(item)
        if name in ("fldChar", "instrText"):
            fields.read(item)
        elif is_hidden or fields.is_in_code:
            continue
        elif name in _OBJECTS:
            yield Character(HIDDEN)
        elif text := (item.text or "").replace("\n", " ") if name == "t" else SPECIAL_CHARACTERS.get(name, ""):
            field = fields.around(run)
            yield from (Character(c, style, item, offset, field) for offset, c in enumerate(text))
