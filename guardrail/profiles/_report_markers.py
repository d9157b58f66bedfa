"""Typed citations, such as `[JIRA:ABC-12:Closed:2024-01-15]`, as markers whose ID is their own text."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from html import unescape

from guardrail._text.patterns import pattern
from guardrail._types.claims import Claim, Marker
from guardrail._types.evidence import Evidence
from guardrail.parsing._ids import Named
from guardrail.parsing._markers import MarkerReader, destination_end
from guardrail.parsing._window import Window
from guardrail.sources._lookups import Cited
from guardrail.sources._registry import TYPE_NAME

_TYPE = pattern(rf"({TYPE_NAME}) ?:(?!//)")
_LABEL = pattern(r"(?i)(?:sources?|refs?|see|per):? {1,3}")
_SEPARATOR = pattern(rf"(?:[,;]| and ) {{0,3}}(?={TYPE_NAME} ?:)")
_PROOF = pattern(r":.*: ?(?:[0-9]{4}-[0-9]{2}-[0-9]{2}|(?=[0-9]*[a-f])[0-9a-f]{7,40})\Z")
_ESCAPE = pattern(r"\\(?=[!-/:-@\[-`{-~])")
# Paths such as app/[id]/page.tsx hold brackets of their own.
_WITH_BRACKETS = pattern(r"(?:[^\[\]\n\r]|\[{1,2}[^\[\]\n\r]{0,100}+(?:\]\](?=/)|\]|\Z)){0,2000}+")


class ReportMarkers(MarkerReader):
    def __init__(
        self, evidence: Mapping[str, Evidence], user_words: str, dropped: Collection[str], types: Collection[str]
    ) -> None:
        super().__init__(evidence, user_words, dropped)
        self._types = types
        self._prefixes = [f"{name}:" for name in types]
        self._typed: set[str] = set()

    def resolve(self, content: str) -> Named | None:
        if ":" not in content:
            return super().resolve(content)
        plain = _ESCAPE.sub("", content).strip().strip("*`").strip()
        if label := _LABEL.match(plain):
            plain = plain[label.end() :]
        ordinary = super().resolve(content)
        is_supplied = bool(ordinary and ordinary.known and not ordinary.unknown)
        if not self._is_typed(plain, is_supplied):
            return ordinary
        names = tuple(dict.fromkeys(self._split(plain)))
        self._typed.update(names)
        return Named(names, (), names)

    def read(self, window: Window, position: int, in_quotation: bool = False) -> Marker | None:
        marker = super().read(window, position, in_quotation)
        if marker or window.text[position] != "[" or not window.starts(position + 1, *self._prefixes):
            return marker
        close = window.skip(_WITH_BRACKETS, position + 1)
        if window.at(close) != "]" or not (named := self.resolve(window.text[position + 1 : close])):
            return None
        end = (window.at(close + 1) == "(" and destination_end(window, close + 1)) or close + 1
        return Marker((window.offset + position, window.offset + end), *named)

    def typed_in(self, marker: Marker, claim: Claim) -> list[Cited]:
        link = _link_of(claim.slice(marker.span))
        return [Cited(name, link) for name in marker.known if name in self._typed]

    def _is_typed(self, text: str, is_supplied: bool) -> bool:
        """`[Docs: 3]` may be a labelled ID, and `[Slack:general:2024-01-15]` is a citation of no known type."""
        if not (start := _TYPE.match(text)):
            return False
        has_proof = _PROOF.match(text, start.end() - 1) is not None
        if start[1].lower() in self._types:
            return has_proof or not (is_supplied or text.startswith(":", start.end()))  # env::var is code
        return has_proof and not is_supplied

    def _split(self, text: str) -> list[str]:
        names, start = [], 0
        for cut in _SEPARATOR.finditer(text):
            following = _TYPE.match(text, cut.end())
            if following and following[1].lower() in self._types:
                names.append(text[start : cut.start()].strip())
                start = cut.end()
        return [*names, text[start:]]


def _link_of(marker_text: str) -> str | None:
    _, opens, destination = marker_text.rstrip("]").partition("](")
    if not opens or not destination.endswith(")"):
        return None
    destination = destination[:-1].strip()
    address = destination[1:].partition(">")[0] if destination.startswith("<") else destination.partition(" ")[0]
    return _ESCAPE.sub("", unescape(address) if ";" in address else address) or None
