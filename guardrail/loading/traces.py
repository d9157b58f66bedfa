"""Langfuse's observations and LangSmith's runs, joined by their trace into cases."""

from __future__ import annotations

import pickle
import sqlite3
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from guardrail.io.resources import prompt_text
from guardrail.loading.chat_logs import case_in, messages_in, reply_in
from guardrail.loading.columns import Columns, is_blank, plain_name
from guardrail.loading.evidence import text_key
from guardrail.loading.history import is_message, text_of, unserialised
from guardrail.loading.json import parsed

_LANGFUSE_TYPES = "generation span event retriever tool chain agent embedding evaluator guardrail".split()
_LISTS_OF_SPANS = ("observations", "childruns")
_LISTS_OF_PASSAGES = ("documents", "output")
_LABELS = ("label", "tags", "expect", "answerable")
_FIELD_TYPES: dict[str, Any] = {"question": str, "answer": str, "evidence": str | list}


class _Span(NamedTuple):
    id: str
    kind: str
    is_root: bool
    started: str
    input: Any
    output: Any
    labels: dict[str, Any]
    model: Any


def spans_in(values: dict[str, Any], trace: str = "") -> list[tuple[str, _Span]]:
    """The spans that a row holds, each with its trace's ID. The list is empty if the row is no part of a trace."""
    if isinstance(inner := values.get("trace"), dict) and "observations" in values:
        values = {**inner, "observations": values["observations"]}
    fields = {plain_name(key): value for key, value in values.items() if not is_blank(value)}
    lists = [fields[key] for key in _LISTS_OF_SPANS if isinstance(fields.get(key), list)]
    children = [child for own in lists for child in own if isinstance(child, dict)]
    kind = plain_name(str(fields.get("runtype") or fields.get("type") or "trace"))
    is_typed = "runtype" in fields or (kind in _LANGFUSE_TYPES and bool(trace or "traceid" in fields))
    is_span = is_typed and not {"input", "inputs", "output", "outputs"}.isdisjoint(map(plain_name, values))
    name = str(fields.get("id") or fields.get("runid") or "")
    trace = trace or str(fields.get("traceid") or name)
    below = [span for child in children for span in spans_in(child, trace)]
    if not (trace and (is_span or below)):
        return []
    metadata = _object(_object(fields.get("extra")).get("metadata"))
    span = _Span(
        name,
        kind,
        not (fields.get("parentrunid") or fields.get("parentobservationid")),
        str(fields.get("starttime") or ""),
        parsed(fields.get("inputs", fields.get("input"))),
        parsed(fields.get("outputs", fields.get("output"))),
        {key: fields[key] for key in _LABELS if key in fields},
        fields.get("providedmodelname") or fields.get("model") or metadata.get("ls_model_name"),
    )
    return [(trace, span), *below]


class Traces:
    """Spans wait on disk until the file ends, since an export keeps no trace's spans together."""

    def __init__(self) -> None:
        self._store = sqlite3.connect("", check_same_thread=False)  # any thread may collect it
        self._store.execute("CREATE TABLE spans (trace BLOB, line, span)")

    def close(self) -> None:
        self._store.close()

    def add(self, line: int, spans: list[tuple[str, _Span]]) -> None:
        rows = [(trace.encode("utf-8", "backslashreplace"), line, pickle.dumps(span)) for trace, span in spans]
        self._store.executemany("INSERT INTO spans VALUES (?, ?, ?)", rows)

    def __iter__(self) -> Iterator[tuple[int, list[_Span]]]:
        """Each trace's first line, and its spans in the order in which they started."""
        rows = self._store.execute(
            "SELECT min(rowid) OVER own AS first, min(line) OVER own, span FROM spans "
            "WINDOW own AS (PARTITION BY trace) ORDER BY first, rowid"
        )
        for (_, line), own in groupby(rows, lambda row: row[:2]):
            yield line, sorted((pickle.loads(row[2]) for row in own), key=lambda span: span.started)


