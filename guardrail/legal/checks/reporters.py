"""`incomplete-citation`, for a clause that looks like a citation and lacks what would make it one."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date
from functools import lru_cache

from guardrail.legal.authorities import CitedAuthority, Locator
from guardrail.legal.manual import SERIES, form, listed, load_tables, squeezed, table
from guardrail.legal.passage import CitationText, Defect
from guardrail.legal.settings import LegalSettings
from guardrail.text.lexicon import is_listed
from guardrail.text.patterns import end_of, pattern
from guardrail.types.claims import Span

_SERIES_NUMBER, _SUPREME_COURT = form("reporters.series_number"), form("reporters.supreme_court")
_DOCKET, _IS_CASE = form("databases.docket"), form("kinds.case")
_UNNUMBERED, _YEAR = form("databases.unnumbered"), form("parts.year")
_COURT, _SPELT_OUT = table("reporters")["court"], table("databases")["spelt_out"]
_OF_MANY_COURTS = frozenset(map(squeezed, listed("reporters.of_many_courts")))
_OF_THE_SUPREME_COURT = frozenset(map(squeezed, listed("reporters.of_the_supreme_court")))
_STATES = frozenset(map(squeezed, listed("reporters.of_one_state")))
_PIN = pattern(r"(?:\A|, |& )(\d{1,3}(?:,\d{3})(?!\d)|\d++)")
_END = pattern(r"[.;)]| \((?![^()]*\d{4})[a-z“]")
"""After a citation's pages, this shows that no parenthetical with a date is to come."""
_YEAR_OR_BLANK = pattern(r"\d\d[\dXx_]{2}")
_GRACE = 1
"""Years. A series starts and ends with a few decisions of the year beside it."""
_TABLES_START = 1880
"""Earlier reporters bear their editors' names, and no table has them all."""
_CITATION, _UNDATED_PAGE = form("unread.citation"), form("unread.undated_page")
_LEAD_IN = form("parts.lead_in")


