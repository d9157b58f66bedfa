"""A draft as the gate sees it: a run of segments, which together hold every character."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, TypeAlias

from guardrail._types.claims import Claim, Setting

Role: TypeAlias = Literal[
    "claim", "chatter", "question", "gap", "heading", "lead-in", "sources-heading", "source", "structure"
]
"""A question asks the user for something that the answer needs. An offer of more help is chatter."""
Kind: TypeAlias = Literal["text", "item", "heading", "row", "header", "rule", "code", "fence", "markup", "reasoning"]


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
    gap: str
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
        return "title" if is_title else "decline" if self.role == "gap" else "prose"

    @property
    def is_shown(self) -> bool:
        """Whether it is structure with digits that a reader sees: a table's header, or a formula on its own line."""
        return self.kind in ("header", "text") and any(map(str.isdecimal, self.claim.prose))

    def is_bullet_under(self, item: Segment) -> bool:
        """Models nest bullets under a numbered item without indenting them."""
        return self.kind == "item" and item.prefix.strip()[:1].isdigit() and not self.prefix.strip()[:1].isdigit()


class Reader(Protocol):
    def absorbs(self, text: str) -> bool:
        """Take `text` only if it cannot settle anything. Most chunks of a stream cannot, and this is much quicker."""

    def feed(self, text: str, is_final: bool = False) -> list[Segment]:
        """Return the segments that `text` settles. How the draft is cut into pieces never changes them."""
