"""What the parser reads from a draft, and what validators say about it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import astuple, dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

__all__ = ["changed"]

if TYPE_CHECKING:
    from dataclasses import replace as changed
else:

    def changed(record, /, **changes):
        """As `dataclasses.replace`, in a tenth of the time, for a record with no slots that derives nothing."""
        copy = object.__new__(type(record))
        vars(copy).update(vars(record), **changes)
        return copy


Span: TypeAlias = tuple[int, int]
Severity: TypeAlias = Literal["error", "warning"]
Setting: TypeAlias = Literal["prose", "title", "code", "decline", "exempt"]
"""How a piece of an answer is set. A title is a heading, label or table header. What is exempt is the author's own."""
Level: TypeAlias = Literal["error", "warning", "off"]


class Marker(NamedTuple):
    """One citation marker: the IDs it names that the model was given, and those it was not."""

    span: Span
    known: tuple[str, ...]
    unknown: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    """Both kinds, in the order written."""

    def __repr__(self) -> str:
        return f"Marker(span={self.span}, known={self.known})"


class Proof(NamedTuple):
    """A quantity that the evidence does not have as written, and that code worked out from it."""

    span: Span
    working: str
    """Such as "3 × $15 = $45", or "1 hour = 60 minutes"."""
    as_in_evidence: str | None = None
    """For a conversion, the quantity as the evidence writes it."""


@dataclass(frozen=True)
class Claim:
    """A sentence, list item, table row or heading. All spans are offsets into the draft."""

    span: Span
    text: str = field(repr=False)
    cited_sources: tuple[str, ...] = ()
    """The known IDs that it cites or, under looser coverage, inherits."""
    needs_citation: bool = True
    support: float | None = None
    """From 0 to 1, where a support check has scored it."""
    supporting_text: str | None = field(default=None, repr=False)
    """The evidence sentence that backs it best, where a support check has looked."""
    markers: tuple[Marker, ...] = field(default=(), repr=False)
    prose: str = field(default="", repr=False)
    """`text` with markers, tags and addresses blanked out, and so of the same length."""
    quotations: tuple[Span, ...] = field(default=(), repr=False)
    """What stands between quotation marks."""
    links: tuple[Span, ...] = field(default=(), repr=False)
    """The addresses of its links and images."""
    antecedent: str = field(default="", repr=False)
    """What it is read after: the sentence before, its list's lead-in or its table's header."""
    attached: bool = field(default=False, repr=False)
    """Whether the guard added a marker, for a source that was verified to back it."""
    proofs: tuple[Proof, ...] = field(default=(), repr=False)
    _setting: Setting = field(default="prose", repr=False, compare=False)

    @property
    def _attached_sources(self) -> tuple[str, ...]:
        """The IDs of the markers that the guard added."""
        written = {name for marker in self.markers for name in marker.known}
        return tuple(name for name in self.cited_sources if name not in written) if self.attached else ()

    def slice(self, span: Span) -> str:
        return self.text[span[0] - self.span[0] : span[1] - self.span[0]]


@dataclass(frozen=True, slots=True)
class Finding:
    """One fault. `message`, `help` and `fix` may quote the draft, so they stay out of the `repr`."""

    rule: str
    severity: Severity = "error"
    span: Span = (0, 0)
    message: str = field(default="", repr=False)
    help: str = field(default="", repr=False)
    confidence: float = 1.0
    fix: str | None = field(default=None, repr=False)
    """The text that should replace the span."""
    reference: str | None = None
    """The authority for the finding, such as a Bluebook rule number."""

    def to_dict(self) -> dict[str, object]:
        optional = {"fix": self.fix, "reference": self.reference}
        return {
            "rule": self.rule,
            "severity": self.severity,
            "span": list(self.span),
            "message": self.message,
            "help": self.help,
            "confidence": self.confidence,
            **{key: value for key, value in optional.items() if value is not None},
        }


class Doubt(Finding):
    """A fault that a rule suspects and cannot prove. A judge settles it. Where there is none, it is an error."""

    __slots__ = ()

    def as_finding(self) -> Finding:
        return Finding(*astuple(self))


def has_error(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def as_markers(ids: Iterable[str]) -> str:
    """The first few IDs as a finding's message names them: "[1], [2]"."""
    return ", ".join(f"[{name}]" for name in islice(ids, 5))
