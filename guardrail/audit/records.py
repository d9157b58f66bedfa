"""The audit records of one decision (schemas/audit.schema.json), and the observer that writes them before release."""

from __future__ import annotations

import dataclasses
import os
import re
import threading
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, is_dataclass
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from typing import Any

from guardrail.audit.log import Link, Record, append, chained, digest
from guardrail.engine.chain import Context
from guardrail.engine.policy import Decision
from guardrail.engine.steps import is_async
from guardrail.io.files import Path
from guardrail.io.resources import prompt_text
from guardrail.text.patterns import pattern
from guardrail.types.claims import Claim, Finding, Span
from guardrail.types.errors import GuardrailError, InputError
from guardrail.types.result import Result
from guardrail.types.rules import summary_of
from guardrail.types.version import __version__

_CONTENT_RULES = ("quote-not-found", "number-not-found", "name-not-found", "identifier-not-found", "unsupported-claim")
_RESULTS = ("passed", "doubted", "failed")
"""What a check of content can find, from best to worst."""
_PLAIN_NAME = pattern(r"[\w.#:-]{1,48}")
_PLAIN_CITATION = pattern(r"(?=.{1,400}\Z)\S+(?: \S+){0,4}")
_LOGGING = ("audit", "audit_text", "record")
_MAX_DEPTH = 6


@dataclass
class CitationOutcome:
    name: str
    source_status: str
    shown: str
    """`name` or, where that may be prose from the draft, a stand-in."""
    is_valid: bool
    content_checks: dict[str, str] = field(default_factory=dict)
    """By each check that compared a claim with the source, its worst result."""
    is_released: bool = False
    rules: dict[str, None] = field(default_factory=dict)
    attached: list[list[int]] = field(default_factory=list)
    """The spans of the claims to which the guard added it."""

    def note(self, finding: Finding) -> None:
        self.rules[finding.rule] = None
        self.is_valid = self.is_valid and finding.severity != "error"

    def note_check(self, check: str, found: str) -> None:
        self.content_checks[check] = max(self.content_checks.get(check, found), found, key=_RESULTS.index)

    @property
    def content_match(self) -> bool | None:
        """A doubt shows neither a match nor a mismatch."""
        worst = max(self.content_checks.values(), key=_RESULTS.index, default="doubted")
        return None if worst == "doubted" else worst == "passed"


def outcomes_of(result: Result, context: Context) -> list[CitationOutcome]:
    """An outcome for each different citation, however often it is used."""
    live = _live_outcomes(context)
    marked = [name for claim in result.claims for marker in claim.markers for name in marker.ids]
    cited = [name for claim in result.claims for name in claim.cited_sources]
    names = dict.fromkeys([*marked, *cited, *result.cited_sources, *live, *result.invalid_citations])
    outcomes = {name: live.get(name) or _supplied_outcome(name, context) for name in names}
    released, judging = set(result.released), context._judging
    unsettled = judging.doubts.keys() - judging.verdicts.keys() if judging else set()
    for claim in result.claims:
        for name in claim.cited_sources:
            if name in context.evidence and context.evidence[name].text.strip() and claim.needs_citation:
                outcomes[name].note_check("rules", "doubted" if claim.span in unsettled else "passed")
                if claim.support is not None:
                    outcomes[name].note_check(result.checked_by, "passed")
            if name in claim._attached_sources:
                outcomes[name].attached.append(list(claim.span))
        for name in _names_in(claim) if claim.span in released else ():
            outcomes[name].is_released = True
    _assign_findings(result, outcomes)
    return list(outcomes.values())


def _assign_findings(result: Result, outcomes: dict[str, CitationOutcome]) -> None:
    claims = sorted(result.claims, key=lambda claim: claim.span)
    starts = [claim.span[0] for claim in claims]
    markers: dict[Span, Any] = {marker.span: marker for claim in claims for marker in claim.markers}
    noted: set[tuple[int, str, str]] = set()
    for finding in result.findings:
        index = bisect_right(starts, finding.span[0]) - 1
        names: tuple[str, ...] = ()
        check = None
        if marker := markers.get(finding.span):
            # Of several IDs in one marker, only those that are at fault take its finding.
            names = tuple(name for name in marker.ids if not outcomes[name].is_valid) or marker.ids
        elif index >= 0 and finding.span[1] <= claims[index].span[1]:
            key = (index, finding.rule, finding.severity)
            names = () if key in noted else claims[index].cited_sources
            noted.add(key)
            check = _check_behind(finding, claims[index], result)
        for name in names:
            outcomes[name].note(finding)
            if check:
                outcomes[name].note_check(check, "failed" if finding.severity == "error" else "doubted")


