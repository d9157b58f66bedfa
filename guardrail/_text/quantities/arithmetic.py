"""Results that follow from other quantities in a step or two, with units that work out.

Enough numbers can be combined into almost any other. So each way to a result has a cost, which is low for operands
that the user or the answer has named, and a result counts only if few of the figures near it come as cheaply.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from guardrail._text.quantities.matching import rounds_to, same_noun
from guardrail._text.quantities.quantity import Quantity
from guardrail._text.quantities.units import COUNT, SHARE, TEMPERATURE, TIME, TIMES, Unit, times_in

SUM, DIFFERENCE, AVERAGE = 1, 2, 4
"""What a claim's words may announce."""

_POINTS = "points"
_STEP = 1.0
_MOST_CHANCE = 0.04
_WORK_OF_A_TERM = 3_000


class Term(NamedTuple):
    value: float
    """In base units."""
    kind: str
    rates: tuple[Unit, ...]
    cost: float
    used: int
    """A bit for each operand."""
    working: tuple[str | Term, ...]
    noun: str = ""
    is_users: bool = False
    is_named: bool = False
    """Whether the user or the answer has named an operand."""
    needs: int = 0
    """The words that must announce it."""
    place: object = None
    """The sentence or row, if all its operands share one."""
    column: str = ""

    def __str__(self) -> str:
        nested = [
            f"({part})" if isinstance(part, Term) and len(part.working) > 1 else str(part) for part in self.working
        ]
        return "".join(nested)


def term_of(quantity: Quantity, cost: float, *, is_users: bool, is_named: bool, place: object) -> Term | None:
    if not quantity.amounts or quantity.days or quantity.label or quantity.form == "ordinal" or quantity.is_year:
        return None
    unit = quantity.units[0] if quantity.units else Unit(SHARE if quantity.is_fraction else COUNT)
    value = quantity.total or unit.size * quantity.amounts[0] * (-1 if quantity.sign < 0 else 1)
    rates = quantity.rates
    if quantity.implied_period and not quantity.period:
        rates += (quantity.implied_period,)
    kind = COUNT if unit.kind == TIMES else unit.kind
    if not 0 < abs(value) < 1e18:
        return None
    return Term(value, kind, rates, cost, 0, (quantity.written,), quantity.noun, is_users, is_named, 0, place)


def work_out(claimed: Quantity, operands: Sequence[Term], announced: int, spend: Callable[[int], None]) -> str | None:
    """The sum that gives the claimed quantity, if there is one that could hardly fit by chance."""
    target = _Target(claimed)
    terms = [term._replace(used=1 << index) for index, term in enumerate(operands)]
    if not claimed.amounts or not claimed.amounts[0]:
        return None
    first = [result for a, b in permutations(terms, 2) for result in _combine(a, b, None)]
    spend(len(terms) ** 2 * _WORK_OF_A_TERM)
    results = [
        *(term for term in terms if target.changes_period(term) or len(term.working) > 1),
        *first,
        *_totals(terms),
    ]
    if working := target.best_of(results, announced):
        return working
    spend(len(first) * len(terms) * _WORK_OF_A_TERM)
    for a in first:
        for b in terms:
            if not a.used & b.used:
                results += _combine(a, b, target.kinds)
                results += _combine(b, a, target.kinds)
    return target.best_of(results, announced)


