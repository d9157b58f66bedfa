"""What the checks read, parsed once, and what they report."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from re import Match
from typing import NamedTuple

from guardrail.legal.authorities import CitedAuthority, Clauses, read_authorities
from guardrail.legal.markup import ITALIC, UNDERLINE, Styled
from guardrail.legal.model_review import Edit
from guardrail.reading.parentheticals import find_pairs, find_parentheticals, find_quotations, turned_marks
from guardrail.text.patterns import pattern
from guardrail.types.claims import Span

NBSP = "\u00a0"
HIDDEN = "\ufffc"

_ADDRESS = pattern(r"[HhWwPp](?<!\w.)(?i:ttps?://|ww\.|erma\.cc/)[^\s<>“”]++")
_CODE = pattern(
    r"`(?<![^\n].)``[^`]*+```|`(?<!``)[^`\n]++`|\((?<=\].)[^\s()]*+(?: \"[^\"\n]*+\")\)|</?[a-z]++ [^<>\n]*+>"
)
_OPENERS = {")": "(", "]": "["}
_BLOCK_QUOTATION = pattern(r"(?m)^ {0,3}>.*")
_SPACES = pattern(r"[\u00a0\u202f\u2009\t\r]")


class Defect(NamedTuple):
    start: int
    end: int
    """In the passage's plain text."""
    message: str
    edits: list[Edit] | None
    """To the raw text. `None` leaves the fix to a person."""
    is_doubtful: bool = False


class CitationText(Styled):
    """A passage in several views of one length, so that a match in one is a place in all."""

    def __init__(self, raw: str, *, underlining_counts: bool = False) -> None:
        super().__init__(raw)
        self.underlining_counts = underlining_counts
        self._italics = ITALIC | UNDERLINE * underlining_counts
        self.marks, self.pairs = turned_marks(raw), find_pairs(raw)
        self.parentheticals = find_parentheticals(raw)
        hidden = [
            *map(_without_punctuation, _ADDRESS.finditer(self.plain)),
            *(m.span() for m in _CODE.finditer(self.plain)),
        ]
        self.text = blanked(_SPACES.sub(" ", self.plain).replace("\u2011", "-"), hidden)
        """With every kind of space made plain, and addresses and code hidden."""
        quotations = [(self.index_of(start), self.index_of(end)) for start, end in find_quotations(raw)]
        quotations += [match.span() for match in _BLOCK_QUOTATION.finditer(self.text)] if ">" in raw else []
        self.unquoted = blanked(self.text, quotations)
        """With quotations hidden too. A check that changes words or case reads this, and so cannot touch them."""
        insides = [(self.index_of(found.start) + 1, self.index_of(found.end) - 1) for found in self.parentheticals]
        self.outline = blanked(self.unquoted, insides)
        """With the insides of parentheticals hidden too."""
        self.clauses = Clauses(self.unquoted, self.outline, self.styles)
        self.authorities = read_authorities(self.clauses)
        self._starts = [authority.start for authority in self.authorities]

    def authority_at(self, index: int) -> CitedAuthority | None:
        place = bisect_right(self._starts, index)
        # Those just before may be nested in the one that is sought.
        for authority in reversed(self.authorities[place - 4 if place > 4 else 0 : place]):
            if index < authority.end:
                return authority
        return None

    def end_of_authority_before(self, index: int) -> int:
        place = bisect_left(self._starts, index)
        return self.authorities[place - 1].end if place else 0

    def is_in_title(self, index: int) -> bool:
        """Whether a place is in a title, whose words are its author's, like those of a quotation."""
        cited = self.authority_at(index)
        if cited is None or index >= cited.name_end or cited.kind in ("case", "short", "filing", "id"):
            return False
        return self.clauses.is_titled(index) or cited.kind == "article"

    def before(self, index: int, length: int = 40) -> str:
        return self.unquoted[max(0, index - length) : index]

    def rewrite(self, start: int, end: int, text: str, message: str) -> Defect:
        return Defect(start, end, message, self.replace(start, end, text))

    def lacks_italics(self, start: int, end: int) -> bool:
        return any(not self.styles[n] & self._italics and self.text[n] not in " ,\n" for n in range(start, end))


def _without_punctuation(address: Match[str]) -> Span:
    """A bracket or quotation mark at the end belongs to the address only if it has a partner there."""
    kept = address[0].rstrip(".,;:)]\"'’")
    for mark in address[0][len(kept) :]:
        if mark not in _OPENERS or kept.count(_OPENERS[mark]) <= kept.count(mark):
            break
        kept += mark
    following = address[0][len(kept) : len(kept) + 1]
    is_partner = following in ('"', "'") and f"={following}" in kept and kept.count(following) % 2
    return address.start(), address.start() + len(kept) + bool(is_partner)


def blanked(text: str, spans: Iterable[Span]) -> str:
    pieces, position = [], 0
    for start, end in sorted(spans):
        if end > (start := max(start, position)):
            pieces += [text[position:start], HIDDEN * (end - start)]
            position = end
    return "".join(pieces) + text[position:]
