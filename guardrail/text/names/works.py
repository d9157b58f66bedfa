"""Sources that a claim names in words: "(Marlow, 2019)", "Okoro et al. (2017)", "(Source: Annual Report)"."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, partial

from guardrail.text.language import any_of, meanings
from guardrail.text.names.mention import (
    UPPER,
    Mention,
    SearchedText,
    either,
    folded_function_words,
    has_word,
    initials_of,
    is_spelled_out,
    listed_words,
    name_words,
    places_of,
)
from guardrail.text.patterns import FIRST_UNSPACED, UNSPACED, pattern
from guardrail.text.words import folded

_YEAR = r"(?:1[6-9]|20)\d\d"
_ANY_YEAR = pattern(rf"(?<!\d){_YEAR}(?!\d)")
_BRACKETED = pattern(r"[(（]([^()（）\n]{2,300})[)）]")
_NAME = rf"(?:[{UPPER}][^\W\d_]*+(?:['’-][^\W\d_]++)?|[{UNSPACED}]{{2,4}}?)"
_NEARBY = 150


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str], re.Pattern[str], re.Pattern[str]]:
    others = rf"\s?{either('naming.others')}\.?"
    joiner = rf"(?:,? (?:&|{either('naming.author_joiners')}) |, )"
    return (
        re.compile(
            rf"\s*+(?:[a-z.,]++ ){{0,3}}?({_NAME}(?:(?:{joiner}| ){_NAME}){{0,6}})"
            rf"({others})?[,，]?\s?({_YEAR})[a-z]?(?:[,:].*)?"
        ),
        re.compile(rf"(?<!\w)({_NAME}(?:{joiner}{_NAME}){{0,3}})(,?{others})?(?:['’]s)?[*_]* ?\Z"),
        re.compile(rf"(?i)[*_]*{either('naming.source_labels')}[*_]*\s?[:：]\s*(.+)"),
        re.compile(rf"(?<!\w)({_NAME}){others}(?![^\W\d_])"),
    )


def works_in(prose: str) -> Iterator[Mention]:
    ends = set()
    for bracket in _BRACKETED.finditer(prose) if "(" in prose or "（" in prose else ():
        inside = bracket[1]
        has_year = _ANY_YEAR.search(inside)
        if not (has_year or ":" in inside or "：" in inside):
            continue
        cited, narrated, labelled, _ = _patterns()
        if source := labelled.fullmatch(inside):
            if any(map(_distinctive, titles := re.split("[;；]", source[1]))):
                yield Mention(*bracket.span(), "source", partial(_has_titles, titles), False)
        elif has_year and has_year.start() == 0 and inside[4:5] in ",:abc":
            authors = narrated.search(prose, max(0, bracket.start() - 100), bracket.start())
            if authors and _is_narrated(authors, prose, bracket.end()) and (names := _authors(authors[1])):
                ends.add(authors.end(1))
                yield Mention(
                    authors.start(), bracket.end(), "reference", partial(_has_work, names, has_year[0]), False
                )
        elif has_year:
            for part in re.finditer("[^;；]+", inside):
                if (work := cited.fullmatch(part[0])) and _is_cited(work) and (names := _authors(work[1])):
                    start = bracket.start(1) + part.start()
                    ends.add(start + work.end(1))
                    yield Mention(
                        start + work.start(1),
                        start + work.end(3),
                        "reference",
                        partial(_has_work, names, work[3]),
                        False,
                    )
    if " al" in prose and any_of("naming.others").search(prose):
        for authors in _patterns()[3].finditer(prose):
            if authors.end(1) not in ends and authors[1] < FIRST_UNSPACED and (names := _authors(authors[1])):
                yield Mention(*authors.span(), "reference", partial(_has_work, names, ""), False)


def _is_cited(work: re.Match[str]) -> bool:
    """Whether a parenthesis cites a work. "(Windows Server 2019)" is a product, and "(Cal. 1990)" a court."""
    is_parted = bool(work[2]) or work.string[work.end(1)] in ",，"
    return is_parted or (work[1] < FIRST_UNSPACED and (" " not in work[1] or "&" in work[1]) and work[1].istitle())


def _is_narrated(authors: re.Match[str], prose: str, end: int) -> bool:
    """Whether a name before a year is an author's, as it is not in "Revenue (2023)" and "Vertigo (1958)"."""
    before, after = prose[max(0, authors.start() - 15) : authors.start()], prose[end : end + 30]
    is_attributed = any(found.end() == len(before) - 1 for found in any_of("naming.attributing").finditer(before))
    return bool(authors[2] or is_attributed or any_of("naming.reporting").search(" ".join(after.split()[:2])))


@cache
def _not_authors() -> frozenset[str]:
    months = {folded(month) for _, month, _ in meanings("calendar.months")}
    return listed_words("naming.not_authors") | months


def _authors(written: str) -> list[str]:
    names = [name for name in re.findall(r"[^\s,&]+", written) if len(name) > 1 and not name[0].islower()]
    if any(folded(name) in _not_authors() for name in names):
        return []
    skipped = folded_function_words() | listed_words("naming.attributing")
    return [name for name in names if name.isupper() or folded(name) not in skipped]


def _has_work(names: list[str], year: str, haystack: SearchedText) -> bool:
    text = haystack.folded
    for name in names:
        if name.isupper():
            if name not in haystack.text and not is_spelled_out(name, haystack.text):
                return False
        elif not all(has_word(word, text) for word in name_words(name) if len(word) > 1):
            return len(names) > 1 and "".join(each[0] for each in names) in haystack.text
    # The year may stand anywhere, unless the evidence gives these authors another.
    years = [_ANY_YEAR.findall(text, at, at + 20 * len(names) + 10) for at in places_of(name_words(names[0])[0], text)]
    return not year or any(year in found[:1] for found in years) or not _is_dated(names[0], haystack)


def _is_dated(name: str, haystack: SearchedText) -> bool:
    """Whether the evidence itself cites the name with a year."""
    word = re.escape(name_words(name)[0])
    return re.search(rf"{word}(?:[^()\d\n]{{0,30}}\(|(?: [a-z.&]+){{0,2}}, ){_YEAR}", haystack.folded) is not None


def _distinctive(title: str) -> list[str]:
    skipped = folded_function_words() | listed_words("naming.unnamed")
    title = re.sub(either("naming.unnamed"), " ", title) if title > FIRST_UNSPACED else title
    return [word for word in name_words(title) if word not in skipped and len(word) > 1]


def _has_titles(titles: list[str], haystack: SearchedText) -> bool:
    """Whether the evidence has the title. Each part between commas must stand together there."""
    return all(has_title(part, haystack) for title in titles for part in re.split(r"[,，>›]| [-–—] ", title))


def has_title(title: str, haystack: SearchedText) -> bool:
    if not (words := _distinctive(title)) or is_spelled_out(title.strip(" *_"), haystack.text):
        return True
    initials = initials_of(title)
    if len(initials) > 2 and initials in haystack.text:
        return True
    text = haystack.folded
    stems = [word.removesuffix("s") if len(word) > 4 else word for word in words]
    longest = max(stems, key=len)
    around = (text[max(0, at - _NEARBY) : at + _NEARBY] for at in places_of(longest, text))
    return "".join(words) in text or any(all(stem in nearby for stem in stems) for nearby in around)
