"""The footnotes of a .docx file, and the comments that give the editor the reason for each change."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from lxml import etree

from guardrail.io.word_xml import Element, attribute, child, is_on, name_of, qualified
from guardrail.legal.documents import CrossReference, Markup, Note
from guardrail.legal.documents.package import Package
from guardrail.legal.documents.runs import Character, Styles, read_note, visible
from guardrail.legal.documents.tracking import Splicer, Tracker, changes_of, element, parent_of, text_element
from guardrail.legal.markup import ITALIC, UNDERLINE, Styled, render
from guardrail.text.patterns import end_of, pattern
from guardrail.types.errors import InputError

_NOT_XML = pattern(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffc-\uffff]")
_MAX_CHARACTERS = 5_000_000
_WORDS_BEFORE, _WORDS_AFTER = pattern(r"(?<!\S)\S*+(?:\s\S*+)?\Z"), pattern(r"\S{0,30}(?:\s\S{0,30})?")
_CROSS_REFERENCE = pattern(r"(?i)\s*(NOTEREF|PAGEREF|REF)\s+(\S+)")


class Comments:
    def __init__(self, earlier: Element | None, body: Element, beside: Element, splicer: Splicer) -> None:
        """`earlier` is the document's comments part, if it has one."""
        namespace = etree.QName(beside).namespace or ""
        self.root = etree.Element(qualified(beside, "comments"), nsmap={"w": namespace}) if earlier is None else earlier
        self._splicer = splicer
        self._earlier = {attribute(comment, "id"): "".join(map(str, comment.itertext())) for comment in self.root}
        self._after_mark: dict[Element | None, list[Element]] = defaultdict(list)
        mark = None
        for item in body.iter("{*}footnoteReference", "{*}commentReference"):
            mark = item if name_of(item) == "footnoteReference" else mark
            self._after_mark[mark] += [item] * (item is not mark)

    def has(self, text: str, note: Element, mark: Element | None) -> bool:
        """Whether an earlier run left this remark on the footnote."""
        references = (*note.iter("{*}commentReference"), *self._after_mark[mark])
        return any(text in self._earlier.get(attribute(reference, "id"), "") for reference in references)

    def add_on_text(self, characters: Sequence[Character], text: str) -> None:
        """Add a comment on some characters. The runs must have been cut where they start and end."""
        if held := [character for character in characters if character.holder is not None]:
            self._add(self._edge(held[0], is_before=True), self._edge(held[-1], is_before=False), [text])

    def add_on_mark(self, reference: Element, texts: Sequence[str]) -> None:
        """Add one comment on a footnote's mark, outside any bookmark, since Word copies those into cross-references."""
        first = last = parent_of(reference)
        while (before := first.getprevious()) is not None and name_of(before) == "bookmarkStart":
            first = before
        while (after := last.getnext()) is not None and name_of(after) == "bookmarkEnd":
            last = after
        self._add(first, last, texts)

    def _add(self, first: Element, last: Element, paragraphs: Sequence[str]) -> None:
        root, comment = self.root, self._splicer.signed(self.root, "comment")
        comment.set(qualified(root, "initials"), "G")
        for text in paragraphs:
            comment.append(element(root, "p", element(root, "r", text_element(root, _NOT_XML.sub("\ufffd", text)))))
        comment[0].insert(0, element(root, "r", element(root, "annotationRef")))
        root.append(comment)
        number = attribute(comment, "id") or ""
        start, end = (element(root, name, id=number) for name in ("commentRangeStart", "commentRangeEnd"))
        self._splicer.put(start, first, is_before=True)
        self._splicer.put(end, last)
        end.addnext(element(root, "r", element(root, "commentReference", id=number)))

    def _edge(self, character: Character, *, is_before: bool) -> Element:
        """Where a comment may start or end: outside any field, since Word replaces a field's content when it updates
        it.
        """
        if (field := character.field) is None:
            return parent_of(character.holder)
        return self._splicer.beside_field(field.first if is_before else field.last, is_before=is_before)


