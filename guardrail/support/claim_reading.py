"""A claim as a reader takes it: with its subject, its lead-in, and what the user's words add to it."""

from __future__ import annotations

from functools import lru_cache
from itertools import filterfalse, zip_longest
from typing import NamedTuple

from guardrail.text import language as data
from guardrail.text.grammar import AUXILIARIES, has_finite_verb, is_verb, phrase_words
from guardrail.text.patterns import pattern
from guardrail.text.text import text_of
from guardrail.types.claims import Claim, Span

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
_OPENING_PRONOUN = pattern(
    rf"(?i)((?:{data.phrases('reading.before_pronoun')} )?)"
    rf"(?:{data.phrases('reading.pronouns')}|({data.phrases('reading.possessives')}))"
)
_POSSESSIVE_ENDING = data.by_language("reading.possessive_ending")[data.DEFAULT]
_EMPTY_PRONOUN = pattern(rf"(?i){data.phrases('reading.empty_pronouns')}")
OPENING_PHRASE = pattern(rf"(?i){data.phrases('reading.opening_phrases')}[^,]{{0,60}}, ")
_INFLECTED = pattern(data.phrases("reading.verb_endings"))
_EMPHASIS = pattern(r"[*`~_](?:(?<=[*`])|(?<=~)~|(?<=_)(?:(?<!\w_)_*+|_*+(?!\w)))")
_SPACE_BEFORE_STOP = pattern(r" (?=[.,;:!?](?: |$))")
_CELL_EDGE = pattern(r"(?<!\\)\|")
_NO_SUBJECT, _AFTER_SUBJECT, _INSIDE_SUBJECT, _ARTICLES, _LINKS = (
    data.words(f"reading.{name}") for name in ("no_subject", "after_subject", "inside_subject", "articles", "links")
)
_CELL_NO = data.words("reading.cell_no") | {"✗", "❌"}
_CELL_YES = data.words("reading.cell_yes") | {"✓", "✅"}
_NO = data.by_language("reading.cell_no")[data.DEFAULT].split()[0]
_LONGEST_SUBJECT = 8
_LONGEST_CONTEXT = 500


class Reply(NamedTuple):
    """A "Yes" or a "No" at the start of a claim."""

    affirms: bool
    words: str
    rest: str
    """What else the claim says."""

    @property
    def is_limited(self) -> bool:
        """Whether a condition follows it, as in "Yes, if it is unused"."""
        return self.affirms and bool(_LIMIT.match(self.rest))


def reply_in(claim: str) -> Reply | None:
    if not (cue := _AFFIRMS.match(claim) or _DENIES.match(claim)):
        return None
    rest = claim[cue.end() :]
    is_echo = _ECHOES.issuperset(phrase_words(rest))
    return Reply(bool(_AFFIRMS.match(claim)), claim if is_echo else cue[0], "" if is_echo else rest)


@lru_cache(maxsize=16)
def facts_about_user(user_words: str) -> str:
    """What the user says of themselves, worded as an answer would say it back. Hearsay and rules are left out."""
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
    """The user's sentence up to the first clause that is about something else."""
    ends = [*(joint.start() for joint in _JOINT.finditer(sentence)), len(sentence)]
    own = next((sentence[:end] for end in reversed(ends) if _NOT_OWN.isdisjoint(phrase_words(sentence[:end]))), "")
    return own if len(words := phrase_words(own)) > 1 and not _FIRST_PERSON.isdisjoint(words) else ""


@lru_cache(maxsize=16)
def as_statement(question: str) -> str:
    """What a "Yes" to the question asserts, or nothing if it is not one question that "Yes" can answer."""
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


class ClaimReader:
    """Reads one draft's claims in order, so that a run of pronouns keeps its subject."""

    def __init__(self) -> None:
        self._subjects: dict[str, str] = {}
        self._readings: dict[Span, tuple[str, str | None]] = {}

    def read(self, claim: Claim) -> tuple[str, str | None]:
        """The claim with its context and, where that adds words that need no support, the claim without them."""
        if claim.span not in self._readings:
            self._readings[claim.span] = self._read(claim)
        return self._readings[claim.span]

    def _read(self, claim: Claim) -> tuple[str, str | None]:
        text, before = tidy(claim.prose), tidy(claim.antecedent[:_LONGEST_CONTEXT])
        if not before:
            return text, None
        if "|" in text and "|" in before:
            return read_row(text, before), text
        if (pronoun := _OPENING_PRONOUN.match(text)) and not _EMPTY_PRONOUN.match(text, pronoun.end(1)):
            if not (subject := self._subjects.get(before) or subject_of(before)):
                return f"{before} {text}", text
            self._subjects[text] = subject
            rest = text[pronoun.end() :]
            return pronoun[1] + subject + (_POSSESSIVE_ENDING if pronoun[2] else "") + rest, None
        is_introduced = not before.endswith((".", "!", "?", "。", "|")) and not (
            _is_item(before) and text.endswith(".")
        )
        if is_introduced and (text[:1].islower() or not has_finite_verb(phrase_words(text))):
            return f"{before.rstrip(':')}: {text}", text
        return text, None


def _is_item(text: str) -> bool:
    """Whether a line is complete and introduces nothing, as "Fee: none" is."""
    return ": " in text and not text.endswith(":")


def tidy(prose: str) -> str:
    return _SPACE_BEFORE_STOP.sub("", " ".join(_EMPHASIS.sub("", prose).split()))


def read_row(row: str, header: str) -> str:
    statements = []
    for name, cell in zip_longest(_cells(header), _cells(row), fillvalue=""):
        if cell.lower() in _CELL_NO:
            statements.append(f"{_NO} {name}")
        elif cell.lower() in _CELL_YES:
            statements.append(name)
        elif cell.strip(", "):
            statements.append(f"{name}: {cell}" if name else cell)
    return "; ".join(statements)


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in _CELL_EDGE.split(row.removeprefix("|").removesuffix("|"))]


def subject_of(sentence: str) -> str:
    """The words before the verb, or nothing if they cannot be told."""
    label, _, statement = sentence.partition(": ")
    if has_finite_verb(phrase_words(statement)) and not has_finite_verb(phrase_words(label)):
        sentence = statement
    opening = OPENING_PHRASE.match(sentence)
    words = sentence[opening.end() if opening else 0 :].split()
    if not words or words[0].lower().replace("’", "'").partition("'")[0] in _NO_SUBJECT:
        return ""
    for place in range(1, min(len(words), _LONGEST_SUBJECT + 1)):
        if _ends_subject(words, place):
            return " ".join(words[:place]).rstrip(",:")
    return ""


def _ends_subject(words: list[str], place: int) -> bool:
    last, word = words[place - 1], words[place].rstrip(".")
    following = words[place + 1] if place + 1 < len(words) else ""
    if last.endswith((",", ":")) or word.startswith("(") or word in AUXILIARIES or word in _AFTER_SUBJECT:
        return True
    if not word.islower() or word in _LINKS or last.lower() in _ARTICLES or last in _LINKS:
        return False
    if following in AUXILIARIES or following in _INSIDE_SUBJECT:
        return False
    follows_a_name = (
        place > 1 and all(name[0].isupper() for name in words[:place]) and words[0].lower() not in _ARTICLES
    )
    is_inflected = bool(_INFLECTED.fullmatch(word))
    return follows_a_name or is_inflected or following in _ARTICLES or has_finite_verb([last.lower(), word])
