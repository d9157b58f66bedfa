"""Asking a model a file of questions, several at a time, and keeping each answer as soon as it comes."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from guardrail._guard import Guard, Model
from guardrail.adapters.openai.endpoint import ModelUnreachable
from guardrail.audit.recorder import append_rows, case_row, fault_in
from guardrail.engine.exchange import Exchange
from guardrail.engine.judging import JudgeModel
from guardrail.engine.prompt import Message, as_messages, ground
from guardrail.engine.steps import run
from guardrail.evaluation.cases import CASE_COLUMNS, QUESTION_COLUMNS, Case, CaseIds, default_id, digest, read_question
from guardrail.evaluation.replay import check_offline, guard_for
from guardrail.evaluation.suite_faults import BadRows
from guardrail.io.files import Path
from guardrail.io.resources import prompt_text
from guardrail.loading.rows import Row, read_rows
from guardrail.types.errors import InputError
from guardrail.types.evidence import Evidence


class Question(NamedTuple):
    case: Case
    guard: Guard

    @property
    def digest(self) -> str:
        """A hash of what is asked, so that a suite is never finished with another prompt than it was begun with."""
        case, guard = self
        evidence = [item.to_dict() for item in case.evidence]
        prompt = (guard.prompt or prompt_text(guard.profile)).strip()
        refusal = guard._policy.fixed_sentences.refusal_for(case.question)
        return digest(json.dumps([case.question, evidence, prompt, refusal, *case.history]))


def read_questions(path: Path, policy: Mapping[str, Any], shared: Sequence[Evidence]) -> list[Question]:
    """Read every question, so that a bad row is found before a call is paid for. `shared` is default evidence."""
    names, bad_rows, questions = CaseIds(), BadRows(), []
    guards: dict[tuple[str | None, str], Guard] = {}

    def question_on(line: int, values: object) -> Question:
        row = Row(path, line, values, QUESTION_COLUMNS)
        row.require("question")
        case = read_question(row)
        if not case.question.strip():
            raise row.fault("question", "blank; write it, or remove the row")
        if (key := (case.profile, repr(case.options))) not in guards:
            guards[key] = guard_for(case, policy)
        if not shared and guards[key].profile != "report":
            row.require("evidence")
        name = names.give(case.id, default_id(case), "", path, line)
        return Question(case._replace(id=name, evidence=case.evidence or shared), guards[key])

    for line, values in read_rows(path, QUESTION_COLUMNS, on_bad_row=bad_rows.add):
        try:
            questions.append(question_on(line, values))
        except InputError as error:
            bad_rows.add(error)
    bad_rows.refuse()
    if not questions:
        raise InputError(f"{path}: there are no questions; add a row with a question and its evidence")
    return questions


def unanswered(questions: Sequence[Question], out: Path, model_name: str) -> list[Question]:
    append_rows(out, [])
    recorded: dict[str, tuple[str, str]] = {}
    for line, values in read_rows(out, CASE_COLUMNS):
        row = Row(out, line, values, CASE_COLUMNS)
        row.require("answer")
        if row.text("model").strip() in (model_name, ""):
            recorded[row.text("id").strip()] = row.place, row.text("prompt_digest")
    for question in questions:
        place, asked = recorded.get(question.case.id, ("", ""))
        if asked and asked != question.digest:
            raise InputError(
                f'{place}: "{question.case.id}" was recorded with another question, evidence or prompt; '
                "give a new --out, or remove the row to record it again"
            )
    return [question for question in questions if question.case.id not in recorded]


def record_answer(question: Question, model: Model, judge: JudgeModel, model_name: str, out: Path) -> None:
    case, guard = question
    exchange = Exchange(guard._policy, case.question, case.evidence, history=case.history, judge=judge)
    run(exchange.fit_evidence())
    evidence = list(exchange.evidence.values())
    messages: list[Message] = ground([*case.history, *as_messages(case.question)], exchange.prompt, evidence)
    answer = exchange.refusal if exchange.lacks_evidence else model(messages)
    checked = check_offline(exchange, answer)
    if checked[0].provider_error:  # left out, so that a resumed run asks again
        raise ModelUnreachable(checked[0].provider_error)
    row = case_row(
        case.id,
        checked,
        evidence,
        guard.profile,
        model=model_name,
        tags=case.tags,
        options=case.options,
        expect=case.expect,
        history=case.history,
        fault=fault_in(checked[0]),
        prompt_digest=question.digest,
    )
    if case.answerable is not None:
        row["answerable"] = case.answerable
    append_rows(out, [row], is_durable=True)
