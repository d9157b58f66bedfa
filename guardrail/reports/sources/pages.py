"""An HTML or Markdown page: its text, its headings, and the stretch of it that each anchor names.

HTML is read here, and not by `loading.documents`, because a citation needs the offsets of each anchor, and must be
checked without the `documents` extra. `text.sentences.without_markup` only blanks tags in what is already evidence.

An anchor on a heading names all up to the next heading of its rank. One on a `<dt>` names the term and its definition,
and one on an item, row, table or section that element. Any other runs to the next heading or anchored block.
"""

from __future__ import annotations

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html.parser import HTMLParser
from typing import TYPE_CHECKING, Any, NamedTuple

from guardrail.text.patterns import pattern

_NEAR = 200
LONGEST_HEADING = 500
if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_LINE_END = pattern(r"\r\n?|\n")
_OWN_ID = pattern(r"\{:? ?#([\w.:-]{1,200}) ?\}")
_ANCHOR = pattern(_OWN_ID.pattern + r"""|<a (?:name|id)=["']([^"'<>]{1,200})["']""")
_HTML_HEADING = pattern(rf"(?is)<h([1-6])\b[^<>]{{0,200}}>(.{{0,{LONGEST_HEADING}}}?)</h\1>")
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


class DocsPage(NamedTuple):
    text: str
    title: str
    sections: dict[str, list[int]]


class PageHeading(NamedTuple):
    start: int
    end: int
    level: int
    words: str
    """As a reader sees them."""


class PageAnchor(NamedTuple):
    start: int
    end: int = 0
    """Of the element that has it, if that is a container."""
    limit: int = 0
    """Where its stretch ends at the latest, if its markup says."""


def github_slug(heading: str) -> str:
    """A heading's anchor as GitHub makes it. Every space is a hyphen, so "A & B" is `a--b`."""
    kept = (one for one in heading.lower() if one in " -_" or unicodedata.category(one)[0] in "LMN")
    return "".join(kept).replace(" ", "-")


def slug(heading: str) -> str:
    """A heading's anchor as most site generators make it, with one hyphen between words."""
    return "-".join(filter(None, map(github_slug, heading.split())))


def sections_of(text: str, headings: list[PageHeading], anchors: dict[str, PageAnchor]) -> dict[str, list[int]]:
    """A heading's section runs to the next of its rank. Another anchor's runs to its limit, or the next heading."""
    ends = _section_ends(headings, len(text))
    closes = [heading.end for heading in headings]
    sections = {}
    for name, (start, element_end, limit) in anchors.items():
        index = bisect_left(closes, start + 1)
        following = headings[index].start if index < len(headings) else len(text)
        is_at_heading = index < len(headings) and following - start < _NEAR and not text[start:following].strip()
        if is_at_heading and _is_blank(text, headings[index].end, element_end):
            sections[name] = [following, ends[index]]
        else:
            sections[name] = [start, max(element_end, min(following, limit or following))]
    for spell in (github_slug, slug):
        for name, heading, end in zip(_numbered(spell(one.words) for one in headings), headings, ends, strict=True):
            sections.setdefault(name, [heading.start, end])
    return sections


def _is_blank(text: str, start: int, end: int) -> bool:
    return end - start < _NEAR and not text[start:end].strip()


def _numbered(names: Iterator[str]) -> Iterator[str]:
    """A repeated slug gets the next number that is free."""
    repeats: Counter[str] = Counter()
    taken = set()
    for name in names:
        unique = name
        while unique in taken:
            repeats[name] += 1
            unique = f"{name}-{repeats[name]}"
        taken.add(unique)
        yield unique


def _section_ends(headings: list[PageHeading], length: int) -> list[int]:
    ends, next_at_level = [], [length] * 7
    for heading in reversed(headings):
        ends.append(min(next_at_level[: heading.level + 1]))
        next_at_level[heading.level] = heading.start
    return ends[::-1]


def read_markdown(text: str) -> DocsPage:
    from markdown_it import MarkdownIt

    inline = MarkdownIt().enable("strikethrough")
    references: dict[str, Any] = {}
    tokens = MarkdownIt().disable("inline").parse(text, references)  # only headings need their inside read
    lines = [0, *(end.end() for end in _LINE_END.finditer(text)), len(text)]
    headings: list[PageHeading] = []
    anchors: dict[str, PageAnchor] = {}
    for index, token in enumerate(tokens):
        start, end = (lines[line] for line in token.map or (0, 0))
        if token.type == "heading_open":
            words = _words(tokens[index + 1].content, inline, references)
            headings.append(PageHeading(start, end, int(token.tag[1]), words))
        elif token.type == "html_block":
            headings += [
                PageHeading(*found.span(), int(found[1]), _words(found[2], inline, references))
                for found in _HTML_HEADING.finditer(text, start, end)
            ]
        if token.type in ("inline", "html_block"):
            for named in _ANCHOR.finditer(text, start, end):
                place = bisect_right(lines, named.start())
                # Alone on its line, an anchor names what follows it. Otherwise it names its own line too.
                is_alone = lines[place] - lines[place - 1] < named.end() - named.start() + len(" ></a>\r\n")
                anchors.setdefault(named[1] or named[2], PageAnchor(lines[place] - 1 if is_alone else lines[place - 1]))
    return DocsPage(text, "", sections_of(text, headings, anchors))


def _words(heading: str, parser: MarkdownIt, references: dict[str, Any]) -> str:
    [parsed] = parser.parseInline(_OWN_ID.sub("", heading[:LONGEST_HEADING]).strip(), references)
    return "".join(piece.content for piece in parsed.children or () if piece.type in ("text", "code_inline"))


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
