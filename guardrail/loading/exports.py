"""Other tools' rows as ours. Each reader gives a row's cases, or `None` if the row is not of its tool."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import Any, TypeAlias

from guardrail.io.files import Path
from guardrail.loading.chat_logs import case_in, messages_in, retrieved_for
from guardrail.loading.columns import Columns, is_blank, plain_name
from guardrail.loading.json import OnBadRow, parsed
from guardrail.loading.rows import InnerRow, place_of
from guardrail.loading.traces import Traces, cases_in, spans_in
from guardrail.text.patterns import pattern
from guardrail.types.errors import InputError

Cases: TypeAlias = list[dict[str, Any] | str] | None
"""A string in place of a case says why there is none."""

_OUTPUT_COLUMN = r"(?s)\s*\[([^\]\n]+)\] (.+)"
ANSWER_HOLDERS = rf"{_OUTPUT_COLUMN}|\s*(?i:messages|turns|conversation|outputs|(?:in|out)puts\.(?:answer|response))\s*"
"""The names of columns that stand for an answer's."""

_OLD_VERDICT = pattern(r"\[(PASS|FAIL|ERROR)\] (?:\(\d\.\d\d(?:, [^()\n]*)?\) )?")
_OLD_REASON = pattern(r"\n\n(?:Pass|Fail) Reason: ")
_ESCAPED_FORMULA = pattern(r"\A'(?=\s*[=@+-])")
_OF_THE_TEST = ("question", "evidence", "evidence_ids", "answerable")
_LONGEST_LABEL = 40


def plain_rows(
    rows: Iterable[tuple[int, Any]], path: Path, columns: Columns, on_bad_row: OnBadRow
) -> Iterator[tuple[int, Any]]:
    with closing(Traces()) as traces:
        for line, values in rows:
            if not isinstance(values, dict):
                yield line, values
            elif "evidence" not in columns.fields_among(values) and (spans := spans_in(values)):
                traces.add(line, spans)
            else:
                yield from _rows_of(partial(_read, values, columns), path, line, values, on_bad_row)
        for line, trace in traces:
            yield from _rows_of(partial(cases_in, trace, columns), path, line, None, on_bad_row)


def _rows_of(
    read: Callable[[], Cases], path: Path, line: int, values: object, on_bad_row: OnBadRow
) -> Iterator[tuple[int, Any]]:
    try:
        cases = read()
    except ValueError as error:
        cases = [str(error)]
    if cases is None:
        yield line, values
    for case in cases or ():
        if isinstance(case, str):
            on_bad_row(InputError(f"{place_of(path, line, values)}: {case}"))
        else:
            yield line, InnerRow(case, values.number) if isinstance(values, InnerRow) else case


def _read(values: dict[str, Any], columns: Columns) -> Cases:
    return next((cases for read in _READERS if (cases := read(values, columns)) is not None), None)


def _promptfoo_result(values: dict[str, Any], columns: Columns) -> Cases:
    """A member of its JSON's results, or a line of its JSONL."""
    test = values["testCase"] if isinstance(values.get("testCase"), dict) else {}
    variables, response = values.get("vars") or test.get("vars"), values.get("response") or {}
    if not (isinstance(response, dict) and (isinstance(variables, dict) or test) and "success" in values):
        return None
    if isinstance(values.get(columns.match(values).get("answer", "")), str):
        return None
    if (output := response.get("output")) is None:
        return [_failed(response.get("error") or values.get("error") or "it has no output")]
    # A provider that retrieves gives its context in its metadata, or beside the answer.
    case = _fields(variables, columns) | _fields(response.get("metadata"), columns)
    # An output that is JSON text is the answer itself, as a review is, unless it holds an answer and its context.
    inner = _fields(parsed(output), columns, "answer")
    case |= inner if isinstance(output, dict) or {"answer", "evidence"} <= inner.keys() else {}
    if not {"question", "evidence"} <= case.keys():
        case = _in_prompt(values.get("prompt")) | case
    case.setdefault("answer", output if isinstance(output, str) else json.dumps(output, ensure_ascii=False))
    provider, prompt = (_label_of(values.get(key)) for key in ("provider", "prompt"))
    return [{**case, "model": _model(provider, prompt)}]


def _in_prompt(prompt: object) -> dict[str, Any]:
    """The question and passages in a prompt as it was sent, for tests whose variables have names of their own."""
    sent = prompt.get("raw") if isinstance(prompt, dict) else None
    if not isinstance(sent, str) or "{{" in sent:
        return {}
    messages = messages_in({"messages": sent}) or [{"role": "user", "content": sent}]
    return {key: value for key, value in case_in(messages).items() if key != "answer"}


