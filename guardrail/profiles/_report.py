"""The `report` profile: Markdown with typed citations, checked against live sources and any evidence passed in."""

from __future__ import annotations

from dataclasses import replace
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING

from guardrail._chain import Validator
from guardrail._gate import Contents
from guardrail._result import Status
from guardrail.parsing._segments import Reader
from guardrail.profiles import Profile
from guardrail.profiles._answer import PROSE_RULES
from guardrail.profiles._prose_gate import ProseGate
from guardrail.profiles._report_content import ContentOnly, StatedStatus
from guardrail.profiles._report_markers import ReportMarkers
from guardrail.profiles._report_reader import ReportReader
from guardrail.sources._interface import Found, SourceUnavailable
from guardrail.sources._lookups import Lookups
from guardrail.sources._registry import read_sources, type_names
from guardrail.sources._validator import LiveSources, TypedCitations, differs

if TYPE_CHECKING:
    from guardrail._options import Options


class ReportGate(ProseGate):
    def _open_reader(self, offset: int) -> Reader:
        options, context = self._options, self.context
        markers = ReportMarkers(self._supplied, context.question, context._dropped, type_names(options.sources))
        typed = context.once(TypedCitations)
        return ReportReader(markers, typed, options.refusal, options.exempt_sections, offset)

    def _composed_status(self, has_tool_calls: bool) -> Status:
        """A plan of test cases and exempt sections asserts nothing, but is not empty, even with code in it."""
        roles = {segment.role for segment in self._segments}
        has_steps = any(segment.role == "chatter" and segment.kind in ("row", "item") for segment in self._segments)
        if has_steps and not self._has_error and roles.isdisjoint(("claim", "lead-in")):
            return "neutral"
        return super()._composed_status(has_tool_calls)

    def _contents(self) -> Contents:
        """A typed citation is a cited source once it is verified. One that could not be checked is not invalid."""
        contents, lookups = super()._contents(), Lookups.of(self.context)
        verdicts = lookups.verdicts if lookups else {}
        invalid = {
            cited.id: None
            for cited, verdict in verdicts.items()
            if (differs(cited, verdict) if isinstance(verdict, Found) else not isinstance(verdict, SourceUnavailable))
        }
        evidence = self.context.evidence
        unverified = {cited.id for cited, verdict in verdicts.items() if not isinstance(verdict, Found)}
        claims = [
            replace(claim, cited_sources=tuple(name for name in claim.cited_sources if name in evidence))
            for claim in contents.claims
        ]
        known = [name for name in contents.known_ids if name in evidence and name not in invalid]
        verified = [name for name in known if name not in unverified]
        return Contents(claims, contents.released, verified, [*invalid, *contents.unknown_ids])


def _validators(options: Options) -> tuple[Validator, ...]:
    validators: tuple[Validator, ...] = (LiveSources(options), StatedStatus(), *PROSE_RULES)
    if options.support == "off":
        return validators
    from guardrail.support._validator import support_validator

    support = support_validator(options, lenient=True)
    return (*validators, ContentOnly(support) if options.support in (None, "lexical") else support)


def _prompt_values(options: Options) -> dict[str, str]:
    formats = "\n".join(f"  - {line}" for line in read_sources(options.sources).formats)
    return {"formats": formats, "today": str(min(date.today(), datetime.now(UTC).date()))}


PROFILE = Profile("report", ReportGate, _validators, needs_evidence=False, prompt_values=_prompt_values)
