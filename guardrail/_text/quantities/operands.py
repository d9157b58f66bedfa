"""Which quantities a claim's figure may have been worked out from, and the search for how."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from guardrail._text.patterns import pattern
from guardrail._text.quantities.arithmetic import AVERAGE, DIFFERENCE, SUM, Term, term_of, work_out
from guardrail._text.quantities.matching import periods_in
from guardrail._text.quantities.offsets import is_duration, is_moment, offset_to, spans_between
from guardrail._text.quantities.ownership import Surroundings, standing_of
from guardrail._text.quantities.quantity import Quantity
from guardrail._text.quantities.stock import Sighting, Stock, Wording
from guardrail._text.quantities.subjects import own_words, title_of, topic_of
from guardrail._text.quantities.units import DAY, HOUR, MINUTE, MONTH, TIME, WEEK
from guardrail._text.wordlists import any_of, language_in

_EQUALS = pattern(r"[=＝≈][\s*]*\Z")
_CALENDAR = {"12": MONTH, "52": WEEK, "365": DAY, "7": DAY, "24": HOUR, "60": MINUTE}
_MOST_OF_EACH = 8
_MOST_CONSIDERED = 300
_MOST_MOMENTS = 4
_IN_CLAIM, _NAMED, _FITTING, _RELATED, _UNRELATED = 0.0, 0.5, 1.0, 2.0, 3.0


class Operand(NamedTuple):
    quantity: Quantity
    cost: float
    statement: Wording | None = None
    is_users: bool = False
    column: str = ""
    """Its title, in a table."""

    @property
    def is_named(self) -> bool:
        return self.cost <= _NAMED


class Operands:
    """Those of one claim."""

    def __init__(
        self,
        claim: Wording,
        antecedent: str,
        stocks: Sequence[Stock],
        user: Stock,
        earlier: Sequence[Quantity],
        spend: Callable[[int], None],
    ) -> None:
        self._claim, self._antecedent, self._stocks = claim, antecedent[-500:], stocks
        self._user, self._earlier, self._spend = user, earlier, spend

    def working_for(self, claimed: Quantity, beside: Sequence[Quantity], *, only_beside: bool) -> str | None:
        """`beside` are the claim's other quantities that are known to be sound."""
        nearest = sorted(beside, key=lambda each: abs(each.start - claimed.start))[:_MOST_OF_EACH]
        named = [Operand(each, _IN_CLAIM, is_users=self._is_users(each)) for each in nearest]
        is_equation = len(named) > 1 and _EQUALS.search(self._claim.text, max(0, claimed.left - 6), claimed.left)
        operands = named if is_equation or only_beside else _distinct([*named, *self._others])
        if is_moment(claimed) and (working := self._offset(claimed, operands)):
            return working
        if claimed.days or claimed.form == "time" or claimed.is_year:
            return None
        terms = [term for each in operands if (term := _term(each))]
        if is_duration(claimed):
            terms += _spans(operands)
        announced = SUM | DIFFERENCE | AVERAGE if is_equation else self._announced(claimed)
        return work_out(claimed, terms, announced, self._spend)

    def _is_users(self, quantity: Quantity) -> bool:
        return any(each.is_users and _key(each.quantity) == _key(quantity) for each in self._others)

    def _announced(self, claimed: Quantity) -> int:
        texts = [self._claim.text]
        if not Surroundings(claimed, self._claim).is_led_by("limits"):  # "within 90 days" states a rule
            texts += [self._antecedent, self._user.text[-500:]]
        cues = ((SUM, "sums", "+"), (DIFFERENCE, "differences", "−"), (AVERAGE, "averages", "÷"))
        languages = [language_in(text) for text in texts]
        return sum(
            flag
            for flag, key, sign in cues
            if sign in texts[0]
            or any(any_of(f"reckoning.{key}", code).search(text) for code, text in zip(languages, texts, strict=True))
        )

    @cached_property
    def _others(self) -> list[Operand]:
        recent = self._user.around(len(self._user), 3 * _MOST_OF_EACH)
        theirs = [each for each in recent[-3 * _MOST_OF_EACH :] if standing_of(each) != "premise"][-_MOST_OF_EACH:]
        said = topic_of(f"{self._claim.text} {self._antecedent}")
        asked = topic_of(self._user.text[-500:])
        given = [found for stock in self._stocks[:_MOST_OF_EACH] for found in stock.sample()[:_MOST_CONSIDERED]]
        self._spend(len(given) * 20_000)
        ranked = sorted(((_fit(found, said, asked), found) for found in given), key=lambda pair: -pair[0])
        best = {found.quantity.kind: fit for fit, found in reversed(ranked)}
        from_evidence = (
            Operand(found.quantity, _cost(fit, best[found.quantity.kind]), found.statement, column=_column(found))
            for fit, found in ranked
            if not found.quantity.label and found.quantity.form not in ("ordinal", "code")
        )
        return [
            *(Operand(each.quantity, _NAMED, each.statement, True) for each in theirs),
            *(Operand(each, _NAMED) for each in self._earlier[::-1][:_MOST_OF_EACH]),
            *islice(from_evidence, _MOST_OF_EACH + 4),
        ]

    def _offset(self, claimed: Quantity, operands: list[Operand]) -> str | None:
        moments = [each for each in operands if is_moment(each.quantity)][:_MOST_MOMENTS]
        durations = [each for each in operands if is_duration(each.quantity)][:_MOST_MOMENTS]
        for moment in moments:
            for duration in durations:
                is_related = moment.is_users or duration.is_users or moment.statement is duration.statement
                if not is_related and (claimed.is_year or max(moment.cost, duration.cost) > _FITTING):
                    continue
                words = self._claim.text + (
                    own_words(duration.quantity, duration.statement) if duration.statement else ""
                )
                backwards = any_of("calendar.earlier", language_in(words)).search(words)
                for direction in (1, -1) if backwards else (1,):
                    if working := offset_to(claimed, moment.quantity, duration.quantity, direction):
                        return working
        return None


