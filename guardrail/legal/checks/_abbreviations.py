"""`abbreviation`. An abbreviation that is misspelt is mended; a word in full is left alone."""

from __future__ import annotations

from collections.abc import Iterator
from re import Match

from guardrail._text.lexicon import is_listed
from guardrail._text.patterns import pattern
from guardrail.legal._manual import form, listed, table
from guardrail.legal._passage import CitationText, Defect
from guardrail.legal._settings import LegalSettings
from guardrail.legal._tables import CERTAIN, Tables, curled, is_neutral, load_tables, squeezed

_SOURCE = form("abbreviations.source")
_MONTH = form("abbreviations.month")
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


def abbreviations(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    tables, text = load_tables(), passage.unquoted
    for match in _SOURCE.finditer(text):
        if (right := _source(passage, match, tables)) and not passage.is_in_title(match.start()):
            yield from _source_mended(passage, match, right)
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


def _mended(passage: CitationText, match: Match[str], right: str | None, what: str) -> Iterator[Defect]:
    # Small caps are often typed as capitals.
    if right and curled(match["name"]) not in (right, right.upper()):
        yield passage.rewrite(*match.span("name"), right, f"{what} is abbreviated “{right}”")


def _source_mended(passage: CitationText, match: Match[str], right: str) -> Iterator[Defect]:
    """reporters-db is not always the manual, so outside the manual's own table only a plain slip is certain."""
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
    if name in tables.known or _MONTH.fullmatch(name.rstrip(".")) or not looks_abbreviated:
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
