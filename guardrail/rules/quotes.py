"""`quote-not-found`."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from html import unescape
from itertools import accumulate

from guardrail.engine.chain import Context
from guardrail.reading.markdown import QUOTING
from guardrail.text import language as data
from guardrail.text.language import phrases
from guardrail.text.patterns import FIRST_UNSPACED, pattern
from guardrail.text.quantities.claimed import is_given_as_theirs
from guardrail.text.sentences import without_markup
from guardrail.text.text import keeping_recent
from guardrail.text.words import negations, written_words
from guardrail.types.claims import Claim, Doubt, Finding, Span, as_markers

# With its apostrophe dropped, "don't" is one word here, so that a quotation keeps its contractions.
_NEGATIONS = negations() | data.words("quoting.exceptions") | data.words("quoting.contracted")
_AND = f" {data.by_language('quoting.ampersand')[data.DEFAULT]} "
_DROPPED = pattern(r"['’‘ʼ`´]|\[\d{1,3}\]|(?<=[^\W\d_])[-‐]\s*\n\s*(?=[^\W\d_])|%")
_SEPARATOR = pattern(r"[.,](?<=\d.)(?=\d)")
_MIN_WORDS = 3
_MAX_QUICK_SEARCH = 20_000
_MAX_STARTS = 200
_OMISSION = pattern(r"(\[?(?:…|\.{3,}+|\.(?:[ \u00a0]\.){2,}+)\]?|\[[^\[\]]{0,100}\])")
_LETTERS_IN_WORD = pattern(
    r"(?<!\w)\[([^\W\d_](?=\]\s)|[^\W\d_]{1,3}(?=\][^\W\d_]))\]|(?<=[^\W\d_])\[([^\W\d_]{1,3})\](?=[^\W\d_])"
)
_EDITORIAL = pattern(rf"(?i)\[(?:{phrases('quoting.editorial')}|\d+)\]")
# Up to a space that is not inside a word broken over lines; failing that, up to any sign that ends a word.
_BLOCK = pattern(r"(?s).{1,8000}(?:.{0,2000}?(?<=[^\s\-‐])\s|.{0,2000}?[。，,.]|)")
_MOST_OPEN_BLOCKS = 16
_LONGEST_ALTERED = 60
"""Characters that a bracketed alteration may stand for."""


class QuoteNotFound:
    rule = "quote-not-found"
    is_quick = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        if not claim.quotations or not (sources := context.sources_of(claim)):
            return ()
        findings: list[Finding] = []
        for span in claim.quotations:
            quoted = claim.prose[span[0] - claim.span[0] : span[1] - claim.span[0]]
            texts = (text for item in sources for text in (item.text, item.title) if text)
            if _is_verbatim(quoted, sources[0].text) or _is_short(quoted) or is_quoted_from(quoted, texts, context):
                continue
            if is_quoted_from(quoted, [context.user_words], context):
                message = "this quotation is from the question, not the evidence"
                if _is_attributed(claim, span):
                    findings.append(Doubt(self.rule, "error", span, message, "say that the words are theirs"))
                else:
                    findings.append(Finding(self.rule, "warning", span, message))
            else:
                cited = as_markers(item.id for item in sources)
                advice = "copy the words exactly, or paraphrase without quotation marks"
                findings.append(Finding(self.rule, "error", span, f"this quotation is not in {cited}", advice))

        return findings


def _is_attributed(claim: Claim, span: Span) -> bool:
    """Whether the claim gives the words as a source's, as in 'The policy says "…"', or as a statement of its own."""
    start, end = span[0] - claim.span[0], span[1] - claim.span[0]
    before, after = claim.prose[:start], claim.prose[end:]
    if is_given_as_theirs(f"{before} {after}", start):
        return False
    return not _comparable_words(before + after) or QUOTING.search(before[-50:]) is not None


def is_quoted_from(quoted: str, texts: Iterable[str], context: Context) -> bool:
    pieces = list(_pieces(quoted))
    for text in texts:
        context._count_search(len(text) * max(1, len(pieces)))
        if context.once(_source, text).holds(pieces):
            return True
        if (visible := context.once(_visible_source, text)) and visible.holds(pieces):
            return True
    return False


def _comparable_words(text: str) -> list[str]:
    """Its words, without what extraction and typesetting change: entities, apostrophes and words broken over lines."""
    text = unescape(text).replace("&", _AND) if "&" in text else text
    return written_words(_SEPARATOR.sub(" ", _DROPPED.sub("", text)).casefold())


def _is_verbatim(quoted: str, text: str) -> bool:
    """Whether a quotation is exact, as most are, which can be seen without normalising the evidence."""
    start = text.find(quoted, 0, _MAX_QUICK_SEARCH)
    end = start + len(quoted)
    return start >= 0 and text[start - 1 : start] in ' \n"“(' and text[end : end + 1] in ' \n"”).,;:!?'


