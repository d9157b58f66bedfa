"""What edits to marked text do to its characters: which are retyped, and which only change their style."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from guardrail.legal.markup import STYLES, Styled
from guardrail.legal.model_review import Edit, apply_edits, edits_between


class Change(NamedTuple):
    start: int
    end: int
    """The characters that go, or that take another style."""
    characters: list[tuple[str, int]]
    """What stands there afterwards, each with its style."""
    is_formatting: bool


def changes_of(old: Styled, edits: Sequence[Edit]) -> list[Change]:
    new = Styled(apply_edits(old.raw, edits))
    changes: list[Change] = []
    for start, end, new_start, new_end, is_formatting in _differences(old, new, edits):
        characters = [(new.plain[index], new.styles[index] & STYLES) for index in range(new_start, new_end)]
        last = changes[-1] if changes and changes[-1].end == start else None
        if (
            last
            and last.is_formatting == is_formatting
            and (not is_formatting or last.characters[0][1] == characters[0][1])
        ):
            last.characters.extend(characters)
            changes[-1] = last._replace(end=end)
        else:
            changes.append(Change(start, end, characters, is_formatting))
    return changes


def _differences(old: Styled, new: Styled, edits: Sequence[Edit]) -> Iterator[tuple[int, int, int, int, bool]]:
    """Ranges of the old and new plain text. Comparing from edit to edit keeps each comparison small."""
    cuts, shift = [(0, 0)], 0
    for edit in sorted(edits):
        cuts.append((old.index_of(edit.start), new.index_of(edit.start + shift)))
        shift += len(edit.text) - (edit.end - edit.start)
        cuts.append((old.index_of(edit.end), new.index_of(edit.end + shift)))
    for (here, there), (end, new_end) in pairwise([*cuts, (len(old.plain), len(new.plain))]):
        for change in (*edits_between(old.plain[here:end], new.plain[there:new_end], here), Edit(end, end, "")):
            for index in range(here, change.start):
                if (old.styles[index] ^ new.styles[there]) & STYLES and old.plain[index] != "\n":
                    yield index, index + 1, there, there + 1, True
                there += 1
            if change.text or change.start < change.end:
                yield change.start, change.end, there, there + len(change.text), False
            here, there = change.end, there + len(change.text)
