"""Text reduced to its words, so that typography, case and line breaks do not matter when it is compared."""

from __future__ import annotations

import unicodedata

from guardrail._text.language import DEFAULT, by_language, words
from guardrail._text.patterns import UNSPACED, pattern

NEGATIONS = words("quoting.negations")

_AND = f" {by_language('quoting.ampersand')[DEFAULT]} "
_MARKUP = pattern(
    r"(?<=\])(?:\((?:[^\s()]|\([^\s()]{0,200}\)){0,2000}+(?: +\"[^\"\n]{0,200}\")?\)|\[[^\[\]\n]{0,40}\])"
    r"|\[\^[^\[\]\s]{1,40}\]|<sup\b[^<>]{0,300}>(?:<[^<>]{1,300}>|[\d\[\], ]){1,20}?</sup>"
    r"|</?[a-zA-Z][\w:-]{0,30}+(?:\s[^<>]{0,2000}+)?/?>|<!--[^<>]{0,2000}+>"
)
_DROPPED = pattern(r"['’‘ʼ`´\u00ad\u200b-\u200f\u2060\ufeff]|\[\d{1,3}\]")
_BROKEN_WORD = pattern(r"(?<=[^\W\d_])[-‐]\s*\n\s*(?=[^\W\d_])")
# Scripts without spaces are compared character by character. Combining marks belong to their word.
_WORD = pattern(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0970-\u0dff])+")
_ASCII_WORDS = bytes(ord(chr(code).lower()) if chr(code).isalnum() and code < 128 else 32 for code in range(256))


def comparable_words(text: str) -> list[str]:
    if "&" in text:
        from html import unescape

        text = unescape(text).replace("&", _AND)
    if "\n" in text:
        text = _BROKEN_WORD.sub("", text)
    text = _DROPPED.sub("", text)
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).decode().split()
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def without_markup(text: str) -> str:
    """What a reader sees of it: no link addresses, footnote marks or HTML tags."""
    return _MARKUP.sub(" ", text) if "<" in text or "](" in text or "][" in text or "[^" in text else text
