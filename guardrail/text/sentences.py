"""The sentences of evidence, which may be plain text or JSON, and may hold markup.

A draft has a reader of its own, in reading/, because it arrives in pieces and has Markdown and markers. Both ask
`ends_sentence` about abbreviations.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise

from guardrail.text import language as data
from guardrail.text.grammar import has_finite_verb, is_verb, phrase_words
from guardrail.text.patterns import pattern
from guardrail.types.claims import Span

STARTERS = data.words("stops.starters")
_NEVER_FINAL = data.words("stops.never_final")
_TITLES = data.words("stops.titles")
_BEFORE_NUMBER = data.words("stops.before_number")
_ABBREVIATIONS = data.words("stops.abbreviations")
_CAPITALISED = data.words("stops.capitalised")
_LETTER_NAMES = data.words("stops.letter_names")
_AFTER_TIME = data.words("stops.after_time")
_INSTITUTIONS = data.words("stops.institutions")
_BEFORE_ORDINAL = data.words("stops.before_ordinal")
_AFTER_ORDINAL = data.words("stops.after_ordinal")
_COPULAS = data.words("stops.copulas")
_FINAL_TITLES = data.words("stops.final_titles")
_NAME_ARTICLES = data.words("stops.name_articles")
_TIMES = data.words("stops.times")
_LIST_ENDS = data.words("stops.list_ends")
_CLAUSE_OPENERS = data.words("stops.clause_openers")
_DOTTED = pattern(r"(?:[^\W\d_]{1,2}\.)+[^\W\d_]{1,2}|(?:[A-Z][a-z]{0,4}\.)+[A-Z][a-z]{0,4}")
_VOWEL = pattern(r"(?i)[aeiouy]|[^\x00-\x7f]")
# A line that goes on in lower case, or with a figure in the middle of a phrase, was only wrapped.
_BOUNDARY = pattern(
    r"[.!?。！？।؟\n](?:(?<=[。！？।؟])|(?<=\n)(?![a-zß-ÿ])(?!(?<=[a-z,]\n)[$€£]?\d++(?![.)] ))"
    r"""|(?<=[.!?])["”’')\]*]{0,3}+(?:\[\d{1,3}\]){0,5}+\s(?![ \t]{0,3}[a-zß-ÿ]))"""
)
_JSON_START = pattern(r"""\s*+[\[{][\s\[{]*+["']""")
_JSON_TOKEN = pattern(r'"(?:[^"\\]++|\\.)*+"|[\[\]{},]')
_LONGEST_RECORD = 300
_DEEPEST_CUT = 8
_OPENING = "([{\"'“‘«*_¿¡"
_MARKUP = pattern(
    r"(?<=\])(?:\((?:[^\s()]|\([^\s()]{0,200}\)){0,2000}+(?: +\"[^\"\n]{0,200}\")?\)|\[[^\[\]\n]{0,40}\])"
    r"|\[\^[^\[\]\s]{1,40}\]|<sup\b[^<>]{0,300}>(?:<[^<>]{1,300}>|[\d\[\], ]){1,20}?</sup>"
    r"|</?[a-zA-Z][\w:-]{0,30}+(?:\s[^<>]{0,2000}+)?/?>|<!--[^<>]{0,2000}+>"
)


def sentence_spans(text: str) -> Iterator[Span]:
    """The span of each sentence. Together they hold all of the text."""
    ends = _json_ends(text) if _JSON_START.match(text) else chain(sentence_ends(text, 0, len(text)), [len(text)])
    return pairwise(chain([0], ends))


def sentence_ends(text: str, start: int, end: int) -> Iterator[int]:
    """Where each sentence but the last ends, in a stretch of prose."""
    for boundary in _BOUNDARY.finditer(text, start, end):
        before = text[max(start, boundary.start() - 60) : boundary.start()]
        may_be_short_form = boundary[0] == ". " and needs_following_words(before.rpartition(" ")[2])
        if not may_be_short_form or ends_sentence(before, text[boundary.end() : boundary.end() + 80].split()[:2]):
            yield boundary.end()


