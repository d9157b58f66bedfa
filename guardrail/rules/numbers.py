"""`number-not-found`."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import partial

from guardrail.engine.chain import Context
from guardrail.text.names.finding import mentions_in
from guardrail.text.patterns import pattern
from guardrail.text.quantities.checker import QuantityChecker, QuantityResult, text_with_title
from guardrail.text.quantities.claimed import may_have_quantities, read_claim
from guardrail.text.quantities.evidence import quantities_of
from guardrail.types.claims import Claim, Doubt, Finding, Span, as_markers
from guardrail.types.evidence import Evidence

_CLAIMS_IN_REACH = 20
_DISPLAYED = pattern(r"(?i)\||\A(?:<th|\$\$|\\\[)")
_WORKING_OR_ROW = pattern(r"[=≈＝|×÷+−]| [x*/–-] ")
_COUNTING = pattern(r"\d|100?")
"""As in "Day 2", in exponents and in percentages."""


class NumberNotFound:
    rule = "number-not-found"
    yields_to = ("quote-not-found",)
    """A wrong number in a wrong quotation is one fault."""
    is_quick = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        if not claim.cited_sources:
            return () if claim.needs_citation or not _DISPLAYED.search(claim.text) else self._displayed(claim, context)
        if not may_have_quantities(claim.prose):
            return ()
        if not (sources := context.sources_of(claim)):
            return ()
        review, offset = _review(claim, sources, context), claim.span[0]
        findings: list[Finding] = [
            Doubt(
                self.rule, "error", (offset + start, offset + end), "that date is not on this weekday", "leave it out"
            )
            for start, end in review.wrong_weekdays()
        ]
        for result in review.results_for(partial(_sound_before, claim, sources, context)):
            if result.working:
                context.proofs.setdefault(claim.span, []).append(result.proof(claim.span[0]))
            elif result.basis not in ("evidence", "unchecked"):
                span = (claim.span[0] + result.quantity.start, claim.span[0] + result.quantity.end)
                if result.quantity.start not in context.once(_places_in_names, claim.prose):
                    findings.append(self._finding(result, span, claim))
        return findings

    def _displayed(self, claim: Claim, context: Context) -> list[Finding]:
        """Check a table's header or a formula. They need no marker, so their figures may come from any evidence."""
        sources, offset = [item for item in context.supplied.values() if item.text.strip()], claim.span[0]
        if not sources or not may_have_quantities(claim.prose):
            return []
        results = _review(claim, sources, context).results_for(partial(_sound_before, claim, sources, context))
        return [
            Doubt(
                self.rule,
                "error",
                (offset + quantity.start, offset + quantity.end),
                f"{quantity.written[:60]} is not in the evidence",
                "use the evidence's own figure",
            )
            for quantity in (each.quantity for each in results if each.basis == "missing")
            if quantity.units or not _COUNTING.fullmatch(quantity.written)
        ]

    def _finding(self, result: QuantityResult, span: Span, claim: Claim) -> Finding:
        written = result.quantity.written[:60]
        if result.basis == "user":
            return Finding(self.rule, "warning", span, f"{written} is from the question, not the evidence")
        cited = as_markers(claim.cited_sources)
        message = {
            "misplaced": f"{written} is in {cited}, but for something else",
            "miscalculated": f"{written} is not the result of the working beside it",
            "premise": f"{written} is stated as a fact, but is from the question and not in {cited}",
        }.get(result.basis, f"{written} is not in {cited}")
        advice = "use the evidence's own figure, cite the item that has it, or show the working"
        return (Finding if result.is_changed_copy else Doubt)(
            self.rule, "error", span, message, f"the evidence gives {result.given[:60]}" if result.given else advice
        )


def _review(claim: Claim, sources: Iterable[Evidence], context: Context) -> QuantityChecker:
    quantities = [
        context.once(quantities_of, context.once(text_with_title, item) if item.title else item.text)
        for item in sources
    ]
    context._count_search(len(quantities) * 2_000)
    sentence = context.once(read_claim, claim.prose, claim.antecedent)
    return QuantityChecker(sentence, quantities, context.once(quantities_of, context.user_words), context._count_search)


def _sound_before(claim: Claim, sources: list[Evidence], context: Context) -> list[QuantityResult]:
    """The quantities of the last few claims that stand on their own markers or on this claim's sources.

    They are reviewed anew, since those claims may not be checked yet, and that must not change this one's verdict.
    """
    claims = context._claims
    end = bisect_left(claims, claim.span[0], key=lambda each: each.span[0])
    sound: list[QuantityResult] = []
    names = tuple(item.id for item in sources)
    for index in range(max(0, end - _CLAIMS_IN_REACH), end):
        before = claims[index]
        if "|" in before.prose and not (before.needs_citation or before.markers):
            sound = [each for each in sound if each.working]  # another table begins
            continue
        if not (may_have_quantities(before.prose) and _WORKING_OR_ROW.search(before.prose)):
            continue
        key = (_sound_before, index, names, tuple(each.quantity.written for each in sound))
        if key not in context.notes:
            own = (context.supplied.get(name) for marker in before.markers for name in marker.known)
            items = {item.id: item for item in (*filter(None, own), *sources)}
            results = _review(before, items.values(), context).results_for(sound.copy)
            context.notes[key] = [each for each in results if each.is_sound]
        sound += context.notes[key]
    return sound


def _places_in_names(prose: str) -> set[int]:
    """The offsets inside phone numbers and legal citations, whose digits `name-not-found` checks."""
    return {place for each in mentions_in(prose) if each.settles_digits for place in range(each.start, each.end)}
