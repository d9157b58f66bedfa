"""A draft's lookups as JSON (schemas/lookups.schema.json), and sources that answer from it with no I/O.

Of a built-in source, what was fetched is kept, so that a replay parses and compares anew. The code of a user's own
source is not there at replay, so its verdicts are kept instead.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from guardrail.io.resources import schema_validator
from guardrail.reports.lookups import Lookups
from guardrail.reports.registry import BUILT_IN
from guardrail.reports.sources.interface import (
    Citation,
    Found,
    MalformedCitation,
    Source,
    SourceNotFound,
    SourceUnavailable,
)
from guardrail.reports.sources.settings import Limits
from guardrail.types.errors import InputError

_FAULTS = {"malformed": MalformedCitation, "not_found": SourceNotFound, "unavailable": SourceUnavailable}
_NOT_RECORDED = {"unavailable": "this lookup was not recorded"}


@dataclass(frozen=True, kw_only=True)
class _RecordedLimits(Limits):
    time: datetime

    def _now(self) -> datetime:
        return self.time


@dataclass(frozen=True)
class _RecordedFetches:
    name: str
    format: str
    outcomes: Mapping[str, Any] = field(repr=False)

    def verify(self, citation: Citation) -> Found:
        found: Found = BUILT_IN[self.name.lower()].verify(citation)
        return found

    def fetch(self, key: str, timeout: float) -> Any:
        return _value_of(self.outcomes.get(key, _NOT_RECORDED))


class _RecordedVerdicts(_RecordedFetches):
    def verify(self, citation: Citation) -> Found:
        return Found(**citation.look_up(_verdict_key(citation.body, citation.link)))


def recorded_lookups(lookups: Lookups) -> dict[str, Any]:
    """All that the lookups of one draft saw, and when."""
    recorded: dict[str, dict[str, Any]] = {}
    for name, source in lookups.registry.sources.items():
        if _is_built_in(source):
            fetched = {key: outcome for (owner, key), outcome in sorted(lookups.fetched.items()) if owner == name}
            seen = {key: done.exception() or done.result() for key, done in fetched.items() if done.done()}
            if seen:
                recorded[source.name] = {"fetched": {key: _stored(value) for key, value in seen.items()}}
        else:
            verdicts = {cited: verdict for cited, verdict in lookups.verdicts.items() if cited.type == name}
            stored = {_verdict_key(cited.body, cited.link): _stored(verdict) for cited, verdict in verdicts.items()}
            recorded[source.name] = {"format": source.format, "verdicts": stored}
    limit = lookups.registry.limits.max_citations
    return {
        "version": 1,
        "time": lookups.now.isoformat(timespec="seconds"),
        "max_citations": limit,
        "sources": recorded,
    }


def replaying(lookups: Mapping[str, Any] | None) -> list[Any]:
    """A value for `sources=`. A lookup that is not in the recording is `check-failed`."""
    sources = {name: _RecordedFetches(kind.name, kind.format, {}) for name, kind in BUILT_IN.items()}
    if lookups is None:
        return list(sources.values())
    limits = _limits_of(lookups)
    for name, recorded in lookups["sources"].items():
        if "verdicts" in recorded:
            sources[name.lower()] = _RecordedVerdicts(name, recorded["format"], recorded["verdicts"])
        elif kind := BUILT_IN.get(name.lower()):
            sources[name.lower()] = _RecordedFetches(kind.name, kind.format, recorded["fetched"])
    return [*sources.values(), limits]


def _limits_of(lookups: Mapping[str, Any]) -> Limits:
    for fault in schema_validator("lookups").iter_errors(lookups):
        place = ".".join(map(str, ("lookups", *fault.absolute_path)))
        raise InputError(f"{place} is not as schemas/lookups.schema.json says ({fault.validator}); record it again")
    try:
        time = datetime.fromisoformat(lookups["time"])
    except ValueError:
        raise InputError(f"lookups.time is not a real time: {lookups['time']}") from None
    return _RecordedLimits(time=time, max_citations=lookups.get("max_citations", Limits.max_citations))


def _is_built_in(source: Source) -> bool:
    kind = BUILT_IN.get(source.name.lower())
    return type(source) is _RecordedFetches or (kind is not None and source.verify is kind.verify)


def _verdict_key(body: str, link: str | None) -> str:
    return body if link is None else f"{body}]({link})"


def _stored(outcome: object) -> dict[str, Any]:
    if isinstance(outcome, Found):
        return {"value": {**asdict(outcome), "mismatches": list(outcome.mismatches)}}
    if not isinstance(outcome, BaseException):
        return {"value": outcome}
    kind = next((kind for kind, fault in _FAULTS.items() if isinstance(outcome, fault)), None)
    return {kind: str(outcome)} if kind else {"unavailable": f"the source raised {type(outcome).__name__}"}


def _value_of(stored: Mapping[str, Any]) -> Any:
    for kind, fault in _FAULTS.items():
        if kind in stored:
            raise fault(stored[kind])
    return stored["value"]
