"""The legal authorities that a claim names: cases with their reporters and courts, and statutes with their sections."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from guardrail.text.language import DEFAULT, any_of, by_language, meanings, pairs, phrases
from guardrail.text.names.mention import (
    UPPER,
    Mention,
    SearchedText,
    either,
    either_of,
    folded_function_words,
    has_word,
    is_spelled_out,
    listed_words,
)
from guardrail.text.names.works import has_title
from guardrail.text.patterns import pattern
from guardrail.text.quantities.reader import read_quantities
from guardrail.text.words import folded

_SUPREME = "supreme"
_MOST_CIRCUITS = 11
_WORD = rf"(?:[{UPPER}]|\d[A-Z])[\w'’&.-]{{0,30}}+"
_REPORT = pattern(
    r"(?<![\w.,])\[?(\d{1,4})\]?\s((?:[A-Z][A-Za-z'’]{0,7}+\.?\s?){1,4}?)(\d(?:d|nd|rd|st|th))?,?\s(at\s)?(\d{1,8})(?!\w)"
)
_PINS_AND_COURT = pattern(r"(?:,\s?(?:[a-z]{1,2}\.?\s?)?\d[\d–-]{0,12})*+\s?\(([^()]{1,40})\)")
_PARTY_WORD = pattern(r"[^\s,*_-]+")
_POSSESSIVE = pattern(r"['’]s\Z")
_REACH = 150
_MOST_CASES = 2_000
_NUMBER = r"(?:[LRD]\.?\s?)?\d++[a-zA-Z]{0,2}+(?:[.:]\d++[a-z]?|-\d++[a-z]?){0,3}+(?![a-zA-Z])"
_SUBSECTION = pattern(r"\((\w{1,4})\)|(\d+)")
_RANGE = pattern(r"(\d{2,9})-(\d{2,9})")
_INSTRUMENT = pattern(r"(?:(?:19|20)\d\d/\d{1,4}|\d{1,4}/(?:19|20)\d\d)(?!/?\d)")
_MOST_IN_LIST = 20
_MOST_SECTIONS = 20_000


@cache
def state_names() -> dict[str, str]:
    """The name of each US state, by its abbreviation."""
    return {short: name for _, name, short in meanings("authorities.states")}


@cache
def _keys() -> dict[str, str]:
    states = {spelling: short for short, name in state_names().items() for spelling in (short, name)}
    named = meanings("authorities.courts")
    directions = {name: letter for letter, name in pairs("authorities.directions").items()}
    return {_squashed(k): v for k, v in {**{phrase: key for _, phrase, key in named}, **states, **directions}.items()}


@cache
def _special_circuits() -> dict[str, str]:
    return {_squashed(phrase): key for _, phrase, key in meanings("authorities.special_circuits")}


def _squashed(name: str) -> str:
    return "".join(name.split())


@cache
def _pattern() -> re.Pattern[str]:
    short = (
        "(?:" + "|".join(re.escape(name).replace(r"\.", r"\.\s?").removesuffix(r"\s?") for name in state_names()) + ")"
    )
    state = either_of(set(state_names().values()))
    special = either_of({phrase for _, phrase, _ in meanings("authorities.special_circuits")})
    named = either_of({phrase for _, phrase, _ in meanings("authorities.courts")})
    directions = either_of(set(pairs("authorities.directions").values()))
    before, after = by_language("authorities.state_court")[DEFAULT].split("|")
    return re.compile(
        rf"(?<![A-Za-z\d.])(?:(?P<circuit>{special}|\d\d?(?:d|{phrases('marker_words.endings')})|[A-Z][a-z]{{3,7}})\s{either('authorities.circuit')}"
        rf"|(?:(?P<direction>{directions})\s)?{either('authorities.district')}\s(?P<state>{state})"
        rf"|(?:(?P<letter>[NSEWCM])\.\s?)?D\.\s?(?P<short>{short})"
        rf"|{before.replace('{state}', f'(?P<own>{state})')}|{after.replace('{state}', f'(?P<its>{state})')}"
        rf"|(?P<named>{named}))(?![A-Za-z])"
    )


def courts_in(text: str) -> list[tuple[int, int, str]]:
    """The start, end and key of each court that the text names. "9th Cir." and "the Ninth Circuit" have one key."""
    return [(*found.span(), key) for found in _pattern().finditer(text) if (key := _key(found))]


def _key(found: re.Match[str]) -> str:
    keys = _keys()
    if circuit := found["circuit"]:
        if special := _special_circuits().get(_squashed(circuit)):
            return f"circuit {special}"
        numbers = [each.values[0] for each in read_quantities(circuit) if each.amounts[:1] <= [_MOST_CIRCUITS]]
        return f"circuit {numbers[0]}" if numbers else ""
    if state := found["state"] or found["short"]:
        letter = found["letter"] or keys.get(found["direction"] or "", "")
        is_place = found["state"] and keys[_squashed(state)].startswith("D.")  # the District of Columbia
        return "" if is_place else f"district {letter.lower()} {keys[_squashed(state)]}"
    if state := found["own"] or found["its"]:
        return f"state {keys[_squashed(state)]}"
    return keys[_squashed(found["named"])]


def court_of_parenthesis(inside: str) -> str:
    """The key of the court in a citation's "(7th Cir. 1996)" or "(Cal. 1990)"."""
    if courts := courts_in(inside):
        return courts[0][2]
    name = _squashed(inside.rstrip("0123456789"))
    return f"state {name}" if name in state_names() else ""


