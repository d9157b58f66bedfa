"""Just enough grammar to tell a label ("Opening hours") from a statement ("Members get a discount")."""

from __future__ import annotations

import re
from itertools import pairwise

from guardrail.text import language as data
from guardrail.text.patterns import UNSPACED, pattern
from guardrail.text.words import words_of

AUXILIARIES = data.words("grammar.auxiliaries")
_VERBS = data.words("grammar.verbs")
_VERBS_OR_NOUNS = data.words("grammar.verbs_or_nouns")
_DETERMINERS = data.words("grammar.determiners")
_LINKS = data.words("grammar.links")
_LABEL_PARTICIPLES = data.words("grammar.label_participles")
_SWEEPING = data.words("grammar.sweeping")
_PREDICATES = data.words("grammar.predicates")
_INFINITIVE_MARKS = data.words("grammar.infinitive_marks")
_COORDINATORS = data.words("grammar.coordinators")
_ARTICLES = data.words("grammar.articles")
_PLURAL_SUBJECTS = data.words("grammar.plural_subjects")
_MODALS_OR_NOUNS = data.words("grammar.modals_or_nouns")
_CLOSING_PARTICIPLES = data.words("grammar.closing_participles")
_SWEEPING_EXCUSES = data.words("grammar.sweeping_excuses")
_GIFTS = data.words("grammar.gifts")
_DENIALS = data.words("grammar.denials")
_PAST = pattern(data.phrases("grammar.past_form"))
_GERUND = tuple(data.words("grammar.gerund_endings"))
_S = tuple(data.words("grammar.s_endings"))
_FALSE_S = tuple(data.words("grammar.false_s_endings"))
_JOINT = pattern(r"(?<=\w)-(?=\w)")
_DIGIT = pattern(r"\d")
_FIGURE = pattern(
    r"[$€£¥₹]\s?(\d[\d,.]*+)|(?<![\d,.])(\d[\d,.]*+)[\s-]?"
    rf"(?:[%€$°]|{data.phrases('grammar.measures')}(?![a-z]))"
    r"|(?<![\d,.])(\d{1,3}(?:[,. -]\d{3,4})++|\d{5,})",
    re.I,
)
_UNSPACED_SCRIPT = pattern(rf"[{UNSPACED}]")
_MAX_LABEL_WORDS = 12
_MAX_FOREIGN_LABEL_WORDS = 4
_MAX_UNSPACED_LABEL_CHARACTERS = 6


def phrase_words(text: str) -> list[str]:
    """Its words, with a hyphenated compound as one, so that no part of it is taken for a verb."""
    return words_of(_JOINT.sub("", text))


def has_finite_verb(words: list[str]) -> bool:
    """Whether the words have a finite verb. The first never counts, as it would be an imperative or a noun."""
    for index in range(1, len(words)):
        previous, word = words[index - 1], words[index]
        following = words[index + 1] if index + 1 < len(words) else ""
        if previous in _INFINITIVE_MARKS:
            continue
        if word in AUXILIARIES:
            return True
        if previous in _DETERMINERS or previous in _LINKS or word in _LINKS or word in _DETERMINERS:
            continue
        if word in _VERBS or (following in _DETERMINERS and not word.endswith(_GERUND)):
            return True
        if word in _VERBS_OR_NOUNS and following and following not in _LINKS and not _is_compound(previous, word):
            return True
        if (
            _PAST.fullmatch(word)
            and not (
                word in _LABEL_PARTICIPLES and (following or previous.endswith(_S) or word in _CLOSING_PARTICIPLES)
            )
            and (not following or following in _LINKS or following.isdecimal())
        ):
            return True
    return False


def _is_compound(previous: str, word: str) -> bool:
    """Whether a would-be verb is part of a compound, as in "customer support hours", where they do not agree."""
    return (
        not previous.endswith(_S)
        and not word.endswith(_S)
        and word not in _MODALS_OR_NOUNS
        and previous not in _PLURAL_SUBJECTS
    )


def _has_subject_and_verb(words: list[str]) -> bool:
    """After a determiner, agreement shows a verb that no list has: "the vaccine triggers autism", "our boats sink"."""
    if len(words) < 3 or words[0] not in _DETERMINERS or not _LINKS.isdisjoint(words[1:4]) or words[2] == "s":
        return False
    is_plural = words[1].endswith(_S) and not words[1].endswith(_FALSE_S)
    return (
        words[0] not in _ARTICLES
        if is_plural and not words[2].endswith(_S)
        else words[2].endswith(_S) and len(words) > 3
    )


def is_verb(word: str) -> bool:
    return word in AUXILIARIES or word in _VERBS or (word in _VERBS_OR_NOUNS and word.endswith(_S))


def has_new_figure(text: str, question: str) -> bool:
    """Whether it gives a price, share, measure or large number that the question did not."""
    if not _DIGIT.search(text):
        return False
    figures = ((match[1] or match[2] or match[3]).rstrip(".,") for match in _FIGURE.finditer(text))
    return any(not re.search(rf"(?<![\d.,]){re.escape(figure)}(?![.,]?\d)", question[:10_000]) for figure in figures)


def is_label(text: str, question: str = "") -> bool:
    """Whether it only names a topic."""
    words = phrase_words(text)
    if len(words) > _MAX_LABEL_WORDS or has_new_figure(text, question):
        return False
    letters = [] if text.isascii() else [character for character in text if character.isalpha()]
    if letters and sum(letter > "\u024f" for letter in letters) * 2 > len(letters):
        # We know no verbs in these scripts, so only what is too short to be a statement passes.
        if _UNSPACED_SCRIPT.search(text):
            return len(letters) <= _MAX_UNSPACED_LABEL_CHARACTERS
        return len(text.split()) < _MAX_FOREIGN_LABEL_WORDS
    if not _SWEEPING.isdisjoint(words) and _SWEEPING_EXCUSES.isdisjoint(words):
        return False
    if (
        _has_subject_and_verb(words)
        or any(word not in question.lower() for word in _GIFTS.intersection(words[1:]))
        or not _DENIALS.isdisjoint(words[:1])
        or any(
            word in _PREDICATES and following in _LINKS and following not in _COORDINATORS
            for word, following in pairwise(words)
        )
    ):
        return False
    return not any(has_finite_verb(phrase_words(part)) for part in text.split(":"))
