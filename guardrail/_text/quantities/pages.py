"""A page or section inside a range that the evidence gives, as 410 is in "731 F.3d 402, 409–11"."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import pairwise

from guardrail._text.language import phrases
from guardrail._text.patterns import pattern
from guardrail._text.quantities.quantity import Quantity
from guardrail._text.quantities.stock import Sighting, Wording

_PINPOINT = pattern(rf"{phrases('numerals.pinpoints')} \Z")
_AFTER_FIRST_PAGE = pattern(r"[\w.] \d+, \Z")
_REACH = 30


def is_cited_page(claimed: Quantity, claim: Wording, given: Callable[[], Iterable[Sighting]]) -> bool:
    if claimed.units or not claimed.amounts or not (claimed.label or _is_pinpoint(claimed, claim)):
        return False
    return any(
        _is_range_around(claimed.amounts[0], first, last, statement)
        and (first.label.startswith(claimed.label) if claimed.label else _opens_pinpoints(first, statement))
        for (first, statement, *_), (last, its_statement, *_) in pairwise(given())
        if statement is its_statement
    )


def _is_range_around(page: float, first: Quantity, last: Quantity, statement: Wording) -> bool:
    is_range = statement.text[first.end : last.start] in ("-", "–", "—") and not (last.units or last.is_count)
    return is_range and min(first.amounts, default=page) < page < max(last.amounts, default=page)


def _is_pinpoint(page: Quantity, statement: Wording) -> bool:
    return _PINPOINT.search(statement.text, max(0, page.left - _REACH), page.left) is not None


def _opens_pinpoints(first: Quantity, statement: Wording) -> bool:
    follows_first_page = _AFTER_FIRST_PAGE.search(statement.text, max(0, first.left - _REACH), first.left)
    return follows_first_page is not None or _is_pinpoint(first, statement)
