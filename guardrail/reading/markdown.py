"""One pass over raw Markdown, as it arrives, giving segments with exact spans."""

from __future__ import annotations

from collections.abc import Iterable

from guardrail.reading import inline
from guardrail.reading.fixed_sentences import FixedSentences
from guardrail.reading.inline import find_links
from guardrail.reading.lines import (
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
from guardrail.reading.markers import MarkerReader, bare_tokens
from guardrail.reading.roles import RoleReader
from guardrail.reading.segments import Kind, Role, Segment, Undecided, Window
from guardrail.reading.sentences import ENDING, Sentence, SentenceReader
from guardrail.text.language import words
from guardrail.text.patterns import end_of, pattern
from guardrail.types.claims import Claim, Span, changed

_BLANK_LINES = pattern(r"[\s>]*")
_UP_TO_WORDS = pattern(r"\s*+(?:\d{1,3}\. )?")
_DEFINITION = pattern(r"\[[^\[\]\n]{1,200}\]:")
_CALLOUTS = ("[!note]", "[!tip]", "[!important]", "[!warning]", "[!caution]", "[!info]")
QUOTING = pattern(rf"(?i)(?<![a-z])(?:{'|'.join(sorted(words('intent.quoting')))})(?![a-z])")
_DASHES = "-–—"
"""In a block quote, one opens the author's name."""
_LOOK_BEHIND = 64
_TAIL = 4
"""A stop and a space that may yet end a sentence, after the two signs that tell it from the point in a number."""
# An unsettled stretch is read again as text arrives. Past this length it must first grow by an eighth, to stay linear.
_ALWAYS_REREAD = 1200


class MarkdownReader:
    def __init__(self, markers: MarkerReader, fixed_sentences: FixedSentences, offset: int = 0) -> None:
        self._markers = markers
        self._sentences = SentenceReader(markers)
        self._roles = RoleReader(markers, fixed_sentences)
        self._pieces: list[str] = []
        self._offset = offset
        self._position = self._unsettled = self._reread_at = 0
        self._unended: str | None = None
        """While a sentence waits for its end, the tail of what has arrived."""
        self._previous: Segment | None = None
        self._opening = Opening("text", 0)
        self._block = self._group = 0
        self._at_start = True
        self._fence_close = -1
        self._introduction = ""
        self._before_quote = ""
        self._is_in_html = False

    def absorbs(self, text: str) -> bool:
        if self._unended is None or ENDING.search(recent := self._unended + text, 2):
            return False
        self._unended = recent[-_TAIL:]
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
        segments, is_unended = [], True
        try:
            while self._position < len(window.text) and (is_final or self._may_end(window)):
                segments.append(self._read(window))
        except Undecided:
            is_unended = not self._may_end(window)
        if is_unended:
            self._unended = window.text[-_TAIL:].rjust(_TAIL)
        if segments:
            settled = max(0, self._position - _LOOK_BEHIND)
            self._pieces = [window.text[settled:]]
            self._offset += settled
            self._unsettled = len(window.text) - self._position
            self._position -= settled
        self._reread_at = self._unsettled + self._unsettled // 8 if self._unsettled > _ALWAYS_REREAD else 0
        return segments

    def _may_end(self, window: Window) -> bool:
        start = window.reached if window.reached > self._position else end_of(_UP_TO_WORDS, window.text, self._position)
        return ENDING.search(window.text, start) is not None

    def _read(self, window: Window) -> Segment:
        """Read one segment. State changes only in `_settle`, after everything that can raise `Undecided`."""
        text, position = window.text, self._position
        start = line_start = window.skip(WHITE_SPACE, position)
        opening = None
        if (start - position != 1 or text[position] != " " or self._at_start) and (
            (last_break := LAST_BREAK.match(text, position, start)) or self._at_start
        ):
            if text.startswith(">", start):
                last_break = LAST_BREAK.match(text, position, window.skip(_BLANK_LINES, start))
            line_start = last_break.end() if last_break else position
            opening = read_opening(window, line_start)
            start = opening.content
        kind, role, claim = self._read_content(window, start, opening)
        segment = Segment(claim, kind, role, text[position:line_start], text[line_start:start], 0, 0)
        return self._settle(segment, opening)

    def _read_content(self, window: Window, start: int, opening: Opening | None) -> tuple[Kind, Role, Claim]:
        first = window.at(start)
        if not (first.isalpha() and self._fence_close < 0) and (markup := self._read_markup(window, start, opening)):
            span = (window.offset + start, window.offset + markup[1])
            text = window.text[start : markup[1]]
            links = tuple(find_links(text, span[0])) if markup[0] == "markup" and "=" in text else ()
            return markup[0], "structure", Claim(span, text, needs_citation=False, links=links)
        kind = self._kind(window, start, opening)
        is_entry = opening is not None and (
            (self._roles.in_footer and kind != "heading" and (kind == "item" or first in "[【"))
            or (first == "[" and self._is_definition(window, start))
        )
        is_quoted = (opening or self._opening).is_quoted
        whole_line = is_entry or (opening is not None and kind in ("row", "heading"))
        sentence = self._sentences.read(window, start, whole_line=whole_line, in_quote_block=is_quoted)
        if is_quoted and first not in _DASHES and _announces_quotation(self._before_quote):
            sentence.quotations = sentence.quotations or [(start, sentence.end)]
        claim = self._claim(window, sentence, kind)
        if (kind == "row" or "|" in claim.text) and self._is_header(window, sentence.end):
            return "header", "structure", changed(claim, needs_citation=False)
        role = self._roles.role_of(window, sentence, claim, kind, opening, is_entry)
        if role == "claim":
            return kind, role, claim
        if role in ("source", None):
            claim = changed(claim, cited_sources=())  # a list of sources covers nothing, not even its own prose
        role = role or "claim"
        if role != "claim" and not (role == "lead-in" and claim.markers):
            claim = changed(claim, needs_citation=False)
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
        prose = text
        cited: tuple[str, ...] = ()
        links: tuple[Span, ...] = ()
        if len(markers) == 1:
            (start, end), cited = markers[0][:2]
            prose = (text[: start - base].ljust(end - base) + text[end - base :])[: len(text)]
        elif markers:
            cited = tuple({name: None for marker in markers for name in marker.known})
            prose = _blank(text, base, [marker.span for marker in markers])
        if sentence.has_markup or "//" in text or "www." in text or "mailto:" in text or "]:" in text:
            named = [
                marker.span for marker in markers if "](" not in text[marker.span[0] - base : marker.span[1] - base]
            ]
            links = tuple(find_links(_blank(_blank(text, base, named), sentence.start, sentence.code), base))
            prose = _blank(prose, base, sorted([*links, *_shifted(sentence.tags, offset)]))
        return Claim(
            (base, offset + sentence.end),
            text,
            cited,
            markers=tuple(markers),
            prose=prose,
            quotations=_shifted(sentence.quotations, offset) if sentence.quotations else (),
            links=links,
            antecedent=self._previous.claim.prose if kind == "text" and self._previous else self._introduction,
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
        claim, kind, role = segment.claim, segment.kind, segment.role
        self._position = claim.span[1] - self._offset
        if kind == "reasoning":
            self._at_start = self._at_start or opening is not None
            return segment
        if opening:
            self._block += 1
            self._group += self._starts_group(segment, opening)
            self._opening = opening
            self._is_in_html = kind == "markup" or (self._is_in_html and not has_blank_line(segment.space_before))
        if not self._opening.is_quoted:
            self._before_quote = claim.prose
        self._roles.settle(segment, self._opening)
        if role in ("heading", "lead-in") or kind == "header" or claim.text.endswith(":"):
            self._introduction = claim.prose
        elif opening and kind == "text" and self._previous:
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
        is_tight = not has_blank_line(segment.space_before)
        if segment.kind in ("item", "row", "header", "rule", "code"):
            return not (is_tight or segment.kind == previous.kind == "item" or ends_in_colon(previous.claim.prose))
        return not (is_tight or opening.level >= 2) or opening.is_quoted != self._opening.is_quoted


def _announces_quotation(prose: str) -> bool:
    return ends_in_colon(prose[-200:]) and QUOTING.search(prose[-200:]) is not None


def _shifted(spans: Iterable[Span], offset: int) -> tuple[Span, ...]:
    return tuple([(offset + start, offset + end) for start, end in spans])


def _blank(text: str, base: int, spans: Iterable[Span]) -> str:
    """Replace each of the sorted spans with spaces; `base` is where `text` starts."""
    pieces, position = [], 0
    for start, end in spans:
        start, end = max(start - base, position), min(end - base, len(text))
        if start < end:
            pieces += [text[position:start], " " * (end - start)]
            position = end
    return "".join(pieces) + text[position:]
