"""`page-range`."""

from __future__ import annotations

from collections.abc import Iterator
from re import Match

from guardrail._text.patterns import pattern
from guardrail.legal._authorities import CitedAuthority
from guardrail.legal._manual import form
from guardrail.legal._passage import CitationText, Defect
from guardrail.legal._settings import LegalSettings

_PAGE = r"(?:\d{1,3}(?:,\d{3})(?!\d)|\d{1,6}+)"
_RANGE = pattern(
    rf"(?=\d)(?<![\w.:/$–—-])(?P<first>{_PAGE})"
    rf"(?P<dash> ?(?:--|[-–—−]) ?)(?P<star>\*?)(?P<last>{_PAGE})(?![\w%/–-]|[.:]\d)"
)
_PINPOINT = form("ranges.pinpoint")
_AFTER_FIRST_PAGE = form("ranges.after_first_page")
_NOT_PAGED = form("ranges.not_paged")
_TITLE_END = form("ranges.title_end")
_BOOK_PAGES = form("ranges.book_pages")
_IMPRINT = pattern(r" \([^()\n]{0,80}\d{4}\)")
_QUANTITY = form("ranges.quantity")


def page_ranges(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    dash, name = ("-", "a hyphen") if settings.page_range_dash == "hyphen" else ("–", "an en dash")
    for match in _RANGE.finditer(passage.unquoted):
        if last := _last_page(match):
            right = f"{match['first']}{dash}{match['star']}{last}"
            if passage.plain[match.start() : match.end()].replace("\u2011", "-") != right and _is_pages(passage, match):
                message = f"a page range takes {name}, and drops repeated digits but the last two"
                yield passage.rewrite(match.start(), match.end(), right, message)


def _last_page(match: Match[str]) -> str | None:
    """As it should be written, or `None` if the numbers do not rise and so are no range."""
    first, given = match["first"].replace(",", ""), match["last"].replace(",", "")
    last = first[: max(0, len(first) - len(given))] + given
    is_chapter_and_page = len(last) > len(first) + 1
    if int(last) <= int(first) or first.startswith("0") or is_chapter_and_page:
        return None
    if match["star"] or len(last) != len(first):
        return match["last"]
    repeated = next(place for place, digit in enumerate(first) if digit != last[place])
    shortened = last[min(repeated, max(0, len(last) - 2)) :]
    return match["last"] if len(shortened) > 3 and "," in match["last"] else shortened


def _is_pinpoint_of(passage: CitationText, cited: CitedAuthority, start: int, before: str) -> bool:
    if cited.kind == "book" and start < cited.name_end and (earlier := _BOOK_PAGES.search(before)):
        title_end = start - len(earlier[0]) - 2
        return title_end >= 0 and passage.clauses.is_titled(title_end) and passage.text[title_end] not in "§¶"
    pins = [cited.pins, *(at.pins for at in cited.locators if cited.kind in ("case", "article") and at.first_page)]
    return any(span and span[0] <= start < span[1] for span in pins)


def _is_pages(passage: CitationText, match: Match[str]) -> bool:
    """Only what a citation's form shows to be pages: sections, dockets, laws and years look the same."""
    start = match.start()
    if _QUANTITY.match(passage.unquoted, match.end()) or passage.is_in_title(start):
        return False
    before = passage.before(start, 120)
    if (authority := passage.authority_at(start)) and _is_pinpoint_of(passage, authority, start, before):
        return True
    if _PINPOINT.search(before):
        return True
    if cited := _AFTER_FIRST_PAGE.search(before):
        return ("." in cited["source"] or cited["source"].isupper()) and not _NOT_PAGED.search(cited["source"])
    may_be_years = len(match["first"]) == 4 and "1500" <= match["first"] <= "2100"
    return bool(not may_be_years and _TITLE_END.search(before) and _IMPRINT.match(passage.unquoted, match.end()))
