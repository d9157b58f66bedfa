"""The quantities of one text, read a sentence at a time and only when a claim asks for them."""

from __future__ import annotations

import math
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from guardrail._text.markup import without_markup
from guardrail._text.patterns import pattern
from guardrail._text.quantities.quantity import Quantity
from guardrail._text.quantities.reader import read_quantities
from guardrail._text.quantities.tables import Heading, apply_declaration, apply_headings, read_heading
from guardrail._text.recent import keeping_recent
from guardrail._text.sentences import sentence_ends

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


class Wording:
    """A sentence or table row, with its quantities."""

    def __init__(self, text: str, *, header: str = "", caption: str = "", declared: Heading | None = None) -> None:
        self.text, self.header, self.caption = text, header, caption
        self.quantities = read_quantities(text)
        self.columns: list[int] = []
        if header and self.quantities:
            self.columns = apply_headings(self.quantities, text, header, read_heading(caption))
        elif declared:
            apply_declaration(self.quantities, declared)


class Sighting(NamedTuple):
    quantity: Quantity
    statement: Wording
    stock: Stock
    place: int
    """The statement's number in its stock."""


class Stock:
    def __init__(self, text: str) -> None:
        if "</t" in text:
            text = _HTML_ROW.sub("\n", _HTML_CELL.sub("|", text)) if "<td" in text else text
        self.text = without_markup(text)
        self.is_small = len(text) <= _READ_WHOLE
        self._read: dict[int, list[Sighting]] = {}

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

    def at(self, place: int) -> list[Sighting]:
        if (found := self._read.get(place)) is None:
            statement = self._statement(place)
            found = [Sighting(quantity, statement, self, place) for quantity in statement.quantities]
            if len(self._read) >= _MOST_KEPT and not self.is_small:
                self._read.clear()
            self._read[place] = found
        return found

    def _statement(self, place: int) -> Wording:
        text, start = self.text, self._starts[place]
        table = bisect_right(self._tables, (start, len(text))) - 1
        if table >= 0 and self._tables[table][0] < start < self._tables[table][1]:
            top, bottom = self._tables[table]
            header = text[top : text.find("\n", top)][:_LONGEST_SENTENCE]
            above = text[max(top - _CAPTION_LENGTH, self._tables[table - 1][1] if table else 0) : top]
            below = _DECLARATION.match(text[bottom : bottom + 100].lstrip(" \n*_"))
            return Wording(self.sentence(place), header=header, caption=above + (below[0] if below else ""))
        return Wording(self.sentence(place), declared=self._declared)

    def with_text(self, written: str) -> Iterator[Sighting]:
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

    def around(self, place: int, reach: int) -> list[Sighting]:
        places = range(max(0, place - reach), min(len(self), place + reach + 1))
        return [found for each in places for found in self.at(each)]

    @cached_property
    def _all(self) -> list[Sighting]:
        return self.around(0, len(self))

    def like(self, quantity: Quantity) -> Iterable[Sighting]:
        """At least all that has its value in any unit, and some of what is near it."""
        if self.is_small:
            return self._all
        near = [key + step for key in _magnitudes(quantity) for step in (0, -1, 1, -2, 2)]
        return self._indexed([*_exact_keys(quantity), *near])

    def with_value(self, value: str) -> Iterable[Sighting]:
        return self._all if self.is_small else self._indexed([value])

    def sample(self) -> list[Sighting]:
        """All of a text of ordinary length, and the start of a longer one."""
        return self._all if self.is_small else self.around(0, bisect_right(self._starts, _READ_WHOLE))

    def _indexed(self, keys: Iterable[object]) -> Iterator[Sighting]:
        for key in keys:
            places = self._index.get(hash(key) & _BUCKETS, array("I"))
            for place in places if isinstance(key, str) else places[:_MOST_NEAR]:
                yield from self.at(place)

    @cached_property
    def _index(self) -> dict[int, array[int]]:
        """Only where each value stands: the quantities themselves would be many times the text."""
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


stock_of = keeping_recent(Stock)