def has_court(court: str, haystack: SearchedText, *, cited_in: set[str], cited_by: set[str]) -> bool:
    """Whether the evidence has the court.

    `cited_in` are the reporters of the evidence's citations, and `cited_by` their courts.
    """
    known = {key for *_, key in haystack.read(courts_in)} | cited_by - {""}
    if not cited_in.isdisjoint(listed_words("authorities.supreme_reporters")):
        known.add(_SUPREME)
    kind, _, place = court.partition(" ")
    if court in known:
        return True
    if kind == "district":
        state = place.partition(" ")[2]
        in_state = {key for key in known if key.startswith(kind) and key.endswith(f" {state}")}
        return (bool(in_state) and place.startswith(" ")) or (not known and state_names()[state] in haystack.text)
    if kind == "state":
        return (not known or _SUPREME in known) and state_names()[place] in haystack.text
    # An opinion may speak of its own court only as "this Court".
    return kind != "circuit" and (not known or (court == _SUPREME and any(key.startswith("state") for key in known)))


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
def _case_patterns() -> tuple[re.Pattern[str], re.Pattern[str], re.Pattern[str]]:
    party = rf"{_WORD}(?:,?\s(?:(?:&|{either('authorities.party_joiners')})\s){{0,2}}{_WORD}){{0,9}}"
    versus = rf"(?<=[\s*_])(?:{either('authorities.versus')}|({either('authorities.loosely_versus')}))"
    return (
        re.compile(rf"(?:{versus}|\b((?i:{either('authorities.matters')})))[*_]*\s[*_]*(?=(?:the\s)?({party}))"),
        re.compile(rf"(?<![\w'’&.-]){party}(?=(?:,? et al\.)?[*_]*,?\s?[*_]*(?:\(\d{{4}}\),? )?\Z)"),
        re.compile(r"(?<=[a-z]{4}\.)\s(?<!Corp\.\s)|,\s(?!(?:Inc|LLC|L\.|Ltd|N\.A|Co\b))"),
    )


def _party(written: str, *, is_first: bool) -> tuple[str, ...]:
    """The telling words of a party's name, which ends at a comma or at the end of a sentence."""
    pieces = _case_patterns()[2].split(written)
    words = [_POSSESSIVE.sub("", word) for word in _PARTY_WORD.findall(pieces[-1] if is_first else pieces[0])]
    skipped = folded_function_words() | listed_words("authorities.signals") | listed_words("authorities.party_joiners")
    forms = listed_words("authorities.company_forms")
    telling = [word for word in words if word != "&" and (word.isupper() or _letters(word) not in skipped)]
    return tuple([word for word in telling if _letters(word) not in forms] or telling)


def _letters(word: str) -> str:
    return "".join(filter(str.isalnum, folded(word)))


def _name_before(text: str, end: int) -> re.Match[str] | None:
    return _case_patterns()[1].search(text, max(0, end - _REACH), end)


def case_names(text: str) -> list[CaseName]:
    names = []
    for found, _ in zip(_case_patterns()[0].finditer(text), range(_MOST_CASES), strict=False):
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
        if len(found) == _MOST_CASES:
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
    """Whether one word abbreviates the other, as "Atl." does "Atlantic" and "Dep't" does "Department"."""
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


