"""`breaking-space`."""

from __future__ import annotations

from collections.abc import Iterator
from re import Match, Pattern, escape, finditer

from guardrail._text.patterns import pattern
from guardrail.legal._passage import HIDDEN, NBSP, CitationText, Defect
from guardrail.legal._settings import LegalSettings

_GAP = r"(?P<gap> ++)"
_NUMBER = r"(?=\d|[IVXLC]++\b(?![’'][a-z]))"
_NUMBER_OR_LETTER = r"(?=\d|(?:[IVXLC]++|[A-Z]{1,2})\b(?![’'][a-z]|\.[A-Z]\.))"
_SIGN = pattern(r"[§¶](?P<gap> *+)(?=\d|[IVXLC]++\b|[A-Z]{1,2}[-.]?\d)")
_LIST_ITEM = pattern(
    rf"(?<![^\s—])\((?:\d\d?|[a-z]|[ivx]{{2,4}})\){_GAP}(?!(?:and|or|of|through|to) \(|of\b)(?=[\w“\"‘'$\[§])"
)
_NOT_A_LIST = pattern(
    r"(?i)(?:\b(?:(?:sub)?(?:section|paragraph|clause|part|division)s?|items?|factors?|prongs?|one|two|three|four|five|six"
    r"|seven|eight|nine|ten|eleven|twelve|\w+teen|\w+[nrfx]ty|eighty)|[§¶] ?[\w.-]++(?: ?\(\w++\))*+"
    r"|\w\(\w{1,4}\)(?:,| and| or)?|\(\w{1,4}\)(?:,| and| or)?) \Z"
)
_VERSUS = pattern(rf"(?<=[\w.,’')\]] )vs?\.{_GAP}(?=[^\Wa-z_]|[$\[]|[a-z]{{1,3}}[ -]?[A-Z])")
_NOT_A_PARTY = pattern(r"(?:\b[a-z]{4,}+|[,;]) \Z")
_TIME = pattern(rf"(?<![\w.])(?:[01]?\d)(?::[0-5]\d){{0,2}}{_GAP}(?=[AP]M\b|[AaPp]\.[Mm]\.|[ap]m\b)")
_DATE = pattern(
    r"\b(?:(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\.|January|February|March|April|May|June|July|August"
    rf"|September|October|November|December){_GAP}(?=(?:[0-2]?\d|3[01])(?:st|nd|rd|th)?\b)"
)
_QUESTION = pattern(r"May +\d+ [a-z][^.?!\n]{0,200}\?")
_LABEL = pattern(
    rf"\b(?:Parts?|Figures?|Tables?|Propositions?|Exhibits?|Sections?|Articles?|Appendix|Exh?s?\.){_GAP}{_NUMBER_OR_LETTER}"
)
_LOWERCASE_LABEL = pattern(
    r"\b(?:(?:sub)?sections?|(?:foot)?[Nn]otes?|articles?|[Cc]lauses?|parts?|figures?|tables?|exhibits?|propositions?"
    rf"|(?:[Aa]rt|[Cc]l|[Ff]ig|[Tt]bl|[Pp]t|Prop)s?\.){_GAP}{_NUMBER}"
)
_PLAIN_ENGLISH = pattern(
    r"[a-z]++ ++I [a-z]|(?:note|exhibit|figure|table)s? ++\d++ (?!(?:and|to|through|above|below|of|for|at|in|on|is|was"
    r"|has|shows|discusses|supra|infra)\b)[a-z]"
)
_CROSS_REFERENCE = pattern(r"(?i)\b(?:supra|infra|see|in|accompanying|at) \Z")
_NUMBER_SIGN = pattern(rf"\b(?:Nos?|nos?)\.{_GAP}(?=[A-Z]{{0,5}}[-.]?\d)")
_REPLY = pattern(
    r"(?i)(?:\b(?:sa(?:id|ys?)|answer(?:ed|s| is| was)?|replied|vote[ds]?|yes or|resounding|simply)[:,]?|\?) [“\"]?\Z"
)
_NEW_SENTENCE = pattern(r"\d++ (?:U\.S\.|C\.F\.R\.|F\.|S\. ?Ct\.)")


def breaking_spaces(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    seen = set()
    for match in _places(passage.text, settings.labels):
        start, end = match.span("gap")
        # Adding a space would split a quoted word in two.
        is_quoted_word = start == end and passage.unquoted[start] == HIDDEN
        if passage.plain[start:end] not in (NBSP, "\u202f") and not is_quoted_word and start not in seen:
            seen.add(start)
            message = f"“{match[0].strip()}” is followed by a non-breaking space"
            yield Defect(start - (start == end), end, message, passage.replace(start, end, NBSP))


def _places(text: str, own_labels: tuple[str, ...]) -> Iterator[Match[str]]:
    def follows(context: Pattern[str], match: Match[str]) -> bool:
        return context.search(text, max(0, match.start() - 40), match.start()) is not None

    for always in (_SIGN, _TIME, _LABEL):
        yield from always.finditer(text)
    for label in own_labels:
        yield from finditer(rf"(?<!\w){escape(label)}{_GAP}{_NUMBER_OR_LETTER}", text)
    yield from (match for match in _LIST_ITEM.finditer(text) if not follows(_NOT_A_LIST, match))
    yield from (match for match in _VERSUS.finditer(text) if not follows(_NOT_A_PARTY, match))
    yield from (match for match in _DATE.finditer(text) if not _QUESTION.match(text, match.start()))
    for match in _LOWERCASE_LABEL.finditer(text):
        if not _PLAIN_ENGLISH.match(text, match.start()) or follows(_CROSS_REFERENCE, match):
            yield match
    for match in _NUMBER_SIGN.finditer(text):
        is_lowercase_word = match[0][0] == "n" and not text[max(0, match.start() - 2) : match.start()].startswith(
            (",", ".")
        )
        if not (is_lowercase_word or follows(_REPLY, match) or _NEW_SENTENCE.match(text, match.end())):
            yield match
