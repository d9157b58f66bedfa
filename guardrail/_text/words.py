"""Text reduced to its words, so that typography, case and line breaks do not matter when it is compared."""

from __future__ import annotations

import unicodedata

from guardrail._text.patterns import UNSPACED, pattern, word_set

NEGATIONS = word_set("""
    not no never none nor neither nobody nothing nowhere cannot without unless except cant dont doesnt didnt isnt arent
    wasnt werent wont wouldnt shouldnt couldnt mustnt hasnt havent hadnt nicht kein keine keinen keiner nie niemals
    ohne pas jamais aucun aucune sans nunca sin ningún ninguna ni не нет 不 没 无 未 非 नहीं
""")

_DROPPED = pattern(r"['’‘ʼ`´\u00ad\u200b-\u200f\u2060\ufeff]|\[\d{1,3}\]")
_BROKEN_WORD = pattern(r"(?<=[^\W\d_])[-‐]\s*\n\s*(?=[^\W\d_])")
# Scripts without spaces are compared character by character. Combining marks belong to their word.
_WORD = pattern(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0970-\u0dff])+")
_ASCII_WORD = pattern(r"[a-z0-9]+")


def comparable_words(text: str) -> list[str]:
    if "&" in text:
        from html import unescape

        text = unescape(text).replace("&", " and ")
    if "\n" in text:
        text = _BROKEN_WORD.sub("", text)
    text = _DROPPED.sub("", text)
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
