"""An HTML page's text, headings and anchors, and where it sends its reader."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass, replace
from html.parser import HTMLParser

from guardrail._text.patterns import pattern
from guardrail.sources._pages import LONGEST_HEADING, DocsPage, PageAnchor, PageHeading, sections_of

_HIDDEN = frozenset("script style template noscript svg".split())
_HEADINGS = frozenset("h1 h2 h3 h4 h5 h6".split())
_LISTS = frozenset("dl ul ol table".split())
_ENTRIES = frozenset("dt dd li tr".split())
_WHOLES = frozenset("section article main details table dl".split())
"""An anchor on one of these names it and nothing after it. A `div` may be only a title."""
_CONTAINERS = _WHOLES | _LISTS | {"div"}
_BLOCKS = _CONTAINERS | _HEADINGS | _ENTRIES | set("p br hr td th pre blockquote summary nav footer title".split())
_REFRESH = pattern(r"""(?is)\s*+(\d{1,9})[\d.]*+\s*+[;,\s]\s*+(?:url\s*+=\s*+)?(["']?)(.+)""")
_LONGEST_WAIT = 10
"""In seconds. A later refresh ends a session or shows the next slide, and the page is meant to be read first."""
_MOST_WORDS_OF_A_STUB = 50


@dataclass(slots=True)
class _Element:
    start: int
    tag: str
    end: int = 0
    entry: _Element | None = None
    """The item, row or definition that it is in, or is."""
    names_entry: bool = False
    """Whether it is that entry, or stands in its term."""


class HtmlPage(HTMLParser):
    def __init__(self, markup: str) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self._length = 0
        self._headings: list[tuple[int, int, int]] = []
        self._anchors: dict[str, _Element] = {}
        self._title = [0, 0]
        self._refresh: tuple[str, bool] = "", False
        self._hidden_by: str | None = None
        self._heading: tuple[int, int] | None = None
        self._open: dict[str, list[_Element]] = {tag: [] for tag in _CONTAINERS}
        self._entries: list[_Element | None] = [None]
        """For each list that is open, its entry so far."""
        # The closing mark settles the last text. `close()` is not called: on broken markup it takes quadratic time.
        self.feed(markup.replace("<![", "<!-") + "<br>")
        self.text = "".join(self._pieces)

    @property
    def refresh(self) -> str:
        """Its `<meta http-equiv="refresh">`. One for readers without scripts counts only on a page with little else."""
        content, is_hidden = self._refresh
        return "" if is_hidden and len(self.text.split()) > _MOST_WORDS_OF_A_STUB else content

    def page(self) -> DocsPage:
        text = self.text
        headings = [
            PageHeading(start, end, level, " ".join(text[start : min(end, start + LONGEST_HEADING)].split()))
            for start, end, level in self._headings
        ]
        # A link's or a span's ID, such as a footnote's, opens no new subject.
        openings = sorted(one.start for one in self._anchors.values() if one.tag in _BLOCKS or one.tag == "name")
        anchors = {name: self._anchor(element, openings) for name, element in self._anchors.items()}
        return DocsPage(text, " ".join(text[slice(*self._title)].split()), sections_of(text, headings, anchors))

    def _anchor(self, element: _Element, openings: list[int]) -> PageAnchor:
        start, end, entry = element.start, element.end, element.entry
        if element.tag in _WHOLES and end > start:
            return PageAnchor(start, end, end)
        if entry and entry.end > start and element.names_entry:
            return PageAnchor(start, entry.end, entry.end)
        index = bisect_right(openings, max(start, end - 1) + 1)
        limits = [*openings[index : index + 1], *([entry.end] if entry and entry.end > start + 1 else [])]
        return PageAnchor(start, end, min(limits, default=0))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "meta" and self._hidden_by in (None, "noscript") and not self._refresh[0]:
            given = dict(attrs)
            if (given.get("http-equiv") or "").lower() == "refresh":
                self._refresh = given.get("content") or "", bool(self._hidden_by)
        if self._hidden_by or tag in _HIDDEN:
            self._hidden_by = self._hidden_by or tag
            return
        self._break_at(tag)
        if tag in _HEADINGS:
            self._end_heading()
            self._heading = (self._length, int(tag[1]))
        elif tag == "title":
            self._title = [self._length, 0]
        elif tag in _ENTRIES:
            self._open_entry(tag)
        entry = self._entries[-1]
        element = _Element(self._length, tag, 0, entry, tag in _ENTRIES or (entry is not None and entry.tag == "dt"))
        if self._heading:
            element = _Element(self._heading[0], tag)
        for name, value in attrs:
            if value and name == "id":
                self._anchors.setdefault(value, element)
            elif value and name == "name" and tag == "a":
                self._anchors.setdefault(value, replace(element, tag="name"))
        if tag in _CONTAINERS:
            self._open[tag].append(element)
        if tag in _LISTS:
            self._entries.append(None)

    def handle_endtag(self, tag: str) -> None:
        if self._hidden_by:
            self._hidden_by = None if tag == self._hidden_by else self._hidden_by
            return
        if tag in _HEADINGS:
            self._end_heading()
        elif tag == "title":
            self._title[1] = self._length
        elif self._open.get(tag):
            self._open[tag].pop().end = self._length
            if tag in _LISTS and (entry := self._entries.pop()):
                entry.end = self._length
        self._break_at(tag)

    def handle_data(self, data: str) -> None:
        if data and not self._hidden_by:
            piece = " " * data[0].isspace() + " ".join(data.split()) + " " * data[-1].isspace()
            self._write(" " if piece.isspace() else piece)

    def _open_entry(self, tag: str) -> None:
        """End tags are optional here. Terms in a row share the definitions that follow them."""
        entry = self._entries[-1]
        if entry and (tag == "dd" or tag == entry.tag == "dt"):
            entry.tag = tag
            return
        if entry:
            entry.end = self._length
        self._entries[-1] = _Element(self._length, tag)

    def _break_at(self, tag: str) -> None:
        if tag in _BLOCKS:
            self._write("\n")

    def _write(self, piece: str) -> None:
        if not (piece.isspace() and self._pieces[-1:] == ["\n"]):
            self._pieces.append(piece)
            self._length += len(piece)

    def _end_heading(self) -> None:
        if self._heading:
            self._headings.append((self._heading[0], self._length, self._heading[1]))
            self._heading = None


def refresh_target(content: str) -> str | None:
    """Where a refresh, in a page or a header, leads at once or nearly so."""
    match = _REFRESH.fullmatch(content)
    if not match or int(match[1]) > _LONGEST_WAIT:
        return None
    return (match[3].partition(match[2])[0] if match[2] else match[3]).strip() or None
