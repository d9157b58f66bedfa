"""`abbreviation` and `month`. A misspelt abbreviation is mended, and a word in full is only pointed out."""

from __future__ import annotations

from collections.abc import Iterator
from re import Match

from guardrail.legal.manual import CERTAIN, Tables, curled, form, is_neutral, listed, load_tables, squeezed, table
from guardrail.legal.passage import CitationText, Defect
from guardrail.legal.settings import LegalSettings
from guardrail.text.lexicon import is_listed
from guardrail.text.patterns import pattern

_SOURCE = form("abbreviations.source")
_MONTH_NAME = form("abbreviations.month")
_COURT = form("abbreviations.court")
_PAGE = pattern(r"[\d_] \(\Z")
_NAMES = form("abbreviations.names")
_IS_CASE = form("abbreviations.is_case")
_MISSPACED = form("abbreviations.misspaced")
_CITED = pattern(r",? (?:\d|\()")
_WORD = form("abbreviations.word")
_BEFORE_PARTY, _AFTER_PARTY = form("abbreviations.before_party"), form("abbreviations.after_party")
_FOREIGN = form("abbreviations.foreign")
_ALWAYS_ABBREVIATIONS = frozenset(listed("case_words.always_abbreviations"))
_CONFUSED = table("confused_words")
_BARE_SOURCES = listed("sources.bare")
_MONTH, _IN_BRACKET, _IN_LINE = form("dates.month"), form("dates.in_bracket"), form("dates.in_line")
_IS_MONTH = form("dates.is_month")
_RIGHT = {name[:3]: short for name, short in table("month_abbreviations").items()}


def abbreviations(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    tables, text = load_tables(), passage.unquoted
    for match in _SOURCE.finditer(text):
        if (right := _source(passage, match, tables)) and not passage.is_in_title(match.start()):
            yield from _source_mended(passage, match, right)
    for locator in (at for cited in passage.authorities if cited.kind == "article" for at in cited.locators):
        if right := _half_abbreviated(curled(locator.source), tables):
            fault = passage.rewrite(*locator.source_span, right, f"this journal is abbreviated “{right}”")
            yield fault._replace(is_doubtful=True)
    for match in _COURT.finditer(text):
        # Away from a citation, "(Mass 1990)" may be an author and a year.
        is_court = (
            not match["name"].isalpha()
            or match["name"].isupper()
            or _PAGE.search(passage.before(match.start("name"), 4))
        )
        if is_court and (right := tables.courts.get(squeezed(match["name"]))):
            if match["gap"] == " ":
                yield from _mended(passage, match, right, "this court")
            else:
                yield passage.rewrite(
                    match.start("name"), match.end(), f"{right} ", f"this court is abbreviated “{right}”, then a space"
                )
    for names in _NAMES.finditer(text) if _IS_CASE.search(text) else ():
        if _IS_CASE.search(names[0]) and not (
            passage.is_in_title(names.end() - 1) or _FOREIGN.match(text, names.end())
        ):
            yield from _case_words(passage, names, tables)


def _half_abbreviated(journal: str, tables: Tables) -> str | None:
    """The abbreviation of a journal in whose name one word was left in full, as in `Columbia L. Rev.`"""
    if "." not in journal or squeezed(journal) in tables.in_use:
        return None
    words = [word for word in journal.split() if word.isalpha()]
    shortened = (journal.replace(word, word[:length]) for word in words for length in range(len(word) - 2, 1, -1))
    return next(filter(None, (tables.sources.get(squeezed(name)) for name in shortened)), None)


def _mended(passage: CitationText, match: Match[str], right: str | None, what: str) -> Iterator[Defect]:
    # Small caps are often typed as capitals.
    if right and curled(match["name"]) not in (right, right.upper()):
        yield passage.rewrite(*match.span("name"), right, f"{what} is abbreviated “{right}”")


def _source_mended(passage: CitationText, match: Match[str], right: str) -> Iterator[Defect]:
    """The correct abbreviation for a source.

    reporters-db is not always the manual, so outside the manual's own table only a plain slip is certain.
    """
    name = curled(match["name"])
    is_respelt = squeezed(name) == squeezed(right)
    is_slip = is_respelt and (name.count(".") < right.count(".") or _MISSPACED.search(name))
    if right in CERTAIN or is_slip:
        yield from _mended(passage, match, right, "this source")
    elif not is_respelt:
        yield from (fault._replace(is_doubtful=True) for fault in _mended(passage, match, right, "this source"))


def _source(passage: CitationText, match: Match[str], tables: Tables) -> str | None:
    name = curled(match["name"])
    looks_abbreviated = "." in name or not name.isalpha() or name in _BARE_SOURCES
    if name in tables.known or _MONTH_NAME.fullmatch(name.rstrip(".")) or not looks_abbreviated:
        return None
    if is_neutral(match[0].partition(" ")[0], name):
        return None
    if right := tables.sources.get(squeezed(name)):
        return right
    is_in_full = any(len(word) > 3 and word.isalpha() and is_listed(word) for word in name.split())
    # Old reporters share their short names with statutes and treatises, so only a case's reporter is renamed.
    is_case = _IS_CASE.search(passage.before(match.start(), 150)) or passage.unquoted.startswith(" at ", match.end())
    return None if is_in_full or not is_case else tables.variations.get(squeezed(name))


def _case_words(passage: CitationText, names: Match[str], tables: Tables) -> Iterator[Defect]:
    is_cited = _CITED.match(passage.unquoted, names.end())
    for match in _WORD.finditer(passage.unquoted, *names.span()):
        word = curled(match[0])
        right = "v." if word == "vs." and is_cited else tables.words.get(squeezed(word))
        if confused := _CONFUSED.get(word):
            message = f"“{word}” stands for {confused['means']}; {confused['meant']} is “{confused['right']}”"
            yield passage.rewrite(*match.span(), confused["right"], message)._replace(is_doubtful=True)
        if right is None or right == word:
            continue
        bare = word.rstrip(".")
        if "’" not in word and is_listed(bare) and bare not in _ALWAYS_ABBREVIATIONS and word != "vs.":
            continue
        if word.isalpha() and _is_whole_party(passage, match):
            continue
        # A final period may be the sentence's.
        if word[-1] == "." != right[-1] and not is_cited and (match.end() == names.end() or "’" in word):
            right += "."
        if right != word and not (word.endswith("’s") and not right.endswith("’s")) and word[-1] != "’":
            yield passage.rewrite(*match.span(), right, f"in a case name, this word is abbreviated “{right}”")


def _is_whole_party(passage: CitationText, word: Match[str]) -> bool:
    return bool(_AFTER_PARTY.match(passage.unquoted, word.end()) and _BEFORE_PARTY.search(passage.before(word.start())))


def months(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    """Check the months in citations' dates. A sentence and a title spell the month out."""
    for match in _MONTH.finditer(passage.unquoted):
        start, right = match.start(), _RIGHT.get(match["month"][:3])
        if (
            not right
            or match["month"] == right
            or not _IS_MONTH.fullmatch(match["month"])
            or passage.clauses.is_titled(start)
        ):
            continue
        before = passage.before(start, 120)
        bracket = _IN_BRACKET.search(before) if match["close"] in (")", ",") else None
        if not bracket and not _IN_LINE.search(before):
            continue
        place = start - len(bracket[0]) if bracket else start
        cited = passage.authority_at(place)
        if cited and cited.name_end <= place and (cited.locators or passage.clauses.is_citation(place)):
            yield passage.rewrite(*match.span(), right, f"in a citation, this month is written “{right}”")
