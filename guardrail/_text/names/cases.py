"""Cases: their parties, their reporters and their courts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from guardrail._text.language import any_of
from guardrail._text.names.courts import court_of_parenthesis, courts_in, has_court, state_names
from guardrail._text.names.mention import (
    UPPER,
    Haystack,
    Mention,
    either,
    folded_function_words,
    has_word,
    is_spelled_out,
    listed_words,
)
from guardrail._text.patterns import pattern
from guardrail._text.words import folded

_WORD = rf"(?:[{UPPER}]|\d[A-Z])[\w'’&.-]{{0,30}}+"
_REPORT = pattern(
    r"(?<![\w.,])\[?(\d{1,4})\]?\s((?:[A-Z][A-Za-z'’]{0,7}+\.?\s?){1,4}?)(\d(?:d|nd|rd|st|th))?,?\s(at\s)?(\d{1,8})(?!\w)"
)
_PINS_AND_COURT = pattern(r"(?:,\s?(?:[a-z]{1,2}\.?\s?)?\d[\d–-]{0,12})*+\s?\(([^()]{1,40})\)")
_PART = pattern(r"[^\s,*_-]+")
_POSSESSIVE = pattern(r"['’]s\Z")
_REACH = 150
_MOST_READ = 2_000


class CaseName(NamedTuple):
    start: int
    end: int
    parties: tuple[tuple[str, ...], ...]
    is_loose: bool = False


class Reported(NamedTuple):
    start: int
    end: int
    volume: str
    reporter: str
    page: str
    """Empty in a short form."""
    court: str
    parties: tuple[tuple[str, ...], ...]


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str], re.Pattern[str]]:
    party = rf"{_WORD}(?:,?\s(?:(?:&|{either('authorities.party_joiners')})\s){{0,2}}{_WORD}){{0,9}}"
    versus = rf"(?<=[\s*_])(?:{either('authorities.versus')}|({either('authorities.loosely_versus')}))"
    return (
        re.compile(rf"(?:{versus}|\b((?i:{either('authorities.matters')})))[*_]*\s[*_]*(?=(?:the\s)?({party}))"),
        re.compile(rf"(?<![\w'’&.-]){party}(?=(?:,? et al\.)?[*_]*,?\s?[*_]*(?:\(\d{{4}}\),? )?\Z)"),
        re.compile(r"(?<=[a-z]{4}\.)\s(?<!Corp\.\s)|,\s(?!(?:Inc|LLC|L\.|Ltd|N\.A|Co\b))"),
    )


def _party(written: str, *, is_first: bool) -> tuple[str, ...]:
    """Its telling words. The name ends at a comma or a sentence's end, which may look like an abbreviation's."""
    pieces = _patterns()[2].split(written)
    words = [_POSSESSIVE.sub("", word) for word in _PART.findall(pieces[-1] if is_first else pieces[0])]
    skipped = folded_function_words() | listed_words("authorities.signals") | listed_words("authorities.party_joiners")
    forms = listed_words("authorities.company_forms")
    telling = [word for word in words if word != "&" and (word.isupper() or _letters(word) not in skipped)]
    return tuple([word for word in telling if _letters(word) not in forms] or telling)


def _letters(word: str) -> str:
    return "".join(filter(str.isalnum, folded(word)))


def _name_before(text: str, end: int) -> re.Match[str] | None:
    return _patterns()[1].search(text, max(0, end - _REACH), end)


def case_names(text: str) -> list[CaseName]:
    names = []
    for found, _ in zip(_patterns()[0].finditer(text), range(_MOST_READ), strict=False):
        second = _party(found[3], is_first=False)
        if found[2] and second:
            names.append(CaseName(found.start(), found.end(3), (second,)))
        elif second and (before := _name_before(text, found.start())) and (first := _party(before[0], is_first=True)):
            start = text.rfind(first[0], before.start(), before.end())
            names.append(CaseName(start, found.end(3), (first, second), bool(found[1])))
    return names


def reports(text: str) -> list[Reported]:
    found, names = [], None
    for report in _REPORT.finditer(text):
        reporter = _letters(report[2])
        if reporter not in listed_words("authorities.reporters") and not (report[3] and "." in report[2]):
            continue
        if len(reporter) < 3 and not report[3] and "." not in report[2] and report[0][0] != "[":
            continue  # "5 A 10" is no citation
        names = {name.end: name for name in case_names(text)} if names is None else names
        before = _name_before(text, report.start())
        parties: tuple[tuple[str, ...], ...]
        parties = (_party(before[0], is_first=True),) if before and "," in text[before.end() : report.start()] else ()
        parties = names[before.end()].parties if before and before.end() in names else tuple(filter(None, parties))
        series = re.sub(r"\D", "", report[3] or "")
        court = _PINS_AND_COURT.match(text, report.end())
        page = "" if report[4] else report[5]
        end = report.start(4) if report[4] else report.end()
        found.append(
            Reported(
                report.start(),
                end,
                report[1],
                reporter + series,
                page,
                court_of_parenthesis(court[1]) if court else "",
                parties,
            )
        )
        if len(found) == _MOST_READ:
            break
    return found


def cases_in(prose: str) -> Iterator[Mention]:
    cited = reports(prose) if _REPORT.search(prose) else []
    is_legal = bool(cited) or any_of("authorities.legal").search(prose) is not None
    names = [name for name in case_names(prose) if is_legal or not name.is_loose]
    for name in names:
        yield Mention(name.start, name.end, "case", partial(_has_case, name.parties), False)
    for report in cited:
        yield Mention(report.start, report.end, "citation", partial(_has_report, report))
    courts = courts_in(prose)
    for start, end, court in courts:
        parties = names[0].parties if len(names) == len(courts) == 1 else ()
        yield Mention(start, end, "court", partial(_has_court_for, court, parties))


def _is_same_word(one: str, other: str) -> bool:
    """ "Atl." is "Atlantic", and "Dep't" is "Department"."""
    for short, long in ((one, other), (other, one)):
        letters, rest = _letters(short), iter(_letters(long))
        if letters.removesuffix("s") == _letters(long).removesuffix("s"):
            return True
        is_abbreviation = short.endswith(".") or "'" in short or "’" in short
        if is_abbreviation and letters[:1] == _letters(long)[:1] and all(letter in rest for letter in letters):
            return True
    return state_names().get(one) == other or state_names().get(other) == one


def _unmatched(ours: tuple[str, ...], theirs: tuple[str, ...]) -> list[str]:
    our_initials, their_initials = ("".join(_letters(word)[:1] for word in words) for words in (ours, theirs))
    if len(ours) > 1 and any(_letters(word).startswith(our_initials) and word.isupper() for word in theirs):
        return []
    return [
        word
        for word in ours
        if not any(_is_same_word(word, other) for other in theirs)
        and not (word.isupper() and len(_letters(word)) > 1 and _letters(word).removesuffix("a") in their_initials)
    ]


def _is_same_party(ours: tuple[str, ...], theirs: tuple[str, ...], haystack: Haystack) -> bool:
    """A word that the evidence's name lacks must be elsewhere in it, as the subject of a sentence may be."""
    missing = _unmatched(ours, theirs)
    return len(missing) < len(ours) and all(_is_mentioned(word, haystack) for word in missing)


