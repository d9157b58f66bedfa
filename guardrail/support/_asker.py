"""What the user's words add to a claim: facts about the user, and the question that a "Yes" answers."""

from __future__ import annotations

from functools import lru_cache
from itertools import filterfalse
from typing import NamedTuple

from guardrail._text import language as data
from guardrail._text.grammar import is_verb, phrase_words
from guardrail._text.patterns import pattern
from guardrail._text.text import text_of

_FIRST_PERSON, _NOT_OWN, _INVERTED, _DROPPED, _PERSONAL, _ECHOES = (
    data.words(f"asker.{name}")
    for name in ("first_person", "not_own", "inverted", "dropped_when_stated", "personal", "echoes")
)
_TURNED = data.pairs("asker.turned")
_FACT_IN_QUESTION = pattern(rf"(?i){data.phrases('asker.fact_in_question')}[^,;?]*")
_TAG = pattern(rf"(?i){data.phrases('asker.tags')}\?")
_AFFIRMS, _DENIES = (
    pattern(rf"(?i)\W{{0,8}}{data.phrases(f'asker.{kind}')}(?:\s*[,.!:;—–，。]+\s*|\s+-+\s*|\s*$)")
    for kind in ("yes", "no")
)
_JOINT = pattern(rf"(?i)(?:{data.phrases('clauses.joints')}|{data.phrases('clauses.adding')}) |; ")
_OPENING = pattern(rf"(?i)(?:{data.phrases('reading.connectives')}|{data.phrases('reading.prefaces')}),? ")
_WORD = pattern(r"[^\W\d_]+(?:['’][^\W\d_]+)?")
_PREDICATE = pattern(data.phrases("asker.predicates"))
_PRESUMING = pattern(rf"(?i){data.phrases('clauses.fronted')} ")
_LIMIT = pattern(rf"(?i){data.phrases('asker.limits')}")
_LONGEST = 2_000


class Reply(NamedTuple):
    """A "Yes" or a "No" at the start of a claim."""

    affirms: bool
    words: str
    rest: str
    """What else the claim says."""

    @property
    def is_limited(self) -> bool:
        """As "Yes, if it is unused" is."""
        return self.affirms and bool(_LIMIT.match(self.rest))


def reply_in(claim: str) -> Reply | None:
    if not (cue := _AFFIRMS.match(claim) or _DENIES.match(claim)):
        return None
    rest = claim[cue.end() :]
    is_echo = _ECHOES.issuperset(phrase_words(rest))
    return Reply(bool(_AFFIRMS.match(claim)), claim if is_echo else cue[0], "" if is_echo else rest)


@lru_cache(maxsize=16)
def facts_about_user(user_words: str) -> str:
    """As an answer would say them back. What the user says of the rules, or has only heard, is left out."""
    facts = []
    for sentence in _sentences(user_words):
        if not sentence.endswith(("?", "？")):
            facts.append(_own_part(sentence))
        elif not _TAG.search(sentence):
            facts += map(_own_part, _FACT_IN_QUESTION.findall(sentence))
    return " ".join([_turned(fact) for fact in facts if fact])


def _sentences(said: str) -> list[str]:
    return [sentence.raw for sentence in text_of(said[-_LONGEST:]).sentences]


def _own_part(sentence: str) -> str:
    """Up to the first clause that is about something else."""
    ends = [*(joint.start() for joint in _JOINT.finditer(sentence)), len(sentence)]
    own = next((sentence[:end] for end in reversed(ends) if _NOT_OWN.isdisjoint(phrase_words(sentence[:end]))), "")
    return own if len(words := phrase_words(own)) > 1 and not _FIRST_PERSON.isdisjoint(words) else ""


@lru_cache(maxsize=16)
def as_statement(question: str) -> str:
    """What a "Yes" to it asserts, or nothing if it is not one question that "Yes" can answer."""
    statements = []
    for sentence in _sentences(question):
        if not sentence.endswith("?"):
            continue
        sentence = sentence.strip()
        sentence = sentence[opening.end() :] if (opening := _OPENING.match(sentence)) else sentence
        if tag := _TAG.search(sentence):
            statements.append(sentence[: tag.start()])
            continue
        parts = sentence.rstrip("?").split(", ")
        for place, part in enumerate(parts):
            if len(words := part.split()) > 2 and words[0].lower() in _INVERTED:
                statements.append(", ".join([*filterfalse(_PRESUMING.match, parts[:place]), _uninverted(words)]))
                break
    return _turned(statements[0]) if len(statements) == 1 else ""


def _uninverted(words: list[str]) -> str:
    verb, rest = words[0].lower(), words[1:]
    if verb in _DROPPED:
        return " ".join(rest)
    if rest[0].lower() in _PERSONAL:
        return " ".join([rest[0], verb, *rest[1:]])
    # The subject's end cannot always be told, and a model reads "Shipping is free" into "Shipping free" too.
    end = next((at for at in range(1, len(rest)) if is_verb(rest[at]) or _PREDICATE.fullmatch(rest[at])), None)
    return " ".join(rest if end is None else [*rest[:end], verb, *rest[end:]])


def _turned(text: str) -> str:
    text = _WORD.sub(lambda word: _turned_word(word[0]), text.strip(" .!,"))
    return f"{text[:1].upper()}{text[1:]}."


def _turned_word(word: str) -> str:
    is_abbreviation = len(word) > 1 and word.isupper()  # "US"
    return word if is_abbreviation else _TURNED.get(word.lower().replace("’", "'"), word)
