"""A deployment's own fixed sentences: its refusal, in one language or several, and those that need no citation."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Literal

from guardrail.text import language as data
from guardrail.text.patterns import pattern
from guardrail.text.text import Text
from guardrail.text.words import written_words
from guardrail.types.result import REFUSAL

_ENOUGH_TO_TELL = 2_000
_SIGN = pattern(r"[$€£¥<>]|[-−:/](?=\d)")
_DECORATION = pattern(r"[*_`~#\u200b-\u200f\ufe0f\ufeff\u2600-\u27bf\U0001f000-\U0001faff]")
_SPACE_BEFORE_PUNCTUATION = pattern(r" (?=[,.;:!?])")


def plain(text: str) -> str:
    """The text in lower case, without emphasis, emoji or odd spacing."""
    flat = " ".join(_DECORATION.sub("", text).replace("’", "'").lower().split())
    return _SPACE_BEFORE_PUNCTUATION.sub("", flat)


class FixedSentences:
    def __init__(
        self, refusal: str | Mapping[str, str], harmless: Sequence[str] = (), notice: str | None = None
    ) -> None:
        self._notice = notice
        self._by_language = {"": refusal} if isinstance(refusal, str) else dict(refusal)
        self.refusals = tuple(self._by_language.values())
        self.harmless = tuple(harmless)
        self._roles: dict[str, Literal["chatter", "decline"]] = {
            **dict.fromkeys(_keys(self.harmless), "chatter"),
            **dict.fromkeys(_keys(self.refusals), "decline"),
        }

    def role_of(self, sentence: str) -> Literal["chatter", "decline"] | None:
        """The role of one of these sentences, whatever its case, spacing and typography, or `None` for any other."""
        return self._roles.get(_key(sentence))

    def is_fixed(self, sentence: str) -> bool:
        """Whether it is one of these sentences, or a courtesy that can assert nothing in any conversation."""
        return self.role_of(sentence) is not None or _key(sentence) in _courtesies()

    def notice_for(self, question: str) -> str:
        """The sentence that ends a stream which was cut."""
        return _in_language_of(question, "stand_ins.notice") if self._notice is None else self._notice

    def unconfirmed_for(self, question: str) -> str:
        """The stand-in after a tool ran. The default refusal would suggest that nothing was done."""
        if self.refusals == (REFUSAL,):
            return _in_language_of(question, "stand_ins.unconfirmed")
        return self.refusal_for(question)

    def refusal_for(self, question: str) -> str:
        """The refusal in the question's language, or else in its script, or else the first."""
        if len(self.refusals) == 1:
            return self.refusals[0]
        language = _language_of(question)
        for code, refusal in self._by_language.items():
            if code.lower().replace("_", "-").partition("-")[0] == language:
                return refusal
        script = next(iter(_scripts(question[:_ENOUGH_TO_TELL])), None)
        return next((refusal for refusal in self.refusals if script in _scripts(refusal)), self.refusals[0])


def _language_of(question: str) -> str | None:
    return Text(question[:_ENOUGH_TO_TELL]).guessed_language


def _in_language_of(question: str, key: str) -> str:
    sentences: dict[str, str] = data.by_language(key)
    return sentences.get(_language_of(question) or data.DEFAULT, sentences[data.DEFAULT])


@cache
def _courtesies() -> set[str]:
    return _keys(data.by_language("stand_ins.courtesies").values())


def _keys(texts: Iterable[str]) -> set[str]:
    """A key for each sentence of these texts, since the reader meets each sentence by itself."""
    return {_key(part.raw) for text in map(Text, texts) for part in (text, *text.sentences)} - {""}


def _key(sentence: str) -> str:
    """A sentence's words, and the signs that change what a figure means."""
    return " ".join([*written_words(sentence.casefold()), *_SIGN.findall(sentence)])


def _scripts(text: str) -> list[str]:
    """The scripts of a text, such as "LATIN" or "HANGUL", the most used first."""
    names = Counter(unicodedata.name(letter, "").partition(" ")[0] for letter in text if letter.isalpha())
    return [name for name, _ in names.most_common()]
