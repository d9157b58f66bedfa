"""What `guardrail eval` does with each case: replay it under each policy, and work out what the page shows."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from guardrail.engine.chain import Context
from guardrail.evaluation.cases import Case, Spans, digest
from guardrail.evaluation.outcomes import Outcome, mistake_of, score
from guardrail.evaluation.policies import NamedPolicy
from guardrail.evaluation.replay import ModelScores, Replayer
from guardrail.evaluation.suite_faults import MarkerUse, naming_in
from guardrail.evaluation.sweep import sweep
from guardrail.loading.columns import plain_name
from guardrail.loading.evidence import text_key
from guardrail.loading.json import parsed
from guardrail.loading.rows import Row
from guardrail.support.cascade import Cascade
from guardrail.text.passages import Passage
from guardrail.types.result import Result
from guardrail.types.version import FORMAT_VERSION

_passage = lru_cache(maxsize=64)(Passage)


class Detail(NamedTuple):
    """What the page holds of one case, as JSON that is safe inside a script element."""

    case: str
    evidence: list[str]


def script_json(value: object) -> str:
    """JSON with no `<` in it, so that no text can close its element or open a comment."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def detail_of(case: Case, row: Row, replays: Sequence[tuple[Result, Context]]) -> Detail:
    """`replays` has one for each policy."""
    context = replays[0][1]
    first, *others = (
        {"claims": list(_claims(*replay)), "findings": [finding.to_dict() for finding in replay[0].findings]}
        | {"status": replay[0].status, "checked_by": replay[0].checked_by}
        for replay in replays
    )
    supplied = [item.to_dict() for item in context.supplied.values()]
    shown = {
        "question": case.question,
        "answer": case.answer,
        "tags": case.tags,
        **first,
        "others": others if any(other != first for other in others) else [],
        "given": case.label,
        "supplied": len(supplied),
        # A label is of an answer to a question from some evidence, whatever the file is called.
        "content": digest(json.dumps([case.question, case.history, supplied, case.answer])),
        "rest": json.dumps(_rest_of(case, row)),  # as text, since a browser would round a long number
        "extras": _extras_of(case, row),
    }
    evidence = {**context.evidence, **context.supplied}  # those that a report fetched come last
    return Detail(script_json(shown), [script_json(item.to_dict()) for item in evidence.values()])


def _extras_of(case: Case, row: Row) -> list[str]:
    """For each passage, the fields of the user's own, as JSON text. The list is empty if no passage has any."""
    given = parsed(row.get("evidence"))
    records = [
        one for one in (given if isinstance(given, list) else [given]) if isinstance(one, dict) and text_key(one)
    ]
    extras = []
    by_text: dict[str, list[dict[str, Any]]] = {}
    for record in records:
        by_text.setdefault(record[text_key(record)].strip(), []).append(record)
    for item in case.evidence:
        same = by_text.get(item.text.strip()) or [one for one in records if one[text_key(one)].strip() in item.text]
        record = same.pop(0) if same else {}
        shown = (*item.to_dict(), plain_name(text_key(record)))
        extras.append({key: value for key, value in record.items() if plain_name(str(key)) not in shown})
    return [json.dumps(own) for own in extras] if any(extras) else []


def _rest_of(case: Case, row: Row) -> dict[str, Any]:
    """The fields that the page does not show, and the row's own columns."""
    fields = {
        "profile": case.profile,
        "options": case.options,
        "expect": case.expect,
        "claims": row.unpacked("claims"),
        "lookups": case.lookups,
        "history": case.history,
        "verdicts": case.verdicts,
        "fault": row.get("fault"),
        "prompt_digest": row.get("prompt_digest"),
    }
    own = {key: value for key, value in row.values.items() if key not in row.keys.values()}
    kept = {name: value for name, value in fields.items() if value}
    answerable = {} if case.answerable is None else {"answerable": case.answerable}
    return {"version": FORMAT_VERSION, **own, **kept, **answerable}


