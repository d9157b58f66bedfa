"""A claim that copies a sentence of the evidence with a figure changed. No reading of it can make it right."""

from __future__ import annotations

from collections.abc import Sequence

from guardrail._text.quantities.quantity import Quantity
from guardrail._text.quantities.stock import Stock, Wording
from guardrail._text.text import text_of

_FEWEST_WORDS = 2
_LONG_COPY = 6
_MOST_SOURCES = 50
_MOST_COUNTED = 20_000


def original_of(
    claimed: Quantity, claim: Wording, stocks: Sequence[Stock], user: Stock, *, is_whole: bool = False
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
    for stock in stocks[:_MOST_SOURCES]:
        for given, sentence, *_ in stock.with_text(min(tails, key=stock.text[:_MOST_COUNTED].count)):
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


def _words_around(quantity: Quantity, sentence: Wording) -> tuple[list[str], list[str]]:
    words = [token for token in text_of(sentence.text).tokens if token.word.isalpha()]
    before, after = ([t for t in words if t.end <= quantity.start], [t for t in words if t.start >= quantity.end])
    return [token.word for token in before], [token.word for token in after]
