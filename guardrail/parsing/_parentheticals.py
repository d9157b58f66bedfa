"""Finds the parentheticals in legal text, and tells those that keep a capital from those that should not have one."""

from __future__ import annotations

from bisect import bisect_right
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from guardrail._text.lexicon import PREFIXES, usage_of
from guardrail._text.patterns import end_of, pattern, word_set
from guardrail.parsing._quotation_marks import MARKUP, find_pairs, find_quotations

Kind: TypeAlias = Literal[
    "quotation", "name", "acronym", "judge", "court", "label", "sentence", "explanatory", "doubtful"
]

_KEEPS_CAPITAL = frozenset({"quotation", "name", "acronym", "judge", "court"})
_LEADING_MARKUP = pattern(r"(?:\s|\*|_|\[/?SC\]){0,40}+")
_LETTER = pattern(r"\[/?SC\]|([^\W\d_])")
_LETTERS = pattern(r"[^\W\d_]+")
_QUOTATION = pattern(r"(?:\[?(?:…|\. ?\. ?\.)\]? ?)?(?:[“\"‘'„«”`]|\[[A-Za-z]\]\w)")
_JUDGE = pattern(
    r"(?:(?:[A-Z][\w’'.-]*+|and|&|van|von|de|del|la),? ){0,9}[A-Z][\w’'.-]*+, (?:(?:[A-Z]\. ?){0,3}JJ?\."
    r"|(?:[A-Z]\w++ ){0,2}(?:Judge|Justice)|dissenting|concurring)"
    r"|(?:Mr\. |Chief |Associate |Magistrate |Circuit |District ){0,2}(?:Justice|Judge)s? [A-Z]"
)
_COURT = pattern(r"(?:(?:[A-Z\d&][\w.’'&-]*+|of|eds?\.|rev\.|trans\.),? ){0,12}(?:[A-Z][\w.’']*\.)?(?:1[5-9]|20)\d\d\Z")
_LABEL = pattern(
    r"(?:[A-Za-z]|[a-z]{2}|[IVXLC]+|[ivxlc]+|First|Second|Third|Fourth|Fifth|Id\.|Ibid\.)\Z|Id\.|I[ ’']|[^\w]|\d"
)
_CASE_NAME = pattern(r"(?:In re|Ex parte|In the Matter of|Matter of) [A-Z]|(?:(?:[A-Z][^ ]*+|of|&) ){1,6}v\. ")
_DESIGNATOR = pattern(r"(?:No\.|§|[IVX]+\b|[A-Z]\b(?![.’'])|\d)")
_PARTY = pattern(r"\bvs?\.\s([A-Z]\w++)|(?<![\w(])([A-Z]\w++)(?=\svs?\.\s|,\s(?:supra|\d++\s[A-Z]))")
_MID_SENTENCE = pattern(r"(?<=[a-z,]\s)[A-Z]\w++")
_NAME_BEFORE, _NAME_AFTER = pattern(r"\b[A-Z][\w.’']*+\s\Z"), pattern(r",?\s(?:[A-Z]|v\.)")
_SENTENCE_END = pattern(r"[.?!][”\"’']?\Z")

_FUNCTION_WORDS = word_set("""
    a about absent after against all also although among an and another any as at because before between both but by
    despite during each either even every except few for from given he her here his how however if in into it its many
    more most much neither no none nor not nothing of on once one only or other over per same see several she since so
    some such than that the their there these they this those though through to two three under unless unlike until
    upon we what when where whereas whether which while who why with within without
""")
_USUAL_OPENERS = word_set("""
    accepting acknowledging addressing adopting affirming allowing amending analyzing applying arguing asserting
    characterizing citing collecting comparing concluding concurring considering construing criticizing declining
    defining denying describing discussing dismissing dissenting distinguishing emphasizing enjoining examining
    explaining extending finding following granting holding identifying interpreting invalidating listing noting
    observing overruling paraphrasing providing quoting reaffirming reasoning recognizing rejecting relying remanding
    reporting requiring reversing reviewing stating striking suggesting summarizing upholding using vacating
    alteration alterations amended citation citations codified emphases emphasis en footnote footnotes forthcoming
    hereinafter internal last opinion plurality quotation remarks repealed statement testimony unpublished
""")
_ALWAYS_NAMES = word_set("congress constitution senate parliament president")
# Legal writers capitalise these when they mean a particular one.
_DEFINED_TERMS = word_set("""
    act amendment article board circuit clause code commission commissioner commonwealth convention court government
    guidelines secretary section state states treaty tribe union
""")
_HEADS_OF_NAMES = _DEFINED_TERMS | word_set("""
    articles bank bill bureau church city college committee council county declaration department district estate
    house institute league ministry office republic restatement rules society statute town university village
""")
_BEFORE_NAMES = word_set("""
    agent attorney chairman chief commissioner dean detective doctor general governor lord mayor officer professor
    representative secretary senator sheriff new north south east west northern southern eastern western fort saint
""")
_LINKS = word_set("a an and at by de for from in of on or the to v. with & ed. eds. trans. et al.")
_REPORTS = word_set("""
    said says wrote writes testified testifies stated argued argues explained explains noted observed observes held
    holds concluded concludes contends overruled stands dissenting concurring dissented concurred writing
""")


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
    """All of them, nested ones too, in order of their opening bracket."""
    classifier, quotations = _Classifier(text), find_quotations(text)
    found = []
    for start, end, is_quotation, _ in find_pairs(text):
        if not is_quotation:
            opening = end_of(_LEADING_MARKUP, text, start + 1)
            letters = (match.start() for match in _LETTER.finditer(text, opening, min(end, opening + 40)) if match[1])
            nearest = bisect_right(quotations, (start, len(text) + 1))
            is_quoted = nearest > 0 and start < quotations[nearest - 1][1]
            found.append(
                Parenthetical(start, end, classifier.kind(start, opening, end), next(letters, None), is_quoted)
            )
    return found