def reporters(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    tables = load_tables()
    for _, locator in _of_cases(passage):
        key, decided = squeezed(locator.source), locator.decided
        if not decided or not decided["year"] or locator.is_database or locator.is_neutral:
            continue
        if key not in tables.in_use and key not in tables.sources:
            is_in_full = any(len(word) > 3 and word.isalpha() and is_listed(word) for word in locator.source.split())
            if not is_in_full and int(decided["year"]) >= _TABLES_START:
                yield Defect(*locator.source_span, f"no reporter is known as “{locator.source}”", None)
        elif cause := _impossible_year(locator.source, int(decided["year"])):
            yield Defect(*decided.span("year"), f"{cause}, so the year or the reporter is wrong", None)


def _impossible_year(source: str, year: int) -> str | None:
    if year > date.today().year + _GRACE:
        return f"{year} is still to come"
    first, *last = table("series").get(SERIES.get(squeezed(source), ""), [None])
    if first and year < first - _GRACE:
        return f"{source} began in {first}"
    return f"{source} ended in {last[0]}" if last and year > last[0] + _GRACE else None


def courts(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    for cited, locator in _of_cases(passage):
        if _ends_bare(passage, cited, locator):
            lacking = "the court and the year" if _family(locator.source) in _OF_MANY_COURTS else "the year"
            yield Defect(locator.start, locator.end, f"a full citation ends with {lacking}", None)
        if not (decided := locator.decided) or not decided["year"] or locator.is_nominative:
            continue
        court, families = decided["court"].strip(", "), {*map(_family, _parallel(cited, locator))}
        # Some reporters print articles too.
        name = passage.text[cited.start : cited.name_end]
        if not court and families <= _OF_MANY_COURTS and (not name or _IS_CASE.search(name)):
            message = f"{locator.source} does not show which court decided, so the parenthetical names it"
            yield Defect(*decided.span("year"), message, None)
        elif court and families <= _OF_THE_SUPREME_COURT:
            message = f"{locator.source} reports only the Supreme Court, so the parenthetical names no court"
            if _SUPREME_COURT.fullmatch(court):
                yield passage.rewrite(*decided.span("court"), "", message)
            else:
                yield Defect(*decided.span("court"), message, None)
        elif court and len(families) == 1 and _names_court(locator.source, court):
            message = f"{locator.source} already shows which court decided"
            yield passage.rewrite(*decided.span("court"), "", message)._replace(is_doubtful=True)


def _ends_bare(passage: CitationText, cited: CitedAuthority, locator: Locator) -> bool:
    """Whether a full citation lacks its parenthetical. A court's own citation has the year in it, and needs none."""
    is_known = squeezed(locator.source) in SERIES or _family(locator.source) in _OF_MANY_COURTS
    if locator is not cited.locators[-1] or not is_known or not locator.first_page:
        return False
    if any(at.is_neutral or (at.decided and _YEAR_OR_BLANK.search(at.decided[0])) for at in cited.locators):
        return False
    end = locator.decided.end() if locator.decided else locator.end
    name = passage.text[cited.start : cited.name_end]
    return _END.match(passage.text, end) is not None and _IS_CASE.search(name) is not None and not _YEAR.search(name)


def undated_articles(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    for cited in passage.authorities:
        if cited.kind == "article" and len(cited.locators) == 1 and (locator := cited.locators[0]).first_page:
            is_named = "," in passage.text[cited.start : cited.name_end]
            if is_named and _END.match(passage.text, locator.end) and not _YEAR.fullmatch(locator.volume):
                yield Defect(locator.start, locator.end, "this article’s citation lacks the year", None)


def _names_court(reporter: str, court: str) -> bool:
    """Whether the reporter already names the court, as `Conn.` does, and `Cal. App. 4th` for `Cal. Ct. App.`"""
    theirs, ours = (set(name.split()) - {_COURT} for name in (court, _SERIES_NUMBER.sub("", reporter)))
    return theirs == ours and (len(ours) > 1 or squeezed(court) in _STATES)


def _parallel(cited: CitedAuthority, last: Locator) -> Iterator[str]:
    """The reporters that share the parenthetical after `last`."""
    yield last.source
    for locator in reversed(cited.locators[: cited.locators.index(last)]):
        if locator.decided:
            return
        yield locator.source


@lru_cache(maxsize=512)
def _family(source: str) -> str:
    return squeezed(_SERIES_NUMBER.sub("", source))


def pinpoints(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    for cited in passage.authorities:
        for locator in cited.locators:
            if not (locator.pins and locator.first_page and (locator.decided or cited.kind in ("case", "article"))):
                continue
            # With "at" between them, the first number is that of a document or a section.
            if passage.text[locator.pins[0] - 2] == ",":
                yield from pins_before(passage, locator.pins, locator.first_page)


def pins_before(passage: CitationText, pins: Span, first_page: int, where: str = "") -> Iterator[Defect]:
    for pin in _PIN.finditer(passage.text[pins[0] : pins[1]]):
        if int(pin[1].replace(",", "")) < first_page:
            message = f"page {pin[1]} comes before the source’s first page, {first_page}{where}"
            yield Defect(pins[0] + pin.start(1), pins[0] + pin.end(1), message, None)
            return


def database_citations(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    for match in _UNNUMBERED.finditer(passage.unquoted):
        if (cited := passage.authority_at(match.start())) and cited.kind == "case":
            yield Defect(*match.span(), "a database’s name stands between the year and the document’s number", None)
    for short in (cited.locators[0] for cited in passage.authorities if cited.kind == "short"):
        if short.is_database and short.pins and passage.text[short.pins[0]].isdigit():
            yield Defect(*short.pins, "a star stands before a page of a database", None)
    for cited, locator in _of_cases(passage):
        if not locator.is_database or locator is not cited.locators[0]:
            continue
        name, decided = (
            passage.text[cited.start : cited.name_end],
            next((at.decided for at in cited.locators if at.decided), None),
        )
        parts = {
            "the abbreviation “WL”": locator.source != _SPELT_OUT,
            "the docket number": _DOCKET.search(name) or not _IS_CASE.search(name),
            "a star before the page": not locator.pins or passage.text[locator.pins[0]] == "*",
            "“at” before the page": not locator.pins or passage.text[locator.pins[0] - 2] != ",",
            "the court": decided and decided["court"],
            "the full date": decided and decided["day"] and decided["year"],
        }
        if lacking := [part for part, is_there in parts.items() if not is_there]:
            yield Defect(locator.start, locator.end, f"this database citation lacks {' and '.join(lacking)}", None)


def _of_cases(passage: CitationText) -> Iterator[tuple[CitedAuthority, Locator]]:
    return ((cited, locator) for cited in passage.authorities if cited.kind == "case" for locator in cited.locators)


def incomplete_citations(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    yield from undated_articles(passage, settings)
    text, end = passage.unquoted, 0
    # Court papers cite the record in forms of their own.
    while end < len(text) and settings.style == "academic":
        start, end = end, max(end + 1, passage.clauses.around(end)[1])
        if passage.clauses.is_nested(start) or not passage.clauses.is_citation(start):
            continue
        start = end_of(_LEAD_IN, text, start, end)
        if page := _UNDATED_PAGE.match(text, start, end):
            yield Defect(*page.span(), "a web page is cited with its date, or with the day it was last visited", None)
        elif passage.end_of_authority_before(end) <= start and (found := _CITATION.match(text, start, end)):
            message = "this looks like a citation, but has no volume and first page, and no date in parentheses"
            yield Defect(*found.span(), message, None)