def _is_same_party(ours: tuple[str, ...], theirs: tuple[str, ...], haystack: SearchedText) -> bool:
    """Whether two names are one party's. A word that the evidence's name lacks must be elsewhere in the evidence."""
    missing = _unmatched(ours, theirs)
    return len(missing) < len(ours) and all(_is_mentioned(word, haystack) for word in missing)


def _is_mentioned(word: str, haystack: SearchedText) -> bool:
    return has_word(folded(word).rstrip("."), haystack.folded) or is_spelled_out(word, haystack.text)


def _is_same_case(
    ours: tuple[tuple[str, ...], ...], theirs: tuple[tuple[str, ...], ...], haystack: SearchedText
) -> bool:
    if len(ours) == len(theirs) == 2:
        orders = (theirs, theirs[::-1])
        return any(all(_is_same_party(a, b, haystack) for a, b in zip(ours, order, strict=True)) for order in orders)
    return any(_is_same_party(one, other, haystack) for one in ours for other in theirs)


def _has_case(parties: tuple[tuple[str, ...], ...], haystack: SearchedText) -> bool:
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


def _has_report(ours: Reported, haystack: SearchedText) -> bool:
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


def _names_another(name: tuple[str, ...], haystack: SearchedText) -> bool:
    """Whether the words before a short form are an invented name or another case's, and not just "Later,"."""
    if any(not _unmatched(name, party) for case in haystack.read(case_names) for party in case.parties):
        return True
    return not all(_is_mentioned(word, haystack) for word in name)


def _has_court_for(court: str, parties: tuple[tuple[str, ...], ...], haystack: SearchedText) -> bool:
    cited = haystack.read(reports)
    reporters = {report.reporter.rstrip("0123456789") for report in cited}
    if not has_court(court, haystack, cited_in=reporters, cited_by={report.court for report in cited}):
        return False
    own = {each.court for each in cited if each.parties and parties and _is_same_case(parties, each.parties, haystack)}
    # The evidence has the court, but only in the citation of another case.
    others = sum(each.court == court for each in cited)
    mentions = sum(key == court for *_, key in haystack.read(courts_in))
    return court in own or not own - {""} or not 0 < others >= mentions


class Provision(NamedTuple):
    start: int
    end: int
    number: str
    parts: tuple[str, ...]
    code: str
    title: str
    is_formal: bool
    """Written with a section sign, a code or subsections, and not just as "section 2"."""


@cache
def _codes() -> dict[str, str]:
    return {phrase: key for _, phrase, key in meanings("authorities.codes")}


@cache
def _statute_patterns() -> tuple[re.Pattern[str], ...]:
    code, word = either_of(set(_codes())), f"(?i:{either('authorities.sections')})"
    parts = rf"(?:\(\w{{1,4}}\)|,?\s(?i:{either('authorities.subsections')})\s?(?:\d++|\(\w{{1,4}}\))){{0,6}}+"
    joiner = rf"(?:\s?[–—]\s?|,?\s(?:&|{either('numerals.joiners')})\s|,\s)"
    return (
        re.compile(
            rf"(?:(?<!\w)(\d{{1,3}})\s({code})\s?(?:§§?\s?|{word}\s?)?|(§§?)\s?|(?<!\w){word}\s?)({_NUMBER})({parts})"
        ),
        re.compile(rf"{joiner}({_NUMBER})({parts})(?!\s{code}\s?[§\d])"),
        re.compile(rf",?\s(?:[a-z]{{1,5}}\s){{0,2}}({code})(?!\w)"),
        re.compile(
            rf"{either('authorities.numbered_before')}\s?([\d\u3007\u4e00-\u9fff]{{1,10}}?)\s?{either('authorities.numbered_after')}"
        ),
        re.compile(
            rf"(?<![\w'’])(?:[A-Z][\w'’-]{{1,30}}+\s(?:[a-z]{{2,4}}\s)??){{1,8}}{either('authorities.laws')}(?!\w)"
        ),
    )


