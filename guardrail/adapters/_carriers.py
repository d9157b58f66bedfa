"""A provider's own citations, carried through the gate as markers and turned back into citations after it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from guardrail._text.patterns import pattern
from guardrail._types.claims import Span

_MARKER = pattern(r"⟦[^⟦⟧]*†\d+⟧")


class CarriedCitations:
    def __init__(self) -> None:
        self._markers: dict[tuple[str, str], str] = {}
        self._by_marker: dict[str, Any] = {}

    def marker(self, name: str, citation: Any) -> str:
        """The same for the same citation, so that a reply can be read twice."""
        marker = self._markers.setdefault((name, repr(citation)), f"⟦{name}†{len(self._markers)}⟧")
        self._by_marker[marker] = citation
        return marker

    def spans_in(self, text: str) -> list[Span]:
        if not self._by_marker:
            return []
        return [match.span() for match in _MARKER.finditer(text) if match[0] in self._by_marker]

    def split(self, text: str) -> Iterator[tuple[str, list[Any]]]:
        """Released text as stretches without our markers, each with the citations that followed it."""
        position, stretch = 0, ""
        citations: list[Any] = []
        for start, end in self.spans_in(text):
            if citations and start > position:
                yield stretch, citations
                stretch, citations = "", []
            stretch += text[position:start]
            citations.append(self._by_marker[text[start:end]])
            position = end
        if citations:
            yield stretch, citations
        if position < len(text):
            yield text[position:], []

    def plain(self, text: str) -> str:
        return "".join([stretch for stretch, _ in self.split(text)])


def usable_id(title: object, fallback: str) -> str:
    is_usable = isinstance(title, str) and title.strip() and not set(title) & set("[]⟦⟧【】†\n")
    return str(title).strip() if is_usable else fallback
