"""`parenthetical-capital` and `judge-initials`."""

from __future__ import annotations

from collections.abc import Iterator

from guardrail.legal.checks.signals import starts_sentence
from guardrail.legal.manual import form, listed
from guardrail.legal.passage import CitationText, Defect
from guardrail.legal.settings import LegalSettings
from guardrail.text.patterns import end_of, pattern

_LETTERS = pattern(r"[^\W\d_]*")
_JOINED_NAME, _RECORD, _SIGNAL = form("capitals.joined_name"), form("capitals.record"), form("capitals.signal")
_DOCKET = form("dockets.docket")
_INITIALS = pattern(r" ?\(((?:[A-Z]\.?){2,3}x?(?:[/-][A-Z]{2,3})?)\)|-([A-Z]{2,3})(?![\w.]\w|\w|-\d)")
_NOT_INITIALS = frozenset(listed("docket_words.not_initials"))


_LETTERED = form("dockets.lettered")
_DIVISIONS = frozenset(listed("docket_words.divisions"))
_FILED, _DISTRICT, _DECIDED = form("dockets.filed"), form("dockets.district"), form("dockets.decided")


def parenthetical_capitals(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    for found in passage.parentheticals:
        if found.kind not in ("explanatory", "doubtful") or found.letter is None:
            continue
        start = passage.index_of(found.letter)
        letter = passage.unquoted[start : start + 1]
        is_signal = _SIGNAL.match(passage.text, start) is not None
        # In court papers, a citation sentence may stand in parentheses, and keeps its capital there.
        if starts_sentence(passage, start) if is_signal else _RECORD.match(passage.text, start):
            continue
        if letter != letter.lower() and not _is_in_name(
            passage, passage.index_of(found.start), passage.index_of(found.end)
        ):
            is_in_prose = is_signal and not passage.clauses.is_citation(passage.index_of(found.start))
            is_doubtful = is_in_prose or found.kind == "doubtful" or _JOINED_NAME.match(passage.text, start) is not None
            message = "an explanatory parenthetical starts with a lowercase letter"
            yield Defect(
                start,
                end_of(_LETTERS, passage.text, start),
                message
                + (
                    ", unless it is a citation sentence"
                    if is_in_prose
                    else ", unless this word is a name" * is_doubtful
                ),
                passage.replace(start, start + 1, letter.lower()),
                is_doubtful,
            )


def _is_in_name(passage: CitationText, bracket: int, end: int) -> bool:
    """Whether the parenthetical is part of a word or a title, as in `plaintiff(S)`."""
    clauses = passage.clauses
    if passage.before(bracket, 1).isalpha() or (clauses.is_titled(bracket) and clauses.is_titled(bracket + 1)):
        return True
    cited = passage.authority_at(bracket)
    is_before_source = cited is not None and bracket < cited.name_end and cited.kind != "id"
    return is_before_source and clauses.prose_end(bracket, end, is_nested=True) is None


def judge_initials(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    """Check the initials in docket numbers.

    Letters after a hyphen may name a division or a kind of case, and only a district court puts a judge there.
    """
    text = passage.unquoted
    for docket in _DOCKET.finditer(text) if _LETTERED.search(text) else ():
        start = docket.end()
        while (found := _INITIALS.match(text, start)) and (found[1] or found[2]) in _DIVISIONS:
            start = found.end()
        end, is_hyphenated = start, text.startswith("-", start)
        while (found := _INITIALS.match(text, end)) and (found[1] or found[2]) not in _NOT_INITIALS | _DIVISIONS:
            end = found.end()
        if end == start or (is_hyphenated and _DECIDED.match(text, end) and not _DISTRICT.match(text, end)):
            continue
        message = "a docket number leaves out the judge’s initials"
        is_doubtful = is_hyphenated and start == docket.end() and not _FILED.match(docket[0])
        fault = passage.rewrite(start, end, "", message + ", but keeps a division’s letters" * is_doubtful)
        yield fault._replace(is_doubtful=is_doubtful)
