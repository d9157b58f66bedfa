"""A full review: code's findings, and those of a model that survive checking."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import closing

from guardrail._io.resources import prompt_text
from guardrail._types.claims import Finding
from guardrail._types.errors import InputError
from guardrail._types.evidence import Evidence
from guardrail.legal._lint import find_faults, read_passage
from guardrail.legal._merge import Merger
from guardrail.legal._models import Consultant, Model
from guardrail.legal._passage import CitationText
from guardrail.legal._report import Entry, ModelCall, Review
from guardrail.legal._retrieval import RuleIndex
from guardrail.legal._rule_file import RuleSource, read_rule_file
from guardrail.legal._settings import Config, LegalSettings, read_settings

_MAX_LINES_BRIEFED = 40


def review(
    text: str,
    model: Model | None = None,
    *,
    fallback: Model | None = None,
    rules: RuleSource = None,
    config: Config = None,
    base_url: str | None = None,
) -> Review:
    """Review one footnote, and return the review JSON as a dict.

    A model is a function from messages to text, or a name at an OpenAI-compatible endpoint. `model` gets three
    attempts and `fallback` one. If neither answers, code's findings come back with `complete` false.
    """
    with closing(Reviewer(read_settings(config), model, fallback, rules, base_url)) as reviewer:
        return reviewer.review(text)


class Reviewer:
    """Reads the rules and connects to the models once, for any number of footnotes."""

    def __init__(
        self,
        settings: LegalSettings,
        model: Model | None,
        fallback: Model | None,
        rules: RuleSource,
        base_url: str | None,
    ) -> None:
        if fallback is not None and model is None:
            raise InputError("a fallback model stands in for a primary one; name that too")
        self._settings = settings
        self._file = read_rule_file(settings.rules if rules is None else rules)
        self._consultants = [] if model is None else [Consultant("primary", model, settings, base_url)]
        self._consultants += [] if fallback is None else [Consultant("fallback", fallback, settings, base_url)]
        self._index = RuleIndex(self._file)

    def close(self) -> None:
        self._index.close()

    def review(self, text: str) -> Review:
        passage = read_passage(text)
        findings = find_faults(passage, self._settings)
        merger = Merger(passage, self._settings, self._file.rules)
        merger.add_findings(findings)
        gaps = [f"{finding.message}: {finding.help}" for finding in findings if finding.rule == "check-failed"]
        attempts: list[ModelCall] = []
        shown: list[Evidence] = []
        if self._consultants and text.strip():
            shown = self._index.retrieve(text, self._rules_behind(findings, passage))
            briefing = _briefing(passage, merger.errors)
            answers = (consultant.ask(text, shown, briefing, attempts) for consultant in self._consultants)
            if result := next(filter(None, answers), None):
                merger.add_model_review(result)
            else:
                gaps.append(f"no model gave a usable review ({attempts[-1]['detail']})")
        return Review(
            version=1,
            is_correct=not merger.errors,
            overall_confidence=0.0
            if gaps
            else min([1.0, *(e["confidence"] for e in (*merger.errors, *merger.warnings))]),
            errors=merger.errors,
            corrected_version=merger.corrected(),
            notes=f"Incomplete: {'; '.join(gaps)}." if gaps else "",
            file_search_confirmation=f"Rules in the prompt: {', '.join(rule.id for rule in shown)}." if shown else "",
            complete=not gaps,
            answered_by=next((call["model"] for call in attempts if call["outcome"] == "answered"), None),
            warnings=merger.warnings,
            dropped=merger.dropped,
            attempts=attempts,
        )

    def _rules_behind(self, findings: Sequence[Finding], passage: CitationText) -> list[str]:
        checks = [finding.rule for finding in findings if finding.rule != "check-failed"]
        checks += ["parenthetical-capital"] * bool(passage.parentheticals)
        return [self._settings.authority(check).evidence_id for check in checks]


def _briefing(passage: CitationText, errors: Sequence[Entry]) -> str:
    kinds = [
        f"- {_as_data(passage.raw[found.start : min(found.end, found.start + 60)])}: "
        + ("inside a quotation" if found.in_quotation else found.kind)
        for found in passage.parentheticals[:_MAX_LINES_BRIEFED]
    ]
    fixes = [
        f"- {error['error_type']}: {_as_data(error['current'])} to {_as_data(error['correct'])}"
        for error in errors[:_MAX_LINES_BRIEFED]
    ]
    return prompt_text(
        "legal-briefing", parentheticals="\n".join(kinds) or "- none", findings="\n".join(fixes) or "- none"
    )


def _as_data(text: str) -> str:
    """Quoted, so that no text can start a line or a tag of its own."""
    return json.dumps(text, ensure_ascii=False).replace("<", "\\u003c")
