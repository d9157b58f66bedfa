"""Asks one model to review a footnote or a batch of them, and checks each review by the `review` profile."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias, TypeVar

from guardrail._guard import Guard
from guardrail.adapters.openai.endpoint import Endpoint, ModelUnreachable
from guardrail.engine.prompt import render_item
from guardrail.engine.steps import is_async
from guardrail.io.resources import prompt_text, schema
from guardrail.legal.passage import CitationText
from guardrail.legal.report import Entry, ModelCall
from guardrail.legal.settings import SPACING_CHECKS, LegalSettings
from guardrail.reading.json import json_span, load_json
from guardrail.types.errors import InputError, LimitExceeded
from guardrail.types.evidence import Evidence
from guardrail.types.result import Result

T = TypeVar("T")
Messages: TypeAlias = list[dict[str, Any]]
Model: TypeAlias = str | Callable[[Messages], str]

_ATTEMPTS = {"primary": 3, "fallback": 1}
_FIRST_WAIT_SECONDS = 0.5
_PATIENCE = 3
"""A model that could not be reached for this many requests in a row is not asked about the rest."""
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

        def briefed(messages: Messages) -> str:
            *earlier, last = messages
            return self._model([*earlier, {**last, "content": f"{instructions}\n\n{last['content']}"}])

        def attempt() -> Result | None:
            result = self._guard.ask(briefed, text, rules)
            log.append(self._call("answered" if _is_usable(result) else "unusable", result.refusal_reason or ""))
            return result if _is_usable(result) else None

        return self._retried(attempt, log)

    def ask_together(
        self,
        notes: Sequence[tuple[CitationText, Sequence[Entry]]],
        rules: Sequence[Evidence],
        titled: Sequence[Evidence],
        log: list[ModelCall],
    ) -> list[Result | None]:
        """The checked review of each footnote, which comes with code's errors, or `None` where the reply has none.

        The instructions and the titles of the rules come first, since they are the same for every batch.
        """
        footnotes = [
            {"n": n, "text": passage.raw, "parentheticals": _parentheticals(passage), "found": _fixes(errors)}
            for n, (passage, errors) in enumerate(notes, 1)
        ]
        parts = [contents_of(titled).strip(), *map(render_item, rules), _as_data({"footnotes": footnotes})]
        messages: Messages = [
            {"role": "system", "content": prompt_text("review-batch")},
            {"role": "user", "content": "\n".join(filter(None, parts))},
        ]
        model = partial(self._model, is_batch=True) if isinstance(self._model, _NamedModel) else self._model

        def attempt() -> list[Result | None]:
            drafts = _drafts_in(model(messages))
            checked = [
                self._guard.check(drafts[n], rules, question=passage.raw) if n in drafts else None
                for n, (passage, _) in enumerate(notes, 1)
            ]
            results = [result if result and _is_usable(result) else None for result in checked]
            log.append(self._call("answered", "") if any(results) else self._call("unusable", "no review of the batch"))
            return results

        return self._retried(attempt, log) or [None] * len(notes)

    def _retried(self, attempt: Callable[[], T | None], log: list[ModelCall]) -> T | None:
        from tenacity import Retrying, retry_if_result, stop_after_attempt, wait_exponential

        def guarded() -> T | None:
            try:
                return attempt()
            except Exception as error:
                # Another error's message may hold a key or a draft.
                detail = str(error) if isinstance(error, ModelUnreachable) else f"{type(error).__name__} was raised"
                log.append(self._call("unreachable", detail))
                return None

        if self._outages >= _PATIENCE:
            log.append(self._call("unreachable", f"not asked, after failing on {_PATIENCE} requests in a row"))
            return None
        backoff = wait_exponential(_FIRST_WAIT_SECONDS)
        outcome: T | None = Retrying(
            stop=stop_after_attempt(_ATTEMPTS[self.role]),
            wait=lambda state: backoff(state) if log[-1]["outcome"] == "unreachable" else 0,
            retry=retry_if_result(lambda result: result is None),
            retry_error_callback=lambda state: None,
        )(guarded)
        self._outages = self._outages + 1 if log[-1]["outcome"] == "unreachable" else 0
        return outcome

    def _call(self, outcome: Literal["answered", "unusable", "unreachable"], detail: str) -> ModelCall:
        return ModelCall(model=self.role, name=self._name, outcome=outcome, detail=detail)


class _NamedModel:
    """Asks for structured output until the endpoint rejects that. One call is one request: the SDK does not retry."""

    def __init__(self, name: str, settings: LegalSettings, base_url: str | None) -> None:
        self.model_name = name
        self._endpoint = Endpoint(name, base_url, max_retries=0, timeout=settings.timeout)
        self._limit = settings.max_tokens
        self._is_structured = True

    def __call__(self, messages: Messages, *, is_batch: bool = False) -> str:
        strict = {
            "name": "citation_review",
            "strict": True,
            "schema": _strict(_batch_schema() if is_batch else schema("review")),
        }
        options: dict[str, Any] = {"response_format": {"type": "json_schema", "json_schema": strict}}
        try:
            return self._endpoint(
                messages, max_completion_tokens=self._limit, **(options if self._is_structured else {})
            )
        except ModelUnreachable as error:
            is_rejected = getattr(error.__cause__, "status_code", None) in (400, 422, 501)
            if not (self._is_structured and is_rejected) or "context" in str(error):
                raise
        self._is_structured = False
        return self(messages)


def _is_usable(result: Result) -> bool:
    return result.status in ("grounded", "trimmed")


def _batch_schema() -> dict[str, Any]:
    review = {"properties": {"n": {"type": "integer"}, "errors": schema("review")["properties"]["errors"]}}
    return {"properties": {"reviews": {"items": review}}}


def _drafts_in(reply: object) -> dict[int, str]:
    """Each review in a batch's reply, by its number and in the form of a single one. A repeated number has none."""
    try:
        body = load_json(reply[slice(*json_span(reply))]) if isinstance(reply, str) else None
    except (ValueError, LimitExceeded):
        return {}
    reviews = body.get("reviews") if isinstance(body, dict) else None
    numbered = (
        [r for r in reviews if isinstance(r, dict) and type(r.get("n")) is int] if isinstance(reviews, list) else []
    )
    counts = Counter(review["n"] for review in numbered)
    return {
        review["n"]: json.dumps(
            {"is_correct": not errors, "overall_confidence": 1, "errors": errors, "corrected_version": None},
            ensure_ascii=False,
        )
        for review in numbered
        if counts[review["n"]] == 1 and isinstance(errors := review.get("errors"), list)
    }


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


