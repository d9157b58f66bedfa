"""`parenthetical-capital`."""

from __future__ import annotations

from collections.abc import Iterator

from guardrail._text.patterns import end_of, pattern
from guardrail.legal._passage import CitationText, Defect
from guardrail.legal._settings import LegalSettings

_LETTERS = pattern(r"[^\W\d_]*")


def parenthetical_capitals(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    for found in passage.parentheticals:
        if found.kind not in ("explanatory", "doubtful") or found.letter is None:
            continue
        start = passage.index_of(found.letter)
        letter = passage.unquoted[start : start + 1]
        is_attached = passage.before(passage.index_of(found.start), 1).isalpha()  # as in "plaintiff(S)"
        if letter != letter.lower() and not is_attached:
            is_doubtful = found.kind == "doubtful"
            message = "an explanatory parenthetical starts with a lowercase letter"
            yield Defect(
                start,
                end_of(_LETTERS, passage.text, start),
                message + ", unless this word is a name" * is_doubtful,
                passage.replace(start, start + 1, letter.lower()),
                is_doubtful,
            )
