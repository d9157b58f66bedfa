"""`section-sign` and `page-range`, and the part of `cross-reference` that one footnote shows."""

from __future__ import annotations

from collections.abc import Iterator
from re import Match

from guardrail.legal.authorities import CitedAuthority, Reference
from guardrail.legal.manual import form, table
from guardrail.legal.passage import CitationText, Defect
from guardrail.legal.settings import LegalSettings
from guardrail.text.patterns import pattern

_LISTED, _AFTER_AT, _BEFORE_AT = form("sections.listed"), form("sections.after_at"), form("sections.before_at")
_FEDERAL, _HYPHENATED = form("sections.federal"), form("sections.hyphenated")
_LIST_END, _YEAR = form("cross_references.list_end"), form("parts.year")
_NOTE, _NOTES = table("cross_references")["singular"], table("cross_references")["plural"]
_NOTE_RANGE = pattern(r"\d++( ?[-–—]{1,2} ?)\d++")
_DASHES = {"hyphen": ("-", "a hyphen"), "en-dash": ("–", "an en dash")}
_NUMBER = pattern(r"([-–—])? ?(\d++)")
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


def section_signs(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    text = passage.unquoted
    if "§" not in text and "¶" not in text:
        return
    for match in _AFTER_AT.finditer(text):
        if _BEFORE_AT.search(passage.before(match.start())) or _follows_citation(passage, match.start()):
            yield passage.rewrite(*match.span(), "", "“at” is not used before a section or paragraph sign")
    for match in _LISTED.finditer(text):
        sign = match["sign"]
        if passage.is_in_title(match.start()) or _is_one_number(match):
            continue
        if len(sign) == 1 and match["more"]:
            if _YEAR.fullmatch(match["more"].removeprefix(", ")) and len(match["first"]) < 3:
                continue
            fault = passage.rewrite(*match.span("sign"), sign * 2, f"more than one takes a doubled sign, “{sign * 2}”")
            yield fault._replace(is_doubtful=not _is_list(passage, match))
        elif len(sign) == 1 and (ends := _HYPHENATED.fullmatch(match["first"])) and _is_federal(passage, match):
            if ends["part"] or (len(ends["first"]) == len(ends["last"]) and ends["first"] < ends["last"]):
                fault = passage.rewrite(*match.span("sign"), sign * 2, f"a range takes a doubled sign, “{sign * 2}”")
                yield fault._replace(is_doubtful=True)
        elif len(sign) == 2 and not match["more"] and match["first"].replace(".", "").isdigit():
            fault = passage.rewrite(
                *match.span("sign"), sign[0], "one number takes one sign, unless another is missing"
            )
            yield fault._replace(is_doubtful=True)


def _is_federal(passage: CitationText, match: Match[str]) -> bool:
    return _FEDERAL.search(passage.before(match.start(), 12)) is not None


def _is_one_number(match: Match[str]) -> bool:
    """Whether a dash is part of one section's number, as in 2000e–2 and 2–207. A range rises between like ones."""
    if not (match["more"] or "").lstrip().startswith("–"):
        return False
    first, (last, *others) = match["first"].partition("(")[0], match["more"].strip(" –").split("–")
    last = last.partition(",")[0].partition("(")[0]
    if others or not (first + last).replace(".", "").isdigit() or first.count(".") != last.count("."):
        return True
    is_shortened = "." not in first and 1 < len(last) < len(first)
    return not (len(last) == len(first) or is_shortened) or last <= first[-len(last) :]


def _follows_citation(passage: CitationText, index: int) -> bool:
    start = passage.clauses.around(index)[0]
    return passage.clauses.is_citation(index) and any(
        map(str.isupper, passage.unquoted[max(start, index - 80) : index])
    )


def _is_list(passage: CitationText, match: Match[str]) -> bool:
    """Whether the number after a comma is a second section, written like the first, and not a page or a year."""
    first, second = match["first"], match["more"].lstrip(" ,&–").split()[-1]
    if not passage.clauses.is_citation(match.start()):
        return False
    if match["more"].lstrip().startswith("–"):
        return match["sign"] == "¶" or (len(first) == len(second) and _is_federal(passage, match))
    if _YEAR.fullmatch(second) and not _YEAR.match(first):
        return False
    cited = passage.authority_at(match.start())
    is_paged = cited is None or cited.kind not in ("statute", "regulation", "constitution")
    return not is_paged or not match["more"].startswith(",") or "." in second or match["sign"] == "¶"


def note_labels(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    for cited in passage.authorities:
        for reference in cited.references:
            if reference.match["label"] in (_NOTE, _NOTES):
                yield from _label(passage, reference)
                yield from _note_dashes(passage, reference, settings)
            name, start = passage.text[slice(*reference.name)], reference.match.start()
            is_after_name = name.rpartition(" ")[2][:1].isupper() and passage.text[reference.name[1] : start] == " "
            if is_after_name and reference.is_back and reference.match["notes"]:
                comma = passage.replace(start - 1, start - 1, ",")
                yield Defect(start - 2, start - 1, "a comma stands between a name and “supra”", comma, True)


def _note_dashes(passage: CitationText, reference: Reference, settings: LegalSettings) -> Iterator[Defect]:
    dash, name = _DASHES[settings.page_range_dash]
    for found in _NOTE_RANGE.finditer(passage.text, *reference.match.span("notes")) if reference.match["notes"] else ():
        if found[1] != dash:
            yield passage.rewrite(*found.span(1), dash, f"a range of notes takes {name}")._replace(is_doubtful=True)


def _label(passage: CitationText, reference: Reference) -> Iterator[Defect]:
    match, numbers = reference.match, [number for number, _ in notes_of(reference)]
    if not _LIST_END.match(passage.unquoted, match.end("notes")):
        return
    if len(numbers) == 2 and numbers[0] >= numbers[1] and _NOTE_RANGE.fullmatch(match["notes"]):
        yield Defect(*match.span("notes"), "a range of notes runs from the earlier to the later", None)
    elif match["label"] == _NOTES and len(numbers) == 1:
        fault = passage.rewrite(*match.span("label"), _NOTE, f"one number takes “{_NOTE}”, unless another is missing")
        yield fault._replace(is_doubtful=True)
    elif match["label"] == _NOTE and len(numbers) > 1:
        if reference.is_named and "," in match["notes"]:
            yield Defect(*match.span("notes"), "a source is in one note, and “at” stands before its page", None)
        else:
            fault = passage.rewrite(*match.span("label"), _NOTES, f"more than one takes “{_NOTES}”")
            yield fault._replace(is_doubtful=reference.is_named or numbers != sorted(numbers))


def notes_of(reference: Reference) -> list[tuple[int, tuple[int, int]]]:
    """Each note's number and its span. The end of a range may have dropped digits, as in 101–05."""
    match, found, last = reference.match, [], ""
    for number in _NUMBER.finditer(match.string, *match.span("notes")) if match["notes"] else ():
        last = last[: max(0, len(last) - len(number[2]))] * bool(number[1]) + number[2]
        found.append((int(last), number.span(2)))
    return found


def page_ranges(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    dash, name = _DASHES[settings.page_range_dash]
    for match in _RANGE.finditer(passage.unquoted):
        if last := _last_page(match):
            right = f"{match['first']}{dash}{match['star']}{last}"
            if passage.plain[match.start() : match.end()].replace("\u2011", "-") != right and _is_pages(passage, match):
                message = f"a page range takes {name}, and drops repeated digits but the last two"
                yield passage.rewrite(match.start(), match.end(), right, message)


def _last_page(match: Match[str]) -> str | None:
    """A range's last page as it should be written, or `None` if the numbers do not rise."""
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
    """Whether the citation's form shows these to be pages. Sections, dockets, laws and years look the same."""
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
