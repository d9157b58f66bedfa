"""The rules on punctuation, quotation marks and spaces."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from re import Match, Pattern, escape, finditer

from guardrail.legal.manual import form, source
from guardrail.legal.passage import HIDDEN, NBSP, CitationText, Defect
from guardrail.legal.settings import LegalSettings
from guardrail.reading.parentheticals import opens
from guardrail.text.patterns import pattern
from guardrail.text.words import function_words

_PLACEHOLDER, _NUMBERED = form("placeholders.any"), form("placeholders.numbered")
_DOTS = pattern(r"[.…](?:(?<=…)(?: ?[.…])*+|(?: ?\.){2,}+|(?: ?[.…])*?(?: ?…)(?: ?[.…])*+)")
_TWO_DOTS = pattern(r"\.(?<=[\w,] \.) ?\.(?= \w)")
_OPENS_QUOTATION = pattern(r"(?:“|(?<![^\s(])\") ?\Z")
_CAPITALISED_WORD = pattern(r" ?\[?([A-Z]\]?[a-z]++)")
_SPACES = pattern(r"  (?<=\S  ) ?(?=\S)")
_MARK = pattern(r"[()\[\]](?P<interval>(?<=[(\[])[-−]?[\d.]{1,4}, ?(?:[\d.]{1,3}|∞)[)\]])?")
_LIST_NUMBER = pattern(r"(?:\A|[\s:;])(?:\d\d?|[a-z]|[ivx]{2,4})\Z")
_ENDS_SENTENCE = pattern(r"[.?!…][”\"’'\s]*+\Z")
_DOUBLED_PERIOD = pattern(r"[\w)\]]\.\.\Z")
_MAX_UNBALANCED = 10
_NAMES = {"(": "parenthesis", ")": "parenthesis", "[": "bracket", "]": "bracket"}
_SINGLE = pattern(r"['‘’\n]")
_ELISION = form("quotes.elision")
_SHORT_NUMBER = pattern(r"\d{2,3}\b(?![^'‘’\n]{0,80}\S['’](?!\w))")
_INCHES = pattern(r" ?\d{1,2}(?:\.\d{1,2}| ?\d/\d{1,2}|[½¼¾])?(?:[\"″]|'')|'")
_AFTER_LABEL = source("spaces.gap") + source("spaces.number_or_letter")
_SIGN = pattern(r"[§¶](?P<gap> *+)(?=\d|[IVXLC]++\b|[A-Z]{1,2}[-.]?\d)")
_LIST_ITEM = form("spaces.list_item")
_NOT_A_LIST = form("spaces.not_a_list")
_VERSUS = form("spaces.versus")
_NOT_A_PARTY = pattern(r"(?:\b[a-z]{4,}+|[,;]) \Z")
_TIME = form("spaces.time")
_DATE = form("spaces.date")
_QUESTION = form("spaces.question")
_LABEL = form("spaces.label")
_LOWERCASE_LABEL = form("spaces.lowercase_label")
_PLAIN_ENGLISH = form("spaces.plain_english")
_CROSS_REFERENCE = form("spaces.cross_reference")
_BEFORE_NUMBER, _LAST_WORD = form("spaces.before_number"), pattern(r"\b\w++\.?\Z")
_ABBREVIATED = form("spaces.abbreviated")
_NUMBER_SIGN = form("spaces.number_sign")
_REPLY = form("spaces.reply")
_NEW_SENTENCE = form("spaces.new_sentence")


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
        if passage.is_in_title(start):
            continue
        if passage.unquoted[start] == HIDDEN and (cause := _misplaced(text, start, end, is_three)):
            yield Defect(start, end, cause, None)
            continue
        if is_spaced and not after.isalnum() and not (is_three and before.isalnum()):
            continue
        message = "an ellipsis is three periods, with a space before, between and after them"
        # Before a capital, a sentence may have ended, and then a period is missing.
        following = text[end : end + 3].lstrip(" [")[:1]
        may_end_sentence = following.isupper() or (before.isalnum() and not following.islower())
        if is_three and not may_end_sentence and passage.unquoted[start] == HIDDEN:
            lead, tail = before.isalnum() or before in tuple(",;:)]"), after.isalnum() or after in tuple("[(,;:")
            yield passage.rewrite(start, end, f"{' ' * lead}. . .{' ' * tail}", message)
        else:
            yield Defect(start, end, f"{message}; a sentence’s own period makes a fourth", None)


def _misplaced(text: str, start: int, end: int, is_three: bool) -> str | None:
    """Why an ellipsis in a quotation is wrong however it is spaced."""
    if _OPENS_QUOTATION.search(text, max(0, start - 3), start):
        return "a quotation never opens with an ellipsis"
    if not is_three or text[max(0, start - 3) : start].rstrip().endswith(("?", "!")):
        return None
    if text[end : end + 1] in ("”", '"'):
        return "a quoted phrase ends with no ellipsis, and a quoted sentence with a fourth period"
    word = _CAPITALISED_WORD.match(text, end)
    if word and word[1].replace("]", "").lower() in function_words("en"):
        return "a sentence ends at this ellipsis, so its own period makes a fourth"
    return None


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
    """Check that a whole footnote ends with a period. Other passages need none."""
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


def straight_quotes(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    for place, mark in passage.marks if '"' in passage.text else ():
        if mark in "“”" and passage.text[(index := passage.index_of(place)) : index + 1] == '"':
            yield passage.rewrite(index, index + 1, mark, "quotation marks are curly")
    if "'" in passage.text or "‘" in passage.text:
        yield from _single_marks(passage)
    for pair in (pair for pair in passage.pairs if pair.is_quotation and not pair.is_closed):
        index = passage.index_of(pair.start)
        # A quotation of several paragraphs opens each of them and closes only the last.
        goes_on = passage.raw[pair.end : pair.end + 8].lstrip().startswith(("“", '"'))
        if not goes_on and passage.text[index] != HIDDEN:
            message = "this quotation is never closed, so the rest of its paragraph was treated as quoted"
            yield Defect(index, index + 1, message, None)


def _single_marks(passage: CitationText) -> Iterator[Defect]:
    text, is_open = passage.text, False
    for match in _SINGLE.finditer(text):
        index, mark = match.start(), match[0]
        if mark == "'":
            if _is_measure(text, index, is_open):
                continue
            is_elision = _ELISION.match(text, index + 1) or _SHORT_NUMBER.match(text, index + 1)
            mark = "‘" if opens(text, index) and not is_elision else "’"
            yield passage.rewrite(index, index + 1, mark, "apostrophes and quotation marks are curly")
        elif mark == "‘" and text[index + 1 : index + 2].isdigit() and _ELISION.match(text, index + 1):
            mark = "’"
            yield passage.rewrite(index, index + 1, mark, "the apostrophe in a shortened year faces left")
        if not text[index + 1 : index + 2].isalnum() or mark != "’":
            is_open = mark == "‘"


def _is_measure(text: str, index: int, is_in_quotation: bool) -> bool:
    before = text[max(0, index - 2) : index].removesuffix("'")[-1:]
    if not before.isnumeric() or text[index + 1 : index + 2].isalpha():
        return False
    return not is_in_quotation or _INCHES.match(text, index + 1) is not None


def breaking_spaces(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    seen = set()
    for match in _places(passage, settings.labels):
        start, end = match.span("gap")
        # Adding a space would split a quoted word in two.
        is_quoted_word = start == end and passage.unquoted[start] == HIDDEN
        if passage.plain[start:end] in (NBSP, "\u202f") or is_quoted_word or start in seen:
            continue
        cited = passage.authority_at(start)
        if not (
            cited
            and any(at.source_span[0] < start <= at.source_span[1] for at in cited.locators if cited.kind == "article")
        ):
            seen.add(start)
            message = f"“{match[0].strip()}” is followed by a non-breaking space"
            yield Defect(start - (start == end), end, message, passage.replace(start, end, NBSP))


def _places(passage: CitationText, own_labels: tuple[str, ...]) -> Iterator[Match[str]]:
    text = passage.text

    def follows(context: Pattern[str], match: Match[str]) -> bool:
        return context.search(text, max(0, match.start() - 40), match.start()) is not None

    for always in (_SIGN, _TIME):
        yield from always.finditer(text)
    for label in own_labels:
        yield from finditer(rf"(?<!\w){escape(label)}{_AFTER_LABEL}", text)
    yield from (match for match in _LIST_ITEM.finditer(text) if not follows(_NOT_A_LIST, match))
    yield from (match for match in _VERSUS.finditer(text) if not follows(_NOT_A_PARTY, match))
    for gap in _BEFORE_NUMBER.finditer(text):
        place = gap.start()
        if passage.plain[place : gap.end()] == NBSP or not (word := _LAST_WORD.search(text, max(0, place - 16), place)):
            continue
        start = word.start()
        if match := _LABEL.match(text, start):
            yield match
        elif match := _DATE.match(text, start):
            yield from [match] * (not _QUESTION.match(text, start))
        elif (match := _LOWERCASE_LABEL.match(text, start)) and not _ABBREVIATED.match(text, start):
            yield from [match] * (not _PLAIN_ENGLISH.match(text, start) or follows(_CROSS_REFERENCE, match))
    for match in _NUMBER_SIGN.finditer(text):
        is_lowercase_word = match[0][0] == "n" and not text[max(0, match.start() - 2) : match.start()].startswith(
            (",", ".")
        )
        if not (is_lowercase_word or follows(_REPLY, match) or _NEW_SENTENCE.match(text, match.end())):
            yield match
