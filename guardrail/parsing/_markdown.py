"""One pass over raw Markdown, as it arrives, giving segments with exact spans."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from guardrail._text.language import words
from guardrail._text.patterns import end_of, pattern
from guardrail._types.claims import Claim, Span
from guardrail.parsing import _inline as inline
from guardrail.parsing._lines import (
    BREAKS,
    LAST_BREAK,
    WHITE_SPACE,
    Opening,
    ends_in_colon,
    has_blank_line,
    next_line,
    read_fence,
    read_opening,
)
from guardrail.parsing._links import find_links
from guardrail.parsing._markers import MarkerReader, bare_tokens
from guardrail.parsing._roles import RoleReader
from guardrail.parsing._segments import Kind, Role, Segment
from guardrail.parsing._sentences import ENDING, Sentence, SentenceReader
from guardrail.parsing._stock import StockSentences
from guardrail.parsing._window import Undecided, Unended, Window

_BLANK_LINES = pattern(r"[\s>]*")
_DEFINITION = pattern(r"\[[^\[\]\n]{1,200}\]:")
_CALLOUTS = ("[!note]", "[!tip]", "[!important]", "[!warning]", "[!caution]", "[!info]")
_QUOTING = pattern(rf"(?i)(?<![a-z])(?:{'|'.join(sorted(words('intent.quoting')))})(?![a-z])")
_DASHES = "-–—"
"""In a block quote, one opens the author's name."""
_LOOK_BEHIND = 64
# An unsettled stretch is read again as text arrives. Past this length it must first grow by an eighth, to stay linear.
_ALWAYS_REREAD = 1200


