"""The rules of the `review` profile. Each error of a review is a claim, and gets the first finding that applies."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from guardrail._engine.chain import Context
from guardrail._text.language import phrases
from guardrail._text.patterns import pattern
from guardrail._text.text import Text
from guardrail._types.claims import Claim, Finding, Span
from guardrail.parsing._parentheticals import Parenthetical
from guardrail.parsing._quotation_marks import MARKUP, find_quotations
from guardrail.parsing._review import Edit, ModelReview, ReviewError, apply_edits
from guardrail.validators import _parentheticals as parentheticals
from guardrail.validators._citations import empty_source, unknown_id
from guardrail.validators._quotes import is_quoted_from

_QUOTED_WORD = pattern(r"[^\W_]+|[§¶&%$]")
_ABOUT_CASE = pattern(phrases("reviews.letter_case"), re.IGNORECASE)
_ABOUT_PARENTHETICAL = pattern(phrases("reviews.parenthetical"), re.IGNORECASE)


@dataclass(frozen=True)
class _ErrorRule:
    rule: str
    find: Callable[[ReviewError, Claim, Context], Finding | None]
    is_quick = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        review: ModelReview = context.notes[ModelReview]
        finding = self.find(review.errors[claim.span], claim, context)
        return [finding] if finding else ()


def _no_change(error: ReviewError, claim: Claim, context: Context) -> Finding | None:
    if error.fields["current"] != error.fields["correct"]:
        return None
    return Finding("no-change", "error", claim.span, "the fix is the same as the current text", "drop this error")


def _span_not_found(error: ReviewError, claim: Claim, context: Context) -> Finding | None:
    if error.places:
        return None
    advice = "copy `current` from the citation exactly, or drop this error"
    return Finding("span-not-found", "error", claim.span, "`current` is not in the citation", advice)


def _misflagged(error: ReviewError, claim: Claim, context: Context) -> Finding | None:
    wronged = _recased_parenthetical(error.edits, context) or _called_wrong(error, context)
    return parentheticals.misflagged(claim.span, wronged.kind) if wronged else None


def _altered_quotation(error: ReviewError, claim: Claim, context: Context) -> Finding | None:
    if not _alters_quotation(error.edits, context):
        return None
    return Finding(
        "altered-quotation", "error", claim.span, "the fix changes quoted words", "leave the quotation alone"
    )


def _uncited(error: ReviewError, claim: Claim, context: Context) -> Finding | None:
    if error.rule_ids:
        return None
    advice = "give `rb_rule` or `bluebook_rule`, or drop this error"
    return Finding("uncited-claim", "error", claim.span, "this error names no rule", advice)


def _unknown_id(error: ReviewError, claim: Claim, context: Context) -> Finding | None:
    unknown = [name for name in error.rule_ids if name not in context.evidence]
    return unknown_id(claim.span, unknown, context) if unknown else None


def _empty_source(error: ReviewError, claim: Claim, context: Context) -> Finding | None:
    is_empty = claim.cited_sources and not context.sources_of(claim)
    return empty_source(claim.span, claim.cited_sources[0]) if is_empty else None


def _quote_not_found(error: ReviewError, claim: Claim, context: Context) -> Finding | None:
    quoted = error.fields.get("rule_text_quote") or ""
    texts = [f"{item.title or ''}\n{item.text}" for item in context.sources_of(claim)]
    if len(quoted.split()) < 3 or not texts or is_quoted_from(quoted, texts, context):
        return None
    message = "`rule_text_quote` is not in the rule that it names"
    return Finding("quote-not-found", "error", claim.span, message, "copy the rule's words exactly")


ERROR_RULES = (
    _ErrorRule("no-change", _no_change),
    _ErrorRule("span-not-found", _span_not_found),
    _ErrorRule(parentheticals.RULE, _misflagged),
    _ErrorRule("altered-quotation", _altered_quotation),
    _ErrorRule("uncited-claim", _uncited),
    _ErrorRule("unknown-id", _unknown_id),
    _ErrorRule("empty-source", _empty_source),
    _ErrorRule("quote-not-found", _quote_not_found),
)


def _recased_parenthetical(edits: Sequence[Edit], context: Context) -> Parenthetical | None:
    citation = context.question
    for parenthetical in parentheticals.parentheticals_of(context):
        letter = parenthetical.letter
        if parenthetical.keeps_capital and letter is not None and any(e.start <= letter < e.end for e in edits):
            span = (parenthetical.start, parenthetical.end)
            old, new = _first_letters(citation[slice(*span)]), _first_letters(apply_edits(citation, edits, span))
            if old.lower() == new.lower() and old[:1] != new[:1]:
                return parenthetical
    return None


def _first_letters(text: str) -> str:
    return "".join(filter(str.isalpha, MARKUP.sub("", text[:80])))[:2]


def _alters_quotation(edits: Sequence[Edit], context: Context) -> bool:
    citation = context.question
    return any(
        _quoted_words(apply_edits(citation, inside, (start, end))) != _quoted_words(citation[start:end])
        for start, end in context.once(find_quotations, citation)
        if (inside := [edit for edit in edits if edit.start <= end and edit.end >= start])
    )


def _quoted_words(text: str) -> list[str]:
    return _QUOTED_WORD.findall(MARKUP.sub("", text))


def _called_wrong(error: ReviewError, context: Context) -> Parenthetical | None:
    """An error about a parenthetical's capital that covers only protected ones, whatever fix it proposes."""
    if not (_ABOUT_CASE.search(error.fields["error_type"]) and _ABOUT_PARENTHETICAL.search(error.fields["error_type"])):
        return None
    covered = [
        parenthetical
        for parenthetical in parentheticals.parentheticals_of(context)
        for place in error.places
        if parenthetical.letter is not None and place <= parenthetical.letter < place + len(error.fields["current"])
    ]
    is_recased = any(context.question[e.start : e.end].lower() == e.text.lower() for e in error.edits)
    return covered[0] if covered and not is_recased and all(p.keeps_capital for p in covered) else None


def check_whole_review(review: ModelReview, context: Context) -> Iterator[Finding]:
    """Faults outside the errors. Where an error has failed, the verdict and corrected text are bound to be off too."""
    for name in ("notes", "file_search_confirmation"):
        for sentence in Text(review.fields.get(name) or "").sentences:
            if not context.failed and (wronged := parentheticals.wronged_in_prose(sentence.raw, context)):
                yield parentheticals.misflagged(review.field_spans[name], wronged.kind)
                break
    if context.failed:
        return
    if review.fields["is_correct"] == bool(review.errors):
        yield _inconsistent(review.field_spans["is_correct"], "`is_correct` does not follow from the errors")
    elif not _follows(review, context.question):
        message = "`corrected_version` is not the citation with the listed fixes"
        yield _inconsistent(review.field_spans["corrected_version"], message)


def _follows(review: ModelReview, citation: str) -> bool:
    given = (review.fields["corrected_version"] or "").strip()
    if not given:
        return not review.errors
    in_turn = citation
    for error in review.errors.values():
        in_turn = in_turn.replace(error.fields["current"], error.fields["correct"], 1)
    at_once = apply_edits(citation, (edit for error in review.errors.values() for edit in error.edits))
    # Fixing in turn settles overlapping errors, but only where each `current` has one place, which was checked.
    is_unambiguous = all(citation.count(error.fields["current"]) == 1 for error in review.errors.values())
    return given == at_once.strip() or (is_unambiguous and given == in_turn.strip())


def _inconsistent(span: Span, message: str) -> Finding:
    return Finding(
        "inconsistent-review", "error", span, message, "derive the verdict and corrected text from the errors"
    )