def _check_behind(finding: Finding, claim: Claim, result: Result) -> str | None:
    """The check that found this in a claim's words, if it compared them with the source."""
    if finding.rule == "unsupported-claim" and claim.support is not None:
        return result.checked_by
    return "rules" if finding.rule in (*_CONTENT_RULES, "source-mismatch") else None


def _names_in(claim: Claim) -> list[str]:
    return [*claim.cited_sources, *(name for marker in claim.markers for name in marker.ids)]


def _supplied_outcome(name: str, context: Context) -> CitationOutcome:
    if (item := context.evidence.get(name)) is None:
        shown = name if _PLAIN_NAME.fullmatch(name) else "…"
        return CitationOutcome(name, "unknown_id", shown, is_valid=False, rules={"unknown-id": None})
    return CitationOutcome(name, "supplied" if item.text.strip() else "empty", name, is_valid=True)


def _live_outcomes(context: Context) -> dict[str, CitationOutcome]:
    outcomes: dict[str, CitationOutcome] = {}
    for cited in context._lookups.citations() if context._lookups else ():
        shown, is_valid = cited.id, cited.is_valid
        if not is_valid and not _PLAIN_CITATION.fullmatch(cited.id.replace(": ", ":")):
            shown = f"{cited.id.partition(':')[0]}:…"
        if cited.id not in outcomes or not is_valid:  # the same citation may have two links
            outcomes[cited.id] = CitationOutcome(cited.id, cited.status, shown, is_valid)
    return outcomes


def records_of(decision: Decision, policy_hash: str, has_text: bool) -> list[Record]:
    shared = {"timestamp": datetime.now(UTC).isoformat(timespec="milliseconds"), "request_id": decision.request_id()}
    cited = () if decision.is_cancelled() else _citations(decision, has_text)
    citations = [{"type": "citation", **shared, **fields} for fields in cited]
    return [*citations, {"type": "decision", **shared, "policy_hash": policy_hash, **_decision(decision, has_text)}]


def _citations(decision: Decision, has_text: bool) -> Iterator[Record]:
    for attempt, (result, context) in enumerate(decision.checks, 1):
        for outcome in outcomes_of(result, context):
            yield {
                "attempt": attempt,
                "citation": outcome.name if has_text else outcome.shown,
                "validation_result": "PASS" if outcome.is_valid else "FAIL",
                "source_status": outcome.source_status,
                "content_match": outcome.content_match,
                "content_checks": outcome.content_checks,
                "action": "revision_requested" if attempt < len(decision.checks) else _action(decision, outcome),
                "rules": list(outcome.rules),
                **({"attached": outcome.attached} if outcome.attached else {}),
            }


def _action(decision: Decision, outcome: CitationOutcome) -> str:
    status = decision.result.status
    if not decision.is_enforced:
        return "released"
    if status == "blocked":
        return "blocked"
    return "removed" if status in ("trimmed", "refused") and not outcome.is_released else "released"


def _decision(decision: Decision, has_text: bool) -> Record:
    result = decision.result
    is_stopped = result.status == "blocked" and decision.is_enforced
    revisions = [
        {"attempt": attempt, "findings": _findings([f for f in draft.findings if f.severity == "error"], has_text)}
        for attempt, (draft, _) in enumerate(decision.checks[:-1], 1)
    ]
    return {
        "profile": decision.profile,
        "model": None if decision.model is None else str(decision.model),
        "status": result.status,
        "checked_by": result.checked_by,
        "action": "cancelled" if decision.is_cancelled() else "blocked" if is_stopped else "released",
        **({} if decision.is_enforced else {"monitored": True}),
        **({"provider_error": result.provider_error} if result.provider_error else {}),
        "attempts": len(decision.checks),
        "revisions": revisions,
        "findings": _findings(result.findings, has_text),
        "answer_hash": sha256(result.answer.encode("utf-8", "surrogatepass")).hexdigest(),
        **(_text(decision) if has_text else {}),
    }


def _findings(findings: Iterable[Finding], has_text: bool) -> list[Record]:
    """The findings for a record, whose messages are left out by default because they can quote the draft."""
    return [
        {
            "rule": finding.rule,
            "severity": finding.severity,
            "span": list(finding.span),
            **(
                {"message": finding.message, "help": finding.help}
                if has_text
                else {"message": summary_of(finding.rule)}
            ),
        }
        for finding in findings
    ]


