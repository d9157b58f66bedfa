"""Word's comments, which give the editor the reason for each change and each warning."""

from __future__ import annotations

from collections.abc import Sequence

from lxml import etree

from guardrail._text.patterns import pattern
from guardrail.legal.documents._package import Element
from guardrail.legal.documents._runs import Character, attribute, qualified
from guardrail.legal.documents._splicing import Splicer, element, parent_of, text_element

_NOT_XML = pattern(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffc-\uffff]")


class Comments:
    def __init__(self, earlier: Element | None, beside: Element, splicer: Splicer) -> None:
        """`earlier` is the document's comments part, if it has one."""
        namespace = etree.QName(beside).namespace or ""
        self.root = etree.Element(qualified(beside, "comments"), nsmap={"w": namespace}) if earlier is None else earlier
        self._splicer = splicer

    def add(self, characters: Sequence[Character], text: str) -> None:
        """The runs must have been cut where the characters start and end."""
        held = [character for character in characters if character.holder is not None]
        if not held:
            return
        root, comment = self.root, self._splicer.signed(self.root, "comment")
        comment.set(qualified(root, "initials"), "G")
        words = element(root, "r", text_element(root, _NOT_XML.sub("\ufffd", text)))
        comment.append(element(root, "p", element(root, "r", element(root, "annotationRef")), words))
        root.append(comment)
        number = attribute(comment, "id") or ""
        start, end = (element(root, name, id=number) for name in ("commentRangeStart", "commentRangeEnd"))
        self._splicer.put(start, self._edge(held[0], is_before=True), is_before=True)
        self._splicer.put(end, self._edge(held[-1], is_before=False))
        end.addnext(element(root, "r", element(root, "commentReference", id=number)))

    def _edge(self, character: Character, *, is_before: bool) -> Element:
        """Outside a field, since Word replaces all that is inside when it updates one."""
        if (field := character.field) is None:
            return parent_of(character.holder)
        return self._splicer.beside_field(field.first if is_before else field.last, is_before=is_before)
