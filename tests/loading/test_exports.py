import json
import pickle

import pytest

import guardrail
from guardrail import InputError
from guardrail.evaluation.cases import read_cases, suite_rows
from guardrail.io.resources import schema_validator
from tests.loading.exports import EXPORTS, PASSAGES, PROMPTFOO, QUESTIONS, ROWS, VERDICT, lines, said, searched, table


@pytest.fixture
def read(tmp_path):
    def cases(text, name="suite", **options):
        (tmp_path / name).write_text(text, "utf-8")
        return list(read_cases(tmp_path / name, "answer", **options))

    return cases


def verdict(case):
    result = guardrail.check(case.answer, case.evidence, question=case.question)
    return result.status, [finding.rule for finding in result.findings if finding.severity == "error"]


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_two_cases(read, name):
    cases = read(EXPORTS[name], name)
    assert [verdict(case) for case in cases] == [("grounded", []), ("blocked", ["number-not-found"])]
    assert [case.question for case in cases] == QUESTIONS
    for case in cases:
        assert [item.text.split("\n")[0] for item in case.evidence] == PASSAGES


def test_a_log_of_our_own_prompt(read):
    messages = guardrail.build_grounded_prompt("How long?", {"a_1": "It lasts 14 days.\n\nQuestion: none.", "b": "No."})
    [case] = read(lines([{"messages": [*messages, said("assistant", "It lasts 14 days [a_1].")]}]))
    assert (case.question, [item.id for item in case.evidence], verdict(case)) == (
        "How long?",
        ["a_1", "b"],
        ("grounded", []),
    )


@pytest.mark.parametrize(
    "results",
    [
        ['{"id": "a.pdf", "body": "A towel is for hire.", "price": "$3", "days": [14]}'],
        ['{"hits": [{"file": "b.pdf", "snippet": "No."}, {"file": "a.pdf", "snippet": "A towel is $3 for 14 days."}]}'],
        ["a.pdf: A towel costs $3.", "a.pdf: It is for 14 days."],
    ],
)
def test_all_that_tools_returned_is_evidence(read, results):
    messages = [*searched(*results)("Why?"), said("assistant", "A towel costs $3 for 14 days [a.pdf].")]
    assert verdict(*read(lines([{"messages": messages}]))) == ("grounded", [])


def test_earlier_turns_are_the_history(read):
    earlier = [said("user", "Hello, I have 2 bags."), said("assistant", "Hello.")]
    log = {
        "messages": [
            said("system", PASSAGES[0]),
            *earlier,
            said("user", "How long?"),
            said("assistant", "14 days [1]."),
        ]
    }
    plain = {**ROWS[0], "history": earlier, "options": {"conversation": True}, "answerable": True}
    from_log, own = read(lines([log, plain]))
    assert from_log.history == own.history == earlier and from_log.question == "How long?"
    assert (own.options, own.answerable) == ({"conversation": True}, True)
    assert schema_validator("case").is_valid(plain)


@pytest.mark.parametrize(
    ("context", "answer", "ids"),
    [
        ("a.pdf: It is so.\nb.pdf: It is not.", "It is so [1].", ["1"]),
        ("a.pdf: It is so.\nb.pdf: It is not.", "It is so [c.pdf].", ["a.pdf", "b.pdf"]),
        ("Note: It is so.\n\nWarning: It is not.", "Note that it is so.", ["1"]),
        ("It is so.\na.pdf: It is not.", "It is so.", ["1"]),
        ("Size | Price", "It is so [2].", ["1"]),
        ([{"id": "x_1", "filename": "a.pdf", "text": "It is so."}], "It is so [a.pdf].", ["x_1"]),
    ],
)
def test_names_are_not_read_into_what_has_none(read, context, answer, ids):
    [case] = read(lines([{"answer": answer, "context": context}]))
    assert [item.id for item in case.evidence] == ids


def test_a_table_in_deepevals_context_stays_whole(read):
    [case] = read(lines([{"actual_output": "It is so [1].", "context": "| a | b |\n|---|---|\n| 1 | 2 |"}]))
    assert len(case.evidence) == 1


def test_a_column_in_brackets_is_not_always_an_output(read):
    [case] = read(table(["answer", "context", "[internal] notes", "Status"], ["Yes [1].", "Yes.", "Ask.", "open"]))
    assert case.answer == "Yes [1]."


def test_a_reference_answer_is_never_taken_for_promptfoos_output(read):
    names = ["answer", "context", *VERDICT, "[a] desk"]
    [case] = read(table(names, ["A reference.", "Yes.", "Passed.", "", "", "", "", "Yes [1]."]))
    assert case.answer == "Yes [1]."


def test_each_of_promptfoos_columns_is_a_model(read):
    text = table(
        ["query", "context", "[a] desk", *VERDICT, "[b] desk", *VERDICT, "[c] desk", *VERDICT],
        ["Why?", "It is so.", "429 from the API", "ERROR", *[""] * 4, "'- So [1].", "FAIL", *[""] * 4, "", "PASS"],
    )
    bad = []
    assert [(case.model, case.answer) for case in read(text, on_bad_row=bad.append)] == [
        ("b / desk", "- So [1]."),
        ("c / desk", ""),
    ]
    assert "line 2: a / desk: the call gave no answer (429 from the API)" in str(*bad)


GOOD = lines(ROWS[:1])


@pytest.mark.parametrize(
    ("text", "places"),
    [
        (GOOD[:-20] + "\n" + GOOD + "oops\n{}\n" + GOOD + "{", ["line 1", "line 3", "line 4", "line 6"]),
        ('{\n "answer": oops,\n "a": {\n }\n}\n' + GOOD * 2, ["line 1"]),
        ('answer,context\na,b\nc,d,e\n"f"g,h\ni,j\n', ["line 3", "line 4"]),
        (
            GOOD + lines([{"messages": [said("user", "Why?")]}, {"messages": [said("assistant", "So.")]}]) + GOOD,
            ["line 2: messages: the last", "line 3: messages: no passages"],
        ),
        (
            json.dumps(
                {
                    "results": [
                        PROMPTFOO[0],
                        {**PROMPTFOO[0], "response": None, "error": "Timeout"},
                        {**PROMPTFOO[0], "vars": {"a": 1}},
                        PROMPTFOO[1],
                    ],
                    "stats": {},
                }
            ),
            ["line 1: row 2: the call gave no answer (Timeout)", "line 1: row 3: evidence: missing"],
        ),
    ],
    ids=range(5),
)
def test_reading_goes_on_after_a_bad_row_only_if_asked(read, text, places):
    bad = []
    assert len(read(text, on_bad_row=bad.append)) == 2
    assert all(place in str(error) for place, error in zip(places, bad, strict=True))
    with pytest.raises(InputError) as raised:
        read(text)
    assert places[0] in str(raised.value)


@pytest.mark.parametrize("text", [f"[{GOOD}, oops, {GOOD}]", 'answer,context\n"a,b\nc,d\n'])
def test_a_fault_that_hides_later_rows_is_never_passed_over(read, text):
    with pytest.raises(InputError):
        read(text, on_bad_row=lambda _: None)


def test_a_row_keeps_its_number_on_its_way_to_a_worker(tmp_path):
    (path := tmp_path / "suite").write_text(EXPORTS["promptfoo.json"], "utf-8")
    assert [values.number for _, values in pickle.loads(pickle.dumps(list(suite_rows(path))))] == [1, 2]