def is_calendar_fact(claimed: Quantity, claim: Wording, stocks: Sequence[Stock]) -> bool:
    """Whether it is the 12 of "$15 × 12 months", where the evidence has a monthly rate."""
    before, after = claim.text[: claimed.left].rstrip(" *")[-1:], claim.text[claimed.right :].lstrip(" *")[:1]
    if not ({before, after} & set("×x÷/")) or not (shorter := _CALENDAR.get(claimed.values[0])):
        return False
    return any(shorter in periods_in(stock.text[:8_000])[0] for stock in stocks)


def _fit(found: Sighting, said: frozenset[str], asked: frozenset[str]) -> int:
    """How many of its words the claim and the question have."""
    statement = found.statement
    if len(statement.quantities) > 40:
        return 0
    if statement.header:
        topic = topic_of(title_of(found)) | {word for word in topic_of(statement.text) if not word[0].isdecimal()}
    else:
        topic = topic_of(own_words(found.quantity, statement))
    return len(topic & said) + len(topic & asked)


def _column(found: Sighting) -> str:
    return title_of(found).strip().lower() if found.statement.header else ""


def _cost(fit: int, best_of_its_kind: int) -> float:
    return _UNRELATED if not fit and best_of_its_kind else _FITTING if fit == best_of_its_kind else _RELATED


def _key(quantity: Quantity) -> tuple[str, str, float]:
    return quantity.values[0], quantity.kind, quantity.units[0].size if quantity.units else 1


def _distinct(operands: list[Operand]) -> list[Operand]:
    """A quantity that the answer repeats is one operand, with the rates that the evidence gives it."""
    kept: dict[object, Operand] = {}
    for operand in operands:
        first = kept.setdefault(_key(operand.quantity), operand)
        if len(operand.quantity.rates) > len(first.quantity.rates) and first.is_named and not first.is_users:
            kept[_key(operand.quantity)] = operand._replace(cost=first.cost)
    return list(kept.values())


def _term(operand: Operand) -> Term | None:
    place = None if operand.is_users else operand.statement
    term = term_of(operand.quantity, operand.cost, is_users=operand.is_users, is_named=operand.is_named, place=place)
    return term and term._replace(noun=term.noun or operand.column, column=operand.column)


def _spans(operands: list[Operand]) -> list[Term]:
    moments = {each.quantity: each for each in operands if is_moment(each.quantity)}
    terms = []
    for seconds, later, earlier in spans_between(list(moments)[:_MOST_MOMENTS]):
        end, start = moments[later], moments[earlier]
        is_users = end.is_users or start.is_users
        is_related = is_users or end.statement is start.statement
        working = (later.written, " − ", earlier.written)
        cost = end.cost + start.cost + 1
        terms.append(Term(seconds, TIME, (), cost, 0, working, "", is_users, is_users, 0 if is_related else DIFFERENCE))
    return terms
