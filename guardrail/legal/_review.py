"""A full review: code's findings, and those of a model that survive checking."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from guardrail._io.resources import prompt_text
from guardrail._types.claims import Finding
from guardrail._types.errors import InputError
from guardrail._types.evidence import Evidence
from guardrail._types.result import Result
from guardrail.legal._across import faults_across
from guardrail.legal._lint import find_faults, read_passage
from guardrail.legal._manuscript import Footnote
from guardrail.legal._merge import Merger
from guardrail.legal._models import Consultant, Model
from guardrail.legal._passage import CitationText, Defect
from guardrail.legal._report import Entry, ModelCall, Review
from guardrail.legal._retrieval import RuleIndex
from guardrail.legal._rule_file import RuleSource, read_rule_file
from guardrail.legal._settings import Config, LegalSettings, read_settings
from guardrail.legal.documents import Note
from guardrail.parsing._review import read_review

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


def review_manuscript(
    footnotes: Sequence[str],
    model: Model | None = None,
    *,
    first: int = 1,
    fallback: Model | None = None,
    rules: RuleSource = None,
    config: Config = None,
    base_url: str | None = None,
) -> list[Review]:
    """Review footnotes as `review` does, and check their short forms and cross-references against one another.

    They are numbered from `first`. Above 1 they are an excerpt, and a reference to a note outside it is not checked.
    """
    if isinstance(footnotes, str) or not isinstance(footnotes, Sequence):
        raise InputError(f"footnotes must be a list of strings, one for each, not {type(footnotes).__name__}")
    if type(first) is not int or first < 1:
        raise InputError(f"first must be the number of the first footnote, not {first!r}")
    notes = [Note(number, text) for number, text in enumerate(footnotes, first)]
    with closing(Reviewer(read_settings(config), model, fallback, rules, base_url)) as reviewer:
        return list(reviewer.review_notes(notes, range(len(notes))))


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
        self._index = RuleIndex(self._file, settings.max_rule_characters) if self._consultants else None

    def close(self) -> None:
        if self._index:
            self._index.close()

    def review(self, text: str) -> Review:
        return self._review(read_passage(text, self._settings))

    def review_notes(self, notes: Sequence[Note], chosen: Iterable[int]) -> Iterator[Review]:
        """Those at the `chosen` positions. All are read, since a short form may lead to any."""
        read = [self._read(note) for note in notes]
        across = faults_across(read, self._settings)
        for position in chosen:
            yield self._review(read[position].passage, across[position], notes[position])

    def _read(self, note: Note) -> Footnote:
        try:
            passage = read_passage(note.text, self._settings)
        except InputError as error:
            raise InputError(f"{note.place}: {error}") from None
        targets = {passage.index_of(field.span[0]): field.target for field in note.fields if field.target is not None}
        return Footnote(note.number, passage, targets)

    def _review(
        self, passage: CitationText, across: Iterable[tuple[str, Defect]] = (), note: Note | None = None
    ) -> Review:
        findings = find_faults(passage, self._settings, across, is_whole=note is not None and note.number is not None)
        merger = Merger(passage, self._settings, self._file.rules)
        merger.add_findings(findings)
        gaps = [f"{finding.message}: {finding.help}" for finding in findings if finding.rule == "check-failed"]
        attempts: list[ModelCall] = []
        shown: list[Evidence] = []
        if self._index and passage.raw.strip():
            first, briefing = self._rules_behind(findings, passage), _briefing(passage, merger.errors)
            shown, result = self._consult(self._index, passage, first, briefing, attempts)
            if result:
                merger.add_model_review(result)
            else:
                gaps.append(f"no model gave a usable review ({attempts[-1]['detail']})")
        merger.spare([field.span for field in note.fields] if note else [])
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
            answered_by=next((call["model"] for call in reversed(attempts) if call["outcome"] == "answered"), None),
            warnings=merger.warnings,
            dropped=merger.dropped,
            attempts=attempts,
        )

    def _consult(
        self, index: RuleIndex, passage: CitationText, first: list[str], briefing: str, log: list[ModelCall]
    ) -> tuple[list[Evidence], Result | None]:
        """A model that names a rule of the file that it was not shown is asked once more, with that rule."""
        shown = index.retrieve(passage, first)
        contents = _contents(index.contents(shown))
        for consultant in self._consultants:
            if (result := consultant.ask(passage.raw, shown, briefing + contents, log)) is None:
                continue
            named = [
                name for error in read_review(result.draft, passage.raw).errors.values() for name in error.rule_ids
            ]
            if (self._file.rules.keys() & named) - {rule.id for rule in shown}:
                more = index.retrieve(passage, [*named, *first])
                if again := consultant.ask(passage.raw, more, briefing, log):
                    return more, again
            return shown, result
        return shown, None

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


def _contents(rules: Sequence[Evidence]) -> str:
    lines = "\n".join(f"{rule.id} {_as_data(rule.title or '')}" for rule in rules)
    return f"\n\n{prompt_text('legal-contents', rules=lines)}" if rules else ""


def _as_data(text: str) -> str:
    """Quoted, so that no text can start a line or a tag of its own."""
    return json.dumps(text, ensure_ascii=False).replace("<", "\\u003c")
