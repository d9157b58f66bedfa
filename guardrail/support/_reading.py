"""A claim as a reader takes it: a pronoun with its subject, a list fragment with its lead-in, a row with its header."""

from __future__ import annotations

from itertools import zip_longest

from guardrail._text.grammar import AUXILIARIES, has_finite_verb, words_of
from guardrail._text.patterns import pattern, word_set
from guardrail._types.claims import Claim

_OPENING_PRONOUN = pattern(
    r"(?i)((?:(?:however|also|additionally|moreover|furthermore|then|later|but|and|in \d{4}),? )?)"
    r"(?:(it|they|he|she)(?![\w'’-])(?<!(?-i:IT))|(its|their|his|her)(?= )"
    r"|(this|these|that|those)(?= (?:is|are|was|were|has|have|can|will) ))"
)
# "It is important to…" and "It takes a week to…" refer to nothing.
_EMPTY_IT = pattern(r"(?i)it(?:['’]s| is| was| may be| can be| takes) (?:\w+ ){1,3}(?:to|that|whether)\b")
_OPENING_PHRASE = pattern(
    r"(?i)(?:in|on|at|by|for|as|after|before|since|according|based|however|yes|no|also)\b[^,]{0,60}, "
)
_EMPHASIS = pattern(r"\*+|`+|~~|(?<!\w)_++|_++(?!\w)")
_SPACE_BEFORE_STOP = pattern(r" (?=[.,;:!?](?: |$))")
_CELL_EDGE = pattern(r"(?<!\\)\|")
_NO_SUBJECT = word_set("i we you there here it they he she this these that those its their his her")
_AFTER_SUBJECT = word_set("also which who that often usually now only never")
_ARTICLES = word_set("the a an our your each every all")
_LINKS = word_set("of and or in on at for with from to by the a an")
_LONGEST_SUBJECT = 8
_LONGEST_CONTEXT = 500


class ClaimReader:
    """Reads one draft's claims in order, so that a run of pronouns keeps its subject."""

    def __init__(self) -> None:
        self._subjects: dict[str, str] = {}

    def read(self, claim: Claim) -> tuple[str, str | None]:
        """The claim with its context and, where that adds words that need no support, the claim without them."""
        text, before = _tidy(claim.prose), _tidy(claim.antecedent[:_LONGEST_CONTEXT])
        if not before:
            return text, None
        if "|" in text and "|" in before:
            return _row(text, before), text
        if (pronoun := _OPENING_PRONOUN.match(text)) and not _EMPTY_IT.match(text, pronoun.end(1)):
            if not (subject := self._subjects.get(before) or _subject(before)):
                return f"{before} {text}", text
            self._subjects[text] = subject
            rest = text[pronoun.end() :]
            return pronoun[1] + subject + ("'s" if pronoun[3] else "") + rest, None
        is_introduced = not before.endswith((".", "!", "?", "。"))
        if is_introduced and (text[:1].islower() or not has_finite_verb(words_of(text))):
            return f"{before.rstrip(':')}: {text}", text
        return text, None


def _tidy(prose: str) -> str:
    return _SPACE_BEFORE_STOP.sub("", " ".join(_EMPHASIS.sub("", prose).split()))


def _row(row: str, header: str) -> str:
    statements = []
    for name, cell in zip_longest(_cells(header), _cells(row), fillvalue=""):
        if cell.lower() in ("no", "none", "✗", "❌"):
            statements.append(f"no {name}")
        elif cell.lower() in ("yes", "✓", "✅"):
            statements.append(name)
        elif cell.strip(", "):
            statements.append(f"{name}: {cell}" if name else cell)
    return "; ".join(statements)


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in _CELL_EDGE.split(row.removeprefix("|").removesuffix("|"))]


def _subject(sentence: str) -> str:
    """The words before the verb, or nothing if they cannot be told."""
    opening = _OPENING_PHRASE.match(sentence)
    words = sentence[opening.end() if opening else 0 :].split()
    if not words or words[0].lower() in _NO_SUBJECT:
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
    if following in AUXILIARIES or following in ("of", "and"):
        return False
    follows_a_name = (
        place > 1 and all(name[0].isupper() for name in words[:place]) and words[0].lower() not in _ARTICLES
    )
    is_inflected = word.endswith(("s", "ed")) and not word.endswith(("ss", "us", "'s"))
    return follows_a_name or is_inflected or following in _ARTICLES or has_finite_verb([last.lower(), word])
