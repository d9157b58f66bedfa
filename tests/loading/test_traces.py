"""Langfuse's and LangSmith's exports, and ragas's conversations, as cases."""

import csv
import json
from pathlib import Path

import pytest
from langchain_core.documents import Document
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage, message_to_dict

from guardrail.evaluation.cases import read_cases
from guardrail.io.resources import prompt_text

EXPORTS = sorted((Path(__file__).parent / "traces").glob("*.jsonl"))
QUESTION, ANSWER, TEXTS = (
    "How long is a pass?",
    "A pass lasts 90 days [1].",
    ["A pass lasts 90 days.", "Dogs are free."],
)
DOCUMENTS = [{"page_content": text, "metadata": {}, "type": "Document"} for text in TEXTS]
ASKED = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": QUESTION}]
SAID = {"role": "assistant", "content": ANSWER}
CONTEXT = f"Context:\n[1] {TEXTS[0]}\n[2] {TEXTS[1]}"
GROUNDED = [{"role": "system", "content": CONTEXT}, ASKED[1]]


def saved(tmp_path, rows, suffix=".jsonl"):
    with (path := tmp_path / f"export{suffix}").open("w", newline="") as file:
        if suffix == ".csv":
            (table := csv.DictWriter(file, list({key: 0 for row in rows for key in row}))).writeheader()
            table.writerows({k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in r.items()} for r in rows)
        else:
            file.write(json.dumps(rows) if suffix == ".json" else "\n".join(map(json.dumps, rows)))
    return path


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".csv"])
@pytest.mark.parametrize("export", EXPORTS, ids=lambda path: path.stem)
def test_each_export_gives_two_grounded_and_two_blocked_cases(cli, tmp_path, export, suffix):
    path = saved(tmp_path, [*map(json.loads, export.read_text().splitlines())], suffix)
    found = [(case["id"], case["rules"]) for case in json.loads(cli("eval", path, "--json").out)["results"]]
    rules = {"days-good": [], "days-bad": ["number-not-found"], "id-good": [], "id-bad": ["unknown-id"]}
    assert found == [(f"trace-export-{name}", own) for name, own in rules.items()]


def observation(kind, given, returned, **more):
    return {"id": kind, "traceId": "t", "type": kind, "input": given, "output": returned, **more}


def run(kind, given, returned, parent="chain", **more):
    fields = {"id": kind, "trace_id": "chain", "run_type": kind, "parent_run_id": parent}
    return {**fields, "inputs": given, "outputs": returned, **more}


SEARCH, CALL = observation("SPAN", QUESTION, DOCUMENTS), observation("GENERATION", ASKED, SAID)
RETRIEVER = run("retriever", {"query": QUESTION}, {"documents": [dumpd(Document(text)) for text in TEXTS]})
ROOT = run("chain", {"input": QUESTION}, {"output": ANSWER}, None)
SERIALISED = run(
    "llm",
    {"messages": [[dumpd(SystemMessage(CONTEXT)), dumpd(HumanMessage(QUESTION))]]},
    {"generations": [[{"text": ANSWER, "message": dumpd(AIMessage(ANSWER))}]]},
)
TURNS = [HumanMessage(QUESTION), ToolMessage(json.dumps(TEXTS), tool_call_id="1"), AIMessage(ANSWER)]
SHAPES = {
    "a retriever after its answer": [CALL, SEARCH],
    "a retriever of texts": [observation("RETRIEVER", QUESTION, TEXTS), CALL],
    "a step that hands passages on": [SEARCH, observation("CHAIN", DOCUMENTS, DOCUMENTS), CALL],
    "a rewritten query, newest first": [
        {**CALL, "startTime": "3"},
        {**SEARCH, "startTime": "2"},
        observation("GENERATION", ASKED, "pass length", startTime="1"),
    ],
    "a title afterwards": [observation("GENERATION", GROUNDED, ANSWER), observation("GENERATION", ASKED, "Passes")],
    "a span that builds the prompt": [observation("SPAN", QUESTION, "Be brief."), SEARCH, CALL],
    "our own judge": [
        SEARCH,
        CALL,
        observation("GENERATION", [{"role": "system", "content": prompt_text("judge")}], "x"),
    ],
    "one trace's file": [{"trace": {"id": "t", "input": QUESTION, "output": ANSWER}, "observations": [SEARCH, CALL]}],
    "a decorated function": [observation("SPAN", {"args": [QUESTION], "kwargs": {}}, ANSWER), SEARCH],
    "a trace alone": [{"id": "t", "input": {"query": QUESTION}, "output": {"answer": ANSWER, "context": TEXTS}}],
    "serialised messages": [SERIALISED],
    "a whole chain": [ROOT, RETRIEVER, SERIALISED, run("parser", {"input": SAID}, {"output": ANSWER})],
    "nested runs": [{**ROOT, "child_runs": [RETRIEVER]}],
    "a wrapped client": [RETRIEVER, run("llm", {"messages": ASKED}, {"choices": [{"message": SAID}]})],
    "an agent": [run("chain", {"messages": [["user", QUESTION]]}, {"messages": [m.model_dump() for m in TURNS]}, None)],
    "stored messages": [{"messages": [*map(message_to_dict, TURNS)]}],
    "ragas": [{"user_input": [{"content": m.content, "type": m.type} for m in TURNS], "reference": "90 days"}],
    "our own row with a trace's fields": [{**CALL, "question": QUESTION, "answer": ANSWER, "evidence": TEXTS}],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_is_one_case(tmp_path, shape):
    [case] = read_cases(saved(tmp_path, SHAPES[shape]), "answer")
    assert (case.question, case.answer) == (QUESTION, ANSWER)
    assert [(item.id, item.text) for item in case.evidence] == [("1", TEXTS[0]), ("2", TEXTS[1])]


def test_a_system_prompt_is_the_evidence_where_there_is_no_other(tmp_path):
    [case] = read_cases(saved(tmp_path, [CALL]), "answer")
    assert [item.text for item in case.evidence] == ["Be brief."]


def test_interleaved_traces_keep_their_own_passages(tmp_path):
    other = {"traceId": "u", "id": "u"}
    rows = [SEARCH, CALL | other, CALL, observation("RETRIEVER", QUESTION, ["Other."]) | other]
    assert [case.evidence[0].text for case in read_cases(saved(tmp_path, rows), "answer")] == [TEXTS[0], "Other."]


@pytest.mark.parametrize(
    ("rows", "cause"), [([SEARCH], "has no answer"), ([CALL | {"input": ASKED[1:]}], "has no passages")]
)
def test_a_trace_that_is_no_case_is_named(cli, tmp_path, rows, cause):
    ran = cli("eval", saved(tmp_path, rows))
    assert ran.code == 2 and f"line 1: the trace {cause}" in ran.err
