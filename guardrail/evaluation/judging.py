"""Judging a suite with a model.

A first pass finds what the gate asks the judge. The command makes those calls itself, and the second pass sends each
batch with its verdicts. So a worker needs neither the key nor the cache, and a lost worker loses no paid call.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from guardrail.engine.judging import JudgeFailed, JudgeModel, JudgeRequest, PartVerdict
from guardrail.engine.steps import Steps, run
from guardrail.evaluation.cases import Case
from guardrail.evaluation.runner import CaseRunner
from guardrail.evaluation.suite_faults import MarkerUse
from guardrail.loading.rows import Row
from guardrail.support.judge.cache import NotCached
from guardrail.types.claims import Span
from guardrail.types.result import Usage


def key_of(request: JudgeRequest) -> bytes:
    """A hash that tells one request from another within a run."""
    parts = [(claim.span, claim.text, claim.cited_sources, prefix, notes) for claim, prefix, notes in request.parts]
    return hashlib.sha256(repr((parts, *request[1:])).encode("utf-8", "backslashreplace")).digest()


class RequestFinder:
    """The first pass. It admits the same cases as the second, so that a bad row is found before a call is paid for."""

    def __init__(self, make: Callable[[], CaseRunner[Any]]) -> None:
        self._examiner = make()
        self.profile = self._examiner.profile

    def admit(self, case: Case) -> None:
        self._examiner.admit(case)

    def consult_judge(self, case: Case) -> None:
        self._examiner.consult_judge(case)

    def examine(self, case: Case, row: Row) -> tuple[list[JudgeRequest], MarkerUse]:
        self.consult_judge(case._replace(judge=(listener := _Listener())))
        return [*listener.requests.values()], MarkerUse()


class _Listener:
    """Notes the request and gives no verdict. The gate asks only once about an answer that is not streamed."""

    def __init__(self) -> None:
        self.requests: dict[bytes, JudgeRequest] = {}

    def verdicts(self, request: JudgeRequest, usage: list[Usage]) -> Steps[Mapping[Span, PartVerdict]]:
        yield from ()
        self.requests[key_of(request)] = request
        raise JudgeFailed("the judge has not been asked yet")


class Judgement(NamedTuple):
    verdicts: Mapping[Span, PartVerdict]
    usage: list[Usage]
    failure: str | None = None


def judgement_of(judge: JudgeModel, request: JudgeRequest) -> Judgement | None:
    """What a cached judge says to a request, or `None` if that takes a call which it cannot make."""
    usage: list[Usage] = []
    try:
        return Judgement(run(judge.verdicts(request, usage)), usage)
    except JudgeFailed as error:
        return Judgement({}, usage, str(error))
    except NotCached:
        return None


class FetchedJudge:
    """The verdicts on one batch's requests, which travel with the batch."""

    def __init__(self, judge: JudgeModel, requests: Iterable[JudgeRequest]) -> None:
        self._judgements = {key_of(request): judgement_of(judge, request) for request in requests}

    def verdicts(self, request: JudgeRequest, usage: list[Usage]) -> Steps[Mapping[Span, PartVerdict]]:
        yield from ()
        if (found := self._judgements.get(key_of(request))) is None:
            raise JudgeFailed("the judge's endpoint refused this request")
        usage += found.usage
        if found.failure:
            raise JudgeFailed(found.failure)
        return found.verdicts
