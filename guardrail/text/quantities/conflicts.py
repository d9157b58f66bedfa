"""Figures that the evidence speaks against: another subject's, one changed in a copy, and a wrong weekday."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import cache
from itertools import pairwise

from guardrail.text.language import any_of, meanings
from guardrail.text.patterns import pattern
from guardrail.text.quantities.evidence import EvidenceQuantities, Occurrence, Sentence, cells_of
from guardrail.text.quantities.matching import is_rival, likeness
from guardrail.text.quantities.quantity import Quantity
from guardrail.text.text import CLAUSE_MARK, text_of, topic_of
from guardrail.types.claims import Span

_ROWS_IN_REACH = 60
_SENTENCES_IN_REACH = 8
_FEWEST_WORDS = 2
_LONG_COPY = 6
_MOST_SOURCES = 50
_MOST_COUNTED = 20_000
_WORD_BEFORE = pattern(r"([^\W\d_]+(?:-[^\W\d_]+)?)\.?[*,]*+ (?:[a-z]{2,3} )?\**\Z")
_WORD_AFTER = pattern(r"\** ?[(（]([^\W\d_]+)[)）]")
_REACH = 30


def own_words(quantity: Quantity, statement: Sentence) -> str:
    return " ".join(_sides(quantity, statement))


def _sides(quantity: Quantity, statement: Sentence) -> tuple[str, str]:
    """The text before and after a quantity, as far as the next quantity of the same sort."""
    text, start, end = statement.text, 0, len(statement.text)
    alike = [each for each in statement.quantities if each is quantity or _is_alike(quantity, each)]
    in_its_unit = [each for each in alike if each.units == quantity.units]
    alike = in_its_unit if len(in_its_unit) > 1 else alike
    index = alike.index(quantity)
    for earlier, later in zip(alike[:index][::-1], alike[1 : index + 1][::-1], strict=True):
        if cut := _cut(text, earlier.right, later.left):
            start = cut
            break
    for earlier, later in pairwise(alike[index:]):
        if cut := _cut(text, earlier.right, later.left):
            end = cut
            break
    return text[start : quantity.left], text[quantity.end if quantity.is_count else quantity.right : end]


def _is_alike(one: Quantity, other: Quantity) -> bool:
    return is_rival(one, other) or not (one.units or other.units or other.label or other.form != "digits")


def _cut(text: str, start: int, end: int) -> int | None:
    marks = list(CLAUSE_MARK.finditer(text, start, end))
    conjunctions = list(any_of("arithmetic.clause_breaks", text_of(text).language).finditer(text, start, end))
    firm = [mark for mark in marks if mark[0] in ";；"]
    after_comma = [word for word in conjunctions if text[word.start() - 2 : word.start()] == ", "]
    best = firm or after_comma or conjunctions or marks
    return best[0 if best is marks else -1].start() if best else None


def conflicting_quantity(claimed: Quantity, claim: Sentence, found: Occurrence) -> Occurrence | None:
    """The quantity that the evidence gives for the claim's subject, where that is plainly not the one found."""
    if claimed.form == "article" or claimed.label or len(claim.quantities) > 40:
        return None
    said = own_words(claimed, claim)
    if found.statement.header:
        other = _in_table(claimed, claim, said, found)
    else:
        other = _in_prose(claimed, claim, topic_of(said), found)
    return None if other is None or any_of("arithmetic.contrasts").search(said) else other


def stated_for_subject(claimed: Quantity, claim: Sentence, given: Iterable[Occurrence]) -> Occurrence | None:
    """The one other figure of this sort whose sentence has nearly all of the claim's words, wherever it stands."""
    subject = subject_of(claimed, claim)
    best: list[tuple[int, Occurrence]] = []
    for other in given:
        if other.statement.header or not is_rival(claimed, other.quantity) or len(other.statement.quantities) > 40:
            continue
        shared = len(subject & topic_of(other.statement.text))
        if shared >= 2 and len(subject) - shared <= 1 and _are_peers(claimed, other.quantity):
            best.append((shared, other))
    most = max([shared for shared, _ in best], default=0)
    closest = [other for shared, other in best if shared == most]
    is_contrasted = any_of("arithmetic.contrasts").search(claim.text)
    return closest[0] if len(closest) == 1 and not is_contrasted and not likeness(claimed, claim, closest[0]) else None


