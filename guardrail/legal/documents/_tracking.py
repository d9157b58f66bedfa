"""Writes fixes into a Word footnote as tracked changes, so that rejecting them gives back the text as it was."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from itertools import groupby

from lxml import etree

from guardrail.legal._markup import ITALIC
from guardrail.legal.documents._changes import Change
from guardrail.legal.documents._package import Element
from guardrail.legal.documents._runs import SPECIAL_CHARACTERS, TOGGLES, Character, Styles, child, name_of, qualified
from guardrail.legal.documents._splicing import PRESERVE, Splicer, element, parent_of, text_element

_PROPERTY_ORDER = """
    rStyle rFonts b bCs i iCs caps smallCaps strike dstrike outline shadow emboss imprint noProof snapToGrid vanish
    webHidden color spacing w kern position sz szCs highlight u
""".split()
"""Word insists on it."""
_ELEMENT_FOR = {character: name for name, character in reversed(SPECIAL_CHARACTERS.items())}


class Tracker:
    def __init__(self, styles: Styles, splicer: Splicer, *, underlines: bool) -> None:
        """With `underlines`, that is how the document sets what others put in italics."""
        self._styles, self._splicer, self._underlines = styles, splicer, underlines

    def track(self, characters: Sequence[Character], changes: Sequence[Change]) -> None:
        """The runs must have been cut where each change starts and ends."""
        for change in changes:
            if change.start == change.end:  # first, while the runs beside it are still as they were
                self._insert_between(characters, change)
        for change in changes:
            held = [
                (parent_of(c.holder), c.text) for c in characters[change.start : change.end] if c.holder is not None
            ]
            runs = [*dict.fromkeys(run for run, _ in held)]
            if change.is_formatting:
                for run, texts in groupby(held, key=lambda item: item[0]):
                    self._reformat(run, "".join(text for _, text in texts), change.characters[0][1])
            elif runs:
                self._retype(runs, change.characters)
            elif change.start < change.end:
                self._insert_between(characters, change)

    def _reformat(self, run: Element, text: str, style: int) -> None:
        old = child(run, "rPr")
        if child(old, "rPrChange") is not None:
            # A run holds one change of formatting, and that one is someone else's.
            return self._retype([run], [(character, style) for character in text])
        new, revision = self._properties(run, style), self._splicer.signed(run, "rPrChange")
        revision.append(element(run, "rPr") if old is None else old)
        new.append(revision)
        return run.insert(0, new)

    def _retype(self, runs: list[Element], characters: list[tuple[str, int]]) -> None:
        for run in runs:
            deletion = self._splicer.signed(run, "del")
            run.addprevious(deletion)
            deletion.append(run)
            for text in run.iterfind("{*}t"):
                text.tag = qualified(run, "delText")
                text.set(PRESERVE, "preserve")
        if characters:
            self._splicer.put(self._insertion(characters, runs[0]), parent_of(runs[-1]))

    def _insert_between(self, characters: Sequence[Character], change: Change) -> None:
        """Beside a field or a link, and not in it: Word would lose the text when it updates the field."""
        earlier = (characters[index] for index in reversed(range(change.start)))
        before = next((character for character in earlier if character.holder is not None), None)
        after = characters[change.start] if change.start < len(characters) else None
        after = after if after and after.holder is not None else None
        ended = before.field if before and (after is None or after.field is not before.field) else None
        if after and (before is None or (ended and after.field is None)):
            run = parent_of(after.holder)
            self._splicer.put(self._insertion(change.characters, run), run, is_before=True)
        elif before:
            run = parent_of(before.holder)
            place = self._splicer.beside_field(ended.last, is_before=False) if ended else run
            self._splicer.put(self._insertion(change.characters, run), place)

    def _insertion(self, characters: list[tuple[str, int]], model: Element) -> Element:
        insertion = self._splicer.signed(model, "ins")
        for style, piece in groupby(characters, key=lambda item: item[1]):
            properties = self._properties(model, style)
            insertion.append(run := element(model, "r", *[properties] * bool(len(properties))))
            for tag, part in groupby((character for character, _ in piece), key=_ELEMENT_FOR.get):
                words = "".join(part)
                run.extend([element(model, tag) for _ in words] if tag else [text_element(model, words)])
        return insertion

    def _properties(self, model: Element, style: int) -> Element:
        """Those of `model`, changed as little as gives this style."""
        original = child(model, "rPr")
        properties = element(model, "rPr") if original is None else deepcopy(original)
        etree.strip_elements(properties, "{*}rPrChange", "{*}ins", "{*}del")
        differing, inherited = style ^ self._styles.of_run(model), self._styles.inherited(model)
        for name, flag in TOGGLES.items():
            if not differing & flag:
                continue
            if flag == ITALIC and self._styles.underlining_counts and (self._underlines or not style & flag):
                _set(properties, "u", element(model, "u", val="single" if style & flag else "none"))
                if style & flag:
                    continue
            toggle = element(model, name) if style & flag else element(model, name, val="0")
            _set(properties, name, toggle if (style ^ inherited) & flag else None)
        return properties


def _set(properties: Element, name: str, setting: Element | None) -> None:
    etree.strip_elements(properties, f"{{*}}{name}", f"{{*}}{name}Cs")
    if setting is not None:
        earlier = _PROPERTY_ORDER[: _PROPERTY_ORDER.index(name)]
        properties.insert(sum(name_of(item) in earlier for item in properties), setting)
