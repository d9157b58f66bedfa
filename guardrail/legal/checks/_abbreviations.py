"""`abbreviation`. An abbreviation that is misspelt is mended; a word in full is left alone."""

from __future__ import annotations

from collections.abc import Iterator
from re import Match

from guardrail._text.lexicon import is_listed
from guardrail._text.patterns import pattern, word_set
from guardrail.legal._passage import CitationText, Defect
from guardrail.legal._settings import LegalSettings
from guardrail.legal._tables import Tables, curled, load_tables, squeezed

_SOURCE = pattern(
    r"(?<![\w.,§-])\d{1,4} (?P<name>[A-Z][\w.’'&]*+(?: (?:[A-Z&][\w.’'&]*+|\d{1,2}(?:d|th|nd|rd)\b\.?|on|of)){0,8}+)"
    r"(?=,? (?:at [\d*]|§)| [\d_])"
)
_MONTHS = r"(?:Jan|Feb|Mar|Apr|May|June?|July?|Aug|Sept?|Oct|Nov|Dec)\b"
_MONTH = pattern(_MONTHS)
_COURT = pattern(
    rf"(?<=\()(?P<name>[A-Z\d][^()\n;,]{{0,40}}?)(?P<gap>,? |(?<=\.))"
    rf"(?=(?:{_MONTHS}\.? ?\d\d?, )?(?:1[6-9]|20)\d\d\))"
)
_PAGE = pattern(r"[\d_] \(\Z")
_NAME_WORD = r"(?:[A-Z][\w.’'&-]*+|of|the|and|for|&|ex rel\.|re|parte|vs?\.)"
_NAMES = pattern(rf"(?<![\w.’'&-]){_NAME_WORD}(?:,? ++{_NAME_WORD}(?!\w))*+")
_IS_CASE = pattern(r" vs?\. |\bIn re |\bEx parte ")
_CITED = pattern(r",? (?:\d|\()")
_WORD = pattern(r"(?<![\w.’'&-])(?:[A-Z][a-z’']++\.?|vs\.)(?![\w-])")
_ALWAYS_ABBREVIATIONS = word_set("Co Corp Inc Ltd Bros Dept Govt Assn Natl Intl Univ Mfg Ins")


def abbreviations(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    tables, text = load_tables(), passage.unquoted
    for match in _SOURCE.finditer(text):
        yield from _mended(passage, match, _source(passage, match, tables), "this source")
    for match in _COURT.finditer(text):
        # Away from a citation, "(Mass 1990)" may be an author and a year.
        is_court = (
            not match["name"].isalpha() or match["name"].isupper() or _PAGE.search(passage.before(match.start(), 4))
        )
        if is_court and (right := tables.courts.get(squeezed(match["name"]))):
            if match["gap"] == " ":
                yield from _mended(passage, match, right, "this court")
            else:
                yield passage.rewrite(*match.span(), f"{right} ", f"this court is abbreviated “{right}”, then a space")
    for names in _NAMES.finditer(text):
        if _IS_CASE.search(names[0]):
            yield from _case_words(passage, names, tables)


def _mended(passage: CitationText, match: Match[str], right: str | None, what: str) -> Iterator[Defect]:
    # Small caps are often typed as capitals.
    if right and curled(match["name"]) not in (right, right.upper()):
        yield passage.rewrite(*match.span("name"), right, f"{what} is abbreviated “{right}”")


def _source(passage: CitationText, match: Match[str], tables: Tables) -> str | None:
    name = curled(match["name"])
    looks_abbreviated = "." in name or not name.isalpha() or name in ("US", "USC", "CFR")
    if name in tables.known or _MONTH.fullmatch(name.rstrip(".")) or not looks_abbreviated:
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
        if word == "Assoc.":
            message = "“Assoc.” stands for Associate; Association is “Ass’n”"
            yield passage.rewrite(*match.span(), "Ass’n", message)._replace(is_doubtful=True)
        if right is None or right == word:
            continue
        bare = word.rstrip(".")
        if "’" not in word and is_listed(bare) and bare not in _ALWAYS_ABBREVIATIONS and word != "vs.":
            continue
        # A final period may be the sentence's.
        if word[-1] == "." != right[-1] and not is_cited and (match.end() == names.end() or "’" in word):
            right += "."
        if right != word and not (word.endswith("’s") and not right.endswith("’s")) and word[-1] != "’":
            yield passage.rewrite(*match.span(), right, f"in a case name, this word is abbreviated “{right}”")