def subject_of(quantity: Quantity, sentence: Sentence) -> frozenset[str]:
    """The words of the sentence, without those of the quantity and of any other of its sort."""
    alike = [each for each in sentence.quantities if each is quantity or is_rival(quantity, each)]
    return topic_of(sentence.text) - topic_of(" ".join(f"{each.written} {each.noun}" for each in alike))


def _in_table(claimed: Quantity, claim: Sentence, said: str, found: Occurrence) -> Occurrence | None:
    column = _column_of(found)
    if column == 0:
        return None
    if claim.header and claim.columns:
        titles, index = cells_of(claim.header), claim.columns[claim.quantities.index(claimed)]
        title = claim.header[slice(*titles[index])] if index < len(titles) else ""
        said = f"{claim.text[slice(*cells_of(claim.text)[0])]} {title}"
    near, whole = topic_of(f"{said} {claimed.written}"), topic_of(claim.text)
    own_row, own_title = topic_of(_label(found)), topic_of(title_of(found))
    rest_of_row = topic_of(found.statement.text) - topic_of(found.quantity.written)
    for other in found.source.around(found.place, _ROWS_IN_REACH):
        if other.statement.header != found.statement.header or likeness(claimed, claim, other):
            continue
        if other.place == found.place and _column_of(other) not in (0, column):
            is_alike = is_rival(found.quantity, other.quantity) or not (found.quantity.units or other.quantity.units)
            if is_alike and _names_only(near, topic_of(title_of(other)), own_title, own_title):
                return other
        elif other.place != found.place and _column_of(other) == column:
            row = topic_of(_label(other))
            rest = rest_of_row - topic_of(other.statement.text) - own_title
            if _names_only(near, row, own_row, rest) or _names_only(whole, row, own_row, rest):
                return other
    return None


def _names_only(said: frozenset[str], other: frozenset[str], own: frozenset[str], own_too: frozenset[str]) -> bool:
    marks = other - own
    return bool(marks) and 3 * len(marks & said) >= 2 * len(marks) and said.isdisjoint((own | own_too) - other)


def _column_of(found: Occurrence) -> int:
    return found.statement.columns[found.statement.quantities.index(found.quantity)]


def _label(found: Occurrence) -> str:
    return found.statement.text[slice(*cells_of(found.statement.text)[0])]


def title_of(found: Occurrence) -> str:
    titles, column = cells_of(found.statement.header), _column_of(found)
    return found.statement.header[slice(*titles[column])] if column < len(titles) else ""


def _in_prose(claimed: Quantity, claim: Sentence, said: frozenset[str], found: Occurrence) -> Occurrence | None:
    if not (found.quantity.units or found.quantity.is_count) or len(found.statement.quantities) > 40:
        return None
    own = topic_of(own_words(found.quantity, found.statement))
    if not (missing := said - own):
        return None
    for other in _neighbours(found, missing):
        if other.statement.header or likeness(claimed, claim, other):
            continue
        if _counts_instead(claimed, found, other) and found.quantity.noun not in claim.text.lower():
            return other
        if not _are_peers(found.quantity, other.quantity):
            continue
        theirs = topic_of(own_words(other.quantity, other.statement))
        for_other, for_own = missing & theirs, (said & own) - theirs
        shared: frozenset[str] = frozenset()
        if other.place == found.place:
            first, second = sorted((found, other), key=lambda each: each.quantity.start)
            if not topic_of(_sides(second.quantity, second.statement)[0]):
                # In "the fee is €55 at home and €80 abroad", the opening words are those of both.
                shared = topic_of(_sides(first.quantity, first.statement)[0])
                for_other, for_own = for_other - shared, for_own - shared
        else:
            for_other -= topic_of(found.source.sentence(found.place - 1)) if other.place != found.place - 1 else set()
            for_other -= topic_of(found.statement.text)
        if for_own or not for_other or not own - theirs:
            continue
        is_parallel = other.place == found.place or 2 * len(own & theirs) >= max(len(own), len(theirs))
        # One word may be chance, unless it is a name or all that tells the two apart.
        names = topic_of(
            " ".join(word for word in own_words(other.quantity, other.statement).split() if word.istitle())
        )
        is_telling = len(for_other) > 1 or len(theirs - own - shared) == 1 or not names.isdisjoint(for_other)
        if len(for_other) > 2 or (is_parallel and is_telling):
            return other
    return None


def _are_peers(one: Quantity, other: Quantity) -> bool:
    is_same_period = one.period == other.period or not (one.period and other.period)
    return is_same_period and one.kind == other.kind and is_rival(one, other)