class MarkdownReader:
    def __init__(self, markers: MarkerReader, stock: StockSentences, offset: int = 0) -> None:
        self._markers = markers
        self._sentences = SentenceReader(markers)
        self._roles = RoleReader(markers, stock)
        self._pieces: list[str] = []
        self._offset = offset
        self._position = self._unsettled = self._reread_at = 0
        self._unended: str | None = None
        """While a sentence waits for its end, the last sign that has arrived."""
        self._previous: Segment | None = None
        self._opening = Opening("text", 0)
        self._block = self._group = 0
        self._at_start = True
        self._fence_close = -1
        self._introduction = ""
        self._is_in_html = self._announces_quotation = False

    def absorbs(self, text: str) -> bool:
        if self._unended is None or ENDING.search(recent := self._unended + text):
            return False
        self._unended = recent.rstrip(" ")[-1:]
        self._pieces.append(text)
        self._unsettled += len(text)
        return True

    def feed(self, text: str, is_final: bool = False) -> list[Segment]:
        self._pieces.append(text)
        self._unsettled += len(text)
        self._unended = None
        if self._unsettled < self._reread_at and not is_final:
            return []
        window = Window("".join(self._pieces), self._offset, is_final)
        segments = []
        try:
            while self._position < len(window.text):
                segments.append(self._read(window))
        except Undecided as wait:
            start = end_of(WHITE_SPACE, window.text, self._position)
            if isinstance(wait, Unended) or not ENDING.search(window.text, start):
                self._unended = window.text.rstrip(" ")[-1:]
        settled = max(0, self._position - _LOOK_BEHIND)
        self._pieces = [window.text[settled:]]
        self._offset += settled
        self._unsettled = len(window.text) - self._position
        self._position -= settled
        self._reread_at = self._unsettled + self._unsettled // 8 if self._unsettled > _ALWAYS_REREAD else 0
        return segments

    def _read(self, window: Window) -> Segment:
        """Read one segment. State changes only in `_settle`, after everything that can raise `Undecided`."""
        text, position = window.text, self._position
        start = line_start = window.skip(WHITE_SPACE, position)
        opening = None
        if (start - position != 1 or text[position] != " " or self._at_start) and (
            (last_break := LAST_BREAK.match(text, position, start)) or self._at_start
        ):
            blank = LAST_BREAK.match(text, position, window.skip(_BLANK_LINES, start)) or last_break
            line_start = blank.end() if blank else position
            opening = read_opening(window, line_start)
            start = opening.content
        kind, role, claim = self._read_content(window, start, opening)
        segment = Segment(claim, kind, role, text[position:line_start], text[line_start:start], 0, 0)
        return self._settle(segment, opening)

    def _read_content(self, window: Window, start: int, opening: Opening | None) -> tuple[Kind, Role, Claim]:
        if markup := self._read_markup(window, start, opening):
            span = (window.offset + start, window.offset + markup[1])
            text = window.text[start : markup[1]]
            links = tuple(find_links(text, span[0])) if markup[0] == "markup" and "=" in text else ()
            return markup[0], "structure", Claim(span, text, needs_citation=False, links=links)
        kind = self._kind(window, start, opening)
        is_entry = opening is not None and (
            (self._roles.in_footer and kind != "heading" and (kind == "item" or window.text[start] in "[【"))
            or self._is_definition(window, start)
        )
        sentence = self._sentences.read(
            window,
            start,
            whole_line=is_entry or (kind in ("row", "heading") and opening is not None),
            in_quote_block=(opening or self._opening).is_quoted,
        )
        if self._announces_quotation and (opening or self._opening).is_quoted and window.text[start] not in _DASHES:
            sentence.quotations = sentence.quotations or [(start, sentence.end)]
        claim = self._claim(window, sentence, kind)
        if (kind == "row" or "|" in claim.text) and self._is_header(window, sentence.end):
            return "header", "structure", replace(claim, needs_citation=False)
        role = self._roles.role_of(window, sentence, claim, kind, opening, is_entry)
        if role in ("source", None):
            claim = replace(claim, cited_sources=())  # a list of sources covers nothing, not even its own prose
        role = role or "claim"
        if role != "claim" and not (role == "lead-in" and claim.markers):
            claim = replace(claim, needs_citation=False)
        return kind, role, claim

    def _read_markup(self, window: Window, start: int, opening: Opening | None) -> tuple[Kind, int] | None:
        """What has no sentences: a rule, a fence, a block of HTML's tags, reasoning, or the last white space."""
        first = window.at(start)
        if first in BREAKS:
            return "markup", start
        if window.offset + start == self._fence_close or (opening and opening.kind == "rule"):
            return "rule" if window.offset + start != self._fence_close else "fence", window.line_end(start)
        if opening and opening.kind == "fence" and window.offset + start > self._fence_close:
            is_in_html = self._is_in_html and not has_blank_line(window.text[self._position : start])
            fence = read_fence(window, opening, is_in_html=is_in_html)
            if fence.is_prose:
                self._fence_close = window.offset + fence.close
            return ("fence", fence.body) if fence.is_prose else ("code", fence.end)
        if first == "[" and window.starts(start, "[think]"):
            return "reasoning", inline.reasoning_end(window, "think", start)
        if first == "[" and opening and opening.is_quoted and (callout := window.starts(start, *_CALLOUTS)):
            return "markup", start + len(callout)
        if first == "<" and (tag := inline.tag_at(window, start)):
            name, end = tag
            if name.lstrip("/") in inline.REASONING_TAGS:
                is_empty = name[0] == "/" or window.text[end - 2] == "/"
                return "reasoning", end if is_empty else inline.reasoning_end(window, name, end)
            if name.lstrip("/") in inline.BLOCK_TAGS:
                return "markup", end
        return None

    def _kind(self, window: Window, start: int, opening: Opening | None) -> Kind:
        previous = self._previous
        if previous and previous.kind == "markup":
            tag = previous.claim.text.lower()
            if (tag[:2] == "<h" and tag[2:3].isdigit()) or tag.startswith(("<summary", "<caption")):
                return "heading"
        if opening is None:
            return "item" if self._opening.kind == "item" else "text"
        if opening.kind == "text" and previous and previous.kind in ("row", "rule"):
            is_table = previous.kind == "row" or "|" in previous.claim.text
            if is_table and "|" in window.text[start : window.line_end(start)]:
                return "row"
        return "text" if opening.kind in ("rule", "fence") else opening.kind

    @staticmethod
    def _is_definition(window: Window, start: int) -> bool:
        """A footnote or link definition: `[^1]: Road notice` or `[1]: https://…`."""
        if window.text[start] != "[":
            return False
        close = window.text.find("]", start, start + 202)
        window.need(close + 1 if close > 0 else start + 202)
        if not _DEFINITION.match(window.text, start):
            return False
        rest = window.text[close + 2 : window.line_end(close)].split()
        return window.text[start + 1] == "^" or (bool(rest) and "/" in rest[0])

    def _claim(self, window: Window, sentence: Sentence, kind: Kind) -> Claim:
        offset, markers = window.offset, sentence.markers
        base = offset + sentence.start
        text = window.text[sentence.start : sentence.end]
        if "turn" in text:  # a provider's token, once its private-use delimiters have been lost
            markers = sorted([*markers, *bare_tokens(_blank(text, base, [marker.span for marker in markers]), base)])
        hidden = [marker.span for marker in markers]
        links: list[Span] = []
        if sentence.has_markup or "//" in text or "www." in text or "mailto:" in text or "]:" in text:
            named = [
                marker.span for marker in markers if "](" not in text[marker.span[0] - base : marker.span[1] - base]
            ]
            links = find_links(_blank(_blank(text, base, named), sentence.start, sentence.code), base)
            hidden = sorted([*hidden, *links, *((offset + start, offset + end) for start, end in sentence.tags)])
        is_continuation = kind == "text" and self._previous is not None
        return Claim(
            (base, offset + sentence.end),
            text,
            tuple({name: None for marker in markers for name in marker.known}),
            markers=tuple(markers),
            prose=_blank(text, base, hidden),
            quotations=tuple([(offset + start, offset + end) for start, end in sentence.quotations]),
            links=tuple(links),
            antecedent=self._previous.claim.prose if is_continuation and self._previous else self._introduction,
        )

    def _is_header(self, window: Window, end: int) -> bool:
        """Whether the next line is a table's `|---|`. A second one does not turn a row into a header."""
        line_end = window.line_end(end, within=200)
        if window.text[end:line_end].strip() or not window.at(line_end) or window.at(line_end) not in BREAKS:
            return False
        if self._previous and self._previous.kind == "row" and not window.text[self._position : end].count("\n") > 1:
            return False
        below = read_opening(window, next_line(window, line_end))
        return below.kind == "rule" and {"|", "-"} <= set(window.text[below.content : window.line_end(below.content)])

    def _settle(self, segment: Segment, opening: Opening | None) -> Segment:
        previous, kind, role = self._previous, segment.kind, segment.role
        self._position = segment.claim.span[1] - self._offset
        if kind == "reasoning":
            self._at_start = self._at_start or opening is not None
            return segment
        if opening:
            self._block += 1
            self._group += self._starts_group(segment, opening)
            self._opening = opening
            self._is_in_html = kind == "markup" or (self._is_in_html and not has_blank_line(segment.gap))
        if not self._opening.is_quoted:
            prose = segment.claim.prose
            self._announces_quotation = ends_in_colon(prose) and _QUOTING.search(prose[-200:]) is not None
        self._roles.settle(segment, self._opening)
        if role in ("heading", "lead-in") or kind == "header" or segment.claim.text.endswith(":"):
            self._introduction = segment.claim.prose
        elif kind == "text" and previous and opening:
            self._introduction = ""
        segment.block, segment.group, segment.level = self._block, self._group, self._opening.level
        self._previous, self._at_start = segment, False
        return segment

    def _starts_group(self, segment: Segment, opening: Opening) -> bool:
        previous = self._previous
        if (
            previous is None
            or "heading" in (segment.kind, previous.kind)
            or segment.role in ("source", "sources-heading")
        ):
            return True
        is_tight = not has_blank_line(segment.gap)
        if segment.kind in ("item", "row", "header", "rule", "code"):
            is_introduced = ends_in_colon(previous.claim.prose)
            return not (is_tight or is_introduced or segment.kind == previous.kind == "item")
        return not (is_tight or opening.level >= 2) or opening.is_quoted != self._opening.is_quoted


def _blank(text: str, base: int, spans: Iterable[Span]) -> str:
    """Replace each of the sorted spans with spaces; `base` is where `text` starts."""
    pieces, position = [], 0
    for start, end in spans:
        start, end = max(start - base, position), min(end - base, len(text))
        if start < end:
            pieces += [text[position:start], " " * (end - start)]
            position = end
    return "".join(pieces) + text[position:]
