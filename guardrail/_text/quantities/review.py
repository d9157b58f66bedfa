"""What stands behind each quantity in a claim: the evidence, a conversion, a sum, the user, or nothing."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain
from typing import Literal

from guardrail._text.language import any_of, phrases, words
from guardrail._text.patterns import pattern
from guardrail._text.quantities.claimed import is_checked, read_claim
from guardrail._text.quantities.copies import original_of
from guardrail._text.quantities.matching import is_rival, likeness, periods_in
from guardrail._text.quantities.ownership import is_theirs
from guardrail._text.quantities.pages import is_cited_page
from guardrail._text.quantities.quantity import Quantity
from guardrail._text.quantities.stock import Sighting, Stock, stock_of
from guardrail._text.quantities.subjects import own_words, rightful, stated_for_subject, subject_of
from guardrail._text.quantities.units import SHARE, TIME, TIMES
from guardrail._text.quantities.weekdays import wrong_weekday
from guardrail._text.quantities.working import (
    Equation,
    column_total,
    columns_in,
    equations_in,
    is_constant,
    overrides,
    steps_of,
)
from guardrail._text.text import text_of, topic_of
from guardrail._types.claims import Claim, Proof, Span
from guardrail._types.evidence import Evidence

_PERIOD = pattern(rf"([12]\d\d0){phrases('numerals.decade')}|(\d\d?){phrases('numerals.century')}")
_WORK_OF_A_COMPARISON = 2_000
_MOST_EXPLAINED = 12
_REFERRING = words("reading.referring")


@dataclass(slots=True)
class Standing:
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


def searchable(item: Evidence) -> str:
    return f"{item.text}\n\n{item.title}" if item.title else item.text


def proofs_for(claim: Claim, sources: Iterable[Evidence], user_words: str = "") -> list[Proof]:
    """The conversions and results in a claim that follow from these sources. Nothing is reported or stored."""
    review = Reckoning(claim, [stock_of(searchable(item)) for item in sources], stock_of(user_words))
    return [each.proof(claim.span[0]) for each in review.standings(tuple) if each.working]


class Reckoning:
    def __init__(
        self, claim: Claim, stocks: Sequence[Stock], user: Stock, spend: Callable[[int], None] = lambda work: None
    ) -> None:
        """`spend` is told of the work done, and may raise to end it."""
        self._claim = read_claim(claim)

        self._stocks, self._user, self._spend = stocks, user, spend

    def standings(self, earlier: Callable[[], Sequence[Standing]]) -> list[Standing]:
        """`earlier` gives the sound quantities of the claims before, and is called only if they are needed."""
        claim = self._claim
        standings = [self._in_evidence(each) for each in claim.quantities if is_checked(each, claim)]
        for standing in standings if claim.columns else ():
            standing.column = claim.columns[claim.quantities.index(standing.quantity)]
        open_ones = [each for each in standings if each.basis in ("missing", "misplaced")]
        for standing in open_ones:
            self._from_user(standing, standings)
        for standing in open_ones:
            if standing.basis == "missing" and not self._is_at_odds(standing.quantity):
                standing.basis = "unchecked"
        self._work_out(standings, cache(earlier))
        for standing in open_ones[:_MOST_EXPLAINED]:
            if standing.basis in ("worked out", "unchecked"):
                continue
            if original := original_of(standing.quantity, claim, self._stocks, self._user):
                standing.basis = "premise" if standing.basis == "user" else standing.basis
                standing.given, standing.is_changed_copy = original.written, True
            elif not standing.is_sound and standing.given is None and (rival := self._rival(standing.quantity)):
                standing.given = rival.written
        return standings

    def wrong_weekdays(self) -> list[Span]:
        found = (wrong_weekday(each, self._claim, lambda: self._sample) for each in self._claim.quantities)
        return [span for span in found if span]

    def _in_evidence(self, claimed: Quantity) -> Standing:
        claim, misplaced, other_way = self._claim, None, None
        written = claim.text[claimed.start : claimed.end].partition(" ")[0]
        copies = (found for stock in self._stocks for found in stock.with_text(written))
        for found in chain(copies, self._counted(stock.like(claimed) for stock in self._stocks)):
            if not (how := likeness(claimed, claim, found)):
                continue
            if other := self._stated_instead(claimed, found):
                misplaced = misplaced or other
                self._spend(100 * _WORK_OF_A_COMPARISON)
            elif how == "same":
                return Standing(claimed, "evidence")
            else:
                other_way = other_way or (how, found.quantity.written)
        if other_way:
            how, given = other_way
            return Standing(claimed, "evidence", given, given) if how == "converted" else Standing(claimed, "evidence")
        if misplaced:
            return Standing(claimed, "misplaced", given=misplaced.written)
        return Standing(claimed, "evidence" if self._is_implied(claimed) else "missing")

    def _stated_instead(self, claimed: Quantity, found: Sighting) -> Quantity | None:
        """The figure that the evidence gives for the claim's subject, if the one that was found is another's."""
        if other := rightful(claimed, self._claim, found):
            return other.quantity
        subject = subject_of(claimed, self._claim)
        shared = subject & topic_of(found.statement.text)
        if found.statement.header or shared == subject:
            return None
        other = stated_for_subject(claimed, self._claim, self._sample)
        if other and shared < subject & topic_of(other.statement.text) and _has_own_subject(found, subject):
            return other.quantity
        if 3 * len(shared) > 2 * len(subject):
            return None
        return original_of(claimed, self._claim, self._stocks, self._user, is_whole=True)

    def _counted(self, groups: Iterable[Iterable[Sighting]]) -> Iterator[Sighting]:
        for found in chain.from_iterable(groups):
            self._spend(_WORK_OF_A_COMPARISON)
            yield found

    def _has(self, value: str, accepts: Callable[[Quantity], bool] = lambda given: True) -> bool:
        return any(
            (value in given.values or value in given.parts) and accepts(given)
            for given, *_ in self._counted(stock.with_value(value) for stock in self._stocks)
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
            texts = (stock.text[:100_000] for stock in self._stocks)
            near = (
                t[max(0, m.start() - 25) : m.end() + 40] for t in texts for m in any_of("measures.nothing").finditer(t)
            )
            rival = self._rival(claimed)
            return not (rival and claimed.noun) and any(not subject.isdisjoint(topic_of(words)) for words in near)
        return is_cited_page(claimed, self._claim, lambda: self._counted([self._sample]))

    def _has_day(self, year: int | None, month: int, day: int) -> bool:
        """In pieces, as in "4 to 6 March" and a year elsewhere."""

        def is_the_day(given: Quantity) -> bool:
            if given.days:
                return any(other[1:] == (month, day) and None in (year, other.year) for other in given.days)
            return not given.units

        return self._has(str(day), is_the_day) and (year is None or self._has(str(year)))

    def _from_user(self, standing: Standing, standings: list[Standing]) -> None:
        claimed = standing.quantity
        said = [found for found in self._counted([self._user.like(claimed)]) if likeness(claimed, self._claim, found)]
        if not said:
            return
        is_contested = self._rival(claimed) is not None
        is_compared = any(each.basis == "evidence" and is_rival(claimed, each.quantity) for each in standings[:100])
        is_stated = not is_compared and stated_for_subject(claimed, self._claim, self._sample) is not None
        if any(
            is_theirs(
                claimed, self._claim, each, is_contested=is_contested, is_compared=is_compared, is_stated=is_stated
            )
            for each in said[-5:]
        ):
            standing.basis, standing.given = "user", None
        elif standing.basis == "missing" and self._is_at_odds(claimed):
            standing.basis = "premise"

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
        if any(claimed.units[0].size in set.union(*periods_in(stock.text[:8_000])) for stock in self._stocks):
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
    def _sample(self) -> list[Sighting]:
        return list(self._counted(stock.sample() for stock in self._stocks[:20]))

    def _rival(self, claimed: Quantity) -> Quantity | None:
        rivals = [given for given, *_ in self._counted([self._sample]) if is_rival(claimed, given)]
        same_digits = (given for given, *_ in self._sample if given.values == claimed.values and given.units)
        return next((given for given in rivals if given.values == claimed.values), None) or next(
            chain(rivals, same_digits if claimed.units else ()), None
        )

    def _work_out(self, standings: list[Standing], earlier: Callable[[], Sequence[Standing]]) -> None:
        """Settle the results that the answer shows the working for, here or in a claim before, and columns' totals."""
        for standing in [each for each in standings if each.basis in ("missing", "misplaced", "premise")]:
            claimed = standing.quantity
            repeated = (each.working for each in earlier() if each.working and _is_repeat(claimed, each.quantity))
            working = next(repeated, None) or column_total(
                claimed, self._claim, partial(self._columns, standing, earlier)
            )
            if working and (standing.basis != "misplaced" or self._claim.header):
                standing.basis, standing.working, standing.given = "worked out", working, None
        self._check_equations({each.quantity: each for each in standings})
        for standing in standings:
            same = (
                each
                for each in standings
                if each.basis == "worked out" and _is_repeat(standing.quantity, each.quantity)
            )
            if standing.basis in ("missing", "misplaced", "premise") and (result := next(same, None)):
                standing.basis, standing.working, standing.given = "worked out", result.working, None

    def _columns(self, total: Standing, earlier: Callable[[], Sequence[Standing]]) -> Iterator[Sequence[Quantity]]:
        if total.column is not None:
            yield [each.quantity for each in earlier() if each.column == total.column]
        yield from columns_in(self._sample)

    def _check_equations(self, standings: dict[Quantity, Standing]) -> None:
        steps: list[float] = []
        for equation in equations_in(self._claim):
            if (result := standings.get(equation.result)) is None:
                continue
            operands = [standings.get(each) or self._in_evidence(each) for each in equation.operands]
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
        return any(equation.written in stock.text for stock in self._stocks[:20])

    def _is_said(self, claimed: Quantity) -> bool:
        return any(likeness(claimed, self._claim, found) for found in self._counted([self._user.like(claimed)]))


def _has_own_subject(found: Sighting, claims_subject: frozenset[str]) -> bool:
    """Whether its sentence is about something else, and does not only go on from the one before, as "It" does."""
    opening = text_of(found.statement.text).words[:1]
    return _REFERRING.isdisjoint(opening) and bool(subject_of(found.quantity, found.statement) - claims_subject)


def _is_repeat(claimed: Quantity, result: Quantity) -> bool:
    is_same_period = claimed.period == result.period or not (claimed.period and result.period)
    return claimed.values == result.values and claimed.units == result.units and is_same_period
