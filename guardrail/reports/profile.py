"""The `report` profile: Markdown with typed citations, checked against live sources and any evidence passed in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import partial

from guardrail._profiles import ProfileOptions, ProfileParts, prompt_of
from guardrail.engine.chain import Context, Validator
from guardrail.engine.gate import Contents, Substance
from guardrail.engine.policy import Profile
from guardrail.engine.prompt import Prompt
from guardrail.engine.prose_gate import ProseGate
from guardrail.reading.fixed_sentences import FixedSentences
from guardrail.reading.segments import Reader
from guardrail.reports.lookups import Lookups
from guardrail.reports.reader import ReportMarkers, ReportReader
from guardrail.reports.registry import read_sources, type_names
from guardrail.reports.rules import ContentOnly, LiveSources, StatedStatus, TypedCitations, differs
from guardrail.reports.sources.interface import Found, SourceUnavailable
from guardrail.rules import PROSE_RULES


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


def build(options: ProfileOptions) -> ProfileParts:
    gate = partial(ReportGate, partial(_reader, options))
    profile = Profile("report", partial(_prompt, options), gate, needs_evidence=False)
    is_held = options.release == "answer" or options.audit is not None
    validators: tuple[Validator, ...] = (
        LiveSources(options.sources, options.severity, is_held=is_held),
        StatedStatus(),
        *PROSE_RULES,
    )
    if options.support in ("off", "judge"):
        return ProfileParts(profile, validators)
    from guardrail.support.validator import support_validator

    support = support_validator(options.support, options.support_block_below, options.support_warn_below, lenient=True)
    return ProfileParts(
        profile, validators, support, ContentOnly(support) if options.support in (None, "lexical") else support
    )


def _prompt(options: ProfileOptions, slots: Mapping[str, str]) -> Prompt:
    formats = "\n".join(f"  - {line}" for line in read_sources(options.sources).formats)
    today = str(min(date.today(), datetime.now(UTC).date()))
    return prompt_of("report", options.prompt, {**slots, "formats": formats, "today": today})


def _reader(options: ProfileOptions, context: Context, fixed_sentences: FixedSentences, offset: int) -> Reader:
    markers = ReportMarkers(context.supplied, context.user_words, context._dropped, type_names(options.sources))
    # A heading comes before the live sources under it are fetched, so the rules would find none of its words.
    checks_headings = bool(context.supplied) or context._judging is not None
    typed = context.once(TypedCitations)
    return ReportReader(
        markers, typed, fixed_sentences, options.exempt_sections, offset, checks_headings=checks_headings
    )