def _combine(a: Term, b: Term, kinds: set[str] | None) -> Iterator[Term]:
    """With `kinds`, only results of those."""
    is_together = a.place is not None and a.place is b.place
    is_named, is_users = a.is_named or b.is_named, a.is_users or b.is_users
    are_plain = len(a.working) == len(b.working) == 1
    unprompted = 0 if is_named or is_together else SUM

    def result(value: float, kind: str, rates: tuple[Unit, ...], needs: int, *working: str | Term) -> Term:
        cost = a.cost + b.cost + _STEP - (0.5 if is_together else 0)
        place, needs = a.place if is_together else None, needs | a.needs | b.needs
        return Term(value, kind, rates, cost, a.used | b.used, working, a.noun, is_users, is_named, needs, place)

    if kinds is None or a.kind in kinds:
        if a.kind == b.kind and (rates := _shared_rates(a, b)) is not None:
            # What the user pays is a sum whether or not the answer says so.
            is_bill = is_users and a.kind.startswith("money")
            if a.used < b.used and (a.kind != COUNT or is_together or is_named or same_noun(a.noun, b.noun)):
                yield result(a.value + b.value, a.kind, rates, 0 if is_bill else SUM, a, " + ", b)
                if are_plain:
                    yield result((a.value + b.value) / 2, a.kind, rates, AVERAGE, "(", a, " + ", b, ") ÷ 2")
            if a.value > b.value:
                yield result(a.value - b.value, a.kind, rates, 0 if is_bill else DIFFERENCE, a, " − ", b)
        if b.kind == SHARE and a.kind not in (SHARE, TEMPERATURE):
            yield result(a.value * b.value, a.kind, a.rates + b.rates, unprompted, b, " × ", a)
            yield result(a.value * (1 + b.value), a.kind, a.rates, 0 if is_users else SUM, a, " + ", b)
            if b.value < 1:
                yield result(a.value * (1 - b.value), a.kind, a.rates, 0 if is_users else DIFFERENCE, a, " − ", b)
        elif a.kind != TEMPERATURE:
            if product := _product(a, b):
                yield result(product[0], a.kind, product[1], unprompted, b, " × ", a)
            if (
                b.kind in (COUNT, TIME)
                and a.kind not in (b.kind, SHARE)
                and b.value > 1
                and (b.is_named or is_together)
            ):
                if b.kind == COUNT:
                    rates = tuple(rate for rate in a.rates if rate not in b.rates)
                    yield result(a.value / b.value, a.kind, (*rates, Unit(COUNT)), 0, a, " ÷ ", b)
                elif not a.rates:
                    yield result(a.value, a.kind, (Unit(TIME, b.value),), 0, a, " ÷ ", b)
    if a.kind == b.kind != TEMPERATURE and b.value > 0:
        rate = next((rate for rate in b.rates if rate not in a.rates), None)
        if rate and (kinds is None or rate.kind in kinds):
            yield result(a.value / b.value * rate.size, rate.kind, (), unprompted, a, " ÷ ", b)
        if kinds is not None and not are_plain and not kinds & {SHARE, TIMES, COUNT}:
            return
        if a.kind == SHARE:
            yield result(abs(a.value - b.value), _POINTS, (), 0, a, " − ", b)
        elif _shared_rates(a, b) is not None:
            is_part = a.value < b.value
            yield result(a.value / b.value, SHARE if is_part else TIMES, (), 0, a, " ÷ ", b)
            if not (is_part or rate) and a.kind not in (COUNT, TIME) and is_named and a.value % b.value == 0:
                yield result(a.value / b.value, COUNT, (), 0, a, " ÷ ", b)
            if are_plain:
                change = abs(a.value - b.value) / b.value
                yield result(change, SHARE, (), DIFFERENCE, "(", a, " − ", b, ") ÷ ", b)


def _shared_rates(a: Term, b: Term) -> tuple[Unit, ...] | None:
    """None where they cannot be added: a price per mile and a fee, or a monthly and a yearly amount."""
    if not a.rates and not b.rates:
        return ()
    ours, theirs = ({(rate.kind, rate.size) for rate in term.rates if rate.kind != COUNT} for term in (a, b))
    if ours == theirs or (not (ours and theirs) and all(kind == TIME for kind, _ in ours | theirs)):
        return max(a.rates, b.rates, key=len)
    return None


def _product(a: Term, b: Term) -> tuple[float, tuple[Unit, ...]] | None:
    """`a` for each of `b`: its value, and the rates that are left."""
    for rate in a.rates:
        if rate.kind == b.kind:
            if b.value == rate.size:
                return None  # it would only drop the rate, and so let any other period through
            rest = tuple(other for other in a.rates if other is not rate) + b.rates
            return a.value * (times_in(b.value, rate.size) if rate.kind == TIME else b.value / rate.size), rest
    is_counted = b.kind == COUNT and b.value > 1 and b.value % 1 == 0 and (b.is_named or a.place is b.place is not None)
    if is_counted and a.kind != COUNT and all(rate.kind == TIME for rate in a.rates):
        return a.value * b.value, a.rates or b.rates
    return None


