"""`month`."""

from __future__ import annotations

from collections.abc import Iterator

from guardrail.legal._manual import form, table
from guardrail.legal._passage import CitationText, Defect
from guardrail.legal._settings import LegalSettings

_MONTH, _IN_BRACKET, _IN_LINE = form("dates.month"), form("dates.in_bracket"), form("dates.in_line")
_IS_MONTH = form("dates.is_month")
_RIGHT = {name[:3]: short for name, short in table("month_abbreviations").items()}


def months(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    """Only in the date of a citation. A sentence and a title spell the month out."""
    for match in _MONTH.finditer(passage.unquoted):
        start, right = match.start(), _RIGHT.get(match["month"][:3])
        if (
            not right
            or match["month"] == right
            or not _IS_MONTH.fullmatch(match["month"])
            or passage.clauses.is_titled(start)
        ):
            continue
        before = passage.before(start, 120)
        bracket = _IN_BRACKET.search(before) if match["close"] in (")", ",") else None
        if not bracket and not _IN_LINE.search(before):
            continue
        place = start - len(bracket[0]) if bracket else start
        cited = passage.authority_at(place)
        if cited and cited.name_end <= place and (cited.locators or passage.clauses.is_citation(place)):
            yield passage.rewrite(*match.span(), right, f"in a citation, this month is written “{right}”")
