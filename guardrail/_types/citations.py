"""What a user interface needs to show a released answer. All spans here are offsets into the answer, not the draft."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from guardrail._types.claims import Span
from guardrail._types.evidence import Evidence


@dataclass(frozen=True, slots=True)
class CitedClaim:
    """One released claim and one of its sources."""

    id: str
    span: Span
    """The claim, with its markers, in `Result.answer`."""
    quote: str = ""
    """The supporting passage, verbatim from the evidence; empty if none was found."""
    attached: bool = False
    """Whether the guard added the marker."""

    def to_dict(self) -> dict[str, Any]:
        return {"id": self.id, "span": list(self.span), "quote": self.quote, "attached": self.attached}


class AnswerMark(NamedTuple):
    """A stretch that `Result.render` replaces: a marker or, with no IDs, the model's own list of sources."""

    span: Span
    ids: tuple[str, ...]


class Apparatus(Protocol):
    """Finding quotes costs more than the rules do, so the engine's own apparatus waits until it is asked."""

    @property
    def citations(self) -> tuple[CitedClaim, ...]: ...

    @property
    def sources(self) -> tuple[Evidence, ...]: ...

    @property
    def marks(self) -> tuple[AnswerMark, ...]: ...


class FixedApparatus(NamedTuple):
    citations: tuple[CitedClaim, ...] = ()
    sources: tuple[Evidence, ...] = ()
    marks: tuple[AnswerMark, ...] = ()

    @classmethod
    def of(cls, apparatus: Apparatus) -> FixedApparatus:
        return cls(apparatus.citations, apparatus.sources, apparatus.marks)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> FixedApparatus:
        return cls(
            tuple(CitedClaim(**{**each, "span": tuple(each["span"])}) for each in stored.get("citations", ())),
            tuple(Evidence(**each) for each in stored.get("sources", ())),
            tuple(AnswerMark(tuple(each["span"]), tuple(each["ids"])) for each in stored.get("markers", ())),
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "citations": [citation.to_dict() for citation in self.citations],
            "sources": [item.to_dict() for item in self.sources],
            "markers": [{"span": list(mark.span), "ids": list(mark.ids)} for mark in self.marks],
        }
