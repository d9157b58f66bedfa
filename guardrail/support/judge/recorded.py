"""The judge's verdicts as a case keeps them (schemas/case.schema.json), and their replay with no model.

They are kept as stretches of the answer and words of the evidence, and not as the numbers of parts and lines, so that
they outlive a change of the prompt or of how sentences are split.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

from guardrail.engine.chain import Context
from guardrail.engine.judging import RECORD_AGAIN, Fault, JudgeFailed, JudgeRequest, PartVerdict
from guardrail.engine.steps import Steps
from guardrail.types.claims import Claim, Span
from guardrail.types.evidence import Evidence
from guardrail.types.result import Usage


def recorded_verdicts(context: Context) -> dict[str, Any] | None:
    """A draft's verdicts as a case stores them, or `None` with no judge. One that was not needed gives `[]`."""
    if context._judging is None:
        return None
    parts = [
        {"span": list(span)}
        | ({"faults": [{"span": list(at), "misleads": misleads} for at, misleads in faults]} if faults else {})
        | ({"by": dict(quotes)} if quotes else {})
        for span, (faults, quotes) in context._judging.verdicts.items()
    ]
    return {"digest": _digest(context.question, context.supplied.values(), context.draft), "parts": parts}


class RecordedJudge:
    def __init__(
        self, stored: Mapping[str, Any] | None, question: str, evidence: Iterable[Evidence], answer: str
    ) -> None:
        """`stored` must follow the schema."""
        self._is_stale = stored is not None and stored["digest"] != _digest(question, evidence, answer)
        self._verdicts = {
            (part["span"][0], part["span"][1]): PartVerdict(
                [Fault(tuple(fault["span"]), fault["misleads"]) for fault in part.get("faults", ())], part.get("by", {})
            )
            for part in (stored["parts"] if stored else ())
        }

    def verdicts(self, request: JudgeRequest, usage: list[Usage]) -> Steps[Mapping[Span, PartVerdict]]:
        """The recorded verdict for each part. Parts that none covers are left out."""
        yield from ()
        if self._is_stale:
            raise JudgeFailed(RECORD_AGAIN)
        names = {item.id for item in request.evidence}
        return {part.claim.span: found for part in request.parts if (found := self._verdict_on(part.claim, names))}

    def _verdict_on(self, claim: Claim, names: set[str]) -> PartVerdict | None:
        """All that was said of the stretches that the claim overlaps, if they hold every word of it."""
        start, end = claim.span
        touched = (
            [claim.span]
            if claim.span in self._verdicts
            else sorted(s for s in self._verdicts if s[0] < end and start < s[1])
        )
        edges = [start, *(edge for span in touched for edge in span), end]
        prose = (claim.prose or claim.text).ljust(end - start)
        outside = (
            prose[left - start : max(left, right) - start] for left, right in zip(edges[::2], edges[1::2], strict=True)
        )
        if not touched or any(map(str.isalpha, "".join(outside))):
            return None
        found = [self._verdicts[span] for span in touched]
        faults = [
            Fault((max(left, start), min(right, end)) if left < end and start < right else claim.span, misleads)
            for verdict in found
            for (left, right), misleads in verdict.faults
        ]
        return PartVerdict(
            faults, {name: quote for each in found for name, quote in each.quotes.items() if name in names}
        )


def _digest(question: str, evidence: Iterable[Evidence], answer: str) -> str:
    """A hash of what the judge was shown. White space counts only in the answer, into which the spans point."""
    shown = [question.split(), [[item.id, *item.text.split()] for item in evidence], answer]
    return hashlib.sha256(json.dumps(shown).encode()).hexdigest()[:16]
