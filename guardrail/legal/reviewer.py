"""A full review: code's findings, and those of the primary or fallback model that survive checking."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from guardrail.legal.consulting import Model, ModelReviewer, briefing, contents_of
from guardrail.legal.documents import Note
from guardrail.legal.linter import faults_across, find_faults, read_passage
from guardrail.legal.manuscript import Footnote
from guardrail.legal.merge import Merger
from guardrail.legal.model_review import read_review
from guardrail.legal.passage import CitationText, Defect
from guardrail.legal.report import ModelCall, Review
from guardrail.legal.rule_file import RuleIndex, RuleSource, read_rule_file
from guardrail.legal.settings import Config, LegalSettings, read_settings
from guardrail.types.claims import Finding
from guardrail.types.errors import InputError
from guardrail.types.evidence import Evidence
from guardrail.types.result import Result

_BATCHES_SORTED_TOGETHER = 16
_MAX_BATCH_CHARACTERS = 6_000
"""A reply must fit in `max_tokens`, so long footnotes go in smaller batches."""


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


@dataclass(eq=False)
class _Work:
    """One footnote's review while it is being made."""

    passage: CitationText
    note: Note | None
    merger: Merger
    gaps: list[str]
    first_rules: list[str]
    """The rules that its prompt must hold, before any others."""
    attempts: list[ModelCall] = field(default_factory=list)
    shown: list[Evidence] = field(default_factory=list)
    result: Result | None = None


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
        self._consultants = [] if model is None else [ModelReviewer("primary", model, settings, base_url)]
        self._consultants += [] if fallback is None else [ModelReviewer("fallback", fallback, settings, base_url)]
        self._index = RuleIndex(self._file, settings.max_rule_characters) if self._consultants else None

    def close(self) -> None:
        if self._index:
            self._index.close()

    def review(self, text: str) -> Review:
        return next(self._reviews([self._start(read_passage(text, self._settings))]))

    def review_notes(self, notes: Sequence[Note], chosen: Iterable[int]) -> Iterator[Review]:
        """Review the notes at the `chosen` positions. All are read, since a short form may lead to any."""
        read = [self._read(note) for note in notes]
        across = faults_across(read, self._settings)
        positions = [*chosen]
        step = self._settings.batch_size * _BATCHES_SORTED_TOGETHER if self._settings.batch_size > 1 else 1
        for start in range(0, len(positions), step):
            yield from self._reviews(
                [self._start(read[n].passage, across[n], notes[n]) for n in positions[start : start + step]]
            )

    def _read(self, note: Note) -> Footnote:
        try:
            passage = read_passage(note.text, self._settings)
        except InputError as error:
            raise InputError(f"{note.place}: {error}") from None
        targets = {passage.index_of(field.span[0]): field.target for field in note.fields if field.target is not None}
        return Footnote(note.number, passage, targets)

    def _start(
        self, passage: CitationText, across: Iterable[tuple[str, Defect]] = (), note: Note | None = None
    ) -> _Work:
        findings = find_faults(passage, self._settings, across, is_whole=note is not None and note.number is not None)
        merger = Merger(passage, self._settings, self._file.rules)
        merger.add_findings(findings)
        gaps = [f"{finding.message}: {finding.help}" for finding in findings if finding.rule == "check-failed"]
        return _Work(passage, note, merger, gaps, self._rules_behind(findings, passage))

    def _reviews(self, works: list[_Work]) -> Iterator[Review]:
        """Have the model review the footnotes. One that names a rule which it was not shown is asked once more."""
        if index := self._index:
            asked = [work for work in works if work.passage.raw.strip()]
            self._consult(index, asked)
            self._consult(index, [work for work in asked if self._wants_more_rules(work)])
        return map(self._finish, works)

    def _consult(self, index: RuleIndex, works: list[_Work]) -> None:
        # Footnotes that cite the same kinds of authority need the same rules.
        for batch in self._batches(sorted(works, key=lambda work: index.kinds_in(work.passage))):
            for work in self._ask_together(index, batch) if len(batch) > 1 else batch:
                self._ask_alone(index, work)

    def _batches(self, works: list[_Work]) -> Iterator[list[_Work]]:
        batch: list[_Work] = []
        for work in works:
            length = sum(len(each.passage.raw) for each in (*batch, work))
            if batch and (len(batch) == self._settings.batch_size or length > _MAX_BATCH_CHARACTERS):
                yield batch
                batch = []
            batch.append(work)
        if batch:
            yield batch

    def _ask_together(self, index: RuleIndex, batch: list[_Work]) -> list[_Work]:
        """Ask about a batch in one call, and return the footnotes that got no usable review."""
        shown = index.retrieve([work.passage for work in batch], [name for work in batch for name in work.first_rules])
        notes = [(work.passage, work.merger.errors) for work in batch]
        for consultant in self._consultants:
            log: list[ModelCall] = []
            results = consultant.ask_together(notes, shown, index.contents(()), log)
            for work, result in zip(batch, results, strict=True):
                work.attempts += log if result else [call for call in log if call["outcome"] != "answered"]
                if result:
                    work.shown, work.result = shown, result
            if log[-1]["outcome"] != "unreachable":
                return [work for work, result in zip(batch, results, strict=True) if not result]
        return batch

    def _ask_alone(self, index: RuleIndex, work: _Work) -> None:
        shown = index.retrieve([work.passage], work.first_rules)
        instructions = briefing(work.passage, work.merger.errors)
        if not work.result:
            work.shown, instructions = shown, instructions + contents_of(index.contents(shown))
        for consultant in self._consultants:
            if result := consultant.ask(work.passage.raw, shown, instructions, work.attempts):
                work.shown, work.result = shown, result
                return

    def _wants_more_rules(self, work: _Work) -> bool:
        """Put the rules that the model named first for the next prompt, and tell whether it had not seen them all."""
        errors = read_review(work.result.draft, work.passage.raw).errors.values() if work.result else ()
        named = [name for error in errors for name in error.rule_ids if name in self._file.rules]
        work.first_rules[:0] = named
        return not {rule.id for rule in work.shown}.issuperset(named)

    def _finish(self, work: _Work) -> Review:
        merger, note, gaps, attempts, shown = work.merger, work.note, work.gaps, work.attempts, work.shown
        if work.result:
            merger.add_model_review(work.result)
        elif attempts:
            gaps.append(f"no model gave a usable review ({attempts[-1]['detail']})")
        merger.spare([each.span for each in note.fields] if note else [])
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

    def _rules_behind(self, findings: Sequence[Finding], passage: CitationText) -> list[str]:
        checks = [finding.rule for finding in findings if finding.rule != "check-failed"]
        checks += ["parenthetical-capital"] * bool(passage.parentheticals)
        return [self._settings.authority(check).evidence_id for check in checks]