def _counts_instead(claimed: Quantity, found: Occurrence, other: Occurrence) -> bool:
    """Whether the other figure is the one that counts the claim's noun, as "9 fires" does beside "37 reports"."""
    given = found.quantity
    are_counts = claimed.is_count and given.is_count and other.place == found.place
    return are_counts and is_rival(claimed, other.quantity) and not is_rival(claimed, given)


def _neighbours(found: Occurrence, wanted: frozenset[str]) -> Iterator[Occurrence]:
    """The other quantities in nearby sentences that have one of these words."""
    source = found.source
    for place, sentence in source.sentences_around(found.place, _SENTENCES_IN_REACH):
        if any(map(sentence.lower().__contains__, wanted)):
            yield from (other for other in source.at(place) if other.quantity is not found.quantity)


def original_of(
    claimed: Quantity,
    claim: Sentence,
    sources: Sequence[EvidenceQuantities],
    user: EvidenceQuantities,
    *,
    is_whole: bool = False,
) -> Quantity | None:
    """The quantity that stands between the same words in the evidence.

    Where the user gave figures, a few such words may apply the sentence to them, so the claim must copy most of it.
    With `is_whole`, it must copy all of it.
    """
    before, after = _words_around(claimed, claim)
    length = len(before) + len(after)
    if length < _FEWEST_WORDS or claim.header:
        return None
    ours = [each.values for each in claim.quantities if each is not claimed]
    # A word's first letter may be a capital in the source.
    tails = [word[1:] or word for word in sorted(before + after, key=len)[-3:]]
    for source in sources[:_MOST_SOURCES]:
        for given, sentence, *_ in source.with_text(min(tails, key=source.text[:_MOST_COUNTED].count)):
            # The same words in a record or a row may hide another unit, such as cents.
            if (
                given.units != claimed.units
                or given.values == claimed.values
                or sentence.header
                or '":' in sentence.text
            ):
                continue
            their_before, their_after = _words_around(given, sentence)
            is_copy = their_before[len(their_before) - len(before) :] == before and their_after[: len(after)] == after
            is_most = length >= (_LONG_COPY if user.sample() else _FEWEST_WORDS + 1) or 2 * length >= len(
                their_before
            ) + len(their_after)
            is_most = length == len(their_before) + len(their_after) if is_whole else is_most
            theirs = [each.values for each in sentence.quantities if each is not given]
            # With a second figure changed, the claim may apply the sentence to another case.
            if is_copy and is_most and all(values in theirs for values in ours):
                return given
    return None


def _words_around(quantity: Quantity, sentence: Sentence) -> tuple[list[str], list[str]]:
    """The words as they are written, and not normalized, since they are looked up in the source's own text."""
    words = [token for token in text_of(sentence.text).tokens if token.word.isalpha()]
    before, after = ([t for t in words if t.end <= quantity.start], [t for t in words if t.start >= quantity.end])
    return [token.word for token in before], [token.word for token in after]


@cache
def _weekdays() -> dict[str, int]:
    return {name: int(number) for _, name, number in meanings("calendar.weekdays")}


def _weekday_beside(quantity: Quantity, sentence: Sentence) -> tuple[int, Span] | None:
    before = _WORD_BEFORE.search(sentence.text, max(0, quantity.left - _REACH), quantity.left)
    for found in filter(None, (before, _WORD_AFTER.match(sentence.text, quantity.right))):
        if number := _weekdays().get(found[1].lower()):
            return number, found.span(1)
    return None


def wrong_weekday(claimed: Quantity, claim: Sentence, given: Callable[[], Iterable[Occurrence]]) -> Span | None:
    """Where the claim names the wrong weekday for this date. A date with no year takes it from the evidence."""
    if not claimed.days or not (named := _weekday_beside(claimed, claim)):
        return None
    same = [each for each in given() if any(day.may_be(ours) for day in each.quantity.days for ours in claimed.days)]
    possible = {stated[0] for each in same if (stated := _weekday_beside(each.quantity, each.statement))}
    for day in (*claimed.days, *(day for each in same for day in each.quantity.days)):
        if day.year and any(day.may_be(ours) for ours in claimed.days):
            with suppress(ValueError):  # no such day
                possible.add(date(day.year, day.month, day.day).isoweekday())
    return named[1] if possible and named[0] not in possible else None
