import csv
import io
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.loading import json as _json
from guardrail.loading.json import unpack

PASSAGES = ["Le café coûte 3 €; c'est “bon”.", 'It\'s "free",\nalways.']
ROWS = [
    {"id": "1", "question": "Prix?", "evidence": PASSAGES, "answer": "Le café coûte 3 € [1].", "tags": ["a", "b"]},
    {"id": "2", "question": "Cost?", "evidence": PASSAGES, "answer": "It is free [2].\nIt is 4 € [1].", "tags": []},
    {"id": "3", "question": "Why?", "evidence": [], "answer": "", "tags": ["a"]},
]
EXPECTS = [
    {"status": "grounded", "cited_sources": ["1"]},
    {"status": "blocked", "rules": ["number-not-found"]},
    {"status": "blocked", "rules": ["empty-answer"]},
]
CASES = [{**row, "expect": expect} for row, expect in zip(ROWS, EXPECTS, strict=True)]


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def table(rows, spell=json.dumps, **dialect):
    writer = csv.DictWriter(out := io.StringIO(), {key: None for row in rows for key in row}, **dialect)
    writer.writeheader()
    writer.writerows({key: v if isinstance(v, str) else spell(v) for key, v in row.items()} for row in rows)
    return out.getvalue().replace("\r\n", "\n")


def renamed(rows=CASES, **names):
    return [{names.get(key, key): value for key, value in row.items()} for row in rows]


def as_numpy(value):
    return "[" + "\n ".join(map(repr, value)) + "]" if isinstance(value, list) else repr(value)


RAGAS = renamed(question="user_input", answer="response", evidence="retrieved_contexts")
DEEPEVAL = renamed(question="input", answer="actual_output", evidence="retrieval_context")
FLAT = [
    {**row, "tags": "; ".join(row["tags"]), **{f"expect.{k}": "".join(v) for k, v in expect.items()}}
    for row, expect in zip(ROWS, EXPECTS, strict=True)
]
FORMS = {
    "blank-rows.jsonl": "\n" + lines(CASES).replace("}\n", "}\n \n"),
    "numeric-ids.jsonl": lines(
        {**case, "id": float(case["id"]), "model": float("nan"), "version": "2.3.1"} for case in CASES
    ),
    "array.json": json.dumps(CASES, indent=1),
    "array.jsonl": json.dumps(CASES),
    "wrapped.json": json.dumps({"name": "mine", "cases": CASES}),
    "columns.json": json.dumps({key: [case[key] for case in CASES] for key in CASES[0]}),
    "ragas.jsonl": lines(RAGAS),
    "ragas.csv": table(RAGAS, repr),
    "deepeval.json": json.dumps(
        [{**case, "context": ["The ideal context."], "name": None} for case in DEEPEVAL[:2]] + DEEPEVAL[2:]
    ),
    "deepeval.csv": table([{**case, "retrieval_context": "|".join(case["retrieval_context"])} for case in DEEPEVAL]),
    "numpy.csv": table(CASES, as_numpy),
    "flat.csv": table(FLAT),
    "titled.csv": "Answers, March;;\n\n" + table(CASES, delimiter=";") + ";;;;;\n",
    "header-case.tsv": table(renamed(id="ID", answer="Actual Output", evidence=" EVIDENCE "), delimiter="\t"),
    "joined.csv": table(CASES[:1]) + table(CASES[1:]),
}


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n")]
)
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_report(cli, tmp_path, name, encoding, newline):
    (clean := tmp_path / "clean.jsonl").write_text(lines(CASES), "utf-8")
    (path := tmp_path / name).write_text(FORMS[name], encoding, newline=newline)
    expected = cli("eval", clean, "--json")
    assert expected.code == 0 and cli("eval", path, "--json") == expected


def test_only_a_line_feed_ends_a_row(cli, tmp_path):
    case = {"evidence": ["a\u2028b\x85c"], "answer": "It is so [1].\u2028It is [1].", "expect": "grounded"}
    for name, text in [("a.jsonl", lines([case])), ("a.csv", table([case], repr))]:
        (tmp_path / name).write_text(text, "utf-8")
        assert "passed: 1 case, 1 with an expect" in cli("eval", tmp_path / name).out