def provisions(text: str) -> list[Provision]:
    first, further, of_code, numbered, _ = _statute_patterns()
    found: list[Provision] = []
    for opening in first.finditer(text):
        listed = [(opening.start(), opening.end(), opening[4], opening[5])]
        is_plural = "§§" in opening[0] or opening[0][: opening.start(4) - opening.start()].rstrip(" .").endswith("s")
        while is_plural and len(listed) < _MOST_IN_LIST and (more := further.match(text, listed[-1][1])):
            listed.append((more.start(1), more.end(), more[1], more[2]))
        after = of_code.match(text, listed[-1][1])
        code = _codes().get(" ".join((opening[2] or (after[1] if after else "")).split()), "")
        for start, end, number, parts in listed:
            path = tuple(one or other for one, other in _SUBSECTION.findall(parts))
            is_formal = bool(code or path or opening[3])
            for each in _numbers(number, listed[0][2], is_plural):
                found.append(Provision(start, end, each, path, code, opening[1] or "", is_formal))
        if len(found) > _MOST_SECTIONS:
            break
    for article in numbered.finditer(text) if not text.isascii() else ():
        values = [each.values[0] for each in read_quantities(f"{article[1]}个")]
        found += [Provision(*article.span(), value, (), "", "", True) for value in values[:1]]
    return found


def _numbers(number: str, first: str, is_plural: bool) -> list[str]:
    """The sections that a number stands for: "§§ 1331-32" is two, and "§ 2-207" is one."""
    if is_plural and (ends := _RANGE.fullmatch(number)):
        return [ends[1], ends[1][: -len(ends[2])] + ends[2]]
    if first.isdecimal() and number.isdecimal() and len(number) == 2 < len(first) and first[:-2] + number > first:
        return [first[:-2] + number]
    return [re.sub(r"\A[LRD]\.?\s?", "", number).lower()]


def statutes_in(prose: str) -> Iterator[Mention]:
    for provision in provisions(prose):
        if not provision.is_formal and (numbered := _INSTRUMENT.match(prose, provision.end - len(provision.number))):
            yield Mention(provision.start, numbered.end(), "law", partial(_has_instrument, numbered[0]), True)
        # "Section 2" may be the answer's or the prompt's own; the number rule sees to those.
        elif provision.is_formal or len(provision.number) > 2:
            yield Mention(
                provision.start, provision.end, "section", partial(_has_provision, provision), not provision.title
            )
    for law in _statute_patterns()[4].finditer(prose):
        words = law[0].split()
        # The first word of a sentence has a capital whatever it is.
        while len(words) > 1 and (
            words[0].lower() in folded_function_words() or (words[1].islower() and law.start() < 3)
        ):
            words.pop(0)
        if len(words) > 1:
            yield Mention(prose.index(words[0], law.start()), law.end(), "law", partial(_has_law, words), False)


def _has_law(words: list[str], haystack: SearchedText) -> bool:
    after_joiner = [index + 1 for index, word in enumerate(words[:-2]) if word.islower() or word.endswith(("'s", "’s"))]
    return any(has_title(" ".join(words[start:]), haystack) for start in (0, *after_joiner))


def _has_instrument(number: str, haystack: SearchedText) -> bool:
    """Whether the evidence has an instrument's number, as "Verordnung 261/2004" has "Regulation 261/2004"."""
    return re.search(rf"(?<![\d/]){number}(?!\d)", haystack.text) is not None


def _has_provision(ours: Provision, haystack: SearchedText) -> bool:
    alike = [each for each in haystack.read(provisions) if each.number == ours.number]
    if not alike:
        # A document's own sections are headed by their bare numbers, and an ID may hold one too.
        number = re.escape(ours.number)
        is_heading = re.search(rf"(?m)(?:^[#*\s]{{0,8}}|[a-z][-_/#.]?){number}(?![\d]|[.,]\d)", haystack.folded)
        return bool(is_heading) and _has_parts(ours.parts, haystack)
    for theirs in alike:
        if any(one and other and one != other for one, other in ((ours.code, theirs.code), (ours.title, theirs.title))):
            continue
        shared = min(len(ours.parts), len(theirs.parts))
        if _has_parts(ours.parts[shared if ours.parts[:shared] == theirs.parts[:shared] else 0 :], haystack):
            return True
    return False


def _has_parts(parts: tuple[str, ...], haystack: SearchedText) -> bool:
    """Whether a statute's own text has the subsections, which there stand apart from any section's number."""
    subsection = either("authorities.subsections")
    return all(
        re.search(
            rf"(?m)(?:^|[\s*–—-])(?:\(\w{{1,4}}\)){{0,3}}\({part}\)|^\s{{0,8}}{part}[.)]\s|(?<![\d,]\s)(?i:{subsection})\s?{part}\b",
            haystack.text,
        )
        for part in map(re.escape, parts)
    )
