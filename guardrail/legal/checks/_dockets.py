"""`judge-initials`."""

from __future__ import annotations

from collections.abc import Iterator

from guardrail._text.patterns import pattern, word_set
from guardrail.legal._passage import CitationText, Defect
from guardrail.legal._settings import LegalSettings

_CASE_TYPE = r"(?i:civ|crim|cv|cr|mc|md|mj|bk|misc)"
_DOCKET = pattern(
    rf"(?=\d)(?<![\w:-])(?:\d{{1,2}}:)?\d{{2,4}}[- ]?{_CASE_TYPE}\.?[- ]?\d{{1,6}}\b"
    r"|(?=No)(?:(?<=, )|(?<=Action )|(?<=Case )|(?<=Civ\. )|(?<=Civil )|(?<=Crim\. )|(?<=Docket )|(?<![^\n]))"
    rf"Nos?\. ++(?:(?:{_CASE_TYPE}|C)\.?[- ]?)?(?:\d{{1,2}}:)?\d{{2,4}}[-–]\d{{1,6}}\b"
)
_INITIALS = pattern(r" ?\(((?:[A-Z]\.?){2,3}x?(?:[/-][A-Z]{2,3})?)\)|-([A-Z]{2,3})(?![\w.]\w|\w|-\d)")
_NOT_INITIALS = word_set("""
    CV CR CIV MC MD MJ MDL BK II III IV ADA ACA APA CAA CWA EPA ESA FAA FCA FCC FDA FTC INA IRS SEC DOJ FBI TRO U.S.
    D.C. N.Y. UK USA
""")


def judge_initials(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    for docket in _DOCKET.finditer(passage.unquoted):
        end = docket.end()
        while (found := _INITIALS.match(passage.unquoted, end)) and (found[1] or found[2]) not in _NOT_INITIALS:
            end = found.end()
        if end > docket.end():
            yield passage.rewrite(docket.end(), end, "", "a docket number leaves out the judge’s initials")
