"""A model's review of a legal citation, with each error located in the citation's text."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice
from typing import Any, NamedTuple

from guardrail.io.resources import schema_validator
from guardrail.reading.json import json_span, load_json, member_spans
from guardrail.text.language import phrases
from guardrail.text.patterns import pattern
from guardrail.types.claims import Claim, Span
from guardrail.types.errors import LimitExceeded

_MAX_ERRORS = 500
_MAX_PLACES = 50
_MAX_DIFF_TOKENS = 1500
_TOKEN = pattern(r"(?s)\w+|.")
_RULE_NUMBER = pattern(rf"(?i)(?:(?:{phrases('reviews.before_rule_number')}|§)[\s_:]*+)*+(.*)")
_NO_RULE = pattern(rf"(?i){phrases('reviews.no_rule')}|[-–—]?")


class Edit(NamedTuple):
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class ReviewError:
    """One entry of `errors`."""

    fields: dict[str, Any]
    rule_ids: tuple[str, ...]
    places: tuple[int, ...]
    """Where in the citation `current` is meant; empty if it is not there."""
    edits: tuple[Edit, ...]
    """The least changes to the citation that make the fix."""


@dataclass(frozen=True)
class ModelReview:
    span: Span
    fields: dict[str, Any]
    field_spans: dict[str | int, Span]
    errors: dict[Span, ReviewError]
    """By their spans in the draft."""


def read_review(draft: str, citation: str) -> ModelReview:
    """Raise `ValueError` unless the draft is a review of the right shape."""
    start, end = json_span(draft)
    fields = load_json(draft[start:end])
    if isinstance(fields, dict) and isinstance(fields.get("errors"), list) and len(fields["errors"]) > _MAX_ERRORS:
        raise LimitExceeded(f"the review lists more than {_MAX_ERRORS} errors")
    if fault := next(iter(schema_validator("review").iter_errors(fields)), None):
        cause = (
            fault.message if fault.validator == "required" else f"expected {fault.validator} {fault.validator_value}"
        )
        raise ValueError(f"at {fault.json_path}: {cause}")
    field_spans = dict(member_spans(draft, start))
    changed = edits_between(citation, fields["corrected_version"] or citation)
    errors = {
        span: _locate(error, citation, changed)
        for (_, span), error in zip(member_spans(draft, field_spans["errors"][0]), fields["errors"], strict=True)
    }
    return ModelReview((start, end), fields, field_spans, errors)


def claim_of(draft: str, span: Span, error: ReviewError, known: Iterable[str]) -> Claim:
    return Claim(span, draft[span[0] : span[1]], tuple(name for name in error.rule_ids if name in known))


def edits_between(old: str, new: str, offset: int = 0) -> list[Edit]:
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    head = _count_alike(before, after)
    tail = _count_alike(before[head:][::-1], after[head:][::-1])
    offset += len("".join(before[:head]))
    before, after = before[head : len(before) - tail], after[head : len(after) - tail]
    if len(before) + len(after) > _MAX_DIFF_TOKENS:  # the matcher is quadratic
        return [Edit(offset, offset + len("".join(before)), "".join(after))]
    edits = []
    for action, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after, False).get_opcodes():
        end = offset + len("".join(before[old_start:old_end]))
        if action != "equal":
            edits.append(Edit(offset, end, "".join(after[new_start:new_end])))
        offset = end
    return edits


def _count_alike(before: list[str], after: list[str]) -> int:
    differing = (number for number, (old, new) in enumerate(zip(before, after, strict=False)) if old != new)
    return next(differing, min(len(before), len(after)))


def apply_edits(text: str, edits: Iterable[Edit], within: Span | None = None) -> str:
    """Of edits that overlap, the first is made. With `within`, return only what that span becomes."""
    position, stop = within or (0, len(text))
    first = position
    pieces: list[str] = []
    for edit in sorted(set(edits)):
        is_outside = (
            edit.start > stop
            or edit.end < first
            or (edit.start < edit.end and (edit.start == stop or edit.end == first))
        )
        if not is_outside and (edit.start >= position or not pieces):
            pieces += [text[position : edit.start], edit.text]
            position = edit.end
    return "".join(pieces) + text[position:stop]


def _locate(fields: dict[str, Any], citation: str, changed: list[Edit]) -> ReviewError:
    """Find an error's text. Where `current` stands more than once, the corrected version shows which is meant."""
    current = fields["current"]
    found = (
        [match.start() for match in islice(re.finditer(re.escape(current), citation), _MAX_PLACES)] if current else []
    )
    whole_words = [place for place in found if not _splits_word(citation, place, place + len(current))]
    found = whole_words or found
    fix = edits_between(current, fields["correct"]) if found else []

    def moved(place: int) -> list[Edit]:
        return [Edit(place + edit.start, place + edit.end, edit.text) for edit in fix]

    made = set(changed)
    starts = [edit.start for edit in changed]

    def is_changed(place: int) -> bool:
        nearest = bisect_right(starts, place + len(current))
        return nearest > 0 and place <= changed[nearest - 1].end

    places = [place for place in found if made.issuperset(moved(place))] or [*filter(is_changed, found)] or found[:1]
    rule_ids = (_rule_id("RB", fields.get("rb_rule")), _rule_id("BB", fields.get("bluebook_rule")))
    edits = tuple(edit for place in places for edit in moved(place))
    return ReviewError(fields, tuple(filter(None, rule_ids)), tuple(places), edits)


def _splits_word(text: str, start: int, end: int) -> bool:
    return any(index > 0 and len(pair := text[index - 1 : index + 1]) == 2 and pair.isalnum() for index in (start, end))


def _rule_id(book: str, number: object) -> str | None:
    written = "" if number is None else str(number).strip().rstrip(".")
    match = _RULE_NUMBER.fullmatch(written)
    return None if _NO_RULE.fullmatch(written) else f"{book}_{match[1] if match else written}"
