"""Reads a report: its typed citations as markers, and Markdown's segments adjusted for the part that they stand in.

Only earlier segments are consulted, and a bold lead-in waits for the next, so how the draft is cut changes nothing.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from html import unescape
from typing import Literal, NamedTuple

from guardrail.reading.fixed_sentences import FixedSentences
from guardrail.reading.intent import IntentReader
from guardrail.reading.markdown import MarkdownReader
from guardrail.reading.markers import MarkerReader, Named, destination_end
from guardrail.reading.segments import Role, Segment, Window
from guardrail.reports import layout
from guardrail.reports.layout import OpenField, field_named, is_field_row, is_stamp, only_leads_in
from guardrail.reports.lookups import Cited
from guardrail.reports.registry import TYPE_NAME
from guardrail.reports.rules import TypedCitations, without_false_figures
from guardrail.text.grammar import is_label
from guardrail.text.patterns import pattern
from guardrail.types.claims import Claim, Marker
from guardrail.types.evidence import Evidence

_TYPE = pattern(rf"({TYPE_NAME}) ?:(?!//)")
_LABEL = pattern(r"(?i)(?:sources?|refs?|see|per):? {1,3}")
_SEPARATOR = pattern(rf"(?:[,;]| and ) {{0,3}}(?={TYPE_NAME} ?:)")
_PROOF = pattern(r":.*: ?(?:[0-9]{4}-[0-9]{2}-[0-9]{2}|(?P<sha>[0-9a-f]{7,40}))\Z")
_ESCAPE = pattern(r"\\(?=[!-/:-@\[-`{-~])")
# Paths such as app/[id]/page.tsx hold brackets of their own.
_WITH_BRACKETS = pattern(r"(?:[^\[\]\n\r]|\[{1,2}[^\[\]\n\r]{0,100}+(?:\]\](?=/)|\]|\Z)){0,2000}+")
_HTML_HEADING = pattern(r"(?i)<h([1-6])")
_BOLD_LEVEL = 7
_MAX_NESTING = 32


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
        """Whether a bracket is a typed citation, as `[Slack:general:2024-01-15]` is.

        `[Docs: 3]` may be a labelled ID.
        """
        if not (start := _TYPE.match(text)):
            return False
        proof = _PROOF.match(text, start.end() - 1)
        if start[1].lower() in self._types:
            return bool(proof) or not (is_supplied or text.startswith(":", start.end()))  # env::var is code
        # After an unknown type, digits alone are more likely an ID than a commit.
        return proof is not None and not (proof["sha"] or "").isdecimal() and not is_supplied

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


class _Section(NamedTuple):
    level: int
    part: Literal["exempt", "references", "test case", "body"]


class ReportReader:
    def __init__(
        self,
        markers: ReportMarkers,
        typed: TypedCitations,
        fixed_sentences: FixedSentences,
        exempt: Iterable[str],
        offset: int,
        *,
        checks_headings: bool,
    ) -> None:
        self._checks_headings = checks_headings
        self._markdown = MarkdownReader(markers, fixed_sentences, offset)
        self._intent = IntentReader(markers.user_words, fixed_sentences)
        self._markers = markers
        self._typed = typed
        self._exempt = {layout.heading_key(heading) for heading in exempt}
        self._sections: list[_Section] = []
        self._lead_ins: list[Segment] = []
        """The cited lead-ins whose lists are still open, outermost first."""
        self._previous: Segment | None = None
        self._waiting: Segment | None = None
        """A bold lead-in, until it is known whether a cited sentence follows it."""
        self._last_block = -1
        self._in_opening = True
        self._has_title = self._in_metadata_table = self._in_test_table = self._in_footer = False
        self._test_field = OpenField()

    def absorbs(self, text: str) -> bool:
        return self._markdown.absorbs(text)

    def feed(self, text: str, is_final: bool = False) -> list[Segment]:
        # Copies, since the Markdown reader consults the last segment that it made.
        segments = [*self._with_lead_ins_joined(map(replace, self._markdown.feed(text, is_final)), is_final)]
        for segment in segments:
            if segment.kind != "reasoning":
                self._read(segment)
                segment.claim = without_false_figures(segment.claim)
                self._previous = segment
        return segments

    def _with_lead_ins_joined(self, segments: Iterable[Segment], is_final: bool) -> Iterator[Segment]:
        """Make one claim of "**Slow alerts.** The first came late [citation]", which the citation then covers."""
        for segment in segments:
            lead_in, self._waiting = self._waiting, None
            opens_block, self._last_block = segment.block != self._last_block, segment.block
            if lead_in and not opens_block and segment.claim.markers and "\n" not in segment.space_before:
                yield _joined(lead_in, segment)
                continue
            if lead_in:
                yield lead_in
            if opens_block and _is_bold_sentence(segment):
                self._waiting = segment
            else:
                yield segment
        if is_final and self._waiting:
            yield self._waiting
            self._waiting = None

    def _read(self, segment: Segment) -> None:
        self._note_citations(segment)
        if segment.role == "claim" and not segment.claim.markers:
            self._reread(segment)
        self._follow_headings(segment)
        parts = {section.part for section in self._sections}
        is_furniture = self._is_furniture(segment)
        if (self._in_opening and self._is_metadata(segment)) or is_furniture:
            _excuse(segment, "source")
            segment.is_exempt = True
        elif self._is_test_step(segment, "test case" in parts):
            self._typed.needless.update(marker.span for marker in segment.claim.markers)
            _excuse(segment, "chatter")
            segment.claim, segment.is_exempt = replace(segment.claim, cited_sources=()), True
        elif segment.claim.markers and (segment.role == "source" or ("references" in parts and _is_entry(segment))):
            self._read_reference(segment)
        else:
            self._cover(segment)
            is_exempt = self._is_test_prose(segment, "test case" in parts) or "exempt" in parts
            if is_exempt and segment.role == "claim" and not segment.claim.cited_sources:
                _excuse(segment, "chatter")
            is_own_section = not parts.isdisjoint(("exempt", "test case"))
            is_unchecked_heading = segment.role == "heading" and not (self._checks_headings or segment.claim.markers)
            segment.is_exempt = (is_own_section or is_unchecked_heading) and not segment.claim.needs_citation
        self._in_opening = self._in_opening and (segment.role != "claim" or layout.has_field_name(segment.claim.prose))

    def _note_citations(self, segment: Segment) -> None:
        claim = segment.claim
        for marker in claim.markers:
            if citations := self._markers.typed_in(marker, claim):
                self._typed.by_marker[marker.span] = citations
                if not claim.cited_sources:  # "[JIRA:…]: read/write fails" looks like the definition of a link
                    claim = segment.claim = replace(claim, cited_sources=marker.known)
        if claim.markers and claim.links:  # a typed citation's link is compared with its own source
            linked = (marker.span for marker in claim.markers if marker.span in self._typed.by_marker)
            taken = {position for span in linked for position in range(*span)}
            segment.claim = replace(claim, links=tuple(span for span in claim.links if span[0] not in taken))

    def _reread(self, segment: Segment) -> None:
        """The number in "Analysis of ABC-12345" is no figure, and a test case's title is the author's own."""
        prose = segment.claim.prose
        is_heading = segment.kind == "heading" or (segment.kind == "text" and _is_bold(prose))
        if is_heading and self._is_authors_own(prose):
            _excuse(segment, "heading")
        elif segment.kind in ("text", "item") and only_leads_in(prose):
            _excuse(segment, "lead-in" if _ends_in_colon(prose) else "chatter")
        elif (is_heading or _ends_in_colon(prose)) and (bare := layout.without_identifiers(prose)) != prose:
            role = self._intent.of_heading(bare) if is_heading else self._intent.of_sentence(bare)
            if role == "heading" or (role == "lead-in" and segment.kind == "text"):
                _excuse(segment, role)

    def _is_authors_own(self, heading: str) -> bool:
        """Whether a heading is the report's title, or opens an exempt section or a test case."""
        key, is_first = layout.heading_key(heading), self._in_opening and not self._has_title
        return key in self._exempt or layout.heads_test_case(key) or (is_first and layout.is_title(heading))

    def _is_furniture(self, segment: Segment) -> bool:
        """A contents entry or a stamp. A footer follows a rule, a heading such as "Metadata", or another stamp."""
        claim, in_footer = segment.claim, self._in_footer
        if segment.kind == "heading":
            self._in_footer = layout.heads_metadata(layout.heading_key(claim.prose))
        elif segment.kind != "markup":
            self._in_footer = segment.kind == "rule" and "|" not in claim.text
        if segment.role != "claim" or claim.markers:
            return False
        opens_line = self._previous is None or "\n" in segment.space_before or self._previous.kind == "markup"
        if (in_footer or (opens_line and segment.kind != "item")) and is_stamp(claim.text, in_footer=in_footer):
            self._in_footer = True
            return True
        return layout.is_contents_entry(claim.text)

    def _follow_headings(self, segment: Segment) -> None:
        previous = self._previous
        if segment.kind == "heading":
            tag = _HTML_HEADING.match(previous.claim.text) if previous and previous.kind == "markup" else None
            self._enter(segment, int(tag[1]) if tag else segment.level or _BOLD_LEVEL)
        elif segment.kind == "text" and segment.role in ("heading", "sources-heading"):
            self._enter(segment, _BOLD_LEVEL)
        elif previous and previous.kind == "text" and _is_underline(segment) and not self._in_opening:
            self._enter(previous, 1 if "=" in segment.claim.text else 2)

    def _enter(self, heading: Segment, level: int) -> None:
        key = layout.heading_key(heading.claim.prose)
        if (
            level == _BOLD_LEVEL
            and self._sections[-1:] == [(level, "test case")]
            and field_named(key.partition(":")[0])
        ):
            return
        self._sections = [section for section in self._sections if section.level < level]
        if key in self._exempt:
            self._sections.append(_Section(level, "exempt"))
        elif layout.heads_references(key):
            self._sections.append(_Section(level, "references"))
        else:
            self._sections.append(_Section(level, "test case" if layout.heads_test_case(key) else "body"))
        if level < _BOLD_LEVEL:
            self._in_opening = self._in_opening and (not self._has_title or layout.heads_metadata(key))
            self._has_title = True

    def _is_metadata(self, segment: Segment) -> bool:
        if segment.kind == "header":
            self._in_metadata_table = layout.is_metadata_header(segment.claim.prose)
        if segment.role not in ("claim", "lead-in") or segment.kind == "heading":
            return False
        if segment.kind == "row" and not self._in_metadata_table:
            return False
        if segment.role == "lead-in" and (not segment.claim.markers or _ends_in_colon(segment.claim.text)):
            return False
        if not layout.is_metadata(segment.claim.prose, segment.kind == "row"):
            return False
        if segment.role == "lead-in":  # "**Changes:** [GitHub:…]" may yet have a list under it
            self._lead_ins = [segment]
        elif self._lead_ins and segment.kind == "item" and not self._lead_ins[-1].prefix:
            return False
        return True

    def _is_test_step(self, segment: Segment, in_test_case: bool) -> bool:
        if segment.kind == "header":
            self._in_test_table = layout.is_test_table(segment.claim.prose, in_test_case)
        elif segment.kind not in ("row", "rule"):
            self._in_test_table = False
        return segment.kind == "row" and (self._in_test_table or (in_test_case and is_field_row(segment.claim.prose)))

    def _is_test_prose(self, segment: Segment, in_test_case: bool) -> bool:
        if not in_test_case:
            self._test_field.close()
        return in_test_case and self._test_field.takes(segment)

    @staticmethod
    def _read_reference(segment: Segment) -> None:
        """Read an entry of the references. What it says beyond a label is checked against its own source."""
        claim = segment.claim
        cited = tuple({name: None for marker in claim.markers for name in marker.known})
        says_more = segment.role == "claim" and not is_label(layout.without_identifiers(claim.prose))
        segment.claim = replace(claim, cited_sources=cited, needs_citation=says_more)
        if segment.kind != "header":
            segment.role = "source"

    def _cover(self, segment: Segment) -> None:
        lead_ins, claim = self._lead_ins, segment.claim
        while lead_ins and not _is_under(segment, lead_ins[-1], self._previous):
            lead_ins.pop()
        if lead_ins and not claim.markers and segment.role == "claim":
            segment.cover = lead_ins[-1]
            segment.claim = replace(claim, cited_sources=lead_ins[-1].claim.cited_sources)
        elif claim.cited_sources and _introduces(segment):
            self._lead_ins = [*lead_ins[-_MAX_NESTING:], segment]
            is_only_a_label = self._intent.of_heading(layout.without_identifiers(claim.prose)) == "heading"
            if segment.kind != "heading" and (is_only_a_label or segment.role == "structure"):
                _excuse(segment, "lead-in")


