"""Pairs the brackets and quotation marks of legal text, finds its parentheticals, and tells which keep a capital.

A parenthetical takes the first kind that fits: quotation, court, label, judge, acronym, name, sentence, doubtful or
explanatory. A word list says whether its first word is ordinary, a name or either, and italics, a following number or
capital, or the same word elsewhere in the text can make it a name. It takes such evidence to overrule a model.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from guardrail.text.language import phrases, words
from guardrail.text.lexicon import PREFIXES, usage_of
from guardrail.text.patterns import end_of, pattern
from guardrail.types.caching import cached_property
from guardrail.types.claims import Span

MARKUP = pattern(r"\[/?SC\]|\*|_")

_SIGNIFICANT = pattern(r"[()\"“”\n](?:(?<!\n)|[ \t\r]*+\n)")
_POSSESSIVE = pattern(rf"{phrases('legal_prose.possessive')}(?: |\Z)")
_DOUBLE = pattern(r"[\"“”\n]")
_FEET_AND_INCHES = pattern(r"\d['′]\s?\d{1,2}(?:\.\d{1,2}|\s?\d/\d{1,2}|[½¼¾])?\Z")
_NOTHING_QUOTED = pattern(r"\Z|\s(?!['‘\"“]\S|\. \.)|[)\],;:?!]|\.(?!\s?\.)")
_SINGLY_QUOTED = pattern(
    rf"[‘'](?<![^\s(\[*].)(?!{phrases('legal_prose.elisions')}\b)"
    r"(?=[*\[]{0,3}[^\W\d_])((?:[^‘'’\n]|(?<=\w)['’](?=\w))++)(?<!\s)['’]"
)
Kind: TypeAlias = Literal[
    "quotation", "name", "acronym", "judge", "court", "label", "sentence", "explanatory", "doubtful"
]

_KEEPS_CAPITAL = frozenset({"quotation", "name", "acronym", "judge", "court"})
_LEADING_MARKUP = pattern(r"(?:\s|\*|_|\[/?SC\]){0,40}+")
_LETTER = pattern(r"(?:\[/?SC\]|[\W\d_])*+[^\W\d_]")
_LETTERS = pattern(r"[^\W\d_]+")
_QUOTATION = pattern(r"(?:\[?(?:…|\. ?\. ?\.)\]? ?)?(?:[“\"‘'„«”`]|\[[A-Za-z]\]\w)")
_JUDGE = pattern(phrases("parentheticals.judge"))
_COURT = pattern(
    rf"(?:(?:[A-Z\d&][\w.’'&-]*+|{phrases('parentheticals.imprint_words')}),? ){{0,12}}"
    r"(?:[A-Z][\w.’']*\.)?(?:1[5-9]|20)\d\d\Z"
)
_LABEL = pattern(rf"(?:[A-Za-z]|[a-z]{{2}}|[IVXLC]+|[ivxlc]+)\Z|{phrases('parentheticals.labels')}|[^\w]|\d")
_VERSUS = phrases("parentheticals.versus")
_MATTER = pattern(rf"{phrases('parentheticals.matter')} [A-Z]")
_CASE_NAME = pattern(
    rf"{phrases('parentheticals.one_party')} [A-Z]"
    rf"|(?:(?:[A-Z][^ ]*+|{phrases('parentheticals.party_joints')}) ){{1,6}}{_VERSUS} "
)
_DESIGNATOR = pattern(rf"{phrases('parentheticals.number_sign')}|§|[IVX]+\b|[A-Z]\b(?![.’'])|\d")
_PARTY = pattern(
    rf"\b{_VERSUS}\s([A-Z]\w++)"
    rf"|(?<![\w(])([A-Z]\w++)(?=\s{_VERSUS}\s|,\s(?:{phrases('parentheticals.back_reference')}|\d++\s[A-Z]))"
)
_MID_SENTENCE = pattern(r"(?<=[a-z,]\s)[A-Z]\w++")
_NAME_BEFORE, _NAME_AFTER = pattern(r"\b[A-Z][\w.’']*+\s\Z"), pattern(rf",?\s(?:[A-Z]|{_VERSUS})|\*|\[/SC\]")
_SENTENCE_END = pattern(r"[.?!][”\"’']?\Z")

_FUNCTION_WORDS = words("parentheticals.function_words")
_USUAL_OPENERS = words("parentheticals.usual_openers")
_ALWAYS_NAMES = words("parentheticals.always_names")
_DEFINED_TERMS = words("parentheticals.defined_terms")
_HEADS_OF_NAMES = _DEFINED_TERMS | words("parentheticals.heads_of_names")
_BEFORE_NAMES = words("parentheticals.before_names")
_LINKS = words("parentheticals.links")
_REPORTS = words("parentheticals.reports")
_ARTICLES, _NAME_JOINTS = words("parentheticals.articles"), words("parentheticals.name_joints")
_POINTERS, _ATTRIBUTING = words("parentheticals.pointers"), words("parentheticals.attributing")
_NEVER_NAMES = _USUAL_OPENERS | _ATTRIBUTING | _POINTERS
_PARTICIPLE, _PAST = (tuple(words(f"parentheticals.{form}_ending")) for form in ("participle", "past"))


class Pair(NamedTuple):
    start: int
    end: int
    """After the closing mark, or at the end of the paragraph if there is none."""
    is_quotation: bool
    is_closed: bool = True


def neighbours(text: str, index: int) -> tuple[str, str]:
    """The character before `index` and the few after it, as a reader sees them."""
    return MARKUP.sub("", text[max(0, index - 16) : index])[-1:], MARKUP.sub("", text[index + 1 : index + 20])


def opens(text: str, index: int) -> bool:
    """Whether the straight quotation mark at `index` faces the words after it."""
    before, after = neighbours(text, index)
    if _NOTHING_QUOTED.match(after):
        return False
    if before and before in "'\"‘“:":
        return before in "‘“" or ((after[0].isalnum() or after[0] == "[") and not _POSSESSIVE.match(after))
    return not before or before.isspace() or before in "([{—–-/>="


@lru_cache(maxsize=1)  # parentheticals, quotations and the checks each ask about the same text in turn
def turned_marks(text: str) -> tuple[tuple[int, str], ...]:
    """Each bracket, paragraph break and double quotation mark, the straight ones made curly. Inches are left out."""
    marks = []
    depth = 0
    for match in _SIGNIFICANT.finditer(text):
        index, mark = match.start(), match[0][0]
        if mark == '"':
            if _is_inches(text, index, depth):
                continue
            mark = "“" if opens(text, index) else "”"
        if mark not in "()":
            depth = 0 if mark == "\n" else max(0, depth + (mark == "“") - (mark == "”"))
        marks.append((index, mark))
    return tuple(marks)


@lru_cache(maxsize=1)
def find_pairs(text: str) -> tuple[Pair, ...]:
    return tuple(sorted(_pairs(text)))


def _pairs(text: str) -> Iterator[Pair]:
    """Brackets and quotation marks are matched together, so that a bracket in a quotation cannot close one outside."""
    stack: list[tuple[str, int]] = []
    quotations = 0
    for index, mark in (*turned_marks(text), (len(text), "\n")):
        if mark in "(“":
            stack.append((mark, index))
            quotations += mark == "“"
        elif mark == ")" and stack and stack[-1][0] == "(":
            yield Pair(stack.pop()[1], index + 1, False)
        elif mark == "”" and quotations:
            while (opened := stack.pop())[0] != "“":
                yield Pair(opened[1], index, False, False)
            quotations -= 1
            yield Pair(opened[1], index + 1, True)
        elif mark == "\n":
            yield from (Pair(start, index, opener == "“", False) for opener, start in stack)
            stack, quotations = [], 0


@lru_cache(maxsize=1)
def find_quotations(text: str) -> tuple[Span, ...]:
    """What stands inside quotation marks, double or single: outermost only, and in order."""
    spans = [(pair.start + 1, pair.end - pair.is_closed) for pair in find_pairs(text) if pair.is_quotation]
    outermost: list[Span] = []
    for start, end in sorted([*spans, *(match.span(1) for match in _SINGLY_QUOTED.finditer(text))]):
        if outermost and start <= outermost[-1][1]:
            outermost[-1] = (outermost[-1][0], max(end, outermost[-1][1]))
        else:
            outermost.append((start, end))
    return tuple(outermost)


def _is_inches(text: str, index: int, depth: int) -> bool:
    if not text[index - 1 : index].isnumeric():
        return False
    if not depth:
        return True
    # Inside a quotation, the mark is a measure only if another is left to close the quotation.
    following = _DOUBLE.search(text, index + 1)
    is_spare = following is not None and (
        following[0] == "”" or (following[0] == '"' and not opens(text, following.start()))
    )
    return is_spare and (depth == 1 or _FEET_AND_INCHES.search(text, max(0, index - 12), index) is not None)


class Parenthetical(NamedTuple):
    start: int
    end: int
    """With its brackets."""
    kind: Kind
    letter: int | None
    """Where its first letter is."""
    in_quotation: bool

    @property
    def keeps_capital(self) -> bool:
        """Whether there is positive evidence that its first letter is not ours to change."""
        return self.kind in _KEEPS_CAPITAL


def find_parentheticals(text: str) -> list[Parenthetical]:
    """Every parenthetical, nested ones too, in order of their opening bracket."""
    classifier, quotations = _Classifier(text), find_quotations(text)
    found = []
    for start, end, is_quotation, _ in find_pairs(text):
        if not is_quotation:
            opening = end_of(_LEADING_MARKUP, text, start + 1)
            letter = _LETTER.match(text, opening, min(end, opening + 40))
            nearest = bisect_right(quotations, (start, len(text) + 1))
            is_quoted = nearest > 0 and start < quotations[nearest - 1][1]
            found.append(
                Parenthetical(
                    start, end, classifier.kind(start, opening, end), letter.end() - 1 if letter else None, is_quoted
                )
            )
    return found


class _Classifier:
    """Tells a parenthetical's kind by its shape, then by its first word, then by how the text uses that word."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _parties(self) -> set[str]:
        return {match[1] or match[2] for match in _PARTY.finditer(MARKUP.sub("", self._text))}

    @cached_property
    def _capitalised_elsewhere(self) -> set[str]:
        return set(_MID_SENTENCE.findall(MARKUP.sub("", self._text)))

    def kind(self, start: int, opening: int, end: int) -> Kind:
        tokens = MARKUP.sub("", self._text[opening : min(end, opening + 160)]).removesuffix(")").split()
        content = " ".join(tokens)
        if _QUOTATION.match(content):
            return "quotation"
        if _COURT.match(content) and tokens[0].lower() not in _USUAL_OPENERS:
            return "court"
        if _LABEL.match(content) or not (head := _LETTERS.match(content)):
            return "label"
        if not content[0].isupper():
            return "explanatory"
        if len(head[0]) == 1 or head[0].lower() not in _NEVER_NAMES:
            if _JUDGE.match(content) and head[0].lower() not in _FUNCTION_WORDS:
                return "judge"
            if _MATTER.match(content) or (_CASE_NAME.match(content) and head[0].lower() not in _FUNCTION_WORDS):
                return "name"
        if any(map(str.isupper, head[0][1:])):
            return "acronym"
        if self._text[end : end + 1].isalpha() or (len(tokens) == 1 and self._is_inside_name(start, end)):
            return "name"
        kind = self._by_words(head[0], tokens, is_marked=bool(self._text[start + 1 : opening].strip()))
        return "sentence" if kind not in _KEEPS_CAPITAL and self._stands_alone(start, end) else kind

    def _is_inside_name(self, start: int, end: int) -> bool:
        """Whether it is part of a name or title, as in `Acme (Holdings) Ltd.` or `*Bail Reform (Again)*`."""
        return bool(_NAME_BEFORE.search(self._text, max(0, start - 30), start) and _NAME_AFTER.match(self._text, end))

    def _stands_alone(self, start: int, end: int) -> bool:
        """A whole sentence in brackets, between other sentences."""
        before = MARKUP.sub("", self._text[max(0, start - 16) : start]).rstrip(" \u00a0")
        inside = MARKUP.sub("", self._text[max(start, end - 16) : end - 1])
        is_after_sentence = not before or before[-1] == "\n" or _SENTENCE_END.search(before)
        return bool(
            is_after_sentence and _SENTENCE_END.search(inside) and self._text[end : end + 1] not in tuple(".;,")
        )

    def _by_words(self, head: str, tokens: list[str], *, is_marked: bool) -> Kind:
        lower, tail, rest = head.lower(), tokens[0][len(head) :], tokens[1:]
        is_title = all(not word[0].islower() or word.rstrip(",") in _LINKS for word in tokens)
        if tail[:1] in (".", "&", "/") and (tail[1:2].isupper() or (rest and lower not in _POINTERS)):
            return "acronym" if len(head) == 1 else "name"
        if tail[:1].isdigit() or (len(head) == 1 and tail[:1] in ("-", "’", "'")):
            return "acronym" if tail[:1] not in "’'" else "name"
        if lower in _USUAL_OPENERS or lower in _POINTERS:
            return "doubtful" if is_title and head in self._parties else "explanatory"
        if lower in _FUNCTION_WORDS:
            is_name = is_title and len(rest) > 1 and lower in _ARTICLES
            return (
                "name" if is_name else "doubtful" if is_title and rest and lower not in _ATTRIBUTING else "explanatory"
            )
        usage = "ordinary" if lower in PREFIXES and tail.startswith("-") else usage_of(head)
        if usage == "name" or lower in _ALWAYS_NAMES or is_marked or head in self._parties:
            return "name"
        if rest and not tail.endswith((",", ";", ":")) and (kind := _by_next_words(lower, rest, usage == "either")):
            return kind
        if usage == "either" and (is_title or head in self._capitalised_elsewhere or tail.startswith("-")):
            return "name" if not tail.startswith("-") or tail[1:2].isupper() else "doubtful"
        if not rest and head in self._capitalised_elsewhere:
            return "name"
        is_doubtful = usage == "either" or lower in _DEFINED_TERMS or (is_title and (rest or tail[1:2].isupper()))
        return "doubtful" if is_doubtful else "explanatory"


def _by_next_words(first: str, rest: list[str], may_be_name: bool) -> Kind | None:
    """`Rule 9(b)`, `Fair Labor Standards Act`, `Department of Labor` and `Smith said` are names."""
    second = _LETTERS.match(rest[0])
    is_capitalised = second is not None and second[0].istitle()
    if first.endswith(_PARTICIPLE) and not may_be_name:
        # `Sentencing Guidelines` or `Defending Congress`: nothing here tells which.
        if second and is_capitalised and usage_of(second[0]) != "name":
            return "doubtful"
        return "explanatory"
    if _DESIGNATOR.match(rest[0]):
        return None if first.endswith(_PAST) else "name"
    if second and is_capitalised:
        return "name" if may_be_name or first in _BEFORE_NAMES or usage_of(second[0]) != "name" else "doubtful"
    if first in _HEADS_OF_NAMES and rest[0] in _NAME_JOINTS:
        return "name" if next((word for word in rest[1:3] if word not in _ARTICLES), "")[:1].isupper() else None
    return "name" if may_be_name and rest[0].rstrip(",:") in _REPORTS and first not in _DEFINED_TERMS else None
