"""What a piece of text is doing. The model reads its words; rules decide what needs the question, or no model."""

from __future__ import annotations

import math
from functools import lru_cache

from guardrail.reading.fixed_sentences import FixedSentences, plain
from guardrail.reading.intent_model import BREAK, NUMBER, OTHER, Form, Word, classify, clauses_of, predict
from guardrail.reading.segments import Role
from guardrail.text import language as data
from guardrail.text.grammar import has_new_figure, is_label
from guardrail.text.patterns import UNSPACED, end_of, pattern
from guardrail.text.text import text_of
from guardrail.text.words import root_of
from guardrail.types.caching import cached_property

_LONGEST_HARMLESS = 400
_MOST_USER_WORDS = 10_000
_LONGEST_BOLD_TITLE = 3
_GLOSS = pattern(r" \([A-Z][\w-]{0,12}\)")
_REQUEST = pattern(data.phrases("intent.requests"))
_BARE_ANSWER = pattern(rf"\W*(?:{data.phrases('intent.answers')}\W*){{1,3}}")
_DIGIT = pattern(r"\d")
_NUMBER = pattern(r"\d+(?:[.,]\d+)*")
_ADDRESS = pattern(r"@[\w-]+\.\w+")
_NUMBERING = pattern(r"\d{1,2}(?:\.\d{1,2})*[.):]? ")
_ORDINAL_TITLE = pattern(r"\A[^\W\d_]{1,12} \d{1,2}[:.] ")
_NAMED_VALUE = pattern(r"(.+?)(?:: |：| = )(.*\w.*)")
_LAST_MARKS = " !\"”'）)"
_TITLE_WORDS = data.words("intent.title_words")
_NAME_PARTS = pattern(rf"[^\W\d_{UNSPACED}]+|(?=([{UNSPACED}]{{2}}))")
_CONTENT = (OTHER, NUMBER, "value", "act", "verb", "time", "count", "not", "always", "likely", "must", "yes", "feel")
_VALUES = frozenset((NUMBER, "value", "count", "not", "always", "yes"))
_ASSERTING = _VALUES | {"verb", "be", "do", "can", "must", "will"}
_CONVERSING = frozenset(
    "i we you please thanks sorry hello good feel hear hope help question contact advise expert following asks".split()
)
_POINTING = frozenset(("outline", "main", "more", "moment", "find", "explain", "wh", "about"))
"""These converse only in a few words, as in "More on that later"."""
_FEW_WORDS = 6
_PARTICLES = frozenset((BREAK, "a", "of", "not", "it"))
"""As in "De nada"."""
_OF_SOURCES = frozenset(("source", "supplied", "info", "tell"))
_SPOKEN = frozenset(("i", "we", "you", "be", "please", "thanks", "sorry", "hello", "contact"))
_TITLE_LIKE = frozenset(("wh", "outline", "or"))
_YES_OR_NO = frozenset(("be", "do", "can", "must", "will"))


@lru_cache(maxsize=16)
def asks_yes_or_no(user_words: str) -> bool:
    """Whether the last thing that the user said has a question with no word such as "what" or "how" at its start."""
    said = text_of(user_words[-_MOST_USER_WORDS:].rpartition("\n\n")[2]).sentences
    for question in [each.raw.lower() for each in said if form_of(each.raw, False) == "question"]:
        openers = [classify(clause)[:2] for clause in question.split(", ")]
        is_open = any(name in ("wh", "which") for words in openers for _, name in words)
        if not is_open and not _REQUEST.search(question):
            return True
    return False


def may_decline(prose: str) -> bool:
    """Whether a sentence denies something of the sources or of "I". This quick test spares most the model."""
    classes = {name for _, name in classify(prose[:_LONGEST_HARMLESS].lower())}
    return "not" in classes and not classes.isdisjoint(("source", "info", "i"))


def claim_score(prose: str) -> float:
    """How sure the claim-or-not model is that a statement asserts something. It is infinite if no word converses."""
    words = classify(_wording(prose[:_LONGEST_HARMLESS]))
    if not _may_converse({name for _, name in words}, len(words)):
        return math.inf
    return predict(clauses_of(words, "statement")).claim_score


def form_of(text: str, is_heading: bool, user_words: str = "") -> Form:
    if is_heading:
        return "heading-label" if is_label(text, user_words) else "heading"
    if text.endswith((":", "：")):
        return "colon-label" if is_label(text, user_words) else "colon"
    return "question" if text.rstrip(_LAST_MARKS).endswith(("?", "？", "؟")) else "statement"


def _role_of(words: list[Word], form: Form) -> Role:
    """A sentence's role. The model is asked only where its words leave a doubt."""
    classes = {name for _, name in words}
    if form.endswith("label") and classes.isdisjoint(_ASSERTING) and "source" not in classes:
        return "lead-in"
    if form == "statement" and not _may_converse(classes, len(words)):
        return "claim"
    prediction = predict(clauses_of(words, form))
    return "claim" if prediction.claim_score >= 0 else prediction.purpose


def _may_converse(classes: set[str], length: int) -> bool:
    is_of_sources = not classes.isdisjoint(_OF_SOURCES) and not classes.isdisjoint(("not", "if", "supplied"))
    is_pointing = length <= _FEW_WORDS and not classes.isdisjoint(_POINTING)
    return is_of_sources or is_pointing or not classes.isdisjoint(_CONVERSING) or classes <= _PARTICLES


