"""Reads a footnote into its clauses and the authorities that they cite.

An anchor is what only a citation has: a volume and page, a section sign, a year in brackets, *id.* or *supra*. Anchors
in one clause, with none of the author's own words between them, make one authority with its parallel citations and its
history. What stands before the first is its name.

This reads the form of a footnote, down to its typeface and spacing, with the reporter tables of the `legal` extra.
`text.names.authorities` only tells which authority a sentence of prose means, however it is written, with no extra.

eyecite is not used for this. It finds no books, no *infra* and no unknown reporter, and is slower than the whole check.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from re import Match
from typing import NamedTuple

from guardrail.legal.manual import SERIES, form, is_neutral, listed, squeezed, table
from guardrail.legal.markup import ITALIC, SMALL_CAPS, TITLE_STYLES
from guardrail.text.patterns import end_of, pattern
from guardrail.types.caching import cached_property
from guardrail.types.claims import Span

_BOUNDARY, _STARTS_ANEW = form("parts.boundary"), form("parts.starts_anew")
_ABBREVIATIONS = frozenset(listed("vocabulary.abbreviations"))
_CITING = _ABBREVIATIONS | frozenset(listed("vocabulary.citing"))
_LOWERCASE_WORD = pattern(r"[ (]([a-z][a-z’']++)(?![\w-])")
_NUMERAL = pattern(r"[ivxl]+")
_ANCHOR, _DECIDED, _LEAD_IN = form("parts.anchor"), form("parts.decided"), form("parts.lead_in")
_CONTAINER, _POINTER = form("parts.container"), form("parts.pointer")
_KINDS = {kind: form(f"kinds.{kind}") for kind in table("kinds")}
_JOURNAL, _DATABASE = form("short_forms.journal"), form("reporters.databases")
_AFTER_WORD, _DOCKET = form("short_forms.after_word"), form("databases.docket")
_ANCHOR_OF = {
    **{kind: kind for kind in "id reference section constitution rule imprint dated hereinafter address".split()},
    **dict.fromkeys(("page", "pins", "short_pins"), "source"),
    **dict.fromkeys(("notes", "reference_pins"), "reference"),
    "id_pins": "id",
}
"""By the last group of its match."""
_CAPITALISED = pattern(r"[A-Z]")
_LONGEST_NAME = 600


class Clauses:
    """The clauses of a text whose quotations are hidden. In `outline`, the insides of parentheticals are hidden too."""

    def __init__(self, text: str, outline: str, styles: bytearray) -> None:
        self.text, self.outline, self.styles = text, outline, styles
        self._all_ends = [
            match.end() for match in _BOUNDARY.finditer(text) if self._ends(match.start(), match.lastgroup == "word")
        ]
        self._ends_outside = [end for end in self._all_ends if not self.is_nested(end - 1)]
        prose = [
            match.span(1)
            for match in _LOWERCASE_WORD.finditer(text)
            if match[1] not in _CITING and not styles[match.end() - 1] & TITLE_STYLES
            if not _NUMERAL.fullmatch(match[1])
        ]
        self._all_prose = [end for _, end in prose]
        self._prose_outside = [end for start, end in prose if outline[start] == text[start]]

    def is_nested(self, index: int) -> bool:
        return self.outline[index] != self.text[index]

    def is_titled(self, index: int) -> bool:
        return bool(self.styles[index] & TITLE_STYLES)

    def around(self, index: int) -> Span:
        """The clause, which inside a parenthetical ends with that."""
        is_nested = self.is_nested(index)
        ends = self._all_ends if is_nested else self._ends_outside
        place = bisect_right(ends, index)
        start, end = ends[place - 1] if place else 0, ends[place] if place < len(ends) else len(self.text)
        if is_nested:
            start = max(start, self.outline.rfind("(", max(0, index - 2000), index) + 1)
            close = self.outline.find(")", index, min(end, index + 2000))
            end = end if close < 0 else close
        return start, end

    def prose_end(self, start: int, end: int, *, is_nested: bool = False) -> int | None:
        """Where the last word of a sentence of the author's own ends in this stretch, if it has one."""
        ends = self._all_prose if is_nested else self._prose_outside
        place = bisect_left(ends, end + 1)
        return ends[place - 1] if place and ends[place - 1] > start else None

    def is_citation(self, index: int) -> bool:
        """Whether the clause there is a citation and nothing else."""
        return self.prose_end(*self.around(index), is_nested=self.is_nested(index)) is None

    def is_in_citation_sentence(self, index: int) -> bool:
        """Whether no clause of the sentence there has the author's own words."""
        place = bisect_right(self._sentence_ends, index)
        start = self._sentence_ends[place - 1] if place else 0
        end = self._sentence_ends[place] if place < len(self._sentence_ends) else len(self.text)
        return self.prose_end(start, end) is None

    @cached_property
    def _sentence_ends(self) -> list[int]:
        return [end for end in self._ends_outside if self.text[end - 1] != ";" and not self.text[end - 1].isalpha()]

    def _ends(self, index: int, follows_word: bool) -> bool:
        if follows_word:
            word = self.text[max(0, index - 30) : index].rsplit(None, 1)[-1].lstrip("(")
            if self.text[index] == "." and (not word.islower() or word.rpartition(".")[2] in _ABBREVIATIONS):
                return False
        is_in_title = index + 2 < len(self.text) and self.is_titled(index) and self.is_titled(index + 2)
        return not is_in_title or self.text[index] in " \n" or _STARTS_ANEW.match(self.text, index + 1) is not None


