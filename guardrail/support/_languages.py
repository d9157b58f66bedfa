"""Which model a claim needs, and whether its words can be compared with those of its evidence."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from guardrail._text import language as data
from guardrail._text.passages import Passage
from guardrail.support._case import Pairing

_LAST_LATIN, _FIRST_IDEOGRAPHIC = "\u024f", "\u2e80"
_FEWEST_WORDS_TO_TELL = 5
_WORDS_FOR_A_SIGN = 12


def is_foreign(case: Pairing) -> bool:
    """Whether the claim, or any of its evidence, is in another language than the default one."""
    return not {None, data.DEFAULT}.issuperset(map(_language, [case.words, *map(_sample, case.passages)]))


def is_translated(case: Pairing) -> bool:
    """Whether no evidence is in the claim's language."""
    ours, words = _language(case.words), {word for word in case.words if word[0].isalpha()}

    def is_alike(sample: list[str]) -> bool:
        shared, theirs = len(words.intersection(sample)), _language(sample) or data.DEFAULT
        return 2 * shared > len(words) or (ours == theirs if ours else theirs == data.DEFAULT or shared > 1)

    return not any(is_alike(_sample(passage)) for passage in case.passages)


def _sample(passage: Passage) -> list[str]:
    return [word for sentence in passage.sentences[:20] for word in sentence.words]


def _language(words: Sequence[str]) -> str | None:
    """A language's code, the name of a group of those that have no file, or None if the words give no sign."""
    worded = sorted(word for word in words if word[0].isalpha())
    if worded and (middle := worded[len(worded) // 2][0]) > _LAST_LATIN:
        return "ideographic" if middle >= _FIRST_IDEOGRAPHIC else "other alphabet"
    counts = {code: sum(word in signs for word in worded) for code, signs in _signs().items()}
    best, usual = max(counts, key=counts.__getitem__), counts[data.DEFAULT]
    if best != data.DEFAULT and counts[best] > usual + 1:
        return best
    if usual and _WORDS_FOR_A_SIGN * usual >= len(worded):
        return data.DEFAULT
    is_accented = sum(not word.isascii() for word in worded) * _WORDS_FOR_A_SIGN >= len(worded)
    return "other" if len(worded) >= _FEWEST_WORDS_TO_TELL and is_accented else None


@cache
def _signs() -> dict[str, frozenset[str]]:
    return {
        code: data.words("terms.function_words", code) | data.words("terms.negations", code)
        for code in data.by_language("terms.function_words")
    }
