"""Results that code can check without a search: arithmetic that the answer shows, and the total of a column."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from guardrail.text.language import any_of, phrases
from guardrail.text.patterns import pattern
from guardrail.text.quantities.conflicts import own_words, title_of
from guardrail.text.quantities.evidence import Occurrence, Sentence
from guardrail.text.quantities.matching import rounds_to
from guardrail.text.quantities.quantity import COUNT, SHARE, TIME, TIMES, Quantity
from guardrail.text.text import topic_of

_NAMING = r"(?:[^\W\d]|[/'’ ]){0,40}?"
"""The few words that say what an operand is, as in "$15 service fee + $5 for postage"."""
_OPERATOR = pattern(rf"{_NAMING}(\)*) ?(?:([×·÷/+−=≈＝]| [x*–-] |(?<!\w)x)|\b{phrases('arithmetic.share_of')}) ?(\(*)")
_PYTHON_SIGNS = str.maketrans("×·x÷−–≈＝", "***/--==")
# These may stand before a result, and also before any other figure.
_BEFORE_RESULT = pattern(rf"{_NAMING}\)?(?: *[|:] *|,? {phrases('arithmetic.equals')} )")
_FOR_EACH = pattern(rf" {phrases('arithmetic.for_each')} ")
_RESULT_FIRST = pattern(rf"{_NAMING}[(（:] ?(\(*)")
# A calendar and a percentage bring these, so no source need state them.
_CONSTANTS = {7.0: TIME, 12.0: TIME, 24.0: TIME, 52.0: TIME, 60.0: TIME, 365.0: TIME, 1.0: SHARE, 100.0: SHARE}
_MOST_QUANTITIES = 40


class Equation(NamedTuple):
    result: Quantity
    operands: Sequence[Quantity]
    expression: str
    """In Python's syntax, with `_0`, `_1` and so on for the operands."""
    written: str
    has_sign: bool
    """Whether an equals sign joins them. Brackets alone may hold something other than working."""
    goes_on: bool = False
    """Whether `result` only opens a further expression, as in "2 × $15 + $5 = $30 + $5"."""


class _Amount(NamedTuple):
    value: float
    """In its kind's base unit."""
    kind: str
    size: float
    """That of the unit in which it is written."""


def equations_in(sentence: Sentence) -> Iterator[Equation]:
    """Each "2 × $15 = $30", "$30 = 2 × $15" and "$30 (2 × $15)", in order."""
    quantities = [each for each in sentence.quantities[:_MOST_QUANTITIES] if each.amounts and not each.days]
    gaps = [sentence.text[a.right : b.left].replace("**", "").replace("`", "") for a, b in pairwise(quantities)]
    # What `×` is read as after a number, a unit of times, is the operator here.
    gaps = ["×" + gap if a.written.endswith(("×", "x")) else gap for a, gap in zip(quantities, gaps, strict=False)]
    signs = [
        "*" if a.rates and _FOR_EACH.fullmatch(gap) else _sign_in(gap) for a, gap in zip(quantities, gaps, strict=False)
    ]
    first = 0
    for last in range(len(quantities)):
        if last < len(signs) and signs[last] and "=" not in signs[last]:
            continue
        operands = quantities[first : last + 1]
        follows = last < len(signs) and ("=" in signs[last] or _BEFORE_RESULT.fullmatch(gaps[last]))
        precedes = first > 0 and ("=" in signs[first - 1] or _RESULT_FIRST.fullmatch(gaps[first - 1]))
        if len(operands) > 1 and (follows or precedes):
            inner = "".join(f"_{place}{sign}" for place, sign in enumerate([*signs[first:last], ""]))
            opened, closed = inner.count("("), inner.count(")")
            balance = max(0, max(inner[:at].count(")") - inner[:at].count("(") for at in range(len(inner) + 1)))
            expression = "(" * balance + inner + ")" * (opened + balance - closed)
            written = "(" * balance + sentence.text[operands[0].left : operands[-1].right].replace("**", "")
            written += ")" * (opened + balance - closed)
            if follows:
                goes_on = last + 1 < len(signs) and bool(signs[last + 1]) and "=" not in signs[last + 1]
                yield Equation(quantities[last + 1], operands, expression, written, "=" in signs[last], goes_on)
            if precedes and not (first > 1 and signs[first - 2]):
                yield Equation(quantities[first - 1], operands, expression, written, "=" in signs[first - 1])
        first = last + 1


def _sign_in(gap: str) -> str:
    found = _OPERATOR.fullmatch(gap)
    return f"{found[1]}{(found[2] or '*').strip().translate(_PYTHON_SIGNS)}{found[3]}" if found else ""


def is_constant(operand: Quantity, equation: Equation) -> bool:
    """Whether it is the 12 of "$15 a month × 12", or the 100 of a percentage."""
    kind = _CONSTANTS.get(operand.amounts[0])
    others = [each for each in (*equation.operands, equation.result) if each is not operand]
    if kind == TIME:
        is_timed = operand.kind == TIME or any(
            each.kind == TIME or each.period or each.implied_period for each in others
        )
        return (
            is_timed and operand.kind in ("", TIME, TIMES) and not operand.is_count and "+" not in equation.expression
        )
    return kind == SHARE and operand.kind in ("", SHARE) and any(each.kind == SHARE for each in others)


