"""Statutes and their sections: "42 U.S.C. § 1988(b)", "Art. 6 Abs. 1", "the Fair Housing Act"."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from guardrail._text.language import meanings
from guardrail._text.names.mention import Haystack, Mention, either, either_of, folded_function_words
from guardrail._text.names.works import has_title
from guardrail._text.patterns import pattern
from guardrail._text.quantities.reader import read_quantities

_NUMBER = r"(?:[LRD]\.?\s?)?\d++[a-zA-Z]{0,2}+(?:[.:]\d++[a-z]?|-\d++[a-z]?){0,3}+(?![a-zA-Z])"
_PART = pattern(r"\((\w{1,4})\)|(\d+)")
_RANGE = pattern(r"(\d{2,9})-(\d{2,9})")
_INSTRUMENT = pattern(r"(?:(?:19|20)\d\d/\d{1,4}|\d{1,4}/(?:19|20)\d\d)(?!/?\d)")
_MOST_IN_LIST = 20
_MOST_READ = 20_000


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
def _patterns() -> tuple[re.Pattern[str], ...]:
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
    first, further, of_code, numbered, _ = _patterns()
    found: list[Provision] = []
    for opening in first.finditer(text):
        listed = [(opening.start(), opening.end(), opening[4], opening[5])]
        is_plural = "§§" in opening[0] or opening[0][: opening.start(4) - opening.start()].rstrip(" .").endswith("s")
        while is_plural and len(listed) < _MOST_IN_LIST and (more := further.match(text, listed[-1][1])):
            listed.append((more.start(1), more.end(), more[1], more[2]))
        after = of_code.match(text, listed[-1][1])
        code = _codes().get(" ".join((opening[2] or (after[1] if after else "")).split()), "")
        for start, end, number, parts in listed:
            path = tuple(one or other for one, other in _PART.findall(parts))
            is_formal = bool(code or path or opening[3])
            for each in _numbers(number, listed[0][2], is_plural):
                found.append(Provision(start, end, each, path, code, opening[1] or "", is_formal))
        if len(found) > _MOST_READ:
            break
    for article in numbered.finditer(text) if not text.isascii() else ():
        values = [each.values[0] for each in read_quantities(f"{article[1]}个")]
        found += [Provision(*article.span(), value, (), "", "", True) for value in values[:1]]
    return found


def _numbers(number: str, first: str, is_plural: bool) -> list[str]:
    """ "§§ 1331-32" is two sections, and "§ 2-207" is one."""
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
    for law in _patterns()[4].finditer(prose):
        words = law[0].split()
        # The first word of a sentence has a capital whatever it is.
        while len(words) > 1 and (
            words[0].lower() in folded_function_words() or (words[1].islower() and law.start() < 3)
        ):
            words.pop(0)
        if len(words) > 1:
            yield Mention(prose.index(words[0], law.start()), law.end(), "law", partial(_has_law, words), False)


def _has_law(words: list[str], haystack: Haystack) -> bool:
    after_joiner = [index + 1 for index, word in enumerate(words[:-2]) if word.islower() or word.endswith(("'s", "’s"))]
    return any(has_title(" ".join(words[start:]), haystack) for start in (0, *after_joiner))


def _has_instrument(number: str, haystack: Haystack) -> bool:
    """By its number alone, since "Regulation 261/2004" is also "Verordnung (EG) Nr. 261/2004"."""
    return re.search(rf"(?<![\d/]){number}(?!\d)", haystack.text) is not None


def _has_provision(ours: Provision, haystack: Haystack) -> bool:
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


def _has_parts(parts: tuple[str, ...], haystack: Haystack) -> bool:
    """In the statute's own text, where they stand apart from any section's number."""
    subsection = either("authorities.subsections")
    return all(
        re.search(
            rf"(?m)(?:^|[\s*–—-])(?:\(\w{{1,4}}\)){{0,3}}\({part}\)|^\s{{0,8}}{part}[.)]\s|(?<![\d,]\s)(?i:{subsection})\s?{part}\b",
            haystack.text,
        )
        for part in map(re.escape, parts)
    )