def _excuse(segment: Segment, role: Role) -> None:
    segment.role, segment.claim = role, replace(segment.claim, needs_citation=False)


def _ends_in_colon(text: str) -> bool:
    return text.rstrip("*_ ()").endswith((":", "："))


def _is_bold(prose: str) -> bool:
    text = prose.strip().rstrip(": ")
    return text.startswith("**") and text.endswith("**") and text.count("**") == 2


def _is_bold_sentence(segment: Segment) -> bool:
    claim = segment.claim
    is_sentence = claim.prose.rstrip("* ").endswith((".", "!", "。"))
    return segment.kind in ("text", "item") and not claim.markers and is_sentence and _is_bold(claim.prose.rstrip("."))


def _joined(lead_in: Segment, sentence: Segment) -> Segment:
    first, second, between = lead_in.claim, sentence.claim, sentence.space_before + sentence.prefix
    claim = replace(
        second,
        span=(first.span[0], second.span[1]),
        text=first.text + between + second.text,
        prose=first.prose + between + second.prose,
        quotations=first.quotations + second.quotations,
        links=first.links + second.links,
        antecedent=first.antecedent,
        needs_citation=first.needs_citation or second.needs_citation,
    )
    return replace(lead_in, claim=claim, role="claim" if claim.needs_citation else sentence.role)


