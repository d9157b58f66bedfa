"""What a table's caption, column and row say about the number in a cell: "in thousands", "(kg)", "per month"."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from guardrail._text.patterns import pattern
from guardrail._text.quantities.quantity import Quantity
from guardrail._text.quantities.tails import read_rates
from guardrail._text.quantities.units import COUNT, SHARE, TIME, TIMES, Unit
from guardrail._text.quantities.vocabulary import Tokens

CELL_BORDER = pattern(r"(?<!\\)\||\t")
_THOUSANDS = pattern(r"(?:[$€£'’(]|[A-Z]{3} ?|[x×] ?[$€£]? ?1[.,])000s?(?!\d|[.,]\d)")
_BRACKETED = pattern(r"\(\s?[$€£]?\Z")
_LONGEST_HEADING = 400


class Heading(NamedTuple):
    scale: float = 1.0
    units: tuple[Unit, ...] = ()
    rates: tuple[Unit, ...] = ()
    period: Unit | None = None
    has_exceptions: bool = False
    words: str = ""
    """Those that give the scale and the unit."""


@lru_cache(maxsize=512)
def read_heading(text: str, *, is_column: bool = False) -> Heading:
    """Outside a column's heading, a scale or unit counts only in parentheses or after a word such as "in"."""
    tokens = Tokens(text[-_LONGEST_HEADING:])
    found = Quantity(0, 0, ("1",), scale=1e3 if _THOUSANDS.search(text[-_LONGEST_HEADING:]) else 1)
    words, has_exceptions, is_declared, index = [], False, False, 0
    while index < tokens.count:
        roles, end = tokens.at(index)
        word, before = tokens.lowered[index], tokens.word(index - 1)
        is_amount = before[-1:].isdecimal() or (tokens.word(end)[:1].isdecimal() and tokens.word(end) != "000")
        units = roles.get("unit", ())
        if "exceptions" in roles:
            has_exceptions = True
            while end < tokens.count and tokens.word(end) not in ")\n.":
                end += 1
        elif "period" in roles:
            found.implied_period = roles["period"]
        elif "per" in roles and "articles" not in roles and not before[-1:].isdecimal():
            end = max(end, read_rates(tokens, found, index)[1])
        elif is_amount:
            is_declared = False
        elif "scale" in roles and (is_declared or is_column or found.is_money):
            found.scale = roles["scale"]
            words.append(_text_of(tokens, index, end))
        elif "suffix" in roles and (found.is_money or "unit" in tokens.at(end)[0]) and (is_declared or is_column):
            found.scale = roles["suffix"]
            words.append(_text_of(tokens, index, end))
        elif units and units[0].kind != TIMES and (is_declared or (is_column and _ends_cell(tokens, units[0], end))):
            found.units = units
            words.append(_text_of(tokens, index, end))
        elif word in "(（[:：" or "declaring" in roles:
            is_declared = word not in ":：" or is_declared
        elif word not in ",'’" and "of" not in roles:
            is_declared = False
        index = end
    return Heading(found.scale, found.units, found.rates, found.implied_period, has_exceptions, " ".join(words))


def _text_of(tokens: Tokens, start: int, end: int) -> str:
    return tokens.text[tokens.start(start) : tokens.end(end - 1)]


def _ends_cell(tokens: Tokens, unit: Unit, end: int) -> bool:
    return unit.is_money or unit.kind == SHARE or (end == tokens.count and (unit.kind != TIME or end > 1))


def cells_of(row: str) -> list[tuple[int, int]]:
    borders = [-1, *(border.start() for border in CELL_BORDER.finditer(row)), len(row)]
    cells = [(borders[index] + 1, borders[index + 1]) for index in range(len(borders) - 1)]
    return cells[row.lstrip(" ").startswith("|") :]


def apply_headings(quantities: list[Quantity], row: str, header: str, caption: Heading) -> list[int]:
    """Give a row's quantities what their headings say, and return the column of each."""
    cells, titles = cells_of(row), [header[start:end].strip() for start, end in cells_of(header)]
    label = read_heading(row[slice(*cells[0])].strip())
    corner = read_heading(titles[0], is_column=True)
    if corner.scale != 1 and caption.scale == 1:
        caption = corner
    columns, column = [], 0
    for quantity in quantities:
        while column + 1 < len(cells) and quantity.start >= cells[column][1]:
            column += 1
        columns.append(column)
        title = read_heading(titles[column], is_column=True) if column < len(titles) else Heading()
        if quantity.form == "digits" and not (quantity.days or quantity.label):
            if _BRACKETED.search(row, cells[column][0], quantity.left) and _fills(row, cells[column], quantity):
                quantity.sign = -1  # as accounts write it
            is_alone = _fills(row, cells[column], quantity)
            _apply(quantity, label if column else Heading(), title, caption if column else Heading(), is_alone)
    return columns


def _fills(row: str, cell: tuple[int, int], quantity: Quantity) -> bool:
    return not (row[cell[0] : quantity.left] + row[quantity.right : cell[1]]).strip(" *_()\r\n")


def _apply(quantity: Quantity, label: Heading, title: Heading, caption: Heading, is_alone: bool) -> None:
    if quantity.is_count or (quantity.is_year and not (title.units or label.units or caption.scale != 1)):
        return
    own = label.units or title.units
    if not quantity.units and (own or caption.units):
        quantity.units, quantity.is_unit_assumed = own or caption.units, not (own and is_alone)
    is_captioned = quantity.is_money or not (quantity.units and (own or not quantity.is_unit_assumed))
    headings = (label, title, caption) if is_captioned else (label, title)
    if not quantity.rates:
        quantity.rates = tuple({rate.kind: rate for each in headings[::-1] for rate in each.rates}.values())
    quantity.implied_period = title.period or label.period or quantity.implied_period
    scaled = next((each for each in headings if each.scale != 1), None)
    is_per_item = scaled is caption and any(rate.kind == COUNT for rate in label.rates + title.rates)
    is_share = bool(quantity.units) and quantity.units[0].kind == SHARE
    if scaled and quantity.scale == 1 and not is_share and not (is_per_item and caption.has_exceptions):
        quantity.unscaled = quantity.values
        quantity.scale_by(scaled.scale, is_certain=not is_per_item)
        quantity.written += f" ({scaled.words or format(scaled.scale, ',.0f')})"


def apply_declaration(quantities: list[Quantity], declared: Heading) -> None:
    """Outside a table there is no telling how far "(in thousands)" reaches, so both readings stand."""
    for quantity in quantities:
        is_amount = quantity.form == "digits" and not (quantity.days or quantity.label or quantity.is_year)
        if is_amount and quantity.scale == 1 and (quantity.is_money or not quantity.units):
            quantity.unscaled = quantity.values
            quantity.scale_by(declared.scale, is_certain=False)
