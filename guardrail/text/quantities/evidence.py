"""The quantities of a text or table, which is read a sentence at a time and only when a claim asks."""

from __future__ import annotations

import math
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from guardrail.text.patterns import pattern
from guardrail.text.quantities.quantity import COUNT, SHARE, TIME, TIMES, Quantity, Unit
from guardrail.text.quantities.reader import read_quantities
from guardrail.text.quantities.units_and_rates import read_rates
from guardrail.text.quantities.vocabulary import Tokens
from guardrail.text.sentences import sentence_ends, without_markup
from guardrail.text.text import keeping_recent
from guardrail.types.caching import cached_property

CELL_BORDER = pattern(r"(?<!\\)\||\t")
_THOUSANDS = pattern(r"(?:[$€£'’(]|[A-Z]{3} ?|[x×] ?[$€£]? ?1[.,])000s?(?!\d|[.,]\d)")
_BRACKETED = pattern(r"\(\s?[$€£]?\Z")
_LONGEST_HEADING = 400
_TABLE = pattern(r"(?m)(?:^(?:[^\n|\t]*+\||[^\n|\t]++\t)[^\n]*+(?:\n|\Z)){2,}+")
_HTML_CELL = pattern(r"(?i)\s*+(?:</t[dh]>\s*+)?<t[dh]\b[^<>]*+>\s*+")
_HTML_ROW = pattern(r"(?i)(?:</t[dh]>\s*+)?(?:</tr>\s*+(?:</?t[a-z]++>\s*+)*+|</caption>)")
_DECLARATION = pattern(r"[(（][^()（）\n\d]{2,80}(?:000s?)?[)）]")
_LONGEST_SENTENCE = 1_500
_CAPTION_LENGTH = 300
_READ_WHOLE = 8_000
_MOST_KEPT = 400
_MOST_COPIES = 20
_MOST_NEAR = 200
_BUCKETS = 0xFFFF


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
    """Read the scale and unit of a heading. Outside a column's, they count only in parentheses or after "in"."""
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
    """Apply "(in thousands)" outside a table. How far it reaches cannot be told, so both readings stand."""
    for quantity in quantities:
        is_amount = quantity.form == "digits" and not (quantity.days or quantity.label or quantity.is_year)
        if is_amount and quantity.scale == 1 and (quantity.is_money or not quantity.units):
            quantity.unscaled = quantity.values
            quantity.scale_by(declared.scale, is_certain=False)


class Sentence:
    """A sentence or table row, with its quantities."""

    def __init__(self, text: str, *, header: str = "", caption: str = "", declared: Heading | None = None) -> None:
        self.text, self.header, self.caption = text, header, caption
        self.quantities = read_quantities(text)
        self.columns: list[int] = []
        if header and self.quantities:
            self.columns = apply_headings(self.quantities, text, header, read_heading(caption))
        elif declared:
            apply_declaration(self.quantities, declared)


class Occurrence(NamedTuple):
    quantity: Quantity
    statement: Sentence
    source: EvidenceQuantities
    place: int
    """The sentence's number in its text."""


