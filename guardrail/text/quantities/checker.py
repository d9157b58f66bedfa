"""What stands behind each quantity in a claim: the evidence, a conversion, a sum, the user, or nothing."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from typing import Literal

from guardrail.text.language import any_of, phrases, words
from guardrail.text.patterns import pattern
from guardrail.text.quantities.claimed import is_checked, is_theirs, read_claim
from guardrail.text.quantities.conflicts import (
    conflicting_quantity,
    original_of,
    own_words,
    stated_for_subject,
    subject_of,
    wrong_weekday,
)
from guardrail.text.quantities.evidence import EvidenceQuantities, Occurrence, Sentence, quantities_of
from guardrail.text.quantities.matching import is_cited_page, is_rival, likeness, periods_in
from guardrail.text.quantities.quantity import SHARE, TIME, TIMES, Quantity
from guardrail.text.quantities.working import (
    Equation,
    column_total,
    columns_in,
    equations_in,
    is_constant,
    overrides,
    speaks_of_total,
    steps_of,
)
from guardrail.text.text import text_of, topic_of
from guardrail.types.caching import cached_property
from guardrail.types.claims import Claim, Proof, Span
from guardrail.types.evidence import Evidence

_PERIOD = pattern(rf"([12]\d\d0){phrases('numerals.decade')}|(\d\d?){phrases('numerals.century')}")
_WORK_OF_A_COMPARISON = 2_000
_MOST_EXPLAINED = 12
_MOST_SAMPLED = 20
_REFERRING = words("reading.referring")


@dataclass(slots=True)
class QuantityResult:
    quantity: Quantity
    basis: Literal["evidence", "worked out", "user", "unchecked", "missing", "misplaced", "premise", "miscalculated"]
    working: str = ""
    given: str | None = None
    """How the evidence writes it or, for a fault, what the evidence has in its place."""

    column: int | None = None
    """In a table of the answer."""
    is_changed_copy: bool = False
    """Whether the claim copies a sentence of the evidence, which has another figure in this one's place."""

    @property
    def is_sound(self) -> bool:
        return self.basis in ("evidence", "worked out", "user")

    def proof(self, offset: int) -> Proof:
        span = (offset + self.quantity.left, offset + self.quantity.right)
        return Proof(span, f"{self.working} = {self.quantity.written}", self.given)


def text_with_title(item: Evidence) -> str:
    return f"{item.text}\n\n{item.title}" if item.title else item.text


def proofs_for(claim: Claim, sources: Iterable[Evidence], user_words: str = "") -> list[Proof]:
    """The conversions and results in a claim that follow from these sources. Nothing is reported or stored."""
    sentence = read_claim(claim.prose, claim.antecedent)
    review = QuantityChecker(
        sentence, [quantities_of(text_with_title(item)) for item in sources], quantities_of(user_words)
    )
    return [each.proof(claim.span[0]) for each in review.results_for(tuple) if each.working]


