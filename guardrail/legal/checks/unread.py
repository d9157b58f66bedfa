"""`incomplete-citation`, for a clause that looks like a citation and lacks what would make it one."""

from __future__ import annotations

from collections.abc import Iterator

from guardrail.legal.checks.reporters import undated_articles
from guardrail.legal.manual import form
from guardrail.legal.passage import CitationText, Defect
from guardrail.legal.settings import LegalSettings
from guardrail.text.patterns import end_of

_CITATION, _UNDATED_PAGE = form("unread.citation"), form("unread.undated_page")
_LEAD_IN = form("parts.lead_in")


def incomplete_citations(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    yield from undated_articles(passage, settings)
    text, end = passage.unquoted, 0
    # Court papers cite the record in forms of their own.
    while end < len(text) and settings.style == "academic":
        start, end = end, max(end + 1, passage.clauses.around(end)[1])
        if passage.clauses.is_nested(start) or not passage.clauses.is_citation(start):
            continue
        start = min(end, end_of(_LEAD_IN, text, start))
        if page := _UNDATED_PAGE.match(text, start, end):
            yield Defect(*page.span(), "a web page is cited with its date, or with the day it was last visited", None)
        elif passage.end_of_authority_before(end) <= start and (found := _CITATION.match(text, start, end)):
            message = "this looks like a citation, but has no volume and first page, and no date in parentheses"
            yield Defect(*found.span(), message, None)
