"""A claim as a reader takes it: a pronoun with its subject, a list fragment with its lead-in, a row with its header."""

from __future__ import annotations

from itertools import zip_longest

from guardrail._text import language as data
from guardrail._text.grammar import AUXILIARIES, has_finite_verb, phrase_words
from guardrail._text.patterns import pattern
from guardrail._types.claims import Claim, Span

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
    """ "Fee: none" is complete, and introduces nothing."""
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