class WordDocument:
    def __init__(self, path: Path, *, underlining_counts: bool, comments_in_notes: bool) -> None:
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
        self._styles = Styles(package.parse(styles) if styles else None, underlining_counts=underlining_counts)
        self._main, self._body, self._comments_in_notes = main, body, comments_in_notes
        numbered = list(self._numbered(body))
        if not numbered:
            raise no_notes
        self._elements = [(element, mark) for _, element, mark in numbered]
        targets = _bookmarked_notes(body, {attribute(element, "id"): number for number, element, _ in numbered})
        self.notes = [self._note(number, element, targets) for number, element, _ in numbered]

    def marked_up(self, markups: Mapping[int, Markup]) -> bytes:
        package, splicer = self._package, Splicer(self._package.used_ids())
        earlier = package.related(self._main, "comments", "comments.xml")
        comments = Comments(package.parse(earlier) if earlier else None, self._body, self._root, splicer)
        tracker = Tracker(self._styles, splicer, underlines=self._prefers_underlining())
        parts = {self._part: self._root}
        for index, markup in markups.items():
            if not (markup.edits or markup.remarks):
                continue
            (note, mark), text = self._elements[index], Styled(self.notes[index].text)
            changes = changes_of(text, markup.edits)
            remarks = [
                ((text.index_of(start), text.index_of(end)), said)
                for (start, end), said in markup.remarks
                if not (earlier and comments.has(said, note, mark))
            ]
            # LibreOffice cannot open a file that has a comment inside a footnote.
            if remarks and mark is not None and not self._comments_in_notes:
                place = self.notes[index].place.capitalize()
                comments.add_on_mark(mark, [f"{place}, at “{_around(text, *span)}”. {said}" for span, said in remarks])
                parts[self._main], remarks = self._body, []
            edges = [
                edge for span in (*(span for span, _ in remarks), *(change[:2] for change in changes)) for edge in span
            ]
            splicer.cut(read_note(note, self._styles), edges)
            characters = read_note(note, self._styles)
            for (start, end), said in remarks:
                comments.add_on_text(characters[start:end] or characters[max(0, start - 1) : start + 1], said)
            tracker.track(characters, changes)
        if any(markup.remarks for markup in markups.values()):
            name = earlier or posixpath.join(posixpath.dirname(self._main), "comments.xml")
            parts |= {name: comments.root, **package.registered(name, self._main, "comments")}
        return package.with_parts(parts)

    def _prefers_underlining(self) -> bool:
        styles = [*map(self._styles.as_set, self._root.iter("{*}r"))] if self._styles.underlining_counts else []
        return sum(bool(style & UNDERLINE) for style in styles) > sum(bool(style & ITALIC) for style in styles)

    def _note(self, number: int | None, element: Element, targets: Mapping[str, int | None]) -> Note:
        characters = read_note(element, self._styles)
        text = render("".join(character.text for character in characters), [each.style for each in characters])
        fields, end, offsets = [], 0, Styled(text).offsets if any(each.field for each in characters) else []
        for field, result in groupby(characters, key=lambda character: character.field):
            start, end = end, end + len(list(result))
            if field and (code := _CROSS_REFERENCE.match(field.code)):
                target = targets.get(code[2].lower()) if code[1].upper() == "NOTEREF" else None
                fields.append(CrossReference((offsets[start], offsets[end - 1] + 1), target))
        return Note(number, text, tuple(fields))

    def _numbered(self, body: Element) -> Iterator[tuple[int | None, Element, Element | None]]:
        """The footnotes with their marks, numbered by each mark's place in the body. An ID says nothing of that."""
        notes = {
            attribute(note, "id"): note
            for note in self._root.iterfind("{*}footnote")
            if attribute(note, "type") in (None, "normal")
        }
        if body.find(".//{*}footnoteReference") is None:
            yield from ((number, note, None) for number, note in enumerate(notes.values(), 1))
        for number, reference in _references(body):
            if (note := notes.pop(attribute(reference, "id"), None)) is not None:
                yield number, note, reference


def _around(text: Styled, start: int, end: int) -> str:
    """The place with a word on each side, by which a reader finds it."""
    before = _WORDS_BEFORE.search(text.plain, max(0, start - 60), start)
    words = text.plain[before.start() if before else start : end_of(_WORDS_AFTER, text.plain, end)].split()
    return " ".join(words if len(words) < 12 else [*words[:5], "…", *words[-5:]])


def _bookmarked_notes(body: Element, numbers: Mapping[str | None, int | None]) -> dict[str, int | None]:
    """By each bookmark's name, the number of the first footnote whose mark is inside it."""
    found: dict[str, int | None] = {}
    waiting: dict[str | None, str] = {}
    for item in body.iter("{*}bookmarkStart", "{*}bookmarkEnd", "{*}footnoteReference"):
        if name_of(item) == "bookmarkStart":
            waiting[attribute(item, "id")] = (attribute(item, "name") or "").lower()
        elif name_of(item) == "bookmarkEnd":
            waiting.pop(attribute(item, "id"), None)
        else:
            found |= dict.fromkeys(waiting.values(), numbers.get(attribute(item, "id")))
            waiting.clear()
    return found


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
