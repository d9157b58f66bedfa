"""The part of a draft that is not yet settled, and the segments into which a reader cuts it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, TypeAlias

from guardrail.text.patterns import pattern
from guardrail.types.claims import Claim, Setting

_LINE_BREAK = pattern(r"[\n\r\x0b\x0c\x85\u2028\u2029]")
Role: TypeAlias = Literal[
    "claim", "chatter", "question", "decline", "heading", "lead-in", "sources-heading", "source", "structure"
]
"""A question asks the user for something that the answer needs. An offer of more help is chatter."""
Kind: TypeAlias = Literal["text", "item", "heading", "row", "header", "rule", "code", "fence", "markup", "reasoning"]


class Undecided(Exception):
    """Raised where the reading depends on text that has not arrived, so that chunking cannot change it."""


class Window:
    __slots__ = ("is_final", "offset", "reached", "text")

    def __init__(self, text: str, offset: int, is_final: bool) -> None:
        self.text = text
        self.offset = offset
        """Where `text` starts in the draft."""
        self.is_final = is_final
        self.reached = 0
        """No stop before here is a reason to read again."""

    def need(self, position: int) -> None:
        """Wait until the character at `position` is known, or known not to come."""
        if position >= len(self.text) and not self.is_final:
            raise Undecided

    def at(self, position: int) -> str:
        try:
            return self.text[position]
        except IndexError:
            if self.is_final:
                return ""
            raise Undecided from None

    def skip(self, run: re.Pattern[str], position: int) -> int:
        """The end of a run of characters, once it is known to have ended."""
        if match := run.match(self.text, position):
            position = match.end()
        if not self.is_final and position >= len(self.text):
            raise Undecided
        return position

    def starts(self, position: int, *options: str) -> str:
        """Which of the lowercase `options` stands at `position`, in any case; empty if none."""
        for option in options:
            seen = self.text[position : position + len(option)].lower()
            if seen == option:
                return option
            if option.startswith(seen):
                self.need(position + len(option) - 1)
        return ""

    def line_end(self, position: int, within: int | None = None) -> int:
        """Where the line ends, or `position + within` if it runs further than that."""
        limit = len(self.text) + 1 if within is None else position + within
        if match := _LINE_BREAK.search(self.text, position, limit):
            return match.start()
        self.need(limit - 1)
        return min(limit, len(self.text))


class Attachment(NamedTuple):
    """A marker that the guard adds to a claim."""

    at: int
    """An offset into the claim's text."""
    text: str


@dataclass(slots=True, repr=False, eq=False)
class Segment:
    claim: Claim
    kind: Kind
    role: Role
    space_before: str
    """The white space between the segment before and `prefix`."""
    prefix: str
    """The indent, bullet, `#` or `>` that opens its line."""
    block: int
    """Shared by the sentences of one paragraph or list item."""
    group: int
    """Shared by a paragraph, or by a list or table and its lead-in: the reach of `coverage="paragraph"`."""
    level: int = 0
    """A heading's depth, or any other block's indent."""
    cover: Segment | None = None
    """The segment whose citations it borrows, and without which it cannot be released."""
    verdict: Literal["passed", "failed"] | None = None
    attachment: Attachment | None = None
    is_exempt: bool = False
    """Whether it is the author's own by design, as a report's test case is, so that no judge sees it."""

    @property
    def marked_ids(self) -> Sequence[str]:
        """The known IDs in its markers, whether the model wrote them or the guard."""
        claim = self.claim
        return [*(name for marker in claim.markers for name in marker.known), *claim._attached_sources]

    @property
    def setting(self) -> Setting:
        if self.is_exempt:
            return "exempt"
        if self.kind == "code":
            return "code"
        is_title = (
            self.kind in ("heading", "header")
            or self.role == "heading"
            or (self.role == "lead-in" and not self.claim.markers)
        )
        return "title" if is_title else "decline" if self.role == "decline" else "prose"

    @property
    def is_shown(self) -> bool:
        """Whether it is structure with digits that a reader sees: a table's header, or a formula on its own line."""
        return self.kind in ("header", "text") and any(map(str.isdecimal, self.claim.prose))

    def is_bullet_under(self, item: Segment) -> bool:
        """Whether this bullet belongs to a numbered item, under which models nest bullets without indenting."""
        return self.kind == "item" and item.prefix.strip()[:1].isdigit() and not self.prefix.strip()[:1].isdigit()


class Reader(Protocol):
    def absorbs(self, text: str) -> bool:
        """Buffer `text` and return True if it cannot end a sentence, as most chunks cannot. Otherwise return False."""

    def feed(self, text: str, is_final: bool = False) -> list[Segment]:
        """Return the segments that `text` settles. How the draft is cut into pieces never changes them."""
