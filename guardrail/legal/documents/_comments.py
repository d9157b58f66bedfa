"""Word's comments, which give the editor the reason for each change and each warning."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from lxml import etree

from guardrail._text.patterns import pattern
from guardrail.legal.documents._package import Element
from guardrail.legal.documents._runs import Character, attribute, name_of, qualified
from guardrail.legal.documents._splicing import Splicer, element, parent_of, text_element

_NOT_XML = pattern(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffc-\uffff]")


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
        return any(self._earlier.get(attribute(reference, "id"), "").endswith(text) for reference in references)

    def add_on_text(self, characters: Sequence[Character], text: str) -> None:
        """The runs must have been cut where the characters start and end."""
        if held := [character for character in characters if character.holder is not None]:
            self._add(self._edge(held[0], is_before=True), self._edge(held[-1], is_before=False), text)

    def add_on_mark(self, reference: Element, texts: Sequence[str]) -> None:
        """Outside any bookmark around the mark, whose content Word copies into each cross-reference."""
        first = last = parent_of(reference)
        while (before := first.getprevious()) is not None and name_of(before) == "bookmarkStart":
            first = before
        while (after := last.getnext()) is not None and name_of(after) == "bookmarkEnd":
            last = after
        for text in texts:
            last = self._add(first, last, text)

    def _add(self, first: Element, last: Element, text: str) -> Element:
        """Returns the run that refers to the new comment."""
        root, comment = self.root, self._splicer.signed(self.root, "comment")
        comment.set(qualified(root, "initials"), "G")
        words = element(root, "r", text_element(root, _NOT_XML.sub("\ufffd", text)))
        comment.append(element(root, "p", element(root, "r", element(root, "annotationRef")), words))
        root.append(comment)
        number = attribute(comment, "id") or ""
        start, end = (element(root, name, id=number) for name in ("commentRangeStart", "commentRangeEnd"))
        self._splicer.put(start, first, is_before=True)
        self._splicer.put(end, last)
        end.addnext(run := element(root, "r", element(root, "commentReference", id=number)))
        return run

    def _edge(self, character: Character, *, is_before: bool) -> Element:
        """Outside a field, since Word replaces all that is inside when it updates one."""
        if (field := character.field) is None:
            return parent_of(character.holder)
        return self._splicer.beside_field(field.first if is_before else field.last, is_before=is_before)