def cases_in(spans: list[_Span], columns: Columns) -> list[dict[str, Any] | str]:
    """A trace's answers as cases. A string in place of a case says why there is none.

    What the trace returned is its answer. If the export lacks that, each model call with passages in its prompt is
    one, or else the last call. Passages in the prompt outrank a retriever's, since they are what the model saw.
    """
    calls = [(span, case) for span in spans if _is_call(span) and "answer" in (case := _case_of(span, columns))]
    roots = [(span, _case_of(span, columns)) for span in spans if span.is_root and _is_step(span)]
    returned = [(span, case) for span, case in roots if "answer" in case]
    grounded = [(span, case) for span, case in calls if "evidence" in case]
    if not returned and not calls:
        return ["the trace has no answer; export its inputs and outputs, or leave it out"]
    # Beside a model call, a span with no parent may be just another step, such as one that builds the prompt.
    answers = [case["answer"].strip() for _, case in calls]
    final = [
        (span, case)
        for span, case in returned
        if not calls or span.kind != "span" or case["answer"].strip() in answers or any(not s.is_root for s in spans)
    ]
    cases: list[dict[str, Any] | str] = []
    for span, case in final[:1] or grounded or calls[-1:]:
        if final:
            same = [pair for pair in calls if pair[1]["answer"].strip() == case["answer"].strip()]
            call, seen = (same or grounded or [(span, {})])[-1]
            case = seen | case | {key: seen[key] for key in ("evidence",) if key in seen}
        else:
            call = span
        evidence = case.get("evidence") or _retrieved(spans, call if _is_call(call) else None) or _instructions(call)
        if not evidence and "evidence" not in case:
            cases.append("the trace has no passages in a prompt or a retriever's output; export all of its spans")
        else:
            own = {"id": span.id, "model": call.model, **call.labels, **span.labels}
            cases.append({**own, **case, "evidence": evidence})
    return cases


def _is_call(span: _Span) -> bool:
    """Whether it is a call to a model, other than this package's own to its judge."""
    if span.kind not in ("generation", "llm"):
        return False
    messages = messages_in({"input": span.input}) or [{}]
    return text_of(messages[0]) != prompt_text("judge")


def _instructions(span: _Span) -> Any:
    """As in a chat log, a system prompt is the evidence where there is no other."""
    messages = messages_in({"input": span.input})
    return case_in(messages).get("evidence", []) if messages else []


def _is_step(span: _Span) -> bool:
    return span.kind in ("trace", "chain", "agent", "span")


def _case_of(span: _Span, columns: Columns) -> dict[str, Any]:
    """As much of a question, an answer and its evidence as one span has."""
    messages = messages_in({"input": span.input, "output": span.output})
    # An agent returns the whole conversation.
    if (whole := messages_in(_object(span.output))) and len(whole) > 1:
        messages = whole
    if not messages and isinstance(span.input, str) and _is_call(span):
        messages = [{"role": "user", "content": span.input}]
    case = case_in(messages, takes_instructions=False) if messages else {}
    if not messages and isinstance(span.input, str):
        case["question"] = span.input
    for side, fields in ((span.input, ("question", "evidence")), (span.output, ("answer", "evidence"))):
        given = _object(side)
        # Langfuse's decorator logs a function's arguments as `args` and `kwargs`.
        if fields[0] == "question" and given.keys() == {"args", "kwargs"}:
            texts = [one for one in given["args"] or () if isinstance(one, str)]
            given = {"query": next(iter(texts), None), **_object(given["kwargs"])}
        found = {field: given[key] for field, key in columns.match(given).items() if field in fields}
        case |= {name: value for name, value in found.items() if isinstance(value, _FIELD_TYPES[name])}
    if "answer" not in case and isinstance(span.output, str):
        case["answer"] = span.output
    elif "answer" not in case and (reply := reply_in({"output": span.output})):
        case |= {key: value for key, value in case_in(reply).items() if key == "answer"}
    return case


def _retrieved(spans: list[_Span], call: _Span | None) -> list[Any]:
    """What the trace's retrievers returned before the call. Steps that only hand passages on repeat them."""
    earlier = [span for span in spans if not (call and call.started and span.started > call.started)]
    retrievers = [span for span in earlier if span.kind == "retriever"]
    passages: list[Any] = []
    for span in retrievers or [span for span in earlier if span.kind in ("span", "tool", "chain")]:
        output = span.output
        if isinstance(output, dict):
            output = next((output[key] for key in _LISTS_OF_PASSAGES if key in output), output)
        is_documents = isinstance(output, list) and all(_is_document(one) for one in output)
        if is_documents or (retrievers and output):
            found = output if isinstance(output, list) else [output]
            passages += [one for one in map(unserialised, found) if one not in passages]
    return passages


def _is_document(given: object) -> bool:
    given = unserialised(given)
    return isinstance(given, dict) and bool(text_key(given)) and not is_message(given)


def _object(given: object) -> dict[str, Any]:
    return found if isinstance(found := parsed(given), dict) else {}