def _has_content(words: list[Word]) -> bool:
    return any(name.startswith(_CONTENT) for _, name in words)


def _is_field(text: str) -> bool:
    """Whether it is a name with a value, as "Impact: data loss" is and "Note: I can make mistakes" is not."""
    named = _NAMED_VALUE.fullmatch(text)
    return named is not None and _SPOKEN.isdisjoint([name for _, name in classify(text)])


class IntentReader:
    def __init__(self, user_words: str, fixed_sentences: FixedSentences) -> None:
        self._user_words = user_words[-_MOST_USER_WORDS:]
        self._fixed_sentences = fixed_sentences

    def of_sentence(self, prose: str) -> Role:
        text = _wording(prose)
        if fixed_role := self._fixed_sentences.role_of(prose if "(" in prose else text):
            return fixed_role
        if len(text) > _LONGEST_HARMLESS or self._answers_question(text):
            return "claim"
        words, form = self._words(text), form_of(text, False, self._user_words)
        role = _role_of(words, form) if words else "claim"
        if form.startswith("colon") and role != "decline":
            role = "lead-in" if role != "claim" or self._only_announces(words) else "claim"
        elif form == "question" and role == "lead-in":
            role = "chatter"
        elif role == "chatter" and form == "statement" and _is_field(text):
            role = "claim"
        offers_choice = role == "question" and any(name == "or" for _, name in words)
        return "claim" if role != "claim" and not offers_choice and self._has_new_particular(text) else role

    def of_heading(self, prose: str) -> Role:
        text = _wording(prose)
        if self._answers_question(text):
            return "claim"
        text = text[end_of(_NUMBERING, text, 0) :]
        is_sentence = text.endswith((".", "!", "。", "！")) and len(text.split()) > _LONGEST_BOLD_TITLE
        if len(text) <= _LONGEST_HARMLESS and not is_sentence and self._is_title(text.rstrip(" .:：")):
            return "heading"
        if text[-1:].isalnum():
            return "claim" if self._fixed_sentences.role_of(prose) is None else "heading"
        role = self.of_sentence(prose)
        return "heading" if role == "lead-in" or (role in ("chatter", "question") and text.endswith("?")) else role

    def _answers_question(self, text: str) -> bool:
        return _BARE_ANSWER.fullmatch(text) is not None and asks_yes_or_no(self._user_words)

    def _is_title(self, text: str) -> bool:
        if self._has_new_particular(text) or self._gives_value(text):
            return False
        text = _ORDINAL_TITLE.sub("", text)
        words, form = self._words(text), form_of(text, True, self._user_words)
        if not words or _role_of(words, form) != "claim":
            return True
        return (form == "heading-label" or words[0][1] == "wh") and self._only_repeats(words)

    def _gives_value(self, text: str) -> bool:
        """Whether a title states a value, as "Verdict: not eligible" does and "Step 2: Book a seat" does not."""
        if not (named := _NAMED_VALUE.fullmatch(text)):
            return False
        name, value = named[1], {name for _, name in self._words(named[2])}
        is_numbered = len(name.rpartition(" ")[2]) == 1 or name[-1].isdigit()
        if is_numbered or not _TITLE_WORDS.isdisjoint(part[1] or part[0] for part in _NAME_PARTS.finditer(name)):
            return False
        return not _VALUES.isdisjoint(value) or _TITLE_LIKE.isdisjoint(value)

    def _words(self, text: str) -> list[Word]:
        """A sentence's classified words, without the user's own numbers, which only name what they asked about."""
        if _DIGIT.search(text):
            text = _NUMBER.sub(lambda number: "" if number[0] in self._user_numbers else number[0], text)
        return classify(text)

    def _has_new_particular(self, text: str) -> bool:
        """Whether it has a figure or e-mail address that the user did not give, which makes it a claim."""
        if "@" in text and any(address not in self._user_words.lower() for address in _ADDRESS.findall(text)):
            return True
        return has_new_figure(text, self._user_words)

    def _only_announces(self, words: list[Word]) -> bool:
        """Whether a lead-in asserts nothing once the question's topic is taken out of it."""
        own = self._without_topic(words)
        return len(own) < len(words) and (not _has_content(own) or _role_of(own, "colon") != "claim")

    def _only_repeats(self, words: list[Word]) -> bool:
        return _has_content(words) and not _has_content(self._without_topic(words))

    def _without_topic(self, words: list[Word]) -> list[Word]:
        """The words without the question's topic. A yes-or-no question's stays, since repeating it answers it."""
        asked, stems = self._asked
        if asked and asked[0][1] in _YES_OR_NO and all(name not in ("wh", "which") for _, name in asked):
            return words
        return [
            (word, name)
            for word, name in words
            if not name.startswith(_CONTENT)
            or not (root_of(word) in stems or (word >= "\u2e80" and word in self._user_words))
        ]

    @cached_property
    def _asked(self) -> tuple[list[Word], set[str]]:
        """The last thing that the user said, and the stems of all their words."""
        said = self._user_words.lower()
        return classify(said.rpartition("\n\n")[2]), {root_of(word) for word, _ in classify(said)}

    @cached_property
    def _user_numbers(self) -> set[str]:
        return set(_NUMBER.findall(self._user_words))


def _wording(prose: str) -> str:
    return plain(_GLOSS.sub("", prose) if "(" in prose else prose)
