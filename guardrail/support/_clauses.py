"""A sentence as the statements that it makes, so that a true one cannot carry a false one.

Unlike `Text.clauses`, these are cut only where each can stand alone, and are given the subject that they share.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from guardrail._text import language as data
from guardrail._text.grammar import has_finite_verb, is_verb, phrase_words
from guardrail._text.patterns import pattern
from guardrail._text.text import text_of
from guardrail._text.words import tokens_of
from guardrail._types.claims import Claim, Span
from guardrail.support._reading import OPENING_PHRASE, subject_of

_JOINT = pattern(
    rf"(?:{data.phrases('clauses.joints')}|(?P<adding>{data.phrases('clauses.adding')})"
    rf"|(?P<relative>{data.phrases('clauses.relatives')})) "
    r"|(?P<stop>(?<=[a-z]{4})[.!?] (?=[A-Z])|[；。]|; )"
)
_FRONTED = pattern(rf"(?i){data.phrases('clauses.fronted')} ([^,]{{8,200}}), ")
_ENCLOSED = pattern(r'\([^()]{0,300}\)|“[^“”]{0,300}”|"[^"]{0,300}"')
_OPENING_ASIDE = pattern(
    rf"(?i)\A[.,\s]*+(?:{data.phrases('reading.connectives')}[,:] |{data.phrases('reading.prefaces')} )+"
)
_ATTRIBUTION = pattern(rf"(?i)(?:, )?\b{data.phrases('reading.attributions')}(?:, |(?=\.?$))")
_CONDITION = pattern(rf"(?i)\b{data.phrases('clauses.conditions')}\b")
_PARTICIPLE = pattern(data.phrases("clauses.participles"))
_ELLIPTICAL, _SUBJECTS = data.words("clauses.elliptical"), data.words("clauses.subjects")
_STAND_IN = data.by_language("clauses.relative_stand_in")[data.DEFAULT]
_FEWEST_WORDS = 3
_LONGEST_CLAUSE = 500


class Clause(NamedTuple):
    text: str
    """A statement that stands alone."""
    own: str
    """The part of the sentence that it was made from."""


def clauses_of(sentence: str) -> list[Clause]:
    sentence = without_asides(sentence)
    clauses = []
    if (fronted := _FRONTED.match(sentence)) and _is_statement(fronted[1]) and _is_statement(sentence[fronted.end() :]):
        clauses.append(Clause(_as_sentence(fronted[1]), fronted[1]))
        sentence = sentence[fronted.end() :]
    first = ""
    for joint, own in _split(sentence):
        first = own if joint is None or joint["stop"] else first
        clauses.append(Clause(_as_sentence(without_asides(_completed(own, joint, first))), own))
    return [part for clause in clauses for part in _within_reach(clause)]


def without_asides(claim: str) -> str:
    bare = _OPENING_ASIDE.sub("", _ATTRIBUTION.sub(" ", _OPENING_ASIDE.sub("", claim))).strip()
    return claim if bare == claim or not bare else bare[0].upper() + bare[1:]


def span_of(part: str, claim: Claim) -> Span:
    """Where a clause stands in the draft, which has markers and emphasis that the clause lacks."""
    from difflib import SequenceMatcher

    if part.strip() and (at := claim.text.find(part)) >= 0:
        return claim.span[0] + at, claim.span[0] + at + len(part)
    tokens, wanted = text_of(claim.prose).tokens, [token.word for token in tokens_of(part)]
    matcher = SequenceMatcher(None, [token.word for token in tokens], wanted, autojunk=False)
    start, at, size = matcher.find_longest_match()
    if not size:
        return claim.span
    first, last = max(0, start - at), min(len(tokens), start - at + len(wanted)) - 1
    return claim.span[0] + tokens[first].start, claim.span[0] + tokens[last].end


def _split(sentence: str) -> Iterator[tuple[re.Match[str] | None, str]]:
    """Each clause, with the joint before it."""
    masked = _ENCLOSED.sub(lambda enclosed: "_" * len(enclosed[0]), sentence)
    joints = list(_JOINT.finditer(masked))
    start, before = 0, None
    for joint in joints:
        left, right = sentence[start : joint.start()], sentence[joint.end() : joint.end() + _LONGEST_CLAUSE]
        if _parts(left[-_LONGEST_CLAUSE:], joint, right):
            yield before, left
            start, before = joint.end(), joint
    yield before, sentence[start:]


def _parts(left: str, joint: re.Match[str], right: str) -> bool:
    ours, theirs = phrase_words(left), phrase_words(right)
    if not _is_statement(left) or not (_is_statement(right) or (len(theirs) > 1 and is_verb(theirs[0]))):
        return False
    if joint["stop"]:
        return joint[0] != "; " or has_finite_verb(theirs[:8]) or not left.count(":")
    if theirs[0] in _ELLIPTICAL or (_CONDITION.match(left) and ", " not in left):
        return False
    if joint["relative"]:
        return ", " not in _JOINT.split(right, maxsplit=1)[0] and theirs[0] not in _SUBJECTS
    if _PARTICIPLE.fullmatch(theirs[0]) and not is_verb(theirs[1 % len(theirs)]):
        return False
    if not joint["adding"]:
        return len(theirs) > _FEWEST_WORDS or theirs[0] in _SUBJECTS or is_verb(theirs[0]) or has_finite_verb(theirs)
    has_comma = joint[0].startswith(",")
    is_in_condition = not has_comma and _CONDITION.search(left.rpartition(", ")[2])
    if is_in_condition or not (has_finite_verb(ours) or has_comma):
        return False
    if theirs[0] in _SUBJECTS or is_verb(theirs[0]):
        return True
    is_list = ", " in left[opening.end() if (opening := OPENING_PHRASE.match(left)) else 0 :]
    return has_comma and (not is_list or has_finite_verb(theirs[:5])) and has_finite_verb(theirs)


def _is_statement(text: str) -> bool:
    return len(tokens_of(text[:100])) >= _FEWEST_WORDS


def _completed(own: str, joint: re.Match[str] | None, first: str) -> str:
    """With the subject and the opening condition that it shares with the first clause."""
    if joint is None or joint["stop"]:
        return own
    if joint["relative"]:
        return f"{_STAND_IN} {own}"
    opening = OPENING_PHRASE.match(first)
    if is_verb(leading := phrase_words(own)[0]) and leading not in _SUBJECTS:
        leader = first[opening.end() if opening else 0 :].partition(" ")[0]
        own = f"{leader if leader.lower() in _SUBJECTS else subject_of(first) or _STAND_IN} {own}"
    return opening[0] + own if opening and joint["adding"] else own


def _as_sentence(text: str) -> str:
    text = text.strip(" ,;")
    return text[:1].upper() + text[1:] + ("." if text[-1:].isalnum() else "")


def _within_reach(clause: Clause) -> list[Clause]:
    """What is too long for a model is judged in parts."""
    if len(clause.text) <= _LONGEST_CLAUSE:
        return [clause]
    from textwrap import wrap

    width = len(clause.text) // (len(clause.text) // _LONGEST_CLAUSE + 1) + 40
    return [Clause(part, part) for part in wrap(clause.text, width, break_on_hyphens=False)]
