"""The review JSON (schemas/review.schema.json) that `review` returns, and its entries."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal, TypedDict

from guardrail.legal.model_review import Edit, edits_between
from guardrail.legal.settings import Book
from guardrail.text.patterns import pattern
from guardrail.types.claims import Span

_WORD_BEFORE, _WORD_AFTER = pattern(r"\S{0,30}\s?\Z"), pattern(r"\s?\S{0,30}")
_MAX_WORDS_AROUND = 25


class Entry(TypedDict):
    error_type: str
    description: str
    rb_rule: str | None
    bluebook_rule: str | None
    rule_source: Book | None
    rule_text_quote: str | None
    confidence: float
    current: str
    correct: str
    span: list[int] | None
    """The place of the change itself, which `current` surrounds; `None` if it is not in the text."""
    fix: str | None
    """What replaces `span`."""
    found_by: Literal["code", "model", "both"]


class Dropped(Entry):
    reason: str


class ModelCall(TypedDict):
    model: Literal["primary", "fallback"]
    name: str | None
    outcome: Literal["answered", "unusable", "unreachable"]
    detail: str


class Review(TypedDict):
    version: int
    is_correct: bool
    """Whether no error was found. It means little unless `complete`."""
    overall_confidence: float
    errors: list[Entry]
    corrected_version: str
    notes: str
    file_search_confirmation: str
    complete: bool
    """False if a check could not run, or a model was given and none answered."""
    answered_by: Literal["primary", "fallback"] | None
    warnings: list[Entry]
    """For a person to decide. They are not in `corrected_version`."""
    dropped: list[Dropped]
    attempts: list[ModelCall]


def span_of(entry: Entry) -> Span:
    start, end = entry["span"] or (0, 0)
    return start, end


def edits_for(entries: Iterable[Entry], text: str) -> Iterator[Edit]:
    """A model's fix is cut to its changes, so that italics for a title leave room for code's fixes inside it."""
    for entry in entries:
        (start, end), fix = span_of(entry), entry["fix"] or ""
        yield from (
            edits_between(text[start:end], fix, start) if entry["found_by"] == "model" else [Edit(start, end, fix)]
        )


def in_context(text: str, span: Span, fix: str) -> tuple[str, str]:
    """The span and its fix, with enough words around them to be read, and to be found only once."""
    start, end = span
    for words in range(_MAX_WORDS_AROUND):
        if words and text.find(text[start:end]) == start and text.find(text[start:end], start + 1) < 0:
            break
        before, after = _WORD_BEFORE.search(text, max(0, start - 31), start), _WORD_AFTER.match(text, end)
        start, end = before.start() if before else start, after.end() if after else end
    return text[start:end], text[start : span[0]] + fix + text[span[1] : end]
