"""A full review: code's findings, and those of the primary or fallback model that survive checking."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, Literal, TypeAlias

from guardrail._guard import Guard
from guardrail.adapters.openai.endpoint import Endpoint, ModelUnreachable
from guardrail.engine.steps import is_async
from guardrail.io.resources import prompt_text, schema
from guardrail.legal.documents import Note
from guardrail.legal.linter import faults_across, find_faults, read_passage
from guardrail.legal.manuscript import Footnote
from guardrail.legal.merge import Merger
from guardrail.legal.model_review import read_review
from guardrail.legal.passage import CitationText, Defect
from guardrail.legal.report import Entry, ModelCall, Review
from guardrail.legal.rule_file import RuleIndex, RuleSource, read_rule_file
from guardrail.legal.settings import Config, LegalSettings, read_settings
from guardrail.types.claims import Finding
from guardrail.types.errors import InputError
from guardrail.types.evidence import Evidence
from guardrail.types.result import Result

Messages: TypeAlias = list[dict[str, Any]]
Model: TypeAlias = str | Callable[[Messages], str]

_ATTEMPTS = {"primary": 3, "fallback": 1}
_FIRST_WAIT_SECONDS = 0.5
_PATIENCE = 3
"""A model that could not be reached for this many citations in a row is not asked about the rest."""
_MAX_LINES_BRIEFED = 40


class ModelReviewer:
    """Asks one model for reviews, over a run of citations."""

    def __init__(
        self, role: Literal["primary", "fallback"], model: Model, settings: LegalSettings, base_url: str | None
    ) -> None:
        if not (callable(model) or (isinstance(model, str) and model.strip())) or is_async(model):
            raise InputError(f"the {role} model must be a model's name, or a plain function from messages to text")
        self.role = role
        self._model = _NamedModel(model, settings, base_url) if isinstance(model, str) else model
        name = getattr(self._model, "model_name", None)
        self._name = name if isinstance(name, str) else None
        self._guard = Guard(profile="review", on_block="strip")
        self._outages = 0

    def ask(self, text: str, rules: Sequence[Evidence], instructions: str, log: list[ModelCall]) -> Result | None:
        """The checked review, or `None` if the model gave none that could be used. Each call is added to `log`."""
        from tenacity import Retrying, retry_if_result, stop_after_attempt, wait_exponential

        if self._outages >= _PATIENCE:
            log.append(self._call("unreachable", f"not asked, after failing on {_PATIENCE} citations in a row"))
            return None
        backoff = wait_exponential(_FIRST_WAIT_SECONDS)
        result: Result | None = Retrying(
            stop=stop_after_attempt(_ATTEMPTS[self.role]),
            wait=lambda state: backoff(state) if log[-1]["outcome"] == "unreachable" else 0,
            retry=retry_if_result(lambda result: result is None),
            retry_error_callback=lambda state: None,
        )(self._attempt, text, rules, instructions, log)
        self._outages = self._outages + 1 if log[-1]["outcome"] == "unreachable" else 0
        return result

    def _attempt(self, text: str, rules: Sequence[Evidence], instructions: str, log: list[ModelCall]) -> Result | None:
        def briefed(messages: Messages) -> str:
            *earlier, last = messages
            return self._model([*earlier, {**last, "content": f"{instructions}\n\n{last['content']}"}])

        try:
            result = self._guard.ask(briefed, text, rules)
        except Exception as error:
            # Another error's message may hold a key or a draft.
            detail = str(error) if isinstance(error, ModelUnreachable) else f"{type(error).__name__} was raised"
            log.append(self._call("unreachable", detail))
            return None
        is_usable = result.status in ("grounded", "trimmed")
        log.append(self._call("answered" if is_usable else "unusable", result.refusal_reason or ""))
        return result if is_usable else None

    def _call(self, outcome: Literal["answered", "unusable", "unreachable"], detail: str) -> ModelCall:
        return ModelCall(model=self.role, name=self._name, outcome=outcome, detail=detail)


class _NamedModel:
    """Asks for structured output until the endpoint rejects that. One call is one request: the SDK does not retry."""

    def __init__(self, name: str, settings: LegalSettings, base_url: str | None) -> None:
        self.model_name = name
        self._endpoint = Endpoint(name, base_url, max_retries=0, timeout=settings.timeout)
        self._limit = settings.max_tokens
        strict = {"name": "citation_review", "strict": True, "schema": _strict(schema("review"))}
        self._format: dict[str, Any] = {"response_format": {"type": "json_schema", "json_schema": strict}}

    def __call__(self, messages: Messages) -> str:
        try:
            return self._endpoint(messages, max_completion_tokens=self._limit, **self._format)
        except ModelUnreachable as error:
            is_rejected = getattr(error.__cause__, "status_code", None) in (400, 422, 501)
            if not (self._format and is_rejected) or "context" in str(error):
                raise
        self._format = {}
        return self(messages)


def _strict(node: dict[str, Any]) -> dict[str, Any]:
    """Structured output wants every field required, no others allowed, and a type beside each enum."""
    if "properties" in node:
        fields = {name: _strict(field) for name, field in node["properties"].items()}
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    if "items" in node:
        return {"type": "array", "items": _strict(node["items"])}
    if "enum" in node or isinstance(node["type"], list):
        return {**node, "type": ["string", "null"]}
    return node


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
        self._consultants = [] if model is None else [ModelReviewer("primary", model, settings, base_url)]
        self._consultants += [] if fallback is None else [ModelReviewer("fallback", fallback, settings, base_url)]
        self._index = RuleIndex(self._file, settings.max_rule_characters) if self._consultants else None

    def close(self) -> None:
        if self._index:
            self._index.close()

    def review(self, text: str) -> Review:
        return self._review(read_passage(text, self._settings))

    def review_notes(self, notes: Sequence[Note], chosen: Iterable[int]) -> Iterator[Review]:
        """Review the notes at the `chosen` positions. All are read, since a short form may lead to any."""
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
            first, instructions = self._rules_behind(findings, passage), _instructions_for(passage, merger.errors)
            shown, result = self._consult(self._index, passage, first, instructions, attempts)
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
        self, index: RuleIndex, passage: CitationText, first: list[str], instructions: str, log: list[ModelCall]
    ) -> tuple[list[Evidence], Result | None]:
        """Ask for a review. A model that names a rule which it was not shown is asked once more, with that rule."""
        shown = index.retrieve(passage, first)
        contents = _contents(index.contents(shown))
        for consultant in self._consultants:
            if (result := consultant.ask(passage.raw, shown, instructions + contents, log)) is None:
                continue
            named = [
                name for error in read_review(result.draft, passage.raw).errors.values() for name in error.rule_ids
            ]
            if (self._file.rules.keys() & named) - {rule.id for rule in shown}:
                more = index.retrieve(passage, [*named, *first])
                if again := consultant.ask(passage.raw, more, instructions, log):
                    return more, again
            return shown, result
        return shown, None

    def _rules_behind(self, findings: Sequence[Finding], passage: CitationText) -> list[str]:
        checks = [finding.rule for finding in findings if finding.rule != "check-failed"]
        checks += ["parenthetical-capital"] * bool(passage.parentheticals)
        return [self._settings.authority(check).evidence_id for check in checks]


def _instructions_for(passage: CitationText, errors: Sequence[Entry]) -> str:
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
    """Quote a text, so that it cannot start a line or a tag of the prompt."""
    return json.dumps(text, ensure_ascii=False).replace("<", "\\u003c")
