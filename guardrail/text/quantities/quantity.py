"""A number as it stands in a text, and the units and currencies that it may measure. Their names are in languages/."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

TIME, SHARE, TEMPERATURE, COUNT, TIMES = "time", "share", "temperature", "count", "times"
MINUTE, HOUR, DAY, WEEK, YEAR = 60.0, 3600.0, 86_400.0, 7 * 86_400.0, 365 * 86_400.0
MONTH = YEAR / 12
WORKING = "working"
_MONEY = "money "
Form: TypeAlias = Literal["digits", "words", "article", "ordinal", "time", "code"]
"""An article is the "a" of "a month"; a code is a commit hash or the like."""


class Unit(NamedTuple):
    kind: str
    """Only units of one kind convert. Each currency is a kind, except that those with one sign share it."""
    size: float = 1.0
    variant: str = ""
    """Which dollar, or which sort of day. A unit without one may be any."""
    zero: float = 0.0

    @property
    def is_money(self) -> bool:
        return self.kind.startswith(_MONEY)

    def converts_to(self, other: Unit) -> bool:
        return self.kind == other.kind and (self.variant == other.variant or not (self.variant and other.variant))

    def to_base(self, amount: float) -> float:
        return amount * self.size + self.zero

    def from_base(self, amount: float) -> float:
        return (amount - self.zero) / self.size


# A line is a name, its size or sizes, and its symbols, in which case matters.
_SIZES = {
    TIME: f"""millisecond .001 ms, second 1 s, minute {MINUTE} min, hour {HOUR} h, day {DAY}, week {WEEK},
        fortnight {2 * WEEK}, month {MONTH}, quarter {YEAR / 4}, half_year {YEAR / 2}, year {YEAR},
        decade {10 * YEAR}""",
    "mass": """microgram 1e-6 µg μg mcg ug, milligram .001 mg, gram 1 g, kilogram 1e3 kg Kg KG kgs, tonne 1e6 t,
        catty 500, ounce 28.349523125 oz, pound 453.59237 lb lbs, short_ton 907184.74""",
    "length": """nanometre 1e-9 nm, micrometre 1e-6 µm μm, millimetre .001 mm, centimetre .01 cm, metre 1 m,
        kilometre 1e3 km Km KM, inch .0254, foot .3048 ft, yard .9144 yd, mile 1609.344 mi""",
    "area": """square_metre 1 m² m2 ㎡, square_kilometre 1e6 km² km2, square_foot .09290304 ft², hectare 1e4 ha,
        acre 4046.8564224, square_mile 2589988.110336""",
    "volume": """millilitre .001 ml mL cc, centilitre .01 cl cL, decilitre .1 dl dL, litre 1 l L, cubic_metre 1e3 m³ m3,
        teaspoon .005, tablespoon .015, cup .24, fluid_ounce .0295735295625, pint .473176473|.56826125,
        quart .946352946, gallon 3.785411784|4.54609""",
    "data": f"""byte 1, kilobyte 1e3|{2**10} kB KB kb KiB, megabyte 1e6|{2**20} MB mb MiB,
        gigabyte 1e9|{2**30} GB gb GiB, terabyte 1e12|{2**40} TB tb TiB, megabit 125e3 Mb Mbit,
        gigabit 125e6 Gb Gbit""",
    "bandwidth": """kbps 1e3 kbps Kbps kbit/s, Mbps 1e6 Mbps mbps Mbit/s Mb/s, Gbps 1e9 Gbps gbps Gbit/s Gb/s,
        MBps 8e6 MBps""",
    "power": "milliwatt .001 mW, watt 1 W, kilowatt 1e3 kW KW kw, megawatt 1e6 MW, gigawatt 1e9 GW",
    "energy": """watt_hour 3600 Wh, kilowatt_hour 36e5 kWh kwh KWh, megawatt_hour 36e8 MWh, gigawatt_hour 36e11 GWh,
        terawatt_hour 36e14 TWh, kilojoule 1e3 kJ, kilocalorie 4184 kcal""",
    "voltage": "millivolt .001 mV, volt 1 V, kilovolt 1e3 kV",
    "current": "milliampere .001 mA, ampere 1 A",
    "charge": "milliampere_hour .001 mAh, ampere_hour 1 Ah",
    "frequency": "hertz 1 Hz, kilohertz 1e3 kHz, megahertz 1e6 MHz, gigahertz 1e9 GHz",
    "pressure": """hectopascal 100 hPa mbar, kilopascal 1e3 kPa, megapascal 1e6 MPa, bar 1e5 bar, psi 6894.757 psi PSI,
        mmHg 133.322 mmHg""",
    "torque": "newton_metre 1 Nm N·m",
    "substance": "micromole 1e-6 µmol μmol, millimole .001 mmol, mole 1 mol",
    "activity": "international_unit 1 IU",
    SHARE: "percent .01 % ％ ٪, per_mille .001 ‰, tenth .1, ppm 1e-6 ppm, ppb 1e-9 ppb",
    "points": "point .01, basis_point .0001 bp bps",
    TIMES: "times 1 ×",
}
# A line is what the currencies are called and their common signs, then each one's code and own signs.
_CURRENCIES = """dollar $ ＄, USD US$, CAD C$ CA$, AUD A$ AU$, NZD NZ$, HKD HK$, SGD S$
    yen ¥ ￥, JPY, CNY RMB
    crown kr kr., SEK, NOK, DKK, ISK, CZK Kč
    rupee Rs Rs., INR ₹, PKR
    peso, MXN MX$, ARS, CLP, COP
    EUR €
    GBP £
    CHF
    BRL R$
    RUB ₽
    KRW ₩
    PLN zł
    TRY ₺
    ILS ₪
    NGN ₦
    THB ฿
    VND ₫
    UAH ₴
    ZAR
    AED
    SAR
    HUF
    IDR
    KES
    BTC ₿"""

UNITS: dict[str, tuple[Unit, ...]] = {
    "workday": (Unit(TIME, DAY, WORKING),),
    "calendar_day": (Unit(TIME, DAY, "calendar"),),
    "celsius": (Unit(TEMPERATURE),),
    "fahrenheit": (Unit(TEMPERATURE, 5 / 9, zero=-160 / 9),),
    "dollar_cent": (Unit(f"{_MONEY}dollar", 0.01),),
    "euro_cent": (Unit(f"{_MONEY}EUR", 0.01),),
    "penny": (Unit(f"{_MONEY}GBP", 0.01),),
}
SYMBOLS = {
    **dict.fromkeys(("°C", "ºC", "℃", "°c"), "celsius"),
    **dict.fromkeys(("°F", "ºF", "℉", "°f"), "fahrenheit"),
    "°": "celsius fahrenheit",
    "¢": "dollar_cent",
}
"""The names of the units that each may stand for."""
SPEEDS = {"mph": "mile", "kph": "kilometre", "kmh": "kilometre"}
SUFFIX_SCALES = {"k": 1e3, "K": 1e3, "m": 1e6, "M": 1e6, "MM": 1e6, "b": 1e9, "B": 1e9, "T": 1e12}

for _kind, _lines in _SIZES.items():
    for _name, _sizes, *_symbols in map(str.split, _lines.split(",")):
        UNITS[_name] = tuple(Unit(_kind, float(size)) for size in _sizes.split("|"))
        SYMBOLS.update(dict.fromkeys(_symbols, _name))
for _line in _CURRENCIES.splitlines():
    _family = _line.split()[0].rstrip(",")
    for _name, *_symbols in map(str.split, _line.split(",")):
        UNITS[_name] = (Unit(_MONEY + _family, 1, "" if _name == _family else _name),)
        SYMBOLS.update(dict.fromkeys([*_symbols, _name] if _name.isupper() else _symbols, _name))
UNITS["peso"] += UNITS["dollar"]  # it is written with the same sign


def units_named(names: str) -> tuple[Unit, ...]:
    return tuple(unit for name in names.split() for unit in UNITS[name])


def times_in(longer: float, shorter: float) -> float:
    """How often one length of time goes into another, with a year as 52 weeks."""
    if {longer, shorter} == {YEAR, WEEK}:
        return 52 if longer == YEAR else 1 / 52
    return longer / shorter


class Day(NamedTuple):
    year: int | None
    month: int
    day: int

    def may_be(self, other: Day) -> bool:
        return self[1:] == other[1:] and (self.year == other.year or None in (self.year, other.year))


@dataclass(slots=True, eq=False)
class Quantity:
    """A number with what it measures. Its offsets are into the sentence that it was read from."""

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