class QuantityChecker:
    def __init__(
        self,
        claim: Sentence,
        sources: Sequence[EvidenceQuantities],
        user: EvidenceQuantities,
        spend: Callable[[int], None] = lambda work: None,
    ) -> None:
        """`spend` is told of the work done, and may raise to end it."""
        self._claim = claim

        self._sources, self._user, self._spend = sources, user, spend

    def results_for(self, earlier: Callable[[], Sequence[QuantityResult]]) -> list[QuantityResult]:
        """The result for each quantity of a claim.

        `earlier` gives the earlier claims' sound ones, if they are needed.
        """
        claim = self._claim
        results = [self._in_evidence(each) for each in claim.quantities if is_checked(each, claim)]
        for result in results if claim.columns else ():
            result.column = claim.columns[claim.quantities.index(result.quantity)]
        open_ones = [each for each in results if each.basis in ("missing", "misplaced")]
        for result in open_ones:
            self._from_user(result, results)
        for result in open_ones:
            if result.basis == "missing" and not self._is_at_odds(result.quantity):
                result.basis = "unchecked"
        self._work_out(results, cache(earlier))
        for result in open_ones[:_MOST_EXPLAINED]:
            if result.basis in ("worked out", "unchecked"):
                continue
            if original := original_of(result.quantity, claim, self._sources, self._user):
                result.basis = "premise" if result.basis == "user" else result.basis
                result.given, result.is_changed_copy = original.written, True
            elif not result.is_sound and result.given is None and (rival := self._rival(result.quantity)):
                result.given = rival.written
        return results

    def wrong_weekdays(self) -> list[Span]:
        found = (wrong_weekday(each, self._claim, lambda: self._sample) for each in self._claim.quantities)
        return [span for span in found if span]

    def _in_evidence(self, claimed: Quantity) -> QuantityResult:
        claim, misplaced, other_way = self._claim, None, None
        written = claim.text[claimed.start : claimed.end].partition(" ")[0]
        copies = (found for source in self._sources for found in source.with_text(written))
        for found in chain(copies, self._counted(source.like(claimed) for source in self._sources)):
            if not (how := likeness(claimed, claim, found)):
                continue
            if other := self._stated_instead(claimed, found):
                misplaced = misplaced or other
                self._spend(100 * _WORK_OF_A_COMPARISON)
            elif how == "same":
                return QuantityResult(claimed, "evidence")
            else:
                other_way = other_way or (how, found.quantity.written)
        if other_way:
            how, given = other_way
            return (
                QuantityResult(claimed, "evidence", given, given)
                if how == "converted"
                else QuantityResult(claimed, "evidence")
            )
        if misplaced:
            return QuantityResult(claimed, "misplaced", given=misplaced.written)
        return QuantityResult(claimed, "evidence" if self._is_implied(claimed) else "missing")

    def _stated_instead(self, claimed: Quantity, found: Occurrence) -> Quantity | None:
        """The figure that the evidence gives for the claim's subject, if the one that was found is another's."""
        # Each figure is compared with the claim's others, so a sentence of many hundreds must reach the limit of work.
        self._spend(100 * len(self._claim.quantities) ** 2)
        if other := conflicting_quantity(claimed, self._claim, found):
            return other.quantity
        subject = subject_of(claimed, self._claim)
        shared = subject & topic_of(found.statement.text)
        if found.statement.header or shared == subject:
            return None
        on_subject = self._counted(source.sample_on(subject) for source in self._sources[:_MOST_SAMPLED])
        other = stated_for_subject(claimed, self._claim, on_subject) if _has_own_subject(found, subject) else None
        if other and shared < subject & topic_of(other.statement.text):
            return other.quantity
        if 3 * len(shared) > 2 * len(subject):
            return None
        return original_of(claimed, self._claim, self._sources, self._user, is_whole=True)

    def _counted(self, groups: Iterable[Iterable[Occurrence]]) -> Iterator[Occurrence]:
        for found in chain.from_iterable(groups):
            self._spend(_WORK_OF_A_COMPARISON)
            yield found

    def _has(self, value: str, accepts: Callable[[Quantity], bool] = lambda given: True) -> bool:
        return any(
            (value in given.values or value in given.parts) and accepts(given)
            for given, *_ in self._counted(source.with_value(value) for source in self._sources)
        )

    def _is_implied(self, claimed: Quantity) -> bool:
        """Whether the evidence has it in pieces, or has a year of its decade, or says "none" for its zero."""
        if claimed.days:
            return any(self._has_day(day.year, day.month, day.day) for day in claimed.days)
        if claimed.parts and not (claimed.is_fraction and self._rival(claimed)):
            return all(self._has(part, lambda given: given.minutes is None) for part in claimed.parts)
        if period := _PERIOD.match(self._claim.text, claimed.start):
            first = int(period[1]) if period[1] else int(period[2]) * 100 - 100
            return any(self._has(str(year)) for year in range(max(first, 100), first + (10 if first % 100 else 100)))
        if claimed.values == ("0",):
            subject = topic_of(claimed.noun) or topic_of(self._claim.text)
            texts = (source.text[:100_000] for source in self._sources)
            near = (
                t[max(0, m.start() - 25) : m.end() + 40] for t in texts for m in any_of("measures.nothing").finditer(t)
            )
            rival = self._rival(claimed)
            return not (rival and claimed.noun) and any(not subject.isdisjoint(topic_of(words)) for words in near)
        return is_cited_page(claimed, self._claim, lambda: self._counted([self._sample]))

    def _has_day(self, year: int | None, month: int, day: int) -> bool:
        """Whether the evidence has the date in pieces, as in "4 to 6 March" and a year elsewhere."""

        def is_the_day(given: Quantity) -> bool:
            if given.days:
                return any(other[1:] == (month, day) and None in (year, other.year) for other in given.days)
            return not given.units

        return self._has(str(day), is_the_day) and (year is None or self._has(str(year)))

    def _from_user(self, result: QuantityResult, results: list[QuantityResult]) -> None:
        claimed = result.quantity
        said = [found for found in self._counted([self._user.like(claimed)]) if likeness(claimed, self._claim, found)]
        if not said:
            return
        is_contested = self._rival(claimed) is not None
        is_compared = any(each.basis == "evidence" and is_rival(claimed, each.quantity) for each in results[:100])
        is_stated = not is_compared and stated_for_subject(claimed, self._claim, self._sample) is not None
        if any(
            is_theirs(
                claimed, self._claim, each, is_contested=is_contested, is_compared=is_compared, is_stated=is_stated
            )
            for each in said[-5:]
        ):
            result.basis, result.given = "user", None
        elif result.basis == "missing" and self._is_at_odds(claimed):
            result.basis = "premise"

    def _is_at_odds(self, claimed: Quantity) -> bool:
        """Whether its absence is a fault. Writers use number words loosely, so those need the evidence against them."""
        if claimed.form in ("digits", "code") or (
            claimed.form == "time" and self._claim.text[claimed.start].isdecimal()
        ):
            return True
        kind = claimed.kind
        if claimed.form == "article" or (claimed.values == ("1",) and kind in (TIME, "")):
            return kind == TIME and not claimed.hedge and self._changes_length_of_time(claimed)
        if kind == TIMES and not claimed.rates and claimed.values == ("1",):
            return False
        if kind not in ("", TIMES, TIME, SHARE):
            return True
        return self._rival(claimed) is not None

    def _changes_length_of_time(self, claimed: Quantity) -> bool:
        """Whether "a month" stands where a sentence with the same words has another length of time."""
        said = topic_of(own_words(claimed, self._claim))
        if any(claimed.units[0].size in set.union(*periods_in(source.text[:8_000])) for source in self._sources):
            return claimed.form == "words" and self._has_close_rival(claimed, said)
        return self._has_close_rival(claimed, said)

    def _has_close_rival(self, claimed: Quantity, said: frozenset[str]) -> bool:
        for given, statement, *_ in self._sample:
            if given.units and given.units[0].kind == TIME and len(statement.quantities) <= 40:
                shared = said & topic_of(own_words(given, statement))
                if shared and 2 * len(shared) >= len(said):
                    return True
        return False

    @cached_property
    def _sample(self) -> list[Occurrence]:
        return list(self._counted(source.sample() for source in self._sources[:_MOST_SAMPLED]))

    def _rival(self, claimed: Quantity) -> Quantity | None:
        rivals = [given for given, *_ in self._counted([self._sample]) if is_rival(claimed, given)]
        same_digits = (given for given, *_ in self._sample if given.values == claimed.values and given.units)
        return next((given for given in rivals if given.values == claimed.values), None) or next(
            chain(rivals, same_digits if claimed.units else ()), None
        )

    def _work_out(self, results: list[QuantityResult], earlier: Callable[[], Sequence[QuantityResult]]) -> None:
        """Settle the results that the answer shows the working for, here or in a claim before, and columns' totals."""
        open_ones = [each for each in results if each.basis in ("missing", "misplaced", "premise")]
        is_total = bool(open_ones) and speaks_of_total(self._claim)
        for result in open_ones:
            claimed = result.quantity
            repeated = (each.working for each in earlier() if each.working and _is_repeat(claimed, each.quantity))
            working = next(repeated, None)
            if is_total and not working:
                working = column_total(claimed, partial(self._columns, result, earlier))
            if working and (result.basis != "misplaced" or self._claim.header):
                result.basis, result.working, result.given = "worked out", working, None
        self._check_equations({each.quantity: each for each in results})
        worked_out = [each for each in results if each.basis == "worked out"]
        for result in open_ones:
            same = (each for each in worked_out if _is_repeat(result.quantity, each.quantity))
            if result.basis in ("missing", "misplaced", "premise") and (worked := next(same, None)):
                result.basis, result.working, result.given = "worked out", worked.working, None

    def _columns(
        self, total: QuantityResult, earlier: Callable[[], Sequence[QuantityResult]]
    ) -> Iterator[Sequence[Quantity]]:
        if total.column is not None:
            yield [each.quantity for each in earlier() if each.column == total.column]
        yield from columns_in(self._sample)

    def _check_equations(self, results: dict[Quantity, QuantityResult]) -> None:
        steps: list[float] = []
        for equation in equations_in(self._claim):
            if (result := results.get(equation.result)) is None:
                continue
            operands = [results.get(each) or self._in_evidence(each) for each in equation.operands]
            for operand in [each for each in operands if not each.is_sound]:
                amount = operand.quantity.amounts[0]
                if is_constant(operand.quantity, equation) or any(math.isclose(amount, step) for step in steps):
                    operand.basis, operand.given = "evidence", None
                elif self._is_said(operand.quantity) and operand.basis != "premise":
                    operand.basis, operand.given = "user", None
            if not all(each.is_sound for each in operands):
                continue
            own_steps = steps_of(equation)
            steps += own_steps
            if equation.goes_on:
                continue
            if own_steps and result.basis != "evidence" and not overrides(equation, self._claim, self._sample):
                result.basis, result.working, result.given = "worked out", equation.written, None
            elif (
                not own_steps
                and result.basis in ("evidence", "user")
                and equation.has_sign
                and not self._is_copied(equation)
            ):
                result.basis, result.given = "miscalculated", None

    def _is_copied(self, equation: Equation) -> bool:
        return any(equation.written in source.text for source in self._sources[:_MOST_SAMPLED])

    def _is_said(self, claimed: Quantity) -> bool:
        return any(likeness(claimed, self._claim, found) for found in self._counted([self._user.like(claimed)]))


def _has_own_subject(found: Occurrence, claims_subject: frozenset[str]) -> bool:
    """Whether its sentence is about something else, and does not only go on from the one before, as "It" does."""
    opening = text_of(found.statement.text).words[:1]
    return _REFERRING.isdisjoint(opening) and bool(subject_of(found.quantity, found.statement) - claims_subject)


def _is_repeat(claimed: Quantity, result: Quantity) -> bool:
    is_same_period = claimed.period == result.period or not (claimed.period and result.period)
    return claimed.values == result.values and claimed.units == result.units and is_same_period
