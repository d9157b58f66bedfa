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


def judge_initials(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    for docket in _DOCKET.finditer(passage.unquoted):
        end = docket.end()
        while (found := _INITIALS.match(passage.unquoted, end)) and (found[1] or found[2]) not in _NOT_INITIALS:
            end = found.end()
        if end > docket.end():
            yield passage.rewrite(docket.end(), end, "", "a docket number leaves out the judge’s initials")