def _promptfoo_table(values: dict[str, Any], columns: Columns) -> Cases:
    """A row of its CSV has a column for each provider and prompt, with the verdict in the next or in its own cell."""
    if not any("[" in name for name in values):
        return None
    outputs = [column for name in values if (column := re.fullmatch(_OUTPUT_COLUMN, name))]
    is_graded = not {"graderreason", "namedscores"}.isdisjoint(map(plain_name, values))
    statuses = [cell for name, cell in values.items() if plain_name(name).rstrip("0123456789") == "status"]
    statuses = [""] * len(outputs) + statuses  # the last are promptfoo's, if a variable has the name too
    cases: list[dict[str, Any] | str] = []
    for column, status in zip(outputs, statuses[len(statuses) - len(outputs) :], strict=True):
        cell, verdict = str(values[column[0]] or ""), plain_name(str(status)).upper()
        if old := _OLD_VERDICT.match(cell):
            verdict, cell = old[1], _OLD_REASON.split(cell[old.end() :])[0]
        elif not is_graded and "answer" in columns.fields_among(values):
            continue  # a column of the user's own
        if verdict == "ERROR" or not (verdict or cell):
            cases.append(f"{_model(column[1], column[2])}: {_failed(cell or 'it has no output')}")
        else:
            case = {**_fields(values, columns), "answer": cell, "model": _model(column[1], column[2])}
            cases.append({key: _ESCAPED_FORMULA.sub("", v) if isinstance(v, str) else v for key, v in case.items()})
    return cases or None


def _chat_log(values: dict[str, Any], columns: Columns) -> Cases:
    """Read a row of messages as a case. The row's own fields override what the messages give."""
    if not (messages := messages_in(values)):
        return None
    own = {field: values[key] for field, key in columns.match(values).items() if not is_blank(values[key])}
    if _is_plain(own.get("answer")) and "evidence" in own and isinstance(own.get("question", ""), str):
        return None
    case = case_in(messages)
    if retrieved_for(messages[-1]):  # a conversation's `context` is then its background, which the model never saw
        own.pop("evidence", None)
    own = {key: value for key, value in own.items() if key not in ("question", "answer") or _is_plain(value)}
    if "answer" not in case | own:
        return ["messages: the last is not the assistant's answer; add the answer, or remove the row"]
    if "evidence" not in case | own and own.get("profile") != "report":
        return ['messages: no passages are in a tool\'s result or in the prompt; give them as "evidence"']
    model = next((one["model"] for one in values.values() if isinstance(one, dict) and "model" in one), None)
    return [{"model": model, **case, **own}]


def _inputs_and_outputs(values: dict[str, Any], columns: Columns) -> Cases:
    """Azure AI Evaluation and LangSmith name a run's columns `inputs.query` and `outputs.response`."""
    if not any(key.startswith(("inputs.", "outputs.")) for key in values) or "answer" in columns.fields_among(values):
        return None
    case = dict(values)
    for side in ("inputs.", "outputs."):
        own = {key.removeprefix(side): value for key, value in values.items() if key.startswith(side)}
        case |= {field: own[key] for field, key in columns.match(own).items() if not is_blank(own[key])}
    return [case]


def _nested(values: dict[str, Any], columns: Columns) -> Cases:
    """A row with objects as its input and output, such as one of Langfuse's traces without its observations."""
    if "evidence" in columns.fields_among(values):
        return None
    case = {key: value for key, value in values.items() if key not in ("input", "inputs", "output", "outputs")}
    for side, more in (("input", ()), ("output", ("answer",))):
        given = parsed(values.get(side, values.get(f"{side}s")))
        case |= _fields(given, columns, *more) if isinstance(given, dict) else {side: given}
    return [case] if "evidence" in case else None


def _is_plain(value: object) -> bool:
    """Whether it is what was said, and not a request or a reply that was saved as JSON text."""
    if not isinstance(value, str) or value.lstrip().startswith("[{"):
        return False
    return not (isinstance(inner := parsed(value), dict) and inner.keys() & {"choices", "messages", "role", "output"})


def _fields(given: object, columns: Columns, *more: str) -> dict[str, Any]:
    """The few of a test's variables that are taken.

    Its `answer` is a reference, and its `label` is not this answer's.
    """
    if not isinstance(given, dict):
        return {}
    wanted = {key: value for key, value in given.items() if columns.field_of(key) in (*_OF_THE_TEST, *more)}
    return {field: wanted[key] for field, key in columns.match(wanted).items()}


def _label_of(given: object) -> str:
    return str((given.get("label") or given.get("id") if isinstance(given, dict) else given) or "")


def _model(provider: str, prompt: str) -> str:
    """A name for a provider with a prompt, which is what promptfoo compares."""
    label = " ".join(prompt.split())
    if len(label) > _LONGEST_LABEL:
        label = f"{label[:_LONGEST_LABEL]}… {hashlib.sha256(label.encode(errors='replace')).hexdigest()[:6]}"
    return " / ".join(filter(None, [provider.strip(), label]))


def _failed(cause: object) -> str:
    return f"the call gave no answer ({' '.join(str(cause).split())[:120]}); run the test again, or remove the row"


_READERS: tuple[Callable[[dict[str, Any], Columns], Cases], ...] = (
    _promptfoo_result,
    _promptfoo_table,
    _inputs_and_outputs,
    _chat_log,
    _nested,
)
