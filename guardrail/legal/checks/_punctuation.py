"""`ellipsis`, `double-space`, `unbalanced-mark`, `final-period` and `placeholder`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from guardrail._text.patterns import pattern
from guardrail.legal._manual import form
from guardrail.legal._passage import HIDDEN, NBSP, CitationText, Defect
from guardrail.legal._settings import LegalSettings

_PLACEHOLDER, _NUMBERED = form("placeholders.any"), form("placeholders.numbered")
_DOTS = pattern(r"[.…](?:(?<=…)(?: ?[.…])*+|(?: ?\.){2,}+|(?: ?[.…])*?(?: ?…)(?: ?[.…])*+)")
_TWO_DOTS = pattern(r"\.(?<=[\w,] \.) ?\.(?= \w)")
_SPACES = pattern(r"  (?<=\S  ) ?(?=\S)")
_MARK = pattern(r"[()\[\]](?P<interval>(?<=[(\[])[-−]?[\d.]{1,4}, ?(?:[\d.]{1,3}|∞)[)\]])?")
_LIST_NUMBER = pattern(r"(?:\A|[\s:;])(?:\d\d?|[a-z]|[ivx]{2,4})\Z")
_ENDS_SENTENCE = pattern(r"[.?!…][”\"’'\s]*+\Z")
_DOUBLED_PERIOD = pattern(r"[\w)\]]\.\.\Z")
_MAX_UNBALANCED = 10
_NAMES = {"(": "parenthesis", ")": "parenthesis", "[": "bracket", "]": "bracket"}


def ellipses(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    text = passage.text
    for match in _TWO_DOTS.finditer(text):
        yield Defect(*match.span(), "an ellipsis is three periods", None)
    for match in _DOTS.finditer(text) if "…" in text or ".." in text or ". ." in text else ():
        start, end = match.span()
        before, after = text[start - 1 : start], text[end : end + 1]
        is_three = match[0].count(".") + 3 * match[0].count("…") == 3
        # A fourth period ends a sentence, so a capital follows it.
        is_too_long = before == " " and match[0].count(".") > 4 - text[end : end + 2].lstrip()[:1].islower()
        is_spaced = "…" not in match[0] and ".." not in match[0] and not is_too_long
        if after == "," and passage.unquoted[start] != HIDDEN:  # a series, as in 1, ..., n
            continue
        if (is_spaced and not after.isalnum() and not (is_three and before.isalnum())) or passage.is_in_title(start):
            continue
        message = "an ellipsis is three periods, with a space before, between and after them"
        # Against a word and before a capital, the first period may end a sentence, and then one is missing.
        may_end_sentence = before.isalnum() and not text[end : end + 2].lstrip()[:1].islower()
        if is_three and not may_end_sentence and passage.unquoted[start] == HIDDEN:
            lead, tail = before.isalnum() or before in tuple(",;:)]"), after.isalnum() or after in tuple("[(,;:")
            yield passage.rewrite(start, end, f"{' ' * lead}. . .{' ' * tail}", message)
        else:
            yield Defect(start, end, f"{message}; a sentence’s own period makes a fourth", None)


def double_spaces(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    if "|" in passage.text:  # a table is aligned with spaces
        return
    for match in _SPACES.finditer(passage.text):
        written = passage.plain[match.start() : match.end()]
        if not written.strip(f" {NBSP}"):
            yield passage.rewrite(*match.span(), NBSP if NBSP in written else " ", "one space is enough")


def unbalanced_marks(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    return islice(_unbalanced(passage), _MAX_UNBALANCED)


def _unbalanced(passage: CitationText) -> Iterator[Defect]:
    text = passage.unquoted
    quotations = [pair for pair in passage.pairs if pair.is_quotation]
    if not all(pair.is_closed for pair in quotations):
        return  # it hides the marks after it, and `straight-quote` reports it
    opened: dict[str, list[int]] = {"parenthesis": [], "bracket": []}
    for match in _MARK.finditer(passage.text):
        if match["interval"]:
            continue
        index, name = match.start(), _NAMES[match[0]]
        # In a quotation, brackets are the author's, but a parenthesis is the source's and may be cut off.
        if name == "parenthesis" and text[index] == HIDDEN:
            continue
        if match[0] in "([":
            opened[name].append(index)
        elif opened[name]:
            opened[name].pop()
        elif name == "bracket" or not _LIST_NUMBER.search(text, max(0, index - 5), index):
            yield Defect(index, index + 1, f"this {name} was never opened", None)
    for name, places in opened.items():
        yield from (Defect(index, index + 1, f"this {name} is never closed", None) for index in places)
    closers = {pair.end - 1 for pair in quotations}
    for place, mark in passage.marks:
        if mark == "”" and place not in closers:
            index = passage.index_of(place)
            if text[index] != HIDDEN and not text[index - 1 : index].isdigit():
                yield Defect(index, index + 1, "this quotation was never opened", None)


def final_period(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    """For a whole footnote, and no other passage."""
    plain = passage.plain.rstrip()
    end, tail = len(plain), plain[-12:]
    if _DOUBLED_PERIOD.search(tail):
        yield Defect(end - 1, end, "a footnote ends with one period", None)
    last_line = plain[plain.rfind("\n") + 1 :].lstrip()
    if not plain or _ENDS_SENTENCE.search(tail) or plain[-1] in f":|{HIDDEN}" or last_line.startswith((">", "```")):
        return
    if plain[-1] in ")]" and _ENDS_SENTENCE.search(tail[:-1]) and _is_bracketed_sentence(passage, end - 1):
        return
    start = passage.clauses.around(end - 1)[0]
    is_certain = (
        (plain[-1] in ")]" or plain[-1].isdigit())
        and passage.outline[end - 1] != HIDDEN
        and passage.clauses.is_citation(end - 1)
        and any(cited.end > start for cited in passage.authorities)
    )
    edits = passage.replace(end, end, ".") if is_certain else None
    yield Defect(end - 1, end, "a footnote ends with a period", edits)


def _is_bracketed_sentence(passage: CitationText, close: int) -> bool:
    opening = passage.outline.rfind("(" if passage.plain[close] == ")" else "[", 0, close)
    before = passage.plain[:opening].rstrip()
    is_in_citation = any(cited.start < len(before) <= cited.end for cited in passage.authorities)
    return not before or (_ENDS_SENTENCE.search(before[-12:]) is not None and not is_in_citation)


def placeholders(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    text = passage.unquoted
    for match in _PLACEHOLDER.finditer(text):
        is_twenty = match["numeral"] and _NUMBERED.search(text, max(0, match.start() - 20), match.start())
        if not is_twenty and not passage.is_in_title(match.start()):
            yield Defect(*match.span(), f"“{match[0]}” stands for something that is still to be filled in", None)
