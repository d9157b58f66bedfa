"""`number-not-found`."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

from guardrail._engine.chain import Context
from guardrail._text.number_words import COUNTING_WORDS
from guardrail._text.numbers import Number, is_hedged, months_in, read_numbers, read_spelled_numbers
from guardrail._text.patterns import pattern
from guardrail._types.claims import Claim, Finding
from guardrail._types.evidence import Evidence
from guardrail.parsing._ids import LABEL
from guardrail.validators._quotes import QuoteNotFound

# A plain number with the word after it, or else one lone digit.
_WITH_UNIT = r"(?:(?<=[ $][0-9])[0-9,.]*+(?<![,.])(?:%| [a-z]{3,}+(?<!and)(?! \d)))?"
_PLAIN = pattern(rf"[\d¼-¾⅐-⅞]{_WITH_UNIT}")
_PLAIN_IN_ASCII = pattern(rf"[0-9]{_WITH_UNIT}")  # the same, in a third of the time
_BELOW_ZERO = pattern(r"(?i)minus|negative|below|loss|fell|down|drop|declin|decreas|[-−–(]\s?[$€£]?\d")
_PERIOD = pattern(r"([12]\d\d0)['’]?s\b|(\d\d?)(?:st|nd|rd|th)[ -]centur")
_POINTER = pattern(rf"(?i)\b(?:{LABEL}|steps?|options?)(?: \d{{1,3}}(?:,| and|, and| or))* \Z")
_NUMBERING = pattern(r"(?:(?<=[:;,] )|(?<=and )|(?<=or ))\(?\d\) |(?<=[:;] )[12]\. ")
# How each counting word starts. Most claims have none, and this sees that quickly.
_SPELLED = pattern(
    r" (?:[tT](?:w[oe]|hree|hirt|en\b)|[fF](?:our|ort|ive|ift)|[sS](?:ix|even)|[eE](?:ight|leven)|[nN]ine)"
)
_MAX_QUICK_SEARCH = 20_000
_MAX_ROUNDING = 0.1


class NumberNotFound:
    rule = "number-not-found"
    is_quick = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        prose = claim.prose
        phrases = (_PLAIN_IN_ASCII if prose.isascii() else _PLAIN).findall(prose)
        has_words = _SPELLED.search(f" {prose.replace('*', ' ')}") is not None
        if not (phrases or has_words) or not (sources := context.sources_of(claim)):
            return ()
        numbers = [] if _stand_verbatim(phrases, sources) else list(read_numbers(prose))
        if has_words:
            numbers += read_spelled_numbers(prose)
        if not numbers:
            return ()
        context._count_search(len(numbers) * len(sources) * 500)
        stocks = [context.once(_Stock, _searchable(item)) for item in sources]
        missing = (
            number
            for number in numbers
            if not (number.is_name or _is_backed(number, prose, stocks) or _only_points(number, prose))
            and not _in_quotation(number, claim, context)
        )
        findings = filter(None, (self._finding(number, claim, stocks, context) for number in missing))
        return list(findings)

    def _finding(self, number: Number, claim: Claim, stocks: list[_Stock], context: Context) -> Finding | None:
        span = (claim.span[0] + number.start, claim.span[0] + number.end)
        written = claim.slice(span)[:40]
        other = next((stock.units[number.unit] for stock in stocks if number.unit in stock.units), None)
        if number.in_words and (other is None or written.lower().replace("-", " ").split()[0] not in COUNTING_WORDS):
            return None
        if other is None and _is_backed(number, claim.prose, [context.once(_Stock, context.question)]):
            return Finding(self.rule, "warning", span, f"{written} is from the question, not the evidence")
        cited = ", ".join(f"[{name}]" for name in claim.cited_sources[:5])
        advice = (
            f"the evidence gives {other}" if other else "use the evidence's own figure, or cite the item that has it"
        )
        return Finding(self.rule, "error", span, f"{written} is not in {cited}", advice)


def _searchable(item: Evidence) -> str:
    return f"{item.text}\n{item.title}" if item.title else item.text


def _stand_verbatim(phrases: list[str], sources: list[Evidence]) -> bool:
    """Most numbers are copied with their unit, which can be seen without reading the evidence's own numbers."""
    if len(sources) > 8:
        return False
    for phrase in phrases:
        if len(phrase) == 1:
            return False
        for item in sources:
            text = item.text
            at = text.find(phrase, 0, _MAX_QUICK_SEARCH)
            if (
                at >= 2
                and text[at - 1] in " $"
                and not text[at - 2].isdigit()
                and not text[at + len(phrase) : at + len(phrase) + 1].isalpha()
            ):
                break
        else:
            return False
    return True


