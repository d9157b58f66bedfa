"""The quantities that a claim asserts, as against the numbers that it only holds."""

from __future__ import annotations

import re

from guardrail._text.language import phrases
from guardrail._text.patterns import pattern
from guardrail._text.quantities.quantity import Quantity
from guardrail._text.quantities.spelled import OPENERS
from guardrail._text.quantities.stock import Wording
from guardrail._text.quantities.tables import read_heading
from guardrail._text.quantities.vocabulary import vocabulary
from guardrail._text.text import text_of
from guardrail._types.claims import Claim

_DIGIT = pattern(r"[\d¼-¾⅐-⅞]")
_AND = phrases("marker_words.conjunctions")
_POINTER = pattern(
    rf"(?i)\b(?:{phrases('marker_words.labels')}|{phrases('numerals.pointers')})(?: \d{{1,3}}(?:,|,? {_AND}))* \Z"
)
_NUMBERING = pattern(rf"(?:[:;,]|\b{_AND}) \(?\d\) \Z|[:;] [12]\. \Z")
_MATHS = pattern(r"(?<![\d\\$])\$\$?(?=[^\s$])((?:[^$\n\\]|\\.){1,200}?)(?<=[^\s(/–-])\$\$?(?![\d$])")
_TEX = pattern(r"\\(?:[dt]?frac\{(\d+)\}\{(\d+)\}|times|cdot|div|approx|[a-z]+|[,;! ])|(\d+(?:\{[,.]\}\d+)+)|[\\{}~]")
_TEX_SIGNS = {r"\times": "×", r"\cdot": "×", r"\div": "÷", r"\approx": "≈"}
_DECLARATION = pattern(r"[(（][^()（）\d]{2,80}[)）]")


def may_have_quantities(prose: str) -> bool:
    """Most claims have none, and this sees that quickly."""
    if _DIGIT.search(prose):
        return True
    words = text_of(prose).words
    if not any(map(OPENERS.__getitem__, words)):
        return False
    known = vocabulary()
    return any(
        OPENERS[word] and (word not in known.articles or following in known.words or OPENERS[following])
        for word, following in zip(words, [*words[1:], ""], strict=True)
    )


def read_claim(claim: Claim) -> Wording:
    prose = _without_tex(claim.prose) if claim.prose.count("$") > 1 or "\\" in claim.prose else claim.prose
    if "|" in prose and "|" in claim.antecedent:
        return Wording(prose, header=claim.antecedent)
    headings = (read_heading(words) for words in _DECLARATION.findall(f"{claim.antecedent[-200:]} {prose}")[:5])
    return Wording(prose, declared=next((each for each in headings if each.scale != 1), None))


def _without_tex(prose: str) -> str:
    """Maths as it is rendered, at the same offsets. Its `$` is no currency."""

    def plain(tex: re.Match[str]) -> str:
        shown = f"{tex[1]}/{tex[2]}" if tex[1] else re.sub("[{}]", "", tex[3] or "") or _TEX_SIGNS.get(tex[0], "")
        return shown.ljust(len(tex[0]))

    def inside(maths: re.Match[str]) -> str:
        return (" " * (maths.start(1) - maths.start()) + maths[1]).ljust(len(maths[0]))

    prose = _MATHS.sub(inside, prose)
    return _TEX.sub(plain, prose) if "\\" in prose or "{,}" in prose else prose


def is_checked(quantity: Quantity, claim: Wording) -> bool:
    """Not "B12", "the second", "passage 2" or "(1) this and (2) that"."""
    text, start = claim.text, quantity.start
    if quantity.is_in_word or quantity.form == "ordinal" or (quantity.form == "code" and text[start].isalpha()):
        return False
    if quantity.form != "digits":
        return bool(quantity.units or quantity.noun or quantity.is_fraction or quantity.form in ("time", "code"))
    if quantity.end - start > 2 or quantity.units:
        return True
    return not (
        _POINTER.search(text, max(0, start - 50), start) or _NUMBERING.search(text, max(0, start - 8), start + 3)
    )
