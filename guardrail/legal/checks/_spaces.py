"""`breaking-space`."""

from __future__ import annotations

from collections.abc import Iterator
from re import Match, Pattern, escape, finditer

from guardrail._text.patterns import pattern
from guardrail.legal._manual import form, source
from guardrail.legal._passage import HIDDEN, NBSP, CitationText, Defect
from guardrail.legal._settings import LegalSettings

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
