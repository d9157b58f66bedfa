"""`page-range`."""

from __future__ import annotations

from collections.abc import Iterator
from re import Match

from guardrail._text.patterns import pattern
from guardrail.legal._passage import CitationText, Defect
from guardrail.legal._settings import LegalSettings

_PAGE = r"(?:\d{1,3}(?:,\d{3})(?!\d)|\d{1,6}+)"
_RANGE = pattern(
    rf"(?<![\w.:/$–—-])(?P<first>{_PAGE})(?P<dash> ?(?:--|[-–—−]) ?)(?P<star>\*?)(?P<last>{_PAGE})(?![\w%/–-]|[.:]\d)"
)
_EARLIER_PAGES = r"(?:\*{0,2}[\d,]++(?:[-–—]{1,2}\*?\d++,?)?(?: nn?\. ?[\d–-]++,)? (?:& )?)*+\*{0,2}\Z"
_PINPOINT = pattern(
    r"(?:(?:[Ii]d\.|[.,)]|\d(?:d|th)|supra|App[’']x|\b[A-Z][\w’]*+) at|\A[Aa]t|\bpp?\.|\bpages) " + _EARLIER_PAGES
)
_AFTER_FIRST_PAGE = pattern(
    r"\b\d++ (?P<source>(?:(?:[A-Z&][\w.’'&]*+|\d++(?:d|th)|of|on|\(\d* ?[A-Z][\w.]*+\)) ){1,9})[\d,]++(?<=,) "
    + _EARLIER_PAGES
)
_NOT_PAGED = pattern(
    r"U\.? ?S\.? ?C\b(?!\.C)|C\.? ?F\.? ?R|Nos?\.|Code|Pub\. L|\b(?:Jan|Feb|Mar|Apr|Aug|Sept|Oct|Nov|Dec)\. \Z"
)
_TITLE_END = pattern(
    r"\b(?!(?:Section|Rule|Part|Article|Chapter|Note|Title|Table|Figure|Law|Order|Act|Form)s? )[A-Z][a-z]{2,}+ \Z"
)
_IMPRINT = pattern(r" \([^()\n]{0,80}\d{4}\)")
_QUANTITY = pattern(r" (?!(?:nn?\.|tbls?\.|figs?\.|and\b|for\b|with\b))(?:[a-z]|[AP]\.?M\b)")


def page_ranges(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    dash, name = ("-", "a hyphen") if settings.page_range_dash == "hyphen" else ("–", "an en dash")
    for match in _RANGE.finditer(passage.unquoted):
        if (last := _last_page(match)) and _is_pages(passage, match):
            right = f"{match['first']}{dash}{match['star']}{last}"
            if passage.plain[match.start() : match.end()].replace("\u2011", "-") != right:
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


def _is_pages(passage: CitationText, match: Match[str]) -> bool:
    """Only what a citation's form shows to be pages: sections, dockets, laws and years look the same."""
    before = passage.before(match.start(), 120)
    if _QUANTITY.match(passage.unquoted, match.end()):
        return False
    if _PINPOINT.search(before):
        return True
    if cited := _AFTER_FIRST_PAGE.search(before):
        return ("." in cited["source"] or cited["source"].isupper()) and not _NOT_PAGED.search(cited["source"])
    may_be_years = len(match["first"]) == 4 and "1500" <= match["first"] <= "2100"
    return bool(not may_be_years and _TITLE_END.search(before) and _IMPRINT.match(passage.unquoted, match.end()))