def _only_points(number: Number, prose: str) -> bool:
    """Whether it is a label, as in "passage 2" or "(1) this and (2) that", and counts nothing."""
    start = number.start
    if number.end - start > 2:
        return False
    return bool(
        _POINTER.search(prose[max(0, start - 50) : start]) or _NUMBERING.match(prose, start - (prose[start - 1] == "("))
    )


def _in_quotation(number: Number, claim: Claim, context: Context) -> bool:
    """A wrong number in a wrong quotation is one fault."""
    start = claim.span[0] + number.start
    index = bisect_left(claim.quotations, (start + 1,)) - 1
    return (
        index >= 0
        and start < claim.quotations[index][1]
        and (QuoteNotFound.rule, claim.quotations[index]) in context.notes
    )


def _is_backed(number: Number, prose: str, stocks: list[_Stock]) -> bool:
    def has(value: str) -> bool:
        return any(value in stock.values for stock in stocks) or any(value in stock.spelled for stock in stocks)

    if number.is_negative and not any(stock.can_be_negative for stock in stocks):
        return False
    if any(map(has, number.values)) or (number.parts and all(map(has, number.parts))):
        return True
    is_in_date = prose[number.end : number.end + 1] in ("-", "/") or prose[number.start - 1 : number.start] in (
        "-",
        "/",
    )
    if (is_in_date or number.parts) and all(
        has(value) or any(value in stock.months for stock in stocks) for value in number.parts or number.values[:1]
    ):
        return True
    if period := _PERIOD.match(prose, number.start):
        first, length = (
            (int(period[1]), 100 if period[1].endswith("00") else 10)
            if period[1]
            else (int(period[2]) * 100 - 100, 100)
        )
        return any(has(str(year)) for year in range(max(first, 100), first + length))
    return is_hedged(prose, number) and any(stock.rounds_to(number.values[0]) for stock in stocks)


class _Stock:
    """The numbers in one text, each part read when it is first needed."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._numbers = list(read_numbers(text))
        self.values = {value for number in self._numbers for value in (*number.values, *number.parts)}

    @cached_property
    def _in_words(self) -> list[Number]:
        return list(read_spelled_numbers(self._text))

    @cached_property
    def spelled(self) -> set[str]:
        return {number.values[0] for number in self._in_words}

    @cached_property
    def months(self) -> set[str]:
        return months_in(self._text)

    @cached_property
    def can_be_negative(self) -> bool:
        return _BELOW_ZERO.search(self._text) is not None

    @cached_property
    def units(self) -> dict[str, str]:
        """For each unit, the first number that has it."""
        counted = [n for n in self._in_words if self._text[n.start : n.end].lower().split("-")[0] in COUNTING_WORDS]
        return {n.unit: self._text[n.start : n.end] for n in reversed(self._numbers + counted) if n.unit}

    @cached_property
    def _sorted(self) -> list[float]:
        return sorted(float(value) for value in self.values if _is_float(value))

    def rounds_to(self, value: str) -> bool:
        if not _is_float(value) or not (rounded := float(value)):
            return False
        whole, _, fraction = value.partition(".")
        step = 10.0 ** (-len(fraction) if fraction else len(whole) - len(whole.rstrip("0")))
        reach = min(step, rounded * _MAX_ROUNDING)
        index = bisect_left(self._sorted, rounded - reach)
        return any(abs(exact - rounded) < reach for exact in self._sorted[index : index + 2])


def _is_float(value: str) -> bool:
    return len(value) < 30 and value.replace(".", "", 1).isdecimal()