def test_ragas_context_ids_are_the_evidence_ids(cli, tmp_path):
    case = {"response": "It is so [b_2].", "retrieved_contexts": ["x", "y"], "retrieved_context_ids": ["a_1", "b_2"]}
    (path := tmp_path / "a.csv").write_text(table([{**case, "expect": "grounded"}], repr))
    assert cli("eval", path).code == 0


def test_a_cell_that_opens_with_a_marker_is_one_passage(cli, tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "answer,evidence,expect\nIt takes 5 days [1].,[1] It takes 5 days.,grounded"
    )
    assert cli("eval", path).code == 0


def test_flattened_options(cli, tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "answer,evidence,expect,options.coverage,options.severity.number-not-found\n"
        "It is 7 [1]. It is so.,It is so.,grounded,answer,off\nIt is 7 [1].,It is so.,blocked,,"
    )
    assert cli("eval", path).code == 0


def test_a_suite_can_be_piped_in():
    command = [sys.executable, "-m", "guardrail", "eval", "/dev/stdin"]
    assert b"passed: 3 cases" in subprocess.run(command, input=lines(CASES).encode(), capture_output=True).stdout


def second(**fields):
    return lines([CASES[0], {key: value for key, value in {**CASES[1], **fields}.items() if value is not ...}])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the suite has no cases"),
        ("[]", "the suite has no cases"),
        ("id,answer,evidence\n,,\n", "the suite has no cases"),
        (second()[:-30], "line 2: not valid JSON: it is cut off"),
        (second()[:-30] + "\n" + lines(CASES[2:]), "line 2: not valid JSON"),
        (lines(CASES) + "oops\n", "line 4: not valid JSON"),
        (lines(CASES) + "3\n", "line 4: a row must be an object"),
        (second(answer=...), "line 2: answer: missing"),
        (second(answer=None), "line 2: answer: null"),
        (second(answer=["a"]), "line 2: answer: must be text"),
        (second(response="Another."), 'line 2: "answer" and "response" both give the answer'),
        (second(evidence=...), "line 2: evidence: missing"),
        (second(evidence="['a', 'b"), "line 2: evidence: it starts as a list"),
        (second(evidence="['a' ... 'z']"), "line 2: evidence: "),
        (second(evidence=[{"id": 1}]), "line 2: evidence: item 1: text: missing"),
        (second(evidence=[{"id": 1, "text": "a"}, {"id": 1, "text": "b"}]), "line 2: evidence: "),
        (second(id=1), 'line 2: id: "1" is also on line 1'),
        (second(expect={"stauts": "blocked"}), 'line 2: expect: no key "stauts"; the closest is "status"'),
        (second(**{"expect.stauts": "blocked"}), 'line 2: expect: no key "stauts"'),
        (second(expect="blokced"), 'line 2: expect: no status "blokced"'),
        (second(expect=True), "line 2: expect: must be an object"),
        (second(options={"coverage": "all"}), "line 2: options: no coverage"),
        (second(profile="essay"), "line 2: profile: no profile"),
        (second(label="maybe"), "line 2: label: must be"),
        (second(tags=[{}]), "line 2: tags: must be a list of names"),
        (second(claims=[{"start": 0, "end": 999}]), "line 2: claims: item 1"),
        (second(version=2), "line 2: version: only format 1"),
        (second(profile="report", lookups=[1]), "line 2: lookups"),
        (table(CASES[:1]) + "Total: 1\n", "line 3: answer: missing"),
        (table(CASES[:1]) + "Total: 1,,,,,\n", "line 3: answer: blank"),
    ],
    ids=lambda value: value if value.startswith("line") else "",
)
def test_a_bad_row_is_named_and_never_skipped(cli, tmp_path, text, message):
    (path := tmp_path / "suite").write_text(text, "utf-8")
    ran = cli("eval", path)
    assert (ran.code, ran.out) == (2, "") and f"{path}: {message}" in ran.err


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


@given(st.lists(VALUES, max_size=5), st.integers(1, 30), st.sampled_from([None, 1]))
def test_where_a_chunk_ends_changes_nothing(values, size, indent):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_json, "_CHUNK", size)
        read = _json.read_values(io.StringIO(json.dumps(values, indent=indent)), "name")
        assert [value.value for value in read] == values


@given(st.lists(st.text()), st.sampled_from([json.dumps, repr, as_numpy]))
def test_a_list_stored_as_text_comes_back(texts, spell):
    assert unpack(spell(texts)) == texts
