"""The quantities that a claim asserts, and whether it gives them as the user's own or as a source's."""

from __future__ import annotations

import re
from typing import Literal

from guardrail.text.language import any_of, phrases
from guardrail.text.patterns import FIRST_UNSPACED, pattern
from guardrail.text.quantities.evidence import Occurrence, Sentence, read_heading
from guardrail.text.quantities.numerals import OPENERS
from guardrail.text.quantities.quantity import Quantity
from guardrail.text.quantities.vocabulary import vocabulary
from guardrail.text.text import CLAUSE_MARK, Text, text_of, topic_of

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
_WORDS_BEFORE = pattern(r"(?:\S+\s+){0,4}\S*\Z")
_WORDS_AFTER = pattern(r"\S*(?:\s+\S+){0,3}")
_FIRST_WORD = pattern(r"[\W_]*")
_REACH = 120
_REACH_UNSPACED = 8


def may_have_quantities(prose: str) -> bool:
    """A quick test of whether a claim may have a quantity, as most have none."""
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


def read_claim(prose: str, antecedent: str) -> Sentence:
    prose = _without_tex(prose) if prose.count("$") > 1 or "\\" in prose else prose
    if "|" in prose and "|" in antecedent:
        return Sentence(prose, header=antecedent)
    headings = (read_heading(words) for words in _DECLARATION.findall(f"{antecedent[-200:]} {prose}")[:5])
    return Sentence(prose, declared=next((each for each in headings if each.scale != 1), None))


def _without_tex(prose: str) -> str:
    """Maths as it is rendered, at the same offsets. Its `$` is no currency."""

    def plain(tex: re.Match[str]) -> str:
        shown = f"{tex[1]}/{tex[2]}" if tex[1] else re.sub("[{}]", "", tex[3] or "") or _TEX_SIGNS.get(tex[0], "")
        return shown.ljust(len(tex[0]))

    def inside(maths: re.Match[str]) -> str:
        return (" " * (maths.start(1) - maths.start()) + maths[1]).ljust(len(maths[0]))

    prose = _MATHS.sub(inside, prose)
    return _TEX.sub(plain, prose) if "\\" in prose or "{,}" in prose else prose


def is_checked(quantity: Quantity, claim: Sentence) -> bool:
    """Whether a number is a quantity to check, unlike those in "B12", "passage 2" and "(1) this and (2) that"."""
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


class Surroundings:
    """The words around a quantity."""

    def __init__(self, quantity: Quantity, statement: Sentence) -> None:
        text = statement.text
        self._language = text_of(text[max(0, quantity.left - 5 * _REACH) : quantity.right + 5 * _REACH]).language
        before = CLAUSE_MARK.split(text[max(0, quantity.left - _REACH) : quantity.left].replace("*", ""))[-1]
        self.before = re.split(any_of("arithmetic.clause_breaks", self._language), before)[-1]
        self.after = CLAUSE_MARK.split(text[quantity.end : quantity.end + _REACH].replace("*", ""))[0]
        self.whole = f"{before} {self.after}"
        last, first = _WORDS_BEFORE.search(self.before), _WORDS_AFTER.match(self.after)
        self.just_before, self.just_after = last[0] if last else "", first[0] if first else ""
        if not text.isascii() and self.whole.count(" ") < 4:
            self.just_before, self.just_after = self.before[-2 * _REACH_UNSPACED :], self.after[:_REACH_UNSPACED]

    def has(self, key: str, part: str) -> bool:
        return any_of(f"ownership.{key}", self._language).search(part) is not None

    def denies(self, part: str) -> bool:
        return _denies(Text(part, self._language))

    def is_led_by(self, key: str) -> bool:
        """Whether one of the last two words before the quantity is such a word."""
        return self.has(key, " ".join(self.just_before.split()[-2:]))

    @property
    def is_framed(self) -> bool:
        """Whether the quantity sets the case that the sentence is about, as in "For a 24 kg child, …"."""
        opening = _FIRST_WORD.match(self.before)
        frame = any_of("ownership.frames", self._language)
        if self.whole > FIRST_UNSPACED or self.after.strip() > FIRST_UNSPACED:
            return frame.search(self.whole) is not None
        is_short = len(self.before.split()) <= 4
        return not self.before.strip(" -#>") or (
            is_short and bool(frame.match(self.before, len(opening[0] if opening else "")))
        )

    @property
    def sets_limit(self) -> bool:
        return self.has("limits", self.just_before)

    @property
    def names_benefit(self) -> bool:
        return self.has("benefits", self.just_after)


def kind_of_statement(said: Occurrence) -> Literal["fact", "premise", "unclear"]:
    """Whether the user tells their own circumstances, or what they take the rules to be."""
    clause = Surroundings(said.quantity, said.statement)
    if clause.has("hearsay", clause.whole):
        return "premise"
    if clause.has("acts", clause.whole):
        return "fact"
    if clause.names_benefit or clause.has("entitlements", clause.just_before):
        return "premise"
    if clause.has("first_person", clause.whole) and not _asks(said, clause):
        return "fact"
    return "premise" if clause.sets_limit else "unclear"


def _asks(said: Occurrence, clause: Surroundings) -> bool:
    rest = said.statement.text[said.quantity.end :].replace("*", "")[len(clause.after) :]
    return rest[:1] in ("?", "？") and not clause.has("first_person", " ".join(clause.before.split()[-1:]))


def is_theirs(
    claimed: Quantity, claim: Sentence, said: Occurrence, *, is_contested: bool, is_compared: bool, is_stated: bool
) -> bool:
    """Whether the claim repeats the user's number as theirs.

    `is_contested` says that the evidence gives another such quantity, `is_compared` that the claim does too, and
    `is_stated` that the evidence gives it for the very thing that the claim is about.
    """
    clause, kind = Surroundings(claimed, claim), kind_of_statement(said)
    is_denied = clause.denies(clause.just_before) or clause.denies(clause.just_after)
    is_threshold = is_contested and claimed.hedge in ("over", "under") and not said.quantity.hedge
    if (is_denied and not (clause.sets_limit or is_threshold)) or clause.has("reported", clause.whole):
        return True
    is_granted = clause.has("entitlements", clause.just_before)
    if kind == "premise":
        is_corrected = is_compared and clause.denies(claim.text) and not is_granted
        return is_corrected or not (is_contested or is_granted or clause.sets_limit or clause.names_benefit)
    if clause.is_led_by("possessives"):
        return True
    if is_stated and not (clause.is_framed or clause.denies(claim.text)):
        return False

    if (clause.is_led_by("limits") or is_threshold) and not (kind == "fact" and clause.is_framed):
        return False
    if is_granted or (clause.names_benefit and not is_compared):
        theirs = Surroundings(said.quantity, said.statement)
        nearby = topic_of(f"{theirs.just_before} {theirs.just_after}") - topic_of(said.quantity.written)
        return kind == "fact" and not nearby.isdisjoint(topic_of(clause.just_after))
    if kind == "fact" or not is_contested:
        return True
    return is_compared or clause.is_framed or clause.denies(claim.text)


def is_given_as_theirs(prose: str, start: int) -> bool:
    """Whether a claim repeats the user's own contact as theirs, or denies it, and does not offer it as the source's."""
    claim = text_of(prose)
    before = Text(prose[max(0, start - _REACH) : start], claim.language)
    return claim.has("ownership.reported") or _denies(claim) or before.has("ownership.addressed")


def _denies(text: Text) -> bool:
    return text.is_negated or text.has("ownership.instead")
