"""`parenthetical-capital`."""

from __future__ import annotations

from collections.abc import Iterator

from guardrail.legal._passage import Fault, Passage
from guardrail.legal._settings import Settings
from guardrail.parsing._patterns import end_of, pattern

_LETTERS = pattern(r"[^\W\d_]*")


def parenthetical_capitals(passage: Passage, settings: Settings) -> Iterator[Fault]:
    for found in passage.parentheticals:
        if found.kind not in ("explanatory", "doubtful") or found.letter is None:
            continue
        start = passage.index_of(found.letter)
        letter = passage.unquoted[start : start + 1]
        is_attached = passage.before(passage.index_of(found.start), 1).isalpha()  # as in "plaintiff(S)"
        if letter != letter.lower() and not is_attached:
            is_doubtful = found.kind == "doubtful"
            message = "an explanatory parenthetical starts with a lowercase letter"
            yield Fault(
                start,
                end_of(_LETTERS, passage.text, start),
                message + ", unless this word is a name" * is_doubtful,
                passage.replace(start, start + 1, letter.lower()),
                is_doubtful,
            )
