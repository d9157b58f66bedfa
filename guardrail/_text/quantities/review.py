"""What stands behind each quantity in a claim: the evidence, a conversion, a sum, the user, or nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Literal

from guardrail._text.language import phrases
from guardrail._text.patterns import pattern
from guardrail._text.quantities.claimed import is_checked, read_claim
from guardrail._text.quantities.copies import original_of
from guardrail._text.quantities.matching import is_rival, likeness, periods_in
from guardrail._text.quantities.operands import Operands, is_calendar_fact
from guardrail._text.quantities.ownership import is_theirs
from guardrail._text.quantities.pages import is_cited_page
from guardrail._text.quantities.quantity import Quantity
from guardrail._text.quantities.stock import Sighting, Stock, stock_of
from guardrail._text.quantities.subjects import own_words, rightful, topic_of
from guardrail._text.quantities.units import SHARE, TIME, TIMES
from guardrail._text.wordlists import any_of
from guardrail._types.claims import Claim, Proof
from guardrail._types.evidence import Evidence

_PERIOD = pattern(rf"([12]\d\d0){phrases('numerals.decade')}|(\d\d?){phrases('numerals.century')}")
_WORK_OF_A_COMPARISON = 2_000
_MOST_WORKED_OUT = 12


@dataclass(slots=True)
class Standing:
    quantity: Quantity
    basis: Literal["evidence", "worked out", "user", "unchecked", "missing", "misplaced", "premise"]
    working: str = ""
    given: str | None = None
    """How the evidence writes it or, for a fault, what the evidence has in its place."""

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
        self._antecedent = claim.antecedent
        self._stocks, self._user, self._spend = stocks, user, spend

    def standings(self, earlier: Callable[[], Sequence[Standing]]) -> list[Standing]:
        """`earlier` gives the sound quantities of the claims before, and is called only if they are needed."""
        standings = [self._in_evidence(each) for each in self._claim.quantities if is_checked(each, self._claim)]
        if not (open_ones := [each for each in standings if each.basis in ("missing", "misplaced")]):
            return standings
        for standing in open_ones:
            self._from_user(standing, standings)
        for standing in open_ones:
            if standing.basis == "missing" and not self._is_at_odds(standing.quantity):
                standing.basis = "unchecked"
        if open_ones := [each for each in open_ones if each.basis in ("missing", "misplaced", "premise")]:
            self._work_out(open_ones[:_MOST_WORKED_OUT], standings, earlier())
        for standing in open_ones[:_MOST_WORKED_OUT]:
            if not standing.is_sound and (
                original := original_of(standing.quantity, self._claim, self._stocks, self._user)
            ):
                standing.given, standing.is_changed_copy = original.written, True
        return standings

    def _in_evidence(self, claimed: Quantity) -> Standing:
        claim, misplaced, other_way = self._claim, None, None
        written = claim.text[claimed.start : claimed.end].partition(" ")[0]
        copies = (found for stock in self._stocks for found in stock.with_text(written))
        for found in chain(copies, self._counted(stock.like(claimed) for stock in self._stocks)):
            if not (how := likeness(claimed, claim, found)):
                continue
            if other := rightful(claimed, claim, found):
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
            return Standing(claimed, "misplaced", given=misplaced.quantity.written)
        return Standing(claimed, "evidence" if self._is_implied(claimed) else "missing")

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
        return is_cited_page(claimed, self._claim, lambda: self._counted([self._sample])) or is_calendar_fact(
            claimed, self._claim, self._stocks
        )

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
        if any(
            is_theirs(claimed, self._claim, each, is_contested=is_contested, is_compared=is_compared)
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

    def _work_out(self, open_ones: list[Standing], standings: list[Standing], earlier: Sequence[Standing]) -> None:
        claim = self._claim
        operands = Operands(
            claim, self._antecedent, self._stocks, self._user, [e.quantity for e in earlier], self._spend
        )
        tried_with: dict[int, int] = {}
        for standing in 2 * open_ones:  # a result may stand before what it follows from
            claimed = standing.quantity
            beside = [each.quantity for each in standings if each.is_sound]
            if standing.is_sound or tried_with.get(claimed.start) == len(beside):
                continue
            tried_with[claimed.start] = len(beside)
            repeated = (e.working for e in earlier if e.basis == "worked out" and _is_repeat(claimed, e.quantity))
            is_misplaced = standing.basis == "misplaced"
            if working := next(repeated, None) or operands.working_for(claimed, beside, only_beside=is_misplaced):
                standing.basis, standing.working, standing.given = "worked out", working, None
            elif standing.given is None and (rival := self._rival(claimed)):
                standing.given = rival.written


def _is_repeat(claimed: Quantity, result: Quantity) -> bool:
    is_same_period = claimed.period == result.period or not (claimed.period and result.period)
    return claimed.values == result.values and claimed.units == result.units and is_same_period