def briefing(passage: CitationText, errors: Sequence[Entry]) -> str:
    kinds = [f"- {_as_data(text)}: {kind}" for text, kind in _parentheticals(passage)]
    fixes = [f"- {name}: {_as_data(current)} to {_as_data(correct)}" for name, current, correct in _fixes(errors)]
    return prompt_text(
        "legal-briefing", parentheticals="\n".join(kinds) or "- none", findings="\n".join(fixes) or "- none"
    )


def _parentheticals(passage: CitationText) -> list[tuple[str, str]]:
    return [
        (
            passage.raw[found.start : min(found.end, found.start + 60)],
            "inside a quotation" if found.in_quotation else found.kind,
        )
        for found in passage.parentheticals[:_MAX_LINES_BRIEFED]
    ]


def _fixes(errors: Sequence[Entry]) -> list[tuple[str, str, str]]:
    """Code's fixes, but for those of spacing, which the model is told to leave alone."""
    fixes = [(e["error_type"], e["current"], e["correct"]) for e in errors if e["error_type"] not in SPACING_CHECKS]
    return fixes[:_MAX_LINES_BRIEFED]


def contents_of(rules: Sequence[Evidence]) -> str:
    lines = "\n".join(f"{rule.id} {_as_data(rule.title or '')}" for rule in rules)
    return f"\n\n{prompt_text('legal-contents', rules=lines)}" if rules else ""


def _as_data(text: object) -> str:
    """Quote a text, so that it cannot start a line or a tag of the prompt."""
    return json.dumps(text, ensure_ascii=False).replace("<", "\\u003c")
