"""A Markdown page's headings and anchors."""

from __future__ import annotations

from bisect import bisect_right
from typing import TYPE_CHECKING, Any

from guardrail._text.patterns import pattern
from guardrail.sources._pages import LONGEST_HEADING, DocsPage, PageAnchor, PageHeading, sections_of

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_LINE_END = pattern(r"\r\n?|\n")
_OWN_ID = pattern(r"\{:? ?#([\w.:-]{1,200}) ?\}")
_ANCHOR = pattern(_OWN_ID.pattern + r"""|<a (?:name|id)=["']([^"'<>]{1,200})["']""")
_HTML_HEADING = pattern(rf"(?is)<h([1-6])\b[^<>]{{0,200}}>(.{{0,{LONGEST_HEADING}}}?)</h\1>")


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
