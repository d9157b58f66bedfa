"""Writes fixes into a Word footnote as tracked changes, so that rejecting them all gives back the original."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from datetime import UTC, datetime
from itertools import count, groupby, pairwise
from typing import NamedTuple

from lxml import etree

from guardrail.io.word_xml import Element, child, name_of, qualified
from guardrail.legal.documents.runs import SPECIAL_CHARACTERS, TOGGLES, Character, Styles
from guardrail.legal.markup import ITALIC, STYLES, Styled
from guardrail.legal.model_review import Edit, apply_edits, edits_between

PRESERVE = "{http://www.w3.org/XML/1998/namespace}space"
_AUTHOR = "guardrail"
_PROPERTY_ORDER = """
    rStyle rFonts b bCs i iCs caps smallCaps strike dstrike outline shadow emboss imprint noProof snapToGrid vanish
    webHidden color spacing w kern position sz szCs highlight u
""".split()
"""Word insists on it."""
_ELEMENT_FOR = {character: name for name, character in reversed(SPECIAL_CHARACTERS.items())}


class Change(NamedTuple):
    start: int
    end: int
    """The characters that go, or that take another style."""
    characters: list[tuple[str, int]]
    """What stands there afterwards, each with its style."""
    is_formatting: bool


def changes_of(old: Styled, edits: Sequence[Edit]) -> list[Change]:
    new = Styled(apply_edits(old.raw, edits))
    changes: list[Change] = []
    for start, end, new_start, new_end, is_formatting in _differences(old, new, edits):
        characters = [(new.plain[index], new.styles[index] & STYLES) for index in range(new_start, new_end)]
        last = changes[-1] if changes and changes[-1].end == start else None
        if (
            last
            and last.is_formatting == is_formatting
            and (not is_formatting or last.characters[0][1] == characters[0][1])
        ):
            last.characters.extend(characters)
            changes[-1] = last._replace(end=end)
        else:
            changes.append(Change(start, end, characters, is_formatting))
    return changes


def _differences(old: Styled, new: Styled, edits: Sequence[Edit]) -> Iterator[tuple[int, int, int, int, bool]]:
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
                    yield index, index + 1, there, there + 1, True
                there += 1
            if change.text or change.start < change.end:
                yield change.start, change.end, there, there + len(change.text), False
            here, there = change.end, there + len(change.text)


class Splicer:
    def __init__(self, used_ids: set[int]) -> None:
        self._ids: Iterator[str] = (str(number) for number in count(1) if number not in used_ids)
        self._date = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def signed(self, beside: Element, name: str) -> Element:
        """A revision or a comment of ours, with an ID that nothing else in the document has."""
        return element(beside, name, id=next(self._ids), author=_AUTHOR, date=self._date)

    def cut(self, characters: Sequence[Character], places: Iterable[int]) -> None:
        """Make a run end before each place, and another start there. `characters` must then be read again."""
        # From the end, because a split keeps the places of the characters before it.
        for place in sorted(set(places), reverse=True):
            for index, step in ((place, 0), (place - 1, 1)):
                if 0 <= index < len(characters) and (holder := characters[index].holder) is not None:
                    self._split(holder, characters[index].offset + step)

    def put(self, new: Element, place: Element, *, is_before: bool = False) -> None:
        """Put our element in place. Someone else's insertion cannot hold it, and so is cut in two around it."""
        (place.addprevious if is_before else place.addnext)(new)
        if name_of(theirs := parent_of(new)) in ("ins", "moveTo"):
            if later := list(new.itersiblings()):
                rest = _empty_copy(theirs)
                rest.set(qualified(theirs, "id"), next(self._ids))
                rest.extend(later)
                theirs.addnext(rest)
            theirs.addnext(new)
            if not len(theirs):
                parent_of(theirs).remove(theirs)

    def beside_field(self, edge: Element, *, is_before: bool) -> Element:
        """The element that a field starts or ends with, holding nothing from outside the field."""
        if name_of(edge) != "fldChar":
            return edge
        self._split(edge, 0 if is_before else 1)
        return parent_of(edge)

    def _split(self, holder: Element, offset: int) -> None:
        """Move what follows `offset` to a run of its own."""
        run, text = parent_of(holder), (holder.text or "") if name_of(holder) == "t" else ""
        moved = [holder, *holder.itersiblings()] if offset == 0 else list(holder.itersiblings())
        if 0 < offset < len(text):
            moved.insert(0, text_element(holder, text[offset:]))
            holder.text = text[:offset]
            holder.set(PRESERVE, "preserve")
        previous = holder.getprevious()
        if not moved or (offset == 0 and (previous is None or name_of(previous) == "rPr")):
            return
        rest = _empty_copy(run)
        if (properties := child(run, "rPr")) is not None:
            rest.append(deepcopy(properties))
            for earlier_change in rest.iter("{*}rPrChange"):
                earlier_change.set(qualified(run, "id"), next(self._ids))
        rest.extend(moved)
        run.addnext(rest)


def element(beside: Element, name: str, /, *children: Element, **attributes: str) -> Element:
    made = beside.makeelement(qualified(beside, name), {qualified(beside, key): attributes[key] for key in attributes})
    made.extend(children)
    return made


def text_element(beside: Element, text: str) -> Element:
    made = beside.makeelement(qualified(beside, "t"), {PRESERVE: "preserve"})
    made.text = text
    return made


def parent_of(item: Element | None) -> Element:
    parent = None if item is None else item.getparent()
    assert parent is not None
    return parent


def _empty_copy(original: Element) -> Element:
    copy = original.makeelement(original.tag)
    copy.attrib.update(original.items())
    return copy


class Tracker:
    def __init__(self, styles: Styles, splicer: Splicer, *, underlines: bool) -> None:
        """With `underlines`, that is how the document sets what others put in italics."""
        self._styles, self._splicer, self._underlines = styles, splicer, underlines

    def track(self, characters: Sequence[Character], changes: Sequence[Change]) -> None:
        """Write the changes as revisions. The runs must have been cut where each change starts and ends."""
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
        """Insert beside a field or link and not in it, since Word would lose the text when it updates the field."""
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
        """The run properties of `model`, changed as little as gives this style."""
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
