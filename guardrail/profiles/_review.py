"""The `review` profile: a JSON review of a legal citation, checked against its text and the rules passed in."""

from __future__ import annotations

import json
from functools import partial

from guardrail._chain import has_error
from guardrail._claims import Claim, Finding
from guardrail._gate import Contents, Gate
from guardrail._result import Status
from guardrail._steps import Call, Steps
from guardrail.parsing._intent import plain
from guardrail.parsing._review import Review, apply_edits, claim_of, read_review
from guardrail.profiles import Profile
from guardrail.validators._review import ERROR_RULES, check_whole_review


class ReviewGate(Gate):
    _review: Review | None = None

    def _read(self, text: str, ends_part: bool) -> Steps[None]:
        yield from ()  # JSON means nothing until it is whole

    def _conclude(self, has_tool_calls: bool) -> Steps[Status]:
        draft = self.context.draft
        if has_tool_calls and not draft.strip():
            return "neutral"
        if len(draft) < 1000 and plain(draft).rstrip(".") == plain(self._options.refusal).rstrip("."):
            return "refused"
        try:
            review: Review = yield Call(partial(read_review, draft, self.context.question))
        except ValueError as error:
            advice = "reply with one JSON object in the format asked for"
            self._block(
                Finding("invalid-json", "error", (0, len(draft)), f"this is not a valid review: {error}", advice)
            )
            return "blocked"
        self._review = self.context.notes[Review] = review
        self._note((yield from self._chain.check_claims(self._claims(), self.context, first_only=True)))
        self._note(self._chain.grade(check_whole_review(review, self.context)))
        whole_text_findings = yield from self._chain.check_answer(self.context)
        self._note(whole_text_findings)
        if not self._has_error:
            self._cleared.append(draft[review.span[0] : review.span[1]])
            return "grounded"
        # Dropping an error that could not be checked would declare the citation correct.
        if has_error(whole_text_findings) or any(finding.rule == "check-failed" for finding in self.findings):
            return "blocked"
        self._cleared.append(json.dumps(self._recomputed(review), ensure_ascii=False))
        return "trimmed"

    def _recomputed(self, review: Review) -> dict[str, object]:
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

    def _contents(self) -> Contents:
        claims = self._claims()
        kept = [claim for claim in claims if claim.span not in self.context.failed]
        errors = self._review.errors.values() if self._review else ()
        return Contents(
            claims,
            [claim.span for claim in kept],
            [name for claim in (kept if self._status == "trimmed" else claims) for name in claim.cited_sources],
            [name for error in errors for name in error.rule_ids if name not in self.context.evidence],
        )


PROFILE = Profile("review", ReviewGate, lambda options: ERROR_RULES, is_prose=False)