def steps_of(equation: Equation) -> list[float]:
    """The value of each step, in the units in which it would be written, or nothing if a final result is wrong."""
    steps: list[_Amount] = []

    def value_of(node: ast.expr) -> _Amount:
        if isinstance(node, ast.Name):
            return _amount(equation.operands[int(node.id[1:])])
        if not isinstance(node, ast.BinOp):
            raise ValueError("not arithmetic")
        steps.append(_combined(value_of(node.left), node.op, value_of(node.right)))
        return steps[-1]

    try:
        exact = value_of(ast.parse(equation.expression, mode="eval").body)
    except (SyntaxError, ValueError, ArithmeticError):
        return []
    return [abs(step.value) / step.size for step in steps] if equation.goes_on or _fits(equation.result, exact) else []


def _amount(quantity: Quantity) -> _Amount:
    size = quantity.units[0].size if quantity.units else 1.0
    kind = quantity.kind.replace(TIMES, "")
    return _Amount(quantity.amounts[0] * size * (-1 if quantity.sign < 0 else 1), kind, size)


def _combined(left: _Amount, operator: ast.operator, right: _Amount) -> _Amount:
    if isinstance(operator, ast.Add | ast.Sub):
        sign = 1 if isinstance(operator, ast.Add) else -1
        if right.kind == SHARE and left.kind not in (SHARE, ""):  # "$100 + 10%"
            return left._replace(value=left.value * (1 + sign * right.value))
        if SHARE in (left.kind, right.kind) or left.kind == right.kind:
            return left._replace(value=left.value + sign * right.value)
        if left.kind and right.kind:
            raise ValueError("unlike units")
        measured = left if left.kind else right
        return measured._replace(value=(left.value / left.size + sign * right.value / right.size) * measured.size)
    if isinstance(operator, ast.Div) and left.kind == right.kind:
        return _Amount(left.value / right.value, "", 1.0)
    # Of two measures, one only counts the other, as the months do in "12 months × $15".
    if isinstance(operator, ast.Mult) and (right.kind.startswith("money") or left.kind in ("", SHARE)) and right.kind:
        left, right = right, left
    factor = right.value if right.kind == SHARE else right.value / right.size
    return left._replace(value=left.value * factor if isinstance(operator, ast.Mult) else left.value / factor)


def _fits(result: Quantity, exact: _Amount) -> bool:
    stated = _amount(result)
    if stated.kind == exact.kind or (stated.kind == SHARE and not exact.kind):
        readings = [abs(exact.value) / stated.size, *([abs(exact.value)] if stated.kind != exact.kind else [])]
    else:  # a rate divides its own unit away, as in "$60 ÷ $15 = 4 months", but money is never made or lost
        is_possible = not (stated.kind and exact.kind) or not (result.is_money or exact.kind.startswith("money"))
        readings = [abs(exact.value) / exact.size] * is_possible
    if (exact.value < 0) != (stated.value < 0):
        return False
    return any(_is_about(result, reading) for reading in readings)


def _is_about(claimed: Quantity, exact: float) -> bool:
    """Whether it is the exact figure, or that rounded to the digits that it shows."""
    amount = claimed.amounts[0]
    is_rounded = amount >= 10 * claimed.step and abs(amount - exact) <= claimed.step / 2 + 1e-9
    return math.isclose(amount, exact) or is_rounded or bool(claimed.hedge and rounds_to(claimed, exact))


def overrides(equation: Equation, claim: Sentence, given: Iterable[Occurrence]) -> bool:
    """Whether the evidence states a figure of its own for the thing that the result is said of."""
    result, inside = equation.result, (equation.result, *equation.operands)
    start, end = min(each.left for each in inside), max(each.right for each in inside)
    subject = topic_of(f"{claim.text[:start]} {claim.text[end:]}")
    rates = {rate.variant for rate in result.rates if rate.kind == COUNT}
    for stated, sentence, *_ in given:
        if stated.kind != result.kind or stated.values == result.values or sentence.header:
            continue
        if set(stated.rates) != set(result.rates) or stated.implied_period != result.implied_period:
            continue
        is_operand = any(stated.values == each.values for each in equation.operands)
        if (is_operand and rates) or (subject and not is_operand and subject <= topic_of(own_words(stated, sentence))):
            return True
    return False


def speaks_of_total(claim: Sentence) -> bool:
    return any_of("arithmetic.totals").search(claim.text) is not None


def column_total(claimed: Quantity, columns: Callable[[], Iterable[Sequence[Quantity]]]) -> str | None:
    """The working, if the figure is the sum of one of the columns."""
    if not claimed.amounts:
        return None
    for column in columns():
        if len(column) > 1 and all(each.amounts and each.kind in (claimed.kind, "") for each in column):
            amounts = [_amount(each) for each in column]
            if _fits(claimed, amounts[0]._replace(value=sum(each.value for each in amounts))):
                return " + ".join(each.written for each in column)
    return None


def columns_in(cells: Iterable[Occurrence]) -> Iterator[list[Quantity]]:
    """The figures under each heading of each table, unless the table has its own total."""
    columns: dict[tuple[object, str, str], list[Occurrence]] = {}
    for cell in cells:
        if cell.statement.header:
            columns.setdefault((cell.source, cell.statement.header, title_of(cell)), []).append(cell)
    for column in columns.values():
        if not any(any_of("arithmetic.totals").search(cell.statement.text) for cell in column):
            yield [cell.quantity for cell in column]