class _Classifier:
    """Shape decides first, then the opening word, then how the rest of the text uses that word."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _parties(self) -> set[str]:
        return {match[1] or match[2] for match in _PARTY.finditer(MARKUP.sub("", self._text))}

    @cached_property
    def _capitalised_elsewhere(self) -> set[str]:
        return set(_MID_SENTENCE.findall(MARKUP.sub("", self._text)))

    def kind(self, start: int, opening: int, end: int) -> Kind:
        words = MARKUP.sub("", self._text[opening : min(end, opening + 160)]).removesuffix(")").split()
        content = " ".join(words)
        if _QUOTATION.match(content):
            return "quotation"
        if _COURT.match(content) and words[0].lower() not in _USUAL_OPENERS:
            return "court"
        if _LABEL.match(content) or not (head := _LETTERS.match(content)):
            return "label"
        if not content[0].isupper():
            return "explanatory"
        if head[0].lower() not in _USUAL_OPENERS | {"see", "per"}:
            if _JUDGE.match(content) and head[0].lower() not in _FUNCTION_WORDS:
                return "judge"
            if _CASE_NAME.match(content) and (content.startswith("In ") or head[0].lower() not in _FUNCTION_WORDS):
                return "name"
        if any(map(str.isupper, head[0][1:])):
            return "acronym"
        if len(words) == 1 and self._is_inside_name(start, end):
            return "name"
        kind = self._by_words(head[0], words, is_marked=bool(self._text[start + 1 : opening].strip()))
        return "sentence" if kind not in _KEEPS_CAPITAL and self._stands_alone(start, end) else kind

    def _is_inside_name(self, start: int, end: int) -> bool:
        """As in `Acme (Holdings) Ltd.`"""
        return bool(_NAME_BEFORE.search(self._text, max(0, start - 30), start) and _NAME_AFTER.match(self._text, end))

    def _stands_alone(self, start: int, end: int) -> bool:
        """A whole sentence in brackets, between other sentences."""
        before = MARKUP.sub("", self._text[max(0, start - 16) : start]).rstrip(" \u00a0")
        inside = MARKUP.sub("", self._text[max(start, end - 16) : end - 1])
        is_after_sentence = not before or before[-1] == "\n" or _SENTENCE_END.search(before)
        return bool(
            is_after_sentence and _SENTENCE_END.search(inside) and self._text[end : end + 1] not in tuple(".;,")
        )

    def _by_words(self, head: str, words: list[str], *, is_marked: bool) -> Kind:
        lower, tail, rest = head.lower(), words[0][len(head) :], words[1:]
        is_title = all(not word[0].islower() or word.rstrip(",") in _LINKS for word in words)
        if tail[:1] in (".", "&", "/") and (tail[1:2].isupper() or (rest and lower not in ("cf", "e", "i"))):
            return "acronym" if len(head) == 1 else "name"
        if tail[:1].isdigit() or (len(head) == 1 and tail[:1] in ("-", "’", "'")):
            return "acronym" if tail[:1] not in "’'" else "name"
        if lower in _USUAL_OPENERS or lower in ("see", "cf", "e", "i"):
            return "doubtful" if is_title and head in self._parties else "explanatory"
        if lower in _FUNCTION_WORDS:
            is_name = is_title and len(rest) > 1 and lower in ("the", "a", "an")
            return "name" if is_name else "doubtful" if is_title and rest and lower != "per" else "explanatory"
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
    if first.endswith("ing") and not may_be_name:
        # `Sentencing Guidelines` or `Defending Congress`: nothing here tells which.
        if second and is_capitalised and usage_of(second[0]) != "name":
            return "doubtful"
        return "explanatory"
    if _DESIGNATOR.match(rest[0]):
        return None if first.endswith("ed") else "name"
    if second and is_capitalised:
        return "name" if may_be_name or first in _BEFORE_NAMES or usage_of(second[0]) != "name" else "doubtful"
    if first in _HEADS_OF_NAMES and rest[0] in ("of", "on", "for"):
        return "name" if next((word for word in rest[1:3] if word != "the"), "")[:1].isupper() else None
    return "name" if may_be_name and rest[0].rstrip(",:") in _REPORTS and first not in _DEFINED_TERMS else None