def _is_short(quoted: str) -> bool:
    words = _comparable_words(quoted)
    is_unspaced = bool(words) and words[0] >= FIRST_UNSPACED and len(words[0]) == 1
    return len(words) < 2 * _MIN_WORDS if is_unspaced else min(len(words), len(quoted.split())) < _MIN_WORDS


class _Piece:
    """Words that must stand together, and how they may be parted from the piece before."""

    def __init__(self, text: str, omission: str, omission_after: str) -> None:
        self.letters = "".join(_comparable_words(text))
        self.is_altered = omission.startswith("[") and "." not in omission and "…" not in omission
        self.adds_negation = self.is_altered and not _NEGATIONS.isdisjoint(_comparable_words(omission))
        # "employ[s]" and "[un]lawful" cut a word, so these ends need not be a word's.
        self.starts_word = not (self.is_altered and text[:1].isalnum())
        self.ends_word = not (omission_after.startswith("[") and text[-1:].isalnum())


def _pieces(quoted: str) -> Iterator[_Piece]:
    parts = _OMISSION.split(_LETTERS_IN_WORD.sub(lambda match: match[1] or match[2], _EDITORIAL.sub("", quoted)))
    for index in range(0, len(parts), 2):
        piece = _Piece(parts[index], parts[index - 1] if index else "", "".join(parts[index + 1 : index + 2]))
        if piece.letters or piece.adds_negation:
            yield piece


class _Letters:
    """A text's letters run together, since extracted text breaks and joins words freely."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._blocks = [block.span() for block in _BLOCK.finditer(text)] or [(0, 0)]
        letters = ["".join(_comparable_words(text[start:end])) for start, end in self._blocks]
        self._offsets = list(accumulate(map(len, letters[:-1]), initial=0))
        self._letters = "".join(letters)
        self._plain: dict[int, bool] = {}
        self._open: dict[int, tuple[list[int], list[int]]] = {}

    def _words_in(self, block: int) -> tuple[list[int], list[int]]:
        """Where its words start, and its negations. For all blocks at once, these would be many times the text."""
        if (found := self._open.get(block)) is None:
            words = _comparable_words(self._text[slice(*self._blocks[block])])
            bounds = list(accumulate(map(len, words), initial=self._offsets[block]))
            found = bounds, [start for start, word in zip(bounds, words, strict=False) if word in _NEGATIONS]
            if len(self._open) >= _MOST_OPEN_BLOCKS:
                self._open.clear()
            self._open[block] = found
        return found

    def holds(self, pieces: list[_Piece]) -> bool:
        if not pieces:
            return True
        start = -1
        for _ in range(_MAX_STARTS):
            if (start := self._find(pieces[0], start + 1)) < 0:
                return False
            if not pieces[0].adds_negation or self._has_negation(start - _LONGEST_ALTERED, start):  # noqa: SIM102
                if (verdict := self._continues(pieces[1:], start + len(pieces[0].letters))) is not False:
                    return bool(verdict)
        return False

    def _continues(self, pieces: list[_Piece], position: int) -> bool | None:
        """`None` where a later start cannot help either."""
        for piece in pieces:
            if (start := self._find(piece, position)) < 0:
                return None
            if self._has_negation(position, start) != piece.adds_negation:
                return False
            if piece.is_altered and start - position > _LONGEST_ALTERED:
                return False
            position = start + len(piece.letters)
        return True

    def _find(self, piece: _Piece, position: int) -> int:
        for _ in range(_MAX_STARTS):
            if (start := self._letters.find(piece.letters, position)) < 0:
                break
            end = start + len(piece.letters)
            if (not piece.starts_word or self._is_bound(start)) and (not piece.ends_word or self._is_bound(end)):
                return start
            position = start + 1
        return -1

    def _is_bound(self, position: int) -> bool:
        bounds = self._words_in(self._block_at(position))[0]
        return bounds[bisect_left(bounds, position)] == position

    def _block_at(self, position: int) -> int:
        return bisect_right(self._offsets, max(0, position)) - 1

    def _has_negation(self, start: int, end: int) -> bool:
        for block in range(self._block_at(start), self._block_at(end) + 1):
            if self._is_plain(block):
                continue
            negations = self._words_in(block)[1]
            if bisect_left(negations, start) < bisect_left(negations, end):
                return True
        return False

    def _is_plain(self, block: int) -> bool:
        """Whether it has no negation. A long omission passes over many blocks, which are then read only once."""
        if block not in self._plain:
            self._plain[block] = not self._words_in(block)[1]
        return self._plain[block]


_source = keeping_recent(_Letters)


@keeping_recent
def _visible_source(text: str) -> _Letters | None:
    visible = without_markup(text)
    return None if len(visible) == len(text) else _Letters(visible)
