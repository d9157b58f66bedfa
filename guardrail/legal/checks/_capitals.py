"""`parenthetical-capital`."""

from __future__ import annotations

from collections.abc import Iterator

from guardrail._text.patterns import end_of, pattern
from guardrail.legal._manual import form
from guardrail.legal._passage import CitationText, Defect
from guardrail.legal._settings import LegalSettings

_LETTERS = pattern(r"[^\W\d_]*")
_JOINED_NAME = form("capitals.joined_name")


def parenthetical_capitals(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    for found in passage.parentheticals:
        if found.kind not in ("explanatory", "doubtful") or found.letter is None:
            continue
        start = passage.index_of(found.letter)
        letter = passage.unquoted[start : start + 1]
        if letter != letter.lower() and not _is_in_name(
            passage, passage.index_of(found.start), passage.index_of(found.end)
        ):
            is_doubtful = found.kind == "doubtful" or _JOINED_NAME.match(passage.text, start) is not None
            message = "an explanatory parenthetical starts with a lowercase letter"
            yield Defect(
                start,
                end_of(_LETTERS, passage.text, start),
                message + ", unless this word is a name" * is_doubtful,
                passage.replace(start, start + 1, letter.lower()),
                is_doubtful,
            )


def _is_in_name(passage: CitationText, bracket: int, end: int) -> bool:
    """As in `plaintiff(S)`, or in a title, which may be known by its type or by its place in a citation."""
    clauses = passage.clauses
    if passage.before(bracket, 1).isalpha() or (clauses.is_titled(bracket) and clauses.is_titled(bracket + 1)):
        return True
    cited = passage.authority_at(bracket)
    is_before_source = cited is not None and bracket < cited.name_end and cited.kind != "id"
    return is_before_source and clauses.prose_end(bracket, end, is_nested=True) is None
