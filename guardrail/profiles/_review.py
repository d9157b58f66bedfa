"""The `review` profile: a JSON review of a legal citation, checked against its text and the rules passed in."""

from __future__ import annotations

import json
from functools import partial

from guardrail._engine.chain import Context
from guardrail._engine.gate import Contents, Gate
from guardrail._engine.output import Placed
from guardrail._engine.policy import Policy, Profile
from guardrail._engine.steps import Call, Steps
from guardrail._engine.verdict import Substance
from guardrail._types.claims import Claim, Finding, has_error
from guardrail.parsing._json import member_spans
from guardrail.parsing._review import ModelReview, apply_edits, claim_of, read_review
from guardrail.parsing._stock import plain
from guardrail.profiles._recipe import Choices, Recipe, prompt_of
from guardrail.validators._review import ERROR_RULES, check_whole_review


class ReviewGate(Gate):
    def __init__(self, policy: Policy, context: Context, is_stream: bool) -> None:
        super().__init__(policy.chain, context, strips=policy.strips, is_stream=is_stream, holds=True)
        self._refusal = policy.stock.refusal_for(context.question)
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
        """The notes are blanked: they were written to explain errors that are now gone."""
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


def build(choices: Choices) -> Recipe:
    return Recipe(
        Profile("review", partial(prompt_of, "review", choices.prompt), ReviewGate, is_prose=False), ERROR_RULES
    )
