"""A page's text, and the stretch of it that each anchor names."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from html.parser import HTMLParser
from typing import NamedTuple

from guardrail._text.patterns import pattern

_HIDDEN = frozenset("script style template noscript svg".split())
_CONTAINERS = frozenset("section div article main table dl details".split())
_BLOCKS = _CONTAINERS | frozenset(
    "p br hr li tr td th dt dd pre blockquote summary nav footer title h1 h2 h3 h4 h5 h6".split()
)
_HEADING_TAG = pattern(r"h[1-6]")
_NOT_IN_SLUG = pattern(r"[^\w\s-]")
_MARKDOWN_HEADING = pattern(r" {0,3}(#{1,6})[ \t]")
_UNDERLINE = pattern(r"(?:={3,}|-{3,})\s*")
_EXPLICIT_ANCHOR = pattern(r"\{#([\w.:-]{1,200})\}|<a (?:name|id)=\"([^\"<>]{1,200})\"")
_LINK_TARGET = pattern(r"\]\([^()\s]{0,500}\)")
_NEAR = 200


class DocsPage(NamedTuple):
    text: str
    title: str
    sections: dict[str, list[int]]


class _Heading(NamedTuple):
    start: int
    end: int
    level: int


def slug(heading: str) -> str:
    return "-".join(_NOT_IN_SLUG.sub("", heading.lower()).split())


def read_html(markup: str) -> DocsPage:
    reader = _HtmlReader()
    # The closing mark settles the last text. `close()` is not called: on broken markup it takes quadratic time.
    reader.feed(markup.replace("<![", "<!-") + "<br>")
    text = "".join(reader.pieces)
    title = " ".join(text[slice(*reader.title)].split())
    return DocsPage(text, title, _sections(text, reader.headings, reader.anchors))


def read_markdown(text: str) -> DocsPage:
    headings: list[_Heading] = []
    anchors: dict[str, list[int]] = {}
    position, in_fence, previous = 0, False, ""
    for line in text.splitlines(keepends=True):
        in_fence ^= line.lstrip().startswith(("```", "~~~"))
        if not in_fence:
            if mark := _MARKDOWN_HEADING.match(line):
                headings.append(_Heading(position, position + len(line), len(mark[1])))
            elif previous.strip() and _UNDERLINE.fullmatch(line) and not _MARKDOWN_HEADING.match(previous):
                headings.append(_Heading(position - len(previous), position, 1 if line[0] == "=" else 2))
            for named in _EXPLICIT_ANCHOR.finditer(line):
                anchors.setdefault(named[1] or named[2], [position + len(line) - 1, 0])
        position, previous = position + len(line), line
    return DocsPage(text, "", _sections(text, headings, anchors))


def _sections(text: str, headings: list[_Heading], anchors: dict[str, list[int]]) -> dict[str, list[int]]:
    """A heading's section runs to the next of its rank. Another anchor's runs to its element's end, or a heading."""
    ends = _section_ends(headings, len(text))
    closes = [heading.end for heading in headings]
    sections = {}
    for name, (start, element_end) in anchors.items():
        index = bisect_left(closes, start + 1)
        following = headings[index].start if index < len(headings) else len(text)
        is_container = bool(text[start : min(element_end, start + _NEAR)].strip())
        is_at_heading = index < len(headings) and following - start < _NEAR and not text[start:following].strip()
        if is_at_heading and not is_container:
            sections[name] = [following, ends[index]]
        else:
            sections[name] = [start, max(following, element_end)]
    seen: Counter[str] = Counter()
    for heading, end in zip(headings, ends, strict=True):
        words = _LINK_TARGET.sub("", text[heading.start : min(heading.end, heading.start + 500)])
        name = slug(_EXPLICIT_ANCHOR.sub("", words))
        sections.setdefault(f"{name}-{seen[name]}" if seen[name] else name, [heading.start, end])
        seen[name] += 1
    return sections


def _section_ends(headings: list[_Heading], length: int) -> list[int]:
    ends, next_at_level = [], [length] * 7
    for heading in reversed(headings):
        ends.append(min(next_at_level[: heading.level + 1]))
        next_at_level[heading.level] = heading.start
    return ends[::-1]


class _HtmlReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.headings: list[_Heading] = []
        self.anchors: dict[str, list[int]] = {}
        """Where each starts and, for a container that was closed, ends."""
        self.title = [0, 0]
        self._length = 0
        self._hidden_by: str | None = None
        self._heading: tuple[int, int] | None = None
        self._open: dict[str, list[list[int]]] = {tag: [] for tag in _CONTAINERS}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._hidden_by or tag in _HIDDEN:
            self._hidden_by = self._hidden_by or tag
            return
        self._break_at(tag)
        if _HEADING_TAG.fullmatch(tag):
            self._end_heading()
            self._heading = (self._length, int(tag[1]))
        elif tag == "title":
            self.title = [self._length, 0]
        span = [self._heading[0] if self._heading else self._length, 0]
        for name, value in attrs:
            if value and (name == "id" or (name == "name" and tag == "a")):
                self.anchors.setdefault(value, span)
        if tag in _CONTAINERS:
            self._open[tag].append(span)

    def handle_endtag(self, tag: str) -> None:
        if self._hidden_by:
            self._hidden_by = None if tag == self._hidden_by else self._hidden_by
            return
        if _HEADING_TAG.fullmatch(tag):
            self._end_heading()
        elif tag == "title":
            self.title[1] = self._length
        elif self._open.get(tag):
            self._open[tag].pop()[1] = self._length
        self._break_at(tag)

    def handle_data(self, data: str) -> None:
        if data and not self._hidden_by:
            piece = " " * data[0].isspace() + " ".join(data.split()) + " " * data[-1].isspace()
            self._write(" " if piece.isspace() else piece)

    def _break_at(self, tag: str) -> None:
        if tag in _BLOCKS:
            self._write("\n")

    def _write(self, piece: str) -> None:
        if not (piece.isspace() and self.pieces[-1:] == ["\n"]):
            self.pieces.append(piece)
            self._length += len(piece)

    def _end_heading(self) -> None:
        if self._heading:
            self.headings.append(_Heading(self._heading[0], self._length, self._heading[1]))
            self._heading = None
