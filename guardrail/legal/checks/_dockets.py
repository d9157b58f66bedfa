"""`judge-initials`."""

from __future__ import annotations

from collections.abc import Iterator

from guardrail._text.patterns import pattern
from guardrail.legal._manual import form, listed
from guardrail.legal._passage import CitationText, Defect
from guardrail.legal._settings import LegalSettings

_DOCKET = form("dockets.docket")
_INITIALS = pattern(r" ?\(((?:[A-Z]\.?){2,3}x?(?:[/-][A-Z]{2,3})?)\)|-([A-Z]{2,3})(?![\w.]\w|\w|-\d)")
_NOT_INITIALS = frozenset(listed("docket_words.not_initials"))


_LETTERED = form("dockets.lettered")
_DIVISIONS = frozenset(listed("docket_words.divisions"))
_FILED, _DISTRICT, _DECIDED = form("dockets.filed"), form("dockets.district"), form("dockets.decided")


def judge_initials(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    """Letters after a hyphen may name a division or a kind of case, and only a district court puts a judge there."""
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