def _totals(terms: list[Term]) -> Iterator[Term]:
    """All the amounts of one sentence or column, or all that the answer has named."""
    groups: dict[object, list[Term]] = {}
    for term in terms:
        groups.setdefault((term.kind, None if term.is_named else id(term.place)), []).append(term)
        if term.column:
            groups.setdefault((term.kind, term.column), []).append(term)
    for group in groups.values():
        if len(group) > 2:
            working = tuple(part for term in group for part in (" + ", term))[1:]
            total = sum(term.value for term in group)
            yield Term(total, group[0].kind, (), 2 * _STEP, sum(term.used for term in group), working, needs=SUM)


class _Target:
    def __init__(self, claimed: Quantity) -> None:
        self._claimed = claimed
        self._amount = claimed.amounts[0] if claimed.amounts else 0
        self._period = claimed.period or claimed.implied_period
        units = claimed.units or (Unit(SHARE if claimed.is_fraction else COUNT),)
        self._units = {unit.kind: unit for unit in reversed(units)}
        if TIMES in self._units:
            self._units[COUNT] = self._units[TIMES]
        self.kinds = set(self._units)

    def changes_period(self, term: Term) -> bool:
        return self._period is not None and any(r.kind == TIME and r.size != self._period.size for r in term.rates)

    def best_of(self, results: list[Term], announced: int) -> str | None:
        readings = [
            (term.cost + (0.5 if factor != 1 else 0), abs(term.value) * factor / unit.size, factor, term)
            for term in results
            if (unit := self._units.get(term.kind)) and not term.needs & ~announced and (factor := self._factor(term))
        ]
        fitting = [reading for reading in readings if self._fits(reading[1])]
        if not fitting:
            return None
        cost, _, factor, term = min(fitting, key=lambda reading: reading[0])
        if self._chance([amount for other, amount, _, _ in readings if other <= cost]) > _MOST_CHANCE:
            return None
        if factor == 1 or (term.working[1:2] == (" ÷ ",) and term.rates[-1].kind == TIME):
            return str(term)
        scaled = f" × {factor:g}" if factor > 1 else f" ÷ {1 / factor:g}"
        return str(term._replace(working=(term, scaled)))

    def _factor(self, term: Term) -> float:
        """What brings it to the claim's period; 0 where its rates are not the claim's."""
        factor = 1.0
        for rate in term.rates:
            stated = (
                self._period
                if rate.kind == TIME
                else next((r for r in self._claimed.rates if r.kind == rate.kind), None)
            )
            if rate.kind == TIME and stated:
                factor *= times_in(stated.size, rate.size)
            elif rate.kind not in (TIME, COUNT) and (not stated or stated.size != rate.size):
                return 0
            elif (
                rate.kind == TIME
                and term.working[1:2] == (" ÷ ",)
                and term.value == getattr(term.working[0], "value", 0)
            ):
                return 0  # an amount over a length of time, and the claim names no period
        return factor

    def _fits(self, exact: float) -> bool:
        claimed, amount = self._claimed, self._amount
        if not 0.8 * amount < exact < 1.25 * amount:
            return False
        if math.isclose(amount, exact) or (claimed.hedge and rounds_to(claimed, exact)):
            return True
        # A share or a decimal is rounded without saying so.
        may_round = SHARE in self.kinds or claimed.step < 1 or claimed.scale != 1
        return may_round and amount >= 10 * claimed.step and abs(amount - exact) <= claimed.step / 2 + 1e-9

    def _chance(self, amounts: list[float]) -> float:
        """The share of the other figures like the claimed one, from half to twice its size, that would pass too."""
        claimed, amount = self._claimed, self._amount
        whole = claimed.values[0].partition(".")[0]
        grid = (
            claimed.step
            if "." in claimed.values[0]
            else 10.0 ** min(len(whole) - len(whole.rstrip("0")), len(whole) - 2)
        )
        grid = max(grid, claimed.step)
        is_rounded = claimed.hedge or SHARE in self.kinds or claimed.step < 1 or claimed.scale != 1
        others = {
            round(other / grid)
            for other in amounts
            if amount / 2 <= other <= amount * 2 and (is_rounded or math.isclose(other / grid, round(other / grid)))
        } - {round(amount / grid)}
        return max(0, len(others) - 1) / max(1, 1.5 * amount / grid)