class EvidenceQuantities:
    def __init__(self, text: str) -> None:
        if "</t" in text:
            text = _HTML_ROW.sub("\n", _HTML_CELL.sub("|", text)) if "<td" in text else text
        self.text = without_markup(text)
        self.is_small = len(text) <= _READ_WHOLE
        self._read: dict[int, list[Occurrence]] = {}

    @cached_property
    def _tables(self) -> list[tuple[int, int]]:
        text = self.text
        return [table.span() for table in _TABLE.finditer(text)] if "|" in text or "\t" in text else []

    @cached_property
    def _starts(self) -> array[int]:
        text, starts, position = self.text, array("I", [0]), 0
        for table_start, table_end in (*self._tables, (len(text), len(text))):
            for end in sentence_ends(text, position, table_start):
                if end - starts[-1] > _LONGEST_SENTENCE:
                    self._extend(starts, end)
                else:
                    starts.append(end)
            self._extend(starts, table_start)
            while starts[-1] < table_end:
                starts.append(text.find("\n", starts[-1], table_end) + 1 or table_end)
            position = table_end
        return starts

    def _extend(self, starts: array[int], end: int) -> None:
        while end - starts[-1] > _LONGEST_SENTENCE:
            limit = starts[-1] + _LONGEST_SENTENCE
            cut = max(self.text.rfind(", ", limit - 500, limit), self.text.rfind(". ", limit - 500, limit))
            starts.append((cut if cut > 0 else self.text.rfind(" ", limit - 500, limit)) + 1 or limit)
        if end > starts[-1]:
            starts.append(end)

    @cached_property
    def _declared(self) -> Heading | None:
        """The first "(in thousands)" or the like."""
        if "(" not in self.text and "（" not in self.text:
            return None
        headings = (read_heading(each[0]) for each in _DECLARATION.finditer(self.text, 0, 50_000))
        return next((each for each in headings if each.scale != 1), None)

    def __len__(self) -> int:
        return len(self._starts) - 1

    def sentence(self, place: int) -> str:
        return self.text[self._starts[place] : self._starts[place + 1]] if 0 <= place < len(self) else ""

    def sentences_around(self, place: int, reach: int) -> Iterable[tuple[int, str]]:
        starts = self._starts[(first := max(0, place - reach)) : place + reach + 2]
        return enumerate([self.text[start:end] for start, end in pairwise(starts)], first)

    def at(self, place: int) -> list[Occurrence]:
        if (found := self._read.get(place)) is None:
            statement = self._statement(place)
            found = [Occurrence(quantity, statement, self, place) for quantity in statement.quantities]
            if len(self._read) >= _MOST_KEPT and not self.is_small:
                self._read.clear()
            self._read[place] = found
        return found

    def _statement(self, place: int) -> Sentence:
        text, start = self.text, self._starts[place]
        table = bisect_right(self._tables, (start, len(text))) - 1
        if table >= 0 and self._tables[table][0] < start < self._tables[table][1]:
            top, bottom = self._tables[table]
            header = text[top : text.find("\n", top)][:_LONGEST_SENTENCE]
            above = text[max(top - _CAPTION_LENGTH, self._tables[table - 1][1] if table else 0) : top]
            below = _DECLARATION.match(text[bottom : bottom + 100].lstrip(" \n*_"))
            return Sentence(self.sentence(place), header=header, caption=above + (below[0] if below else ""))
        return Sentence(self.sentence(place), declared=self._declared)

    def with_text(self, written: str) -> Iterator[Occurrence]:
        """The quantities in the first sentences that hold these characters. Most numbers are simply copied."""
        position = 0
        for _ in range(_MOST_COPIES):
            if (position := self.text.find(written, position, 20 * _READ_WHOLE)) < 0:
                return
            after = position + len(written)
            if self.text[after : after + 1].isdecimal() or self.text[position - 1 : position].isdecimal():
                position = after
                continue
            place = bisect_right(self._starts, position) - 1
            yield from self.at(place)
            position = self._starts[place + 1]

    def around(self, place: int, reach: int) -> list[Occurrence]:
        places = range(max(0, place - reach), min(len(self), place + reach + 1))
        return [found for each in places for found in self.at(each)]

    @cached_property
    def _all(self) -> list[Occurrence]:
        return self.around(0, len(self))

    def like(self, quantity: Quantity) -> Iterable[Occurrence]:
        """The quantities that have this value in any unit, and some that are near it."""
        if self.is_small:
            return self._all
        near = [key + step for key in _magnitudes(quantity) for step in (0, -1, 1, -2, 2)]
        return self._indexed([*_exact_keys(quantity), *near])

    def with_value(self, value: str) -> Iterable[Occurrence]:
        return self._all if self.is_small else self._indexed([value])

    def sample(self) -> list[Occurrence]:
        """The quantities of a text of ordinary length, or of the start of a longer one."""
        return self._all if self.is_small else self.around(0, bisect_right(self._starts, _READ_WHOLE))

    def sample_on(self, topic: frozenset[str]) -> Iterator[Occurrence]:
        """Those of `sample` whose sentence may have all of these roots but one. The other sentences are not read."""
        for place, text in self.sentences_around(0, bisect_right(self._starts, _READ_WHOLE)):
            lowered = text.lower()
            if sum(root in lowered for root in topic) >= len(topic) - 1:
                yield from self.at(place)

    def _indexed(self, keys: Iterable[object]) -> Iterator[Occurrence]:
        for key in keys:
            places = self._index.get(hash(key) & _BUCKETS, array("I"))
            for place in places if isinstance(key, str) else places[:_MOST_NEAR]:
                yield from self.at(place)

    @cached_property
    def _index(self) -> dict[int, array[int]]:
        """Where each value stands. The quantities themselves are not kept, since they would be many times the text."""
        index: dict[int, array[int]] = {}
        for place in range(len(self)):
            quantities = [found.quantity for found in self.at(place)]
            for key in {hash(key) & _BUCKETS for q in quantities for key in (*_exact_keys(q), *_magnitudes(q))}:
                index.setdefault(key, array("I")).append(place)
        return index


def _in_base_units(quantity: Quantity) -> list[float]:
    amounts = quantity.amounts
    totals = [] if quantity.total is None else [quantity.total]
    return [*amounts, *totals, *(unit.to_base(amount) for amount in amounts for unit in quantity.units)]


def _exact_keys(quantity: Quantity) -> set[str]:
    amounts = (f"{amount:.9g}" for amount in _in_base_units(quantity))
    return {*quantity.values, *quantity.parts, *quantity.unscaled, *amounts}


def _magnitudes(quantity: Quantity) -> set[int]:
    return {round(math.log(amount) * 20) for amount in _in_base_units(quantity) if amount > 0}


quantities_of = keeping_recent(EvidenceQuantities)
