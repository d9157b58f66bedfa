"""What a piece of text is doing. Whatever is not recognised here as harmless is a claim."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal, TypeAlias

from guardrail._text.grammar import AUXILIARIES, has_finite_verb, has_new_figure, has_sure_verb, is_label, words_of
from guardrail._text.patterns import end_of, pattern, word_set
from guardrail.parsing import _phrases as phrases

Role: TypeAlias = Literal["claim", "chatter", "gap", "heading", "lead-in", "sources-heading", "source", "structure"]

_LONGEST_HARMLESS = 400
_DECORATION = pattern(r"[*_`~#\u200b-\u200f\ufe0f\ufeff\u2600-\u27bf\U0001f000-\U0001faff]")
_SPACE_BEFORE_PUNCTUATION = pattern(r" (?=[,.;:!?])")
_BETWEEN_CLAUSES = pattern(r"[\s,;:!.¡—–()，！-]*")
_EMBEDDED_QUESTION = pattern(r"\b(?:whether|if|how|what|when|where|why|who|which|ob|si)\b")
_INDIRECT_TITLE = pattern(r"(?:how|what|when|where|who|which|why(?= (?:it|this|that|they)\b)|things|steps)\b")
_SECOND_CLAUSE = pattern(r" and (?!(?:whether|if|how|what|when|where|why|who)\b)")
_RELATIVE = pattern(
    r"\b(?:(?:that )?(?:you|i|we) (?:\w+ ){0,2}?(?:can|could|should|need|may|might|asked|found|requested)"
    r"|that (?:can|could|may|might|should|apply|applies))\b.*"
)
_SUBORDINATE = pattern(
    r"\b(?:because|since|although|though|but|despite|whereas|now that|why|never|always)\b|[;—(]|, wh"
)
_PURPOSE = pattern(r"(?:in order to|to|for|regarding|as for|when \w+ing|before \w+ing|if you (?:want|need|wish) to) ")
_NUMBERING = pattern(r"(?:(?:step|part|phase|option|section) )?\d{1,2}(?:\.\d{1,2})*[.):]? ")
_LIST_TAIL = pattern(r"\b(?:or|and|nor|such as|including|like)\b")
_YEAR = pattern(r"\b(?:1[5-9]|20)\d\d\b")
_GLOSS = pattern(r" \([A-Z][\w-]{0,12}\)")
_POINTS_AHEAD = pattern(r"\b(?:as follows|like (?:this|so)|(?:the following|these)(?: [\w-]+){1,5})$")
_CLAUSE_JOINT = pattern(r", | and (?=(?:the|it|they|these|there|is|are|was|were|has|have|had) )| who | which | that ")
_PERK = pattern(r"\b(?:our|your|an?) (?:free|unlimited|lifetime|complimentary|guaranteed) ")
_SPECIFIC = pattern(r"[\d@./]|\bfree\b|\bto (?:get|claim|receive)\b")
_GAP_WORDS = word_set(
    "no not none nothing neither cannot unable insufficient silent unclear lack lacks keine nicht pas"
)


def plain(text: str) -> str:
    flat = " ".join(_DECORATION.sub("", text).replace("’", "'").lower().split())
    return _SPACE_BEFORE_PUNCTUATION.sub("", flat)


def may_decline(text: str) -> bool:
    """A quick test that spares most cited sentences the full reading."""
    return "n't" in text or "n’t" in text or not _GAP_WORDS.isdisjoint(text.lower().replace("*", "").split())


class IntentReader:
    def __init__(self, question: str, refusal: str) -> None:
        self._question = question
        self._refusal = refusal

    def of_sentence(self, prose: str) -> Role:
        text = plain(_GLOSS.sub("", prose))
        if _bare(text) in _sentences_of(self._refusal):
            return "gap"
        if len(text) > _LONGEST_HARMLESS:
            return "claim"
        role, rest = self._consume(_bare(text))
        if text.endswith((":", "：")) and (rest or role != "gap"):
            return "lead-in" if not rest or self._is_lead_in(rest) else "claim"
        if not rest:
            return role
        if text.rstrip("!\"”')").endswith(("?", "？", "؟")) and self._is_question(rest):
            return "gap" if role == "gap" else "chatter"
        if rest.startswith(("here ", "here's ", "below ")) and self._is_lead_in(rest):
            return "lead-in"
        return "claim"

    def of_heading(self, prose: str) -> Role:
        text = plain(prose)
        if len(text) <= _LONGEST_HARMLESS and self._is_title(_bare(text[end_of(_NUMBERING, text, 0) :])):
            return "heading"
        role = self.of_sentence(prose)
        return "heading" if role == "lead-in" or (role == "chatter" and text.endswith("?")) else role

    def _consume(self, text: str) -> tuple[Role, str]:
        """Take harmless clauses off the front. Return what they amount to, and what is left."""
        role: Role = "claim"
        position = 0
        while (position := end_of(_BETWEEN_CLAUSES, text, position)) < len(text):
            if end := self._gap_end(text, position):
                role = "gap"
            elif end := self._chatter_end(text, position):
                role = "gap" if role == "gap" else "chatter"
            elif filler := phrases.FILLER.match(text, position):
                end = filler.end()
            else:
                break
            position = end
        # Filler alone, such as "According to the documents:", is still to be read.
        return role, text if role == "claim" and position >= len(text) else text[position:]

    def _gap_end(self, text: str, position: int) -> int | None:
        if (head := phrases.GAP.match(text, position)) and (end := self._topic_end(text, head.end())):
            return end
        head = phrases.PASSIVE_GAP.match(text, position)
        if head and self._is_topic(head["topic"] or "") and not _SUBORDINATE.search(head["topic"] or ""):
            return self._topic_end(text, head.end())
        return None

    def _chatter_end(self, text: str, position: int) -> int | None:
        if courtesy := phrases.COURTESY.match(text, position):
            return courtesy.end()
        if request := phrases.REQUEST.match(text, position):
            return self._topic_end(text, request.end())
        referral = phrases.REFERRAL.match(text, position)
        if referral and (end := self._topic_end(text, referral.end())):
            whom = text[referral.end() : end]
            return end if len(whom.split()) <= 10 and not _SPECIFIC.search(whom) else None
        return None

    def _topic_end(self, text: str, start: int) -> int | None:
        boundary = phrases.TOPIC_END.search(text, start)
        end = boundary.start() if boundary else len(text)
        return end if self._is_topic(text[start:end]) else None

    def _is_topic(self, text: str) -> bool:
        """Whether it names something ("parking", "whether parking is free") without saying that it is so."""
        if has_new_figure(text, self._question):
            return False
        first, *listed = text.split(", ")
        if listed and not (_LIST_TAIL.search(listed[-1]) or phrases.FILLER.fullmatch(listed[-1])):
            return False
        for part in (first, *listed):
            embedded = _EMBEDDED_QUESTION.search(part)
            named = _RELATIVE.sub("", part[: embedded.start()] if embedded else part)
            # A topic is full of participles, so only sure verbs count, except where a new clause may start.
            clauses = [*_SECOND_CLAUSE.split(f" {part}")[1:], *(f"it {clause}" for clause in named.split(" that ")[1:])]
            if has_sure_verb(words_of(named)) or any(map(self._states, clauses)):
                return False
        return True

    @staticmethod
    def _states(clause: str) -> bool:
        words = words_of(clause.replace(" based on ", " on ").replace(" using ", " with "))
        return has_finite_verb(words) or (bool(words) and words[0] in AUXILIARIES)

    def _is_question(self, text: str) -> bool:
        if not phrases.QUESTION_OPENER.match(text) or phrases.LOADED_QUESTION.search(text):
            return False
        if _PERK.search(text):
            return False
        offers_choice = " or " in text and ("mean" in text or "asking" in text or "which" in text)
        return offers_choice or not has_new_figure(text, self._question)

    def _is_title(self, text: str) -> bool:
        if is_label(text, self._question):
            return True
        if has_new_figure(text, self._question) or len(text.split()) > 12:
            return False
        if text.startswith("why ") and set(words_of(text)) <= set(words_of(self._question[:10_000])):
            return True
        prefix, _, rest = text.rpartition(": ")
        return (
            _INDIRECT_TITLE.match(rest) is not None
            and is_label(prefix, self._question)
            and not _SUBORDINATE.search(rest.removeprefix("why"))
            and self._is_topic(rest)
        )

    def _is_lead_in(self, text: str) -> bool:
        """Whether it only announces what follows: one clause, whose point is left to the list."""
        if has_new_figure(text, self._question):
            return False
        if _SUBORDINATE.search(text) and not (" why " in text and "why" in self._question.lower()):
            return False
        opening, comma, rest = text.partition(", ")
        if comma and _PURPOSE.match(opening) and not self._states(opening.removeprefix("if you ")):
            text = rest
        is_dated = any(year not in self._question for year in _YEAR.findall(text))
        if pointer := phrases.POINTER.match(text):
            topic = text[pointer.end() :].removesuffix(" that").removesuffix(", including")
            if self._is_topic(topic):
                return True
        if _POINTS_AHEAD.search(text) and not is_dated:
            return sum(map(self._states, _CLAUSE_JOINT.split(text))) <= 1 and " and these" not in text
        if predicate := phrases.OPEN_PREDICATE.search(text):
            subject = text[: predicate.start()]
            return not is_dated and len(subject.split()) <= 20 and self._is_topic(subject)
        return self._is_title(text)


@lru_cache(maxsize=32)
def _sentences_of(refusal: str) -> frozenset[str]:
    """A refusal of the user's own may have several, and each is read by itself."""
    text = plain(_GLOSS.sub("", refusal))
    return frozenset(map(_bare, [text, *re.split(r"(?<=[.!?]) |(?<=。)", text)])) - {""}


def _bare(text: str) -> str:
    return text.strip(" .!?:。！？：؟।\"“”'>")
