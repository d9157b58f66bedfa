"""`straight-quote`."""

from __future__ import annotations

from collections.abc import Iterator

from guardrail._text.patterns import pattern
from guardrail.legal._manual import form
from guardrail.legal._passage import HIDDEN, CitationText, Defect
from guardrail.legal._settings import LegalSettings
from guardrail.parsing._quotation_marks import opens

_SINGLE = pattern(r"['‘’\n]")
_ELISION = form("quotes.elision")
_SHORT_NUMBER = pattern(r"\d{2,3}\b(?![^'‘’\n]{0,80}\S['’](?!\w))")
_INCHES = pattern(r" ?\d{1,2}(?:\.\d{1,2}| ?\d/\d{1,2}|[½¼¾])?(?:[\"″]|'')|'")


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
