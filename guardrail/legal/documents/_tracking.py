"""Writes fixes into a Word footnote as tracked changes, so that rejecting them gives back the text as it was."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import deepcopy
from datetime import UTC, datetime
from itertools import count, groupby, pairwise
from typing import NamedTuple

from lxml import etree

from guardrail.legal._markup import STYLES, Styled
from guardrail.legal.documents._package import Element
from guardrail.legal.documents._runs import (
    SPECIAL_CHARACTERS,
    TOGGLES,
    Character,
    Styles,
    child,
    name_of,
    qualified,
)
from guardrail.parsing._review import Edit, apply_edits, edits_between

_AUTHOR = "guardrail"

_PRESERVE = "{http://www.w3.org/XML/1998/namespace}space"
_FIRST_PROPERTIES = ("rStyle", "rFonts", "b", "bCs", "i", "iCs", "caps", "smallCaps")
"""Word insists on this order."""
_ELEMENT_FOR = {character: name for name, character in reversed(SPECIAL_CHARACTERS.items())}


class _Change(NamedTuple):
    start: int
    end: int
    """The characters to delete."""
    inserted: list[tuple[str, int]]
    """Characters, each with its style."""


class Tracker:
    def __init__(self, styles: Styles, first_id: int) -> None:
        self._styles = styles
        self._ids = map(str, count(first_id))
        self._date = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def track(self, characters: Sequence[Character], text: str, edits: Sequence[Edit]) -> None:
        """`text` is the marked form of `characters`, and the edits are to that."""
        # From the end, because splitting a run keeps the places of the characters before the split.
        for change in reversed(_changes(text, edits)):
            doomed = [character for character in characters[change.start : change.end] if character.holder is not None]
            if not doomed:
                self._insert_between(characters, change)
                continue
            parts = [list(part) for _, part in groupby(doomed, key=lambda character: character.holder)]
            runs = [self._isolate(part[0], part[-1].offset + 1) for part in reversed(parts)]
            deletions = [self._delete(run) for run in runs]
            self._insert(change.inserted, runs[-1], deletions[0])

    def _insert_between(self, characters: Sequence[Character], change: _Change) -> None:
        earlier = (characters[index] for index in reversed(range(change.start)))
        before = next((character for character in earlier if character.holder is not None), None)
        after = characters[change.start] if change.start < len(characters) else None
        if after and after.holder is not None and (before is None or (before.is_generated and not after.is_generated)):
            run = self._split(after.holder, after.offset)
            self._insert(change.inserted, run, run, is_before=True)
        elif before and before.holder is not None:
            self._split(before.holder, before.offset + 1)
            self._insert(change.inserted, _parent(before.holder), _parent(before.holder))

    def _isolate(self, first: Character, end: int) -> Element:
        """A run that holds just the characters from `first` up to `end` in the same element."""
        assert first.holder is not None
        self._split(first.holder, end)
        return self._split(first.holder, first.offset)

    def _split(self, holder: Element, offset: int) -> Element:
        """Move what follows `offset` to a run of its own, and return the run that then starts there."""
        run, text = _parent(holder), holder.text or ""
        moved = [holder, *holder.itersiblings()] if offset == 0 else list(holder.itersiblings())
        if 0 < offset < len(text):
            moved.insert(0, _text(holder, text[offset:]))
            holder.text = text[:offset]
            holder.set(_PRESERVE, "preserve")
        previous = holder.getprevious()
        if not moved or (offset == 0 and (previous is None or name_of(previous) == "rPr")):
            return run
        rest = _empty_copy(run)
        if (properties := child(run, "rPr")) is not None:
            rest.append(deepcopy(properties))
            for earlier_change in rest.iter("{*}rPrChange"):
                earlier_change.set(qualified(run, "id"), next(self._ids))
        rest.extend(moved)
        run.addnext(rest)
        return rest

    def _delete(self, run: Element) -> Element:
        deletion = self._revision(run, "del")
        run.addprevious(deletion)
        deletion.append(run)
        for text in run.iterfind("{*}t"):
            text.tag = qualified(run, "delText")
            text.set(_PRESERVE, "preserve")
        return deletion

    def _insert(
        self, inserted: list[tuple[str, int]], model: Element, place: Element, *, is_before: bool = False
    ) -> None:
        if not inserted:
            return
        insertion = self._revision(model, "ins")
        for style, piece in groupby(inserted, key=lambda item: item[1]):
            insertion.append(self._run_like(model, "".join(character for character, _ in piece), style))
        (place.addprevious if is_before else place.addnext)(insertion)
        # Someone else's insertion cannot hold ours, so it is cut in two around it.
        if name_of(theirs := _parent(insertion)) in ("ins", "moveTo"):
            if later := list(insertion.itersiblings()):
                rest = _empty_copy(theirs)
                rest.set(qualified(theirs, "id"), next(self._ids))
                rest.extend(later)
                theirs.addnext(rest)
            theirs.addnext(insertion)
            if not len(theirs):
                _parent(theirs).remove(theirs)

    def _run_like(self, model: Element, text: str, style: int) -> Element:
        run = model.makeelement(model.tag)
        original = child(model, "rPr")
        properties = model.makeelement(qualified(model, "rPr")) if original is None else deepcopy(original)
        etree.strip_elements(properties, "{*}rPrChange", "{*}ins", "{*}del")
        differing, inherited = style ^ self._styles.of_run(model), self._styles.inherited(model)
        for name, flag in TOGGLES.items():
            if differing & flag:
                etree.strip_elements(properties, f"{{*}}{name}", f"{{*}}{name}Cs")
                if (style ^ inherited) & flag:
                    toggle = model.makeelement(
                        qualified(model, name), {} if style & flag else {qualified(model, "val"): "0"}
                    )
                    earlier = _FIRST_PROPERTIES[: _FIRST_PROPERTIES.index(name)]
                    properties.insert(sum(name_of(item) in earlier for item in properties), toggle)
        run.extend([properties] if len(properties) else [])
        for tag, piece in groupby(text, key=_ELEMENT_FOR.get):
            words = "".join(piece)
            run.extend([model.makeelement(qualified(model, tag)) for _ in words] if tag else [_text(model, words)])
        return run

    def _revision(self, beside: Element, name: str) -> Element:
        details = {"id": next(self._ids), "author": _AUTHOR, "date": self._date}
        return beside.makeelement(qualified(beside, name), {qualified(beside, key): details[key] for key in details})


def _changes(text: str, edits: Sequence[Edit]) -> list[_Change]:
    """What differs in letters or in style. A change of style is a deletion and an insertion, like any other."""
    old, new = Styled(text), Styled(apply_edits(text, edits))
    changes: list[_Change] = []
    for start, end, new_start, new_end in _differences(old, new, edits):
        inserted = [(new.plain[index], new.styles[index] & STYLES) for index in range(new_start, new_end)]
        if changes and changes[-1].end == start:
            earlier = changes.pop()
            start, inserted = earlier.start, earlier.inserted + inserted
        changes.append(_Change(start, end, inserted))
    return changes


def _differences(old: Styled, new: Styled, edits: Sequence[Edit]) -> Iterator[tuple[int, int, int, int]]:
    """Ranges of the old and new plain text. Comparing from edit to edit keeps each comparison small."""
    cuts, shift = [(0, 0)], 0
    for edit in sorted(edits):
        cuts.append((old.index_of(edit.start), new.index_of(edit.start + shift)))
        shift += len(edit.text) - (edit.end - edit.start)
        cuts.append((old.index_of(edit.end), new.index_of(edit.end + shift)))
    for (here, there), (end, new_end) in pairwise([*cuts, (len(old.plain), len(new.plain))]):
        for change in (*edits_between(old.plain[here:end], new.plain[there:new_end], here), Edit(end, end, "")):
            for index in range(here, change.start):
                if (old.styles[index] ^ new.styles[there]) & STYLES and old.plain[index] != "\n":
                    yield index, index + 1, there, there + 1
                there += 1
            if change.text or change.start < change.end:
                yield change.start, change.end, there, there + len(change.text)
            here, there = change.end, there + len(change.text)


def _text(beside: Element, text: str) -> Element:
    element = beside.makeelement(qualified(beside, "t"), {_PRESERVE: "preserve"})
    element.text = text
    return element


def _empty_copy(element: Element) -> Element:
    copy = element.makeelement(element.tag)
    copy.attrib.update(element.items())
    return copy


def _parent(element: Element) -> Element:
    parent = element.getparent()
    assert parent is not None
    return parent