class Locator(NamedTuple):
    """A volume, a source and a page: `556 U.S. 662, 678`, or in short form `556 U.S. at 678`."""

    start: int
    end: int
    volume: str
    source: str
    source_span: Span
    page: str | None
    pins: Span | None
    decided: Match[str] | None
    """The parenthetical that follows, with the groups `court`, `month`, `day` and `year`."""
    is_database: bool
    is_nominative: bool

    @property
    def is_neutral(self) -> bool:
        """A court's own citation, such as `2019 PA Super 12`: a year, the court, and the opinion's number."""
        return is_neutral(self.volume, self.source)

    @property
    def first_page(self) -> int | None:
        is_paged = self.page and self.page[0] != "_" and not (self.is_database or self.is_neutral)
        return int(self.page.replace(",", "")) if self.page and is_paged else None

    @property
    def key(self) -> tuple[str, str]:
        """The volume and source, which a short form repeats."""
        return self.volume, squeezed(self.source) + (self.page or "") * self.is_database


class Reference(NamedTuple):
    """*Supra* or *infra*. The match has the groups `label`, `notes` and `reference_pins`."""

    name: Span
    """Empty for a reference to the manuscript's own text."""
    match: Match[str]
    follows_anchor: bool

    @property
    def is_back(self) -> bool:
        return self.match[0][0] in "Ss"

    @property
    def is_named(self) -> bool:
        return self.name[0] < self.name[1]


@dataclass(frozen=True, eq=False, slots=True)
class CitedAuthority:
    kind: str
    """A key of `[kinds]`, or article, book, web or other. A short form is id, supra, short or cross-reference."""
    start: int
    name_end: int
    end: int
    is_nested: bool
    """Whether it is inside a parenthetical, where *id.* cannot point."""
    locators: tuple[Locator, ...]
    references: tuple[Reference, ...]
    short_names: tuple[Span, ...]
    """Those that *hereinafter* gives it."""
    id_pins: Span | None

    @property
    def is_full(self) -> bool:
        return self.kind not in ("id", "supra", "short", "cross-reference")

    @property
    def pins(self) -> Span | None:
        """The pages that a short form cites."""
        if self.kind == "supra":
            match = self.references[0].match
            return match.span("reference_pins") if match["reference_pins"] else None
        return self.locators[0].pins if self.kind == "short" else self.id_pins


class _Anchor(NamedTuple):
    kind: str
    head: int
    """Where the name before it starts."""
    end: int
    match: Match[str]
    locator: Locator | None


def read_authorities(clauses: Clauses) -> list[CitedAuthority]:
    groups: list[list[_Anchor]] = []
    latest: dict[bool, list[_Anchor]] = {}
    position = 0
    for match in _ANCHOR.finditer(clauses.text):
        if (start := match.start()) < position:
            continue
        kind = _ANCHOR_OF[match.lastgroup or ""]
        # An address is hidden in both views, so the character before it tells.
        place = start - (kind == "address")
        is_nested = clauses.is_nested(place)
        opening = max(clauses.around(place)[0], start - _LONGEST_NAME)
        group = latest.get(is_nested)
        after = group[-1].end if group and group[-1].end > opening else None
        prose = clauses.prose_end(after or opening, start, is_nested=is_nested)
        head = min(start, end_of(_LEAD_IN, clauses.text, prose or after or opening))
        is_attached = after is not None and prose is None
        if not (is_attached or _can_lead(clauses, kind, head, match)):
            continue
        locator = _locator(clauses.text, match) if kind == "source" else None
        position = locator.decided.end() if locator and locator.decided else match.end()
        end = clauses.text.find(")", start, start + 200) + 1 if kind == "imprint" else 0
        anchor = _Anchor(kind, head, end or position, match, locator)
        if group and is_attached and kind != "id":
            group.append(anchor)
        else:
            latest[is_nested] = [anchor]
            groups.append(latest[is_nested])
    return [_authority(clauses, group) for group in groups]


