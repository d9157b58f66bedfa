"""`typeface`: small capitals, which law reviews use and court papers do not, and italics for titles and case names."""

from __future__ import annotations

from collections.abc import Iterator

from guardrail.legal.manual import form
from guardrail.legal.markup import ITALIC, SMALL_CAPS, UNDERLINE
from guardrail.legal.passage import HIDDEN, CitationText, Defect
from guardrail.legal.settings import LegalSettings
from guardrail.text.patterns import pattern

_JOURNAL, _IS_CASE, _PARTIES = form("short_forms.journal"), form("kinds.case"), form("typeface.parties")
_YEAR, _AGENCY = form("parts.year"), form("typeface.agency")
_PERIODICAL = form("typeface.periodical")
_BOOK, _IN_SMALL_CAPITALS = form("typeface.book"), form("typeface.in_small_capitals")
_LONGEST_CITATION = 600
_IN_CAPITALS = pattern(r"[A-Z]{3}")


def typefaces(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    if settings.style == "practitioner":
        for start, end in passage.runs_of(SMALL_CAPS):
            if HIDDEN not in passage.unquoted[start:end]:
                yield Defect(
                    start, end, "court papers use no small capitals", passage.set_small_caps(start, end, False)
                )
        yield from _case_names(passage)
    else:
        yield from _journals(passage)
        yield from _unpaged_periodicals(passage)
        for match in _IN_SMALL_CAPITALS.finditer(passage.unquoted):
            if not any(passage.styles[match.start() : match.end()]):
                yield Defect(*match.span(), f"a law review sets “{match[0]}” in small capitals", None)
    yield from _titles(passage, settings)


def _titles(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    """Check the titles of articles and books. Only their typeface shows where they start, so no fix is offered."""
    for cited in passage.authorities:
        name = passage.text[cited.start : cited.name_end].rstrip(", ")
        styles = set(passage.styles[cited.start : cited.name_end])
        has_italics = any(style & (ITALIC | UNDERLINE) for style in styles)
        is_in_journal = cited.kind == "article" and any(not at.is_nominative for at in cited.locators)
        if is_in_journal and "," in name and not has_italics:
            yield Defect(cited.start, cited.start + len(name), "an article’s title is in italics", None)
        is_unpaged = cited.kind in ("book", "other", "web") and not (cited.locators or cited.references)
        book = _BOOK.match(passage.unquoted, cited.start) if is_unpaged else None
        if not book or (has_italics and cited.kind == "web"):
            continue
        if settings.style == "practitioner":
            if not any(styles):
                yield Defect(*book.span("work"), "the title of a book or a report is in italics", None)
        elif not _has_small_capitals(passage, cited.start) and not book["work"].isupper():
            yield Defect(*book.span("work"), "the author and title of a book or a report are in small capitals", None)


def _has_small_capitals(passage: CitationText, start: int) -> bool:
    """Whether the clause has any from here on, as the collection that a work is reprinted in does."""
    end = min(passage.clauses.around(start)[1], start + _LONGEST_CITATION)
    return any(style & SMALL_CAPS for style in passage.styles[start:end])


def _journals(passage: CitationText) -> Iterator[Defect]:
    for cited in passage.authorities:
        if cited.kind != "article" or not cited.locators or (locator := cited.locators[0]).is_nominative:
            continue
        has_title = any(style & ITALIC for style in passage.styles[cited.start : cited.name_end])
        is_dated = (locator.decided and locator.decided["year"]) or (has_title and _YEAR.fullmatch(locator.volume))
        if not is_dated or (_AGENCY.fullmatch(locator.source) and not _JOURNAL.search(locator.source)):
            continue
        start, end = locator.source_span
        lacking = [n for n in range(start, end) if passage.text[n].isalpha() and not passage.styles[n] & SMALL_CAPS]
        # Small capitals are often typed as capitals.
        if lacking and not _IN_CAPITALS.search(locator.source):
            is_plain = not any(passage.styles[start - 1 : end + 1])
            edits = passage.set_small_caps(start, end, True) if is_plain else None
            is_doubtful = not (has_title and _JOURNAL.search(locator.source))
            yield Defect(start, end, "a journal’s name is in small capitals", edits, is_doubtful)


def _unpaged_periodicals(passage: CitationText) -> Iterator[Defect]:
    """Newspapers, magazines and issues still to come, whose names only their place shows."""
    for _, title_end in passage.runs_of(ITALIC):
        found = _PERIODICAL.match(passage.unquoted, title_end - (passage.text[title_end - 1] == ","))
        if found and not any(passage.styles[found.start("name") - 1 : found.end() + 1]):
            span = found.span("name")
            if not _IN_CAPITALS.search(found["name"]):
                yield Defect(
                    *span, "a periodical’s name is in small capitals", passage.set_small_caps(*span, True), True
                )


def _case_names(passage: CitationText) -> Iterator[Defect]:
    for cited in passage.authorities:
        parties = _PARTIES.match(passage.unquoted, cited.start, cited.name_end) if cited.kind == "case" else None
        if parties and _IS_CASE.search(parties[0]) and not any(passage.styles[parties.start() : parties.end()]):
            # Where a name starts is a guess when a sentence runs into it.
            message = "in court papers, a case name is in italics or underlined"
            yield Defect(*parties.span(), message, passage.set_italic(*parties.span(), True), True)
