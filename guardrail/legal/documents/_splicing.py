"""Cuts Word's runs and puts elements between them, leaving the text, its fields and others' changes as they were."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from datetime import UTC, datetime
from itertools import count

from guardrail.legal.documents._package import Element
from guardrail.legal.documents._runs import Character, child, name_of, qualified

PRESERVE = "{http://www.w3.org/XML/1998/namespace}space"
_AUTHOR = "guardrail"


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
        """Someone else's insertion cannot hold what is ours, so it is cut in two around it."""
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