def _can_lead(clauses: Clauses, kind: str, head: int, match: Match[str]) -> bool:
    """Whether the anchor starts a citation. A sentence or a title may hold a year, a date or a section too."""
    text, start = clauses.text, match.start()
    if kind == "id":
        return bool(match["id_pins"]) or not _AFTER_WORD.search(text, max(0, start - 40), start)
    if kind == "source":
        source = match["source"]
        is_abbreviated = "." in source or source.split()[0].isupper()
        return is_abbreviated or clauses.is_titled(match.start("source")) or bool(_DECIDED.match(text, match.end()))
    if kind in ("section", "imprint", "dated"):
        if clauses.is_titled(start) and clauses.is_titled(min(start + 2, len(text) - 1)):
            return False
        is_named = _CAPITALISED.search(text, head, start) is not None
        return is_named and (clauses.is_citation(start) or (kind == "section" and "." in text[head:start]))
    return True


def _locator(text: str, match: Match[str]) -> Locator:
    pins = "pins" if match["page"] else "short_pins"
    return Locator(
        *match.span(),
        volume=text[match.start() : match.end("volume")],
        source=match["source"],
        source_span=match.span("source"),
        page=match["page"],
        pins=match.span(pins) if match[pins] else None,
        decided=_DECIDED.match(text, match.end()) if match["page"] else None,
        is_database=_DATABASE.fullmatch(match["source"]) is not None,
        is_nominative=match["nominative"] is not None,
    )


def _authority(clauses: Clauses, anchors: list[_Anchor]) -> CitedAuthority:
    first = anchors[0]
    start = first.match.start()
    references = tuple(_reference(clauses, each, each is not first) for each in anchors if each.kind == "reference")
    return CitedAuthority(
        kind=_kind(clauses, anchors, references),
        start=first.head,
        name_end=start,
        end=anchors[-1].end,
        is_nested=clauses.is_nested(start - (first.kind == "address")),
        locators=tuple(anchor.locator for anchor in anchors if anchor.locator),
        references=references,
        short_names=tuple(anchor.match.span("hereinafter") for anchor in anchors if anchor.kind == "hereinafter"),
        id_pins=first.match.span("id_pins") if first.match["id_pins"] else None,
    )


def _reference(clauses: Clauses, anchor: _Anchor, follows_anchor: bool) -> Reference:
    text, start = clauses.text, anchor.head
    end = start + len(text[start : anchor.match.start()].rstrip(", "))
    for container in _CONTAINER.finditer(text, start, end):
        start = container.end()
    is_named = _CAPITALISED.search(text, start, end) and not _POINTER.match(text, start)
    return Reference((start if is_named else end, end), anchor.match, follows_anchor)


def _kind(clauses: Clauses, anchors: list[_Anchor], references: tuple[Reference, ...]) -> str:
    first, locator = anchors[0], next((anchor.locator for anchor in anchors if anchor.locator), None)
    name_end = first.match.start()
    if first.kind == "id":
        return "id"
    if first.kind == "reference":
        start, end = references[0].name
        return "cross-reference" if start == end else "supra" if start == first.head else "book"
    if first.locator and first.locator.page is None:
        return "short"
    text = clauses.text[first.head : anchors[-1].end][: 2 * _LONGEST_NAME]
    if locator and locator.is_database and not locator.decided and not _DOCKET.search(text):
        return "short"
    styles = set(clauses.styles[first.head : name_end])
    has_title, is_styled = any(style & ITALIC for style in styles), any(styles)
    if locator and first.locator and squeezed(locator.source) not in SERIES and not locator.is_database:
        is_set_as_journal = clauses.styles[locator.source_span[0]] & SMALL_CAPS and has_title
        if is_set_as_journal or _JOURNAL.search(locator.source):
            return "article"
    for kind, shape in _KINDS.items():
        # A case's name in the title of another work does not make that a case.
        if shape.search(text) and (kind != "case" or locator or _DOCKET.search(text) or not is_styled):
            return kind
    if locator:
        is_reported = squeezed(locator.source) in SERIES
        return "case" if is_reported else "article" if has_title and locator.decided else "other"
    if any(anchor.kind == "address" for anchor in anchors):
        return "web"
    if any(anchor.kind == "dated" for anchor in anchors):
        return "article" if has_title else "other"
    return "book" if is_styled else "other"