def _claims(result: Result, context: Context) -> Iterator[dict[str, Any]]:
    errors = Spans(finding.span for finding in result.findings if finding.severity == "error")
    warnings = Spans(finding.span for finding in result.findings if finding.severity == "warning")
    for claim in result.claims:
        if errors.fall_on(claim.span):
            verdict = "error"
        elif warnings.fall_on(claim.span):
            verdict = "warning"
        else:
            verdict = "passed" if claim.cited_sources else "exempt"
        shown: dict[str, Any] = {"span": claim.span, "verdict": verdict, "cites": claim.cited_sources}
        # As in `Result.citations`, which a blocked answer does not have.
        quotes = [
            (item.id, _passage(item.text).quote_for(claim.prose, claim.supporting_text))
            for item in context.sources_of(claim)
        ]
        shown["quotes"] = [(name, quote) for name, quote in quotes if quote]
        if claim.support is not None:
            shown["support"] = round(claim.support, 2)
        if claim.attached:
            shown["attached"] = True
        yield shown


class Evaluated(NamedTuple):
    outcome: Outcome
    tags: tuple[str, ...]
    counts: Sequence[Counter[str]]
    """For each policy."""
    detail: Detail | None = None
    curves: Sequence[Sequence[str | None]] = ()
    """For each policy, the mistake that it would make at each threshold."""


def plotted_tier(policy: NamedPolicy) -> str | None:
    """The tier whose threshold is plotted. A policy with the judge or with no support check gets the cheapest."""
    if policy.options["profile"] == "review" or policy.has_scorer:
        return None
    return "lexical" if policy.tier in ("off", "judge") else policy.tier


class Evaluator:
    def __init__(self, policies: Sequence[NamedPolicy], *, is_for_page: bool) -> None:
        scores = ModelScores()
        self._replayers = [Replayer(policy.options, scores) for policy in policies]
        self._plotted = [plotted_tier(policy) for policy in policies]
        self._is_for_page = is_for_page
        self._scores = scores
        self.profile = self._replayers[0].profile

    def admit(self, case: Case) -> None:
        for replayer in self._replayers:
            replayer.admit(case)

    def consult_judge(self, case: Case) -> None:
        for replayer in self._replayers:
            replayer.consult_judge(case)

    def examine(self, case: Case, row: Row) -> tuple[Evaluated, MarkerUse]:
        self._scores.forget()
        replays, scored = zip(*(self._replay(case, replayer) for replayer in self._replayers), strict=True)
        outcome, *rivals = (outcome for outcome, _ in scored)
        if any(rival.status != outcome.status for rival in rivals):
            outcome = outcome._replace(rivals=tuple(rivals))
        evaluated = Evaluated(outcome, case.tags, [counts for _, counts in scored])
        if self._is_for_page:
            curves = self._curves(case, outcome.label) if outcome.label else ()
            evaluated = evaluated._replace(detail=detail_of(case, row, replays), curves=curves)
        return evaluated, naming_in(*replays[0])

    def _replay(self, case: Case, replayer: Replayer) -> tuple[tuple[Result, Context], tuple[Outcome, Counter[str]]]:
        support = replayer.policy["support"]
        before = support.asked if isinstance(support, Cascade) else ()
        result, context = replayer.replay(case)
        outcome, counts = score(case, result, replayer.profile)
        if isinstance(support, Cascade):
            counts.update({f"tier:{place}": support.asked[place] - count for place, count in enumerate(before)})
        return (result, context), (outcome, counts)

    def _curves(self, case: Case, label: str) -> list[list[str | None]]:
        sweeps = [
            sweep(replayer, case, is_exact=False, support=tier) if tier else []
            for replayer, tier in zip(self._replayers, self._plotted, strict=True)
        ]
        return [[mistake_of(case, label, status) for status in statuses] for statuses in sweeps]
