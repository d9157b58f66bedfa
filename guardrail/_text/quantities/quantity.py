"""A number as it stands in a text, with what it measures."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from guardrail._text.quantities.units import TIME, Unit

Form: TypeAlias = Literal["digits", "words", "article", "ordinal", "time", "code"]
"""An article is the "a" of "a month"; a code is a commit hash or the like."""


class Day(NamedTuple):
    year: int | None
    month: int
    day: int

    def may_be(self, other: Day) -> bool:
        return self[1:] == other[1:] and (self.year == other.year or None in (self.year, other.year))


@dataclass(slots=True, eq=False)
class Quantity:
    """Offsets are into the sentence that it was read from."""

    start: int
    end: int
    """Of the number and its scale."""
    values: tuple[str, ...]
    """Each way to read it, the likeliest first; "1.234" has two."""
    form: Form = "digits"
    parts: tuple[str, ...] = ()
    """Smaller numbers that it may be read as, all together: 3/4 as 3 and 4."""
    left: int = 0
    right: int = 0
    """Of all of it: sign, currency, unit and period."""
    written: str = ""
    step: float = 1.0
    """The worth of its last digit."""
    units: tuple[Unit, ...] = ()
    """What its unit may be; "pounds" has two."""
    is_unit_assumed: bool = False
    """Whether the unit is a neighbour's or a caption's, and may not be its own."""
    noun: str = ""
    is_count: bool = False
    """Whether the noun is plainly what it counts."""
    rates: tuple[Unit, ...] = ()
    """What it is given for: per seat, per month."""
    implied_period: Unit | None = None
    """From a word nearby, as in "the monthly fee is $9"."""
    sign: int = 0
    hedge: str = ""
    """One of "about", "over" and "under"."""
    is_fraction: bool = False
    scale: float = 1.0
    label: str = ""
    """What makes it a name and no amount: the "B" of "B12", or the "page" of "page 4"."""
    is_in_word: bool = False
    days: tuple[Day, ...] = ()
    """The readings of the date that it is a part of."""
    minutes: int | None = None
    """For a time of day that leaves no doubt, since midnight."""
    total: float | None = None
    """In base units, of all of "1 hour 30 minutes"."""
    unscaled: tuple[str, ...] = ()
    """Its values before a table's scale was applied."""

    @property
    def amounts(self) -> list[float]:
        if self.form in ("time", "code"):
            return []
        return [float(value) for value in self.values if len(value) < 30 and value.count(".") < 2]

    @property
    def period(self) -> Unit | None:
        return next((rate for rate in self.rates if rate.kind == TIME), None) if self.rates else None

    @property
    def kind(self) -> str:
        """What its likeliest unit measures."""
        return self.units[0].kind if self.units else ""

    @property
    def is_money(self) -> bool:
        return bool(self.units) and self.units[0].is_money

    @property
    def is_year(self) -> bool:
        is_plain = self.end - self.start == 4 and not (self.units or self.scale != 1 or self.is_count)
        return is_plain and len(self.values[0]) == 4 and "1000" < self.values[0] < "2200" and self.values[0].isdecimal()

    def scale_by(self, scale: float, *, is_certain: bool = True) -> None:
        if scaled := tuple(canonical(amount * scale) for amount in self.amounts):
            self.values, self.parts = scaled if is_certain else self.values + scaled, ()
            self.step *= scale if is_certain else 1
            self.scale *= scale


def canonical(value: float) -> str:
    rounded = float(f"{value:.14g}")
    places = 4 if rounded >= 1e5 else 9 + max(0, -math.floor(math.log10(abs(rounded) or 1)) - 1)
    return f"{rounded:.{places}f}".rstrip("0").rstrip(".")