def _is_entry(segment: Segment) -> bool:
    claim = segment.claim
    return segment.kind != "text" or not claim.text[: claim.markers[0].span[0] - claim.span[0]].strip("*_")


def _is_underline(segment: Segment) -> bool:
    return segment.kind == "rule" and segment.space_before.count("\n") == 1 and not segment.claim.text.strip("-= ")


def _introduces(segment: Segment) -> bool:
    if segment.kind not in ("text", "item", "heading"):
        return False
    prose = segment.claim.prose
    return segment.kind == "heading" or _ends_in_colon(prose) or (segment.kind == "text" and _is_bold(prose))


def _is_under(segment: Segment, lead_in: Segment, previous: Segment | None) -> bool:
    """Whether `segment` belongs to the list or table that `lead_in` introduces."""
    if segment.block == lead_in.block or segment.kind == "heading":
        return False
    if lead_in.kind == "item":
        is_bullet_under_number = segment.is_bullet_under(lead_in)
        is_same_item = previous is not None and previous.block == segment.block
        return (
            is_same_item or segment.level > lead_in.level or (is_bullet_under_number and segment.level == lead_in.level)
        )
    was_table = previous is not None and previous.kind in ("header", "rule", "row")
    if segment.kind in ("header", "row", "rule"):
        return previous is lead_in or (was_table and segment.space_before.count("\n") < 2)
    return not was_table and (segment.kind == "item" or (segment.level >= 2 and previous is not lead_in))
