"""Text as terms: its words without case, typography or inflection, so that "Shipped" meets "shipping"."""

from __future__ import annotations

import unicodedata

from guardrail.parsing._number_words import COUNTING_WORDS, WORD_VALUES
from guardrail.parsing._patterns import UNSPACED, pattern, word_set

NOT = "¬"
"""The one term for every negation, so that "never ships" meets "doesn't ship"."""

_NEGATIONS = word_set("""
    not no never none nor neither nobody nothing nowhere without nicht kein keine keinen keiner nie niemals ohne pas
    jamais aucun aucune sans nunca ningún ninguna не нет 不 没 无 未 नहीं
""")
# These say nothing that evidence could back: grammar, connectives, and talk about the sources themselves.
_FUNCTION_WORDS = word_set("""
    a an the of in on at to for from by with as into onto about and or but so if then than that which who whom whose
    what when where while how why this these those there here it its they them their he him his she her we us our you
    your i my me is are was were be been being am has have had having do does did will would shall should can could may
    might also too very just such some any each both either other another however additionally furthermore moreover
    therefore thus hence finally overall lastly meanwhile although though because since according including include
    includes included like well etc eg ie yes s passage passages
""")
_IRREGULAR = dict(
    pair.split(":")
    for pair in """
    began:begin begun:begin bought:buy brought:bring built:build came:come became:become children:child chose:choose
    chosen:choose died:die death:die fell:fall found:find gave:give given:give grew:grow grown:grow held:hold kept:keep
    knew:know known:know led:lead lost:lose made:make men:man met:meet paid:pay ran:run said:say sang:sing sung:sing
    saw:see seen:see sent:send shown:show sold:sell spent:spend taught:teach took:take taken:take told:tell went:go
    goes:go women:woman won:win wrote:write written:write feet:foot used:use using:use percent:%
    """.split()
)
_SUFFIXES = ("ation", "ment", "ing", "ion", "ity", "ed", "ly", "er", "al")
_STEM_LENGTH = 6

_NEGATING = pattern(r"\b(?:can(?:not|'t)|won't|shan't)\b|n't\b|\bnot (?:true|the case) that\b")
# "Not only", "whether or not" and "No. 5" deny nothing.
_FALSE_NEGATION = pattern(r"\bno(?:t (?=only\b|just\b)|(?<=or no)t\b|\.(?= ?\d)|(?= matter\b))")
_WORD = pattern(rf"\d++(?:[.,]\d++)*+|[{UNSPACED}%]|(?:[^\W\d_{UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])++")
_ASCII_WORD = pattern(r"[a-z]++|\d++(?:[.,]\d++)*+|%")
_ACCENT = pattern(r"[\u0300-\u036f\u00ad\u200b-\u200f\u2060\ufeff]")
_HUMP = pattern(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_MAX_REMEMBERED = 50_000


def words_of(text: str) -> list[str]:
    """In lower case, without accents. Identifiers part at dots and underscores, as all words do."""
    text = text.casefold()
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text))).replace("’", "'")
    if "n't" in text or "not" in text:
        text = _NEGATING.sub(" not", text)
    if "no" in text:
        text = _FALSE_NEGATION.sub(" ", text)
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text)


def terms_of(words: list[str]) -> list[str]:
    """Without the function words."""
    return list(filter(None, map(_TERMS.__getitem__, words)))


def split_humps(text: str) -> str:
    """ "parseHTTPHeader" becomes "parse HTTP Header"."""
    return _HUMP.sub(" ", text)


class _Terms(dict[str, str]):
    def __missing__(self, word: str) -> str:
        term = _term(word)
        if len(self) >= _MAX_REMEMBERED:
            self.clear()
        if len(word) < 40:
            self[word] = term
        return term


_TERMS = _Terms()


def _term(word: str) -> str:
    if word in _NEGATIONS:
        return NOT
    if word in _FUNCTION_WORDS:
        return ""
    if word[0].isdigit():
        digits = word.replace(",", "")
        return digits.rstrip("0").rstrip(".") if digits.count(".") == 1 else digits.lstrip("0") or "0"
    if word in COUNTING_WORDS:
        return f"{WORD_VALUES[word]:g}"
    return _stem(_IRREGULAR.get(word, word))


def _stem(word: str) -> str:
    if len(word) <= 3:
        return word
    if word.endswith(("ies", "ied")):
        word = word[:-3] + "y"
    elif word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    for suffix in _SUFFIXES:
        if word.endswith(suffix) and len(word) - len(suffix) >= (3 if suffix in ("ed", "ing") else 4):
            word = word.removesuffix(suffix)
            break
    if len(word) > 3 and (word[-1] == "e" or word[-1] == word[-2]):
        word = word[:-1]
    return word[:_STEM_LENGTH]
