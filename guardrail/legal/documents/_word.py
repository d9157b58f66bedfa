"""The footnotes of a .docx file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from guardrail._types.errors import InputError
from guardrail.legal._markup import render
from guardrail.legal.documents import Note
from guardrail.legal.documents._package import Element, Package
from guardrail.legal.documents._runs import Styles, attribute, child, is_on, read_note, visible
from guardrail.legal.documents._tracking import Tracker
from guardrail.parsing._review import Edit

_MAX_CHARACTERS = 5_000_000


class WordDocument:
    def __init__(self, path: Path) -> None:
        self._package = package = Package(path)
        if not (main := package.related("", "officeDocument", "word/document.xml")):
            raise package.corrupt("it has no main document")
        self._part = package.related(main, "footnotes", "footnotes.xml") or ""
        no_notes = InputError(f"{path}: has no footnotes; if it has endnotes, convert them to footnotes in Word")
        if not self._part:
            raise no_notes
        body, self._root = package.parse(main), package.parse(self._part)
        if sum(len(text.text or "") for text in self._root.iter("{*}t")) > _MAX_CHARACTERS:
            raise InputError(f"{path}: too large: its footnotes are over {_MAX_CHARACTERS:,} characters; split it")
        styles = package.related(main, "styles", "styles.xml")
        self._styles = Styles(package.parse(styles) if styles else None)
        self._last_id = max(_number(attribute(item, "id"), 0) for root in (body, self._root) for item in root.iter())
        numbered = list(self._numbered(body))
        if not numbered:
            raise no_notes
        self._elements = [element for _, element in numbered]
        self.notes = [Note(number, self._marked(element)) for number, element in numbered]

    def with_fixes(self, fixes: Mapping[int, Sequence[Edit]]) -> bytes:
        tracker = Tracker(self._styles, self._last_id + 1)
        for index, edits in fixes.items():
            if edits:
                tracker.track(read_note(self._elements[index], self._styles), self.notes[index].text, edits)
        return self._package.with_part(self._part, self._root)

    def _marked(self, note: Element) -> str:
        characters = read_note(note, self._styles)
        return render(
            "".join(character.text for character in characters), [character.style for character in characters]
        )

    def _numbered(self, body: Element) -> Iterator[tuple[int | None, Element]]:
        """An ID says nothing of a footnote's number, which is its place among the references in the body."""
        notes = {
            attribute(note, "id"): note
            for note in self._root.iterfind("{*}footnote")
            if attribute(note, "type") in (None, "normal")
        }
        if body.find(".//{*}footnoteReference") is None:
            yield from enumerate(notes.values(), 1)
        for number, reference in _references(body):
            if (note := notes.pop(attribute(reference, "id"), None)) is not None:
                yield number, note


def _references(body: Element) -> Iterator[tuple[int | None, Element]]:
    shown = set(visible(body, "footnoteReference"))
    number: int | None = None
    for references, section in _sections(body):
        if number is None or attribute(child(section, "footnotePr", "numRestart")) == "eachSect":
            number = _number(attribute(child(section, "footnotePr", "numStart")), 1)
        for reference in (reference for reference in references if reference in shown):
            is_starred = attribute(reference, "customMarkFollows") and is_on(reference, "customMarkFollows")
            yield None if is_starred else number, reference
            number += not is_starred


def _sections(body: Element) -> Iterator[tuple[list[Element], Element | None]]:
    """Each section's references, with its properties, which come at its end."""
    references: list[Element] = []
    for paragraph in visible(body, "p"):
        references += paragraph.iter("{*}footnoteReference")
        if (section := child(paragraph, "pPr", "sectPr")) is not None:
            yield references, section
            references = []
    yield references, child(body, "body", "sectPr")


def _number(written: str | None, default: int) -> int:
    return int(written) if written and written.isdecimal() and len(written) < 10 else default