def _text(decision: Decision) -> Record:
    fetched = (item for _, context in decision.checks for item in context.evidence.values())
    evidence = {(item.id, item.text): item for item in (*decision.evidence, *fetched)}
    return {
        "question": decision.result.question,
        "answer": decision.result.answer,
        "drafts": [result.draft for result, _ in decision.checks],
        "evidence": [item.to_dict() for item in evidence.values()],
    }


def policy_hash(options: Mapping[str, Any]) -> str:
    values = {name: value for name, value in options.items() if name not in _LOGGING}
    values["prompt"] = options["prompt"] or prompt_text(options["profile"])
    return digest([__version__, _described(values, _MAX_DEPTH)])


def _described(value: object, depth: int) -> object:
    """Describe an option for hashing. An object is its class and public settings, without its code or address."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, re.Pattern):
        return [str(value.pattern), value.flags]
    if not depth:
        return None
    if isinstance(value, Mapping):
        return {str(_described(name, 1)): _described(item, depth - 1) for name, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        items = [_described(item, depth - 1) for item in value]
        return items if isinstance(value, list | tuple) else sorted(items, key=digest)
    if isinstance(value, partial):
        return _described([value.func, value.args, value.keywords], depth - 1)
    if hasattr(value, "__qualname__"):
        return f"{getattr(value, '__module__', None)}.{value.__qualname__}"
    names = (
        [field.name for field in dataclasses.fields(value)] if is_dataclass(value) else getattr(value, "__dict__", ())
    )
    settings = {name: getattr(value, name, None) for name in names if not name.startswith("_")}
    return [_described(type(value), depth), _described(settings, depth - 1)]


class AuditObserver:
    hears_cancellation = True

    def __init__(self, destination: Path | Callable[[Record], Any], has_text: bool, options: Mapping[str, Any]) -> None:
        self._policy_hash = policy_hash(options)
        self._has_text = has_text
        self._write: Callable[[list[Record], Callable[[], bool]], Awaitable[None] | None]
        if callable(destination):
            self._write = _FunctionLog(destination).append
        elif not destination:
            raise InputError("audit must be a path that is not empty, or a function")
        else:
            path = os.path.abspath(destination)
            self._write = lambda records, is_cancelled: append(path, records)

    def __call__(self, decision: Decision) -> Awaitable[None] | None:
        return self._write(records_of(decision, self._policy_hash, self._has_text), decision.is_cancelled)


class _FunctionLog:
    """Hands records to the user's function one at a time, with a separate chain for each guard."""

    def __init__(self, function: Callable[[Record], Any]) -> None:
        self._function = function
        self._last = Link()
        self._lock = threading.RLock()
        self._amended: set[object] = set()
        """The requests whose decision was changed to "cancelled" in time, and so needs no second record."""

    def append(self, contents: list[Record], is_cancelled: Callable[[], bool]) -> Awaitable[None] | None:
        if is_async(self._function):
            return self._append_async(contents, is_cancelled)
        with self._lock:
            for fields in contents:
                record = chained(fields, self._last)
                last = Link.after(record)
                try:
                    outcome = self._function(record)
                except Exception as error:
                    raise _failure(error) from error
                if hasattr(outcome, "__await__"):
                    getattr(outcome, "close", lambda: None)()
                    raise InputError("the audit function returned something to await; define it with async def")
                self._last = last
        return None

    async def _append_async(self, contents: list[Record], is_cancelled: Callable[[], bool]) -> None:
        """No lock is held while awaiting, so concurrent calls' records may interleave. `sequence` orders them."""
        *_, decision = contents
        if decision["request_id"] in self._amended:
            self._amended.remove(decision["request_id"])
            return
        records, links = [], []
        with self._lock:
            for fields in contents:
                links.append(self._last)
                records.append(chained(fields, self._last))
                self._last = end = Link.after(records[-1])
        for record, link in zip(records, links, strict=True):
            with self._lock:  # a decision that has not been handed over can change, unless another call has chained on
                if (
                    record.get("action") != "cancelled"
                    and record is records[-1]
                    and is_cancelled()
                    and self._last is end
                ):
                    record = chained(decision | {"action": "cancelled"}, link)
                    self._last = end = Link.after(record)
                    self._amended.add(decision["request_id"])
            try:
                await self._function(record)
            except Exception as error:
                with self._lock:  # unless another call has chained on, the records that were not kept leave no hole
                    self._last = link if self._last is end else self._last
                raise _failure(error) from error


def _failure(error: Exception) -> GuardrailError:
    return GuardrailError(f"nothing was released, because the audit function raised {type(error).__name__}")