def _json_ends(text: str) -> Iterator[int]:
    """JSON is cut into records, a long record into its fields, and a long field into sentences."""
    commas: defaultdict[int, list[int]] = defaultdict(list)
    level = 0
    for token in _JSON_TOKEN.finditer(text):
        level += (token[0] in "[{") - (token[0] in "]}")
        if token[0] == ",":
            commas[level].append(token.end())

    def cut(start: int, end: int, depth: int) -> Iterator[int]:
        if end - start <= _LONGEST_RECORD:
            yield end
        elif depth > _DEEPEST_CUT:
            yield from (*sentence_ends(text, start, end), end)
        else:
            inside = commas[depth][bisect_right(commas[depth], start) : bisect_left(commas[depth], end)]
            for member in pairwise([start, *inside, end]):
                yield from cut(*member, depth + 1)

    return cut(0, len(text), 1)


def needs_following_words(word: str) -> bool:
    """Whether `ends_sentence` could say no before a capital."""
    return not (word.isalpha() and len(word) > 6) or word.lower() in _ABBREVIATIONS


def seldom_ends(before: str) -> bool:
    """Whether a stop after this text seldom ends a sentence, as after "Dr" and "U.S"."""
    word = before.rpartition(" ")[2].lstrip(_OPENING)
    return word in _TITLES or _DOTTED.fullmatch(word) is not None


def ends_sentence(before: str, following: list[str]) -> bool:
    """Whether a stop ends its sentence. `before` is the text up to it, and `following` the next two words."""
    *earlier, word = before.split() or [""]
    word = word.lstrip(_OPENING).rpartition("—")[2].rpartition("(")[2]
    previous = earlier[-1].lstrip(_OPENING) if earlier else ""
    first = following[0].lstrip(_OPENING) if following else ""
    name = first.rstrip(",;:*_").partition("'")[0].partition("’")[0]
    lower = word.lower()
    if lower in _NEVER_FINAL and (word != "V" or name not in STARTERS):
        return False
    if word.isdecimal():
        is_ordinal = len(word) <= 3 and (
            name in _AFTER_ORDINAL or (previous.lower() in _BEFORE_ORDINAL and name not in STARTERS)
        )
        is_numbering = len(word) <= 2 and previous.endswith((":", ";"))
        return not (is_ordinal or is_numbering or (len(word) <= 2 and first[:1].islower()))
    is_initial = len(word) == 1 and word.isalpha() and word.lower() != word.upper()
    is_dotted = "." in word and _DOTTED.fullmatch(word) is not None
    is_known = is_initial or is_dotted or lower in _ABBREVIATIONS or word in _TITLES or word in _CAPITALISED
    if first[:1].isdigit() or first[:1] in "§¶$€£#&":
        return not (is_known or lower in _BEFORE_NUMBER)
    if first[:1].islower() and name.islower():
        return not (is_known or lower in _BEFORE_NUMBER or (word.isalpha() and not _VOWEL.search(word)))
    if not is_known:
        return not (
            lower in _BEFORE_NUMBER and name.rstrip(".") and set(name.rstrip(".")) <= set("IVXL") and name != "I"
        )
    if name in STARTERS:
        return not (word in _TITLES and word not in _FINAL_TITLES) and not (name in _NAME_ARTICLES and word.istitle())
    if following and following[0].startswith("("):
        return False
    if lower in _TIMES:
        return name not in _AFTER_TIME
    if lower in _LIST_ENDS or (is_initial and previous.lower() in _LETTER_NAMES and not first.endswith(".")):
        return previous not in _COPULAS or _opens_clause(before, name, following)
    if word in _TITLES or (is_initial and not previous.replace(",", "").isdecimal()):
        return False
    return _opens_clause(before, name, following)


def _opens_clause(before: str, name: str, following: list[str]) -> bool:
    """Whether the words start a sentence, as "Parking is" does after "in the U.S." and "Senate is" does not."""
    if len(following) < 2 or not is_verb(following[1]) or name in _INSTITUTIONS or not name.isalpha():
        return False
    clause = phrase_words(before.rpartition(",")[2])
    return has_finite_verb(clause) and _CLAUSE_OPENERS.isdisjoint(clause[-4:])


def without_markup(text: str) -> str:
    """What a reader sees of a text: no link addresses, footnote marks or HTML tags."""
    return _MARKUP.sub(" ", text) if "<" in text or "](" in text or "][" in text or "[^" in text else text
