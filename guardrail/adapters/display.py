"""Markers as a chat interface shows them: with `url_citation` annotations, and renumbered if its operator asks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from guardrail.engine.action import Carriers, Release
from guardrail.engine.exchange import Exchange
from guardrail.reading.markdown import MarkdownReader
from guardrail.reading.markers import MarkerReader
from guardrail.text.patterns import pattern
from guardrail.types.citations import address_of, markdown_list, name_of
from guardrail.types.claims import Marker
from guardrail.types.errors import LimitExceeded
from guardrail.types.evidence import Evidence

_FENCE = pattern(r"(?m)^[ \t>]*(`{3,}|~{3,})")
_NUMBERED_LINK = pattern(r"\[\[(\d{1,9})\]\]\((\S+?)\)")


class MarkerDisplay:
    """Works on text that has been released, so it changes no verdict. A `Result` keeps the model's own markers."""

    def __init__(self, exchange: Exchange, carriers: Carriers, *, renumbers: bool) -> None:
        self._exchange = exchange
        self._carriers = carriers
        self._renumbers = renumbers
        self._numbers: dict[int, dict[str, int]] = defaultdict(dict)
        """For each choice, the number of each source that it has cited so far."""
        self._fences: dict[int, str] = defaultdict(str)
        """For each choice, the fence of the code that its text so far ends in."""

    def shown(self, text: str, choice: int) -> str:
        if not self._renumbers:
            return text
        opening = f"{self._fences[choice]}\n"
        text, position, pieces = opening + text, len(opening), []
        for marker in self._markers(text):
            start, end = marker.span
            numbers = "".join([self._numbered(name, choice) for name in marker.known])
            # A plain bracket before "(" would become a link.
            pieces += [text[position:start], numbers, " " * (numbers.endswith("]") and text.startswith("(", end))]
            position = end
        for fence in _FENCE.findall(text, len(opening)):
            opened = self._fences[choice]
            self._fences[choice] = fence if not opened else "" if fence.startswith(opened) else opened
        return "".join([*pieces, text[position:]])

    def shown_rest(self, release: Release, choice: int) -> Release:
        if not self._renumbers:
            return release
        rest = {part: self.shown(text, choice) for part, text in release.rest.items()}
        if listed := markdown_list(self._cited(choice)):
            last = max(rest, default=0)
            rest[last] = rest.get(last, "").rstrip() + listed
        return release._replace(rest=rest)

    def annotations(self, text: str, choice: int) -> list[dict[str, Any]]:
        """An annotation for each marker in a message's text whose source has a web address."""
        return [
            {"type": "url_citation", "url": url, "title": name_of(item), "start_index": start, "end_index": end}
            for (start, end), item in self._citations(text, choice)
            if (url := address_of(item))
        ]

    def _citations(self, text: str, choice: int) -> Iterator[tuple[tuple[int, int], Evidence]]:
        evidence = self._exchange.evidence
        if self._renumbers:
            cited = dict(enumerate(self._cited(choice), 1))
            links = ((link, cited.get(int(link[1]))) for link in _NUMBERED_LINK.finditer(text))
            yield from ((link.span(), item) for link, item in links if item and address_of(item) == link[2])
        elif any(map(address_of, evidence.values())):
            yield from ((marker.span, evidence[name]) for marker in self._markers(text) for name in marker.known)

    def _cited(self, choice: int) -> list[Evidence]:
        return [self._exchange.evidence[name] for name in self._numbers[choice]]

    def _numbered(self, name: str, choice: int) -> str:
        numbers, address = self._numbers[choice], address_of(self._exchange.evidence[name])
        number = numbers.setdefault(name, len(numbers) + 1)
        return f"[[{number}]]({address})" if address else f"[{number}]"

    def _markers(self, text: str) -> list[Marker]:
        """The markers that name evidence, without those that carry a provider's own citations."""
        reader = MarkdownReader(MarkerReader(self._exchange.evidence), self._exchange.policy.fixed_sentences)
        try:
            segments = reader.feed(text, is_final=True)
        except LimitExceeded:
            return []
        carried = set(self._carriers(text))
        return [each for one in segments for each in one.claim.markers if each.known and each.span not in carried]
