"""The `review` profile: a JSON review of a legal citation. Each of its errors is a claim, which these rules check."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from guardrail._profiles import ProfileOptions, ProfileParts, prompt_of
from guardrail.engine.chain import Context
from guardrail.engine.gate import Contents, Gate, Substance
from guardrail.engine.output import Placed
from guardrail.engine.policy import Policy, Profile
from guardrail.engine.steps import Call, Steps
from guardrail.legal.model_review import Edit, ModelReview, ReviewError, apply_edits, claim_of, read_review
from guardrail.reading.fixed_sentences import plain
from guardrail.reading.json import member_spans
from guardrail.reading.parentheticals import MARKUP, Parenthetical, find_quotations
from guardrail.rules import parentheticals
from guardrail.rules.citations import empty_source, unknown_id
from guardrail.rules.quotes import is_quoted_from
from guardrail.text.language import phrases
from guardrail.text.patterns import pattern
from guardrail.text.text import Text
from guardrail.types.claims import Claim, Finding, Span, has_error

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


class ReviewGate(Gate):
    def __init__(self, policy: Policy, context: Context, is_stream: bool) -> None:
        super().__init__(policy.chain, context, strips=policy.strips, is_stream=is_stream, holds=True)
        self._refusal = policy.fixed_sentences.refusal_for(context.question)
        self._review: ModelReview | None = None

    def _read(self, text: str, ends_part: bool) -> Steps[None]:
        yield from ()  # JSON means nothing until it is whole

    def _conclude(self, has_tool_calls: bool) -> Steps[Substance]:
        draft = self.context.draft
        if has_tool_calls and not draft.strip():
            return "nothing"
        if len(draft) < 1000 and plain(draft).rstrip(".") == plain(self._refusal).rstrip("."):
            return "decline"
        try:
            review: ModelReview = yield Call(partial(read_review, draft, self.context.question))
        except ValueError as error:
            advice = "reply with one JSON object in the format asked for"
            self._block(
                Finding("invalid-json", "error", (0, len(draft)), f"this is not a valid review: {error}", advice)
            )
            return "nothing"
        self._review = self.context.notes[ModelReview] = review
        self._note((yield from self._chain.check_claims(self._claims(), self.context, first_only=True)))
        self._note(self._chain.grade(check_whole_review(review, self.context)))
        whole_text_findings = yield from self._chain.check_answer(self.context)
        self._note(whole_text_findings)
        if not self._has_error:
            return self._write(draft[review.span[0] : review.span[1]])
        # Dropping an error that could not be checked would declare the citation correct.
        if has_error(whole_text_findings) or any(finding.rule == "check-failed" for finding in self._findings):
            return "nothing"
        return self._write(json.dumps(self._recomputed(review), ensure_ascii=False))

    def _write(self, text: str) -> Substance:
        self._output.write(text)
        kept = [claim for claim in self._claims() if claim.span not in self.context.failed]
        places = member_spans(text, dict(member_spans(text, 0))["errors"][0])
        self._output.placed += [Placed(claim, *span) for claim, (_, span) in zip(kept, places, strict=True)]
        return "claims"

    def _recomputed(self, review: ModelReview) -> dict[str, object]:
        """The review without its failed errors. The notes are blanked, since they explained errors that are gone."""
        kept = [error for span, error in review.errors.items() if span not in self.context.failed]
        return {
            "is_correct": not kept,
            "overall_confidence": review.fields["overall_confidence"],
            "errors": [error.fields for error in kept],
            "corrected_version": apply_edits(self.context.question, (edit for error in kept for edit in error.edits)),
            "notes": "",
            "file_search_confirmation": "",
        }

    def _claims(self) -> list[Claim]:
        errors = self._review.errors if self._review else {}
        return [claim_of(self.context.draft, span, error, self.context.evidence) for span, error in errors.items()]

    def _contents(self, *, is_trimmed: bool) -> Contents:
        claims = self._claims()
        kept = [claim for claim in claims if claim.span not in self.context.failed]
        errors = self._review.errors.values() if self._review else ()
        return Contents(
            claims,
            [name for claim in (kept if is_trimmed else claims) for name in claim.cited_sources],
            [name for error in errors for name in error.rule_ids if name not in self.context.evidence],
        )


def build(options: ProfileOptions) -> ProfileParts:
    return ProfileParts(
        Profile("review", partial(prompt_of, "review", options.prompt), ReviewGate, is_prose=False), ERROR_RULES
    )
