"""The `report` profile: Markdown with typed citations, checked against live sources and any evidence passed in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import partial

from guardrail._engine.chain import Context, Validator
from guardrail._engine.gate import Contents
from guardrail._engine.policy import Profile
from guardrail._engine.prompt import Prompt
from guardrail._engine.prose_gate import ProseGate
from guardrail._engine.verdict import Substance
from guardrail.parsing._segments import Reader
from guardrail.parsing._stock import StockSentences
from guardrail.profiles._recipe import Choices, Recipe, prompt_of
from guardrail.profiles._report_content import ContentOnly, StatedStatus
from guardrail.profiles._report_markers import ReportMarkers
from guardrail.profiles._report_reader import ReportReader
from guardrail.sources._interface import Found, SourceUnavailable
from guardrail.sources._lookups import Lookups
from guardrail.sources._registry import read_sources, type_names
from guardrail.sources._validator import LiveSources, TypedCitations, differs
from guardrail.validators._prose import PROSE_RULES


class ReportGate(ProseGate):
    def _substance(self, has_tool_calls: bool) -> Substance:
        """A plan of test cases and exempt sections asserts nothing, but is not empty, even with code in it."""
        roles = {segment.role for segment in self._segments}
        has_steps = any(segment.role == "chatter" and segment.kind in ("row", "item") for segment in self._segments)
        if has_steps and not self._has_error and roles.isdisjoint(("claim", "lead-in")):
            return "nothing"
        return super()._substance(has_tool_calls)

    def _contents(self, *, is_trimmed: bool) -> Contents:
        """A typed citation is a cited source once it is verified. One that could not be checked is not invalid."""
        contents, lookups = super()._contents(is_trimmed=is_trimmed), Lookups.of(self.context)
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
        return Contents(claims, verified, [*invalid, *contents.unknown_ids])


def build(choices: Choices) -> Recipe:
    gate = partial(ReportGate, partial(_reader, choices))
    profile = Profile("report", partial(_prompt, choices), gate, needs_evidence=False)
    is_held = choices.release == "answer" or choices.audit is not None
    validators: tuple[Validator, ...] = (
        LiveSources(choices.sources, choices.severity, is_held=is_held),
        StatedStatus(),
        *PROSE_RULES,
    )
    if choices.support in ("off", "judge"):
        return Recipe(profile, validators)
    from guardrail.support._validator import support_validator

    support = support_validator(choices.support, choices.support_block_below, choices.support_warn_below, lenient=True)
    return Recipe(
        profile, validators, support, ContentOnly(support) if choices.support in (None, "lexical") else support
    )


def _prompt(choices: Choices, slots: Mapping[str, str]) -> Prompt:
    formats = "\n".join(f"  - {line}" for line in read_sources(choices.sources).formats)
    today = str(min(date.today(), datetime.now(UTC).date()))
    return prompt_of("report", choices.prompt, {**slots, "formats": formats, "today": today})


def _reader(choices: Choices, context: Context, stock: StockSentences, offset: int) -> Reader:
    markers = ReportMarkers(context.supplied, context.user_words, context._dropped, type_names(choices.sources))
    return ReportReader(markers, context.once(TypedCitations), stock, choices.exempt_sections, offset)