def _is_mentioned(word: str, haystack: Haystack) -> bool:
    return has_word(folded(word).rstrip("."), haystack.folded) or is_spelled_out(word, haystack.text)


def _is_same_case(ours: tuple[tuple[str, ...], ...], theirs: tuple[tuple[str, ...], ...], haystack: Haystack) -> bool:
    if len(ours) == len(theirs) == 2:
        orders = (theirs, theirs[::-1])
        return any(all(_is_same_party(a, b, haystack) for a, b in zip(ours, order, strict=True)) for order in orders)
    return any(_is_same_party(one, other, haystack) for one in ours for other in theirs)


def _has_case(parties: tuple[tuple[str, ...], ...], haystack: Haystack) -> bool:
    known = haystack.read(case_names)
    if any(_is_same_case(parties, name.parties, haystack) for name in known):
        return True
    # An opinion may speak of its parties and never give its own name. A party of another case does not count.
    is_anothers = any(
        not _unmatched(ours, theirs)
        for ours in parties
        for name in known
        for theirs in name.parties
        if not name.is_loose
    )
    return not is_anothers and all(_is_mentioned(word, haystack) for party in parties for word in party)


def _has_report(ours: Reported, haystack: Haystack) -> bool:
    for theirs in haystack.read(reports):
        is_same_page = (
            ours.page == theirs.page or not ours.page or (not theirs.page and has_word(ours.page, haystack.folded))
        )
        if ours[2:4] != theirs[2:4] or not is_same_page or (ours.court and theirs.court and ours.court != theirs.court):
            continue
        if not (ours.parties and theirs.parties) or _is_same_case(ours.parties, theirs.parties, haystack):
            return True
        if len(ours.parties) == 2 and not _has_case(ours.parties, haystack):
            return True  # the invented name is the one fault
        if len(ours.parties) == 1 and not _names_another(ours.parties[0], haystack):
            return True
    return False


def _names_another(name: tuple[str, ...], haystack: Haystack) -> bool:
    """Whether the words before a short form are an invented name or another case's, and not just "Later,"."""
    if any(not _unmatched(name, party) for case in haystack.read(case_names) for party in case.parties):
        return True
    return not all(_is_mentioned(word, haystack) for word in name)


def _has_court_for(court: str, parties: tuple[tuple[str, ...], ...], haystack: Haystack) -> bool:
    cited = haystack.read(reports)
    reporters = {report.reporter.rstrip("0123456789") for report in cited}
    if not has_court(court, haystack, cited_in=reporters, cited_by={report.court for report in cited}):
        return False
    own = {each.court for each in cited if each.parties and parties and _is_same_case(parties, each.parties, haystack)}
    # The evidence has the court, but only in the citation of another case.
    others = sum(each.court == court for each in cited)
    mentions = sum(key == court for *_, key in haystack.read(courts_in))
    return court in own or not own - {""} or not 0 < others >= mentions
