import json

import pytest

from guardrail import InputError
from guardrail.evaluation import suite_tests
from tests.evaluation.rows import row


@pytest.fixture
def flawed(suite):
    path = suite(
        row("grounded"),
        *(row(f"n{n}", "grounded", label="so-so") for n in range(3)),
        row("uncited"),
        row("n4", "grounded", label="so-so"),
        row("grounded"),
        row("invented", options={"coverage": "all"}),
    )
    path.write_text(path.read_text() + '{"id": "torn", "answer": "Ref\n' + json.dumps(row("refused")) + "\n")
    return path


def test_all_bad_rows_are_told_at_once(cli, flawed, tmp_path):
    ran = cli("eval", flawed, "--html", tmp_path / "report.html")
    *rows, ending = ran.err.splitlines()
    assert (ran.code, ran.out, (tmp_path / "report.html").exists()) == (2, "", False)
    assert [line.split(": ")[2].split(",")[0] for line in rows] == ["line 2", "line 7", "line 8", "line 9"]
    assert rows[0].endswith("(likewise lines 3-4, 6)")
    assert ending == "guardrail: 7 rows cannot be used; mend them, or add --skip-bad to go on without them"


def test_skipped_rows_are_counted_and_leave_no_other_trace(cli, report, suite, flawed):
    clean = suite(row("grounded"), row("uncited"), row("refused"), name="clean.jsonl")
    assert report(flawed, "--skip-bad") == {**report(clean), "skipped": 7}
    ran = cli("eval", flawed, "--skip-bad")
    assert "7 bad rows skipped" in ran.out and ran.err.count("guardrail: skipped ") == 4


def test_skipping_every_row_is_no_pass(cli, suite):
    ran = cli("eval", suite(row("grounded", label="x"), row("uncited", evidence=3)), "--skip-bad")
    assert ran.code == 2 and "no case is left" in ran.err


def test_bad_rows_far_apart_are_found_by_any_number_of_processes(cli, suite):
    path = suite(*(row(f"n{n}", "grounded", label="x" if n % 450 == 0 else "good") for n in range(901)))
    one, two = (cli("eval", path, "--jobs", jobs).err.splitlines()[-2:] for jobs in (1, 2))
    assert one == two and one[0].endswith("(likewise lines 451, 901)")


def test_pytest_and_record_tell_all_bad_rows_too(cli, suite, flawed, tmp_path):
    with pytest.raises(InputError, match="6 rows cannot be used") as raised:
        suite_tests(flawed)
    assert len(raised.value.__notes__) == 3
    questions = suite({"question": " ", "evidence": ["A."]}, {"question": "Why?"}, name="questions.jsonl")
    ran = cli("record", questions, "--model", "m", "--out", tmp_path / "out.jsonl")
    assert ran.code == 2 and "line 1: question" in ran.err and "line 2: evidence" in ran.err


def test_a_suite_whose_markers_name_no_evidence_was_probably_misread(cli, report, suite):
    named = [row(f"n{n}", "grounded", answer="Refunds take 5 days [policy.md].") for n in range(2)]
    misread = suite(row("refused"), *named, name="misread.jsonl")
    (notice,) = report(misread, suite(*named, row("grounded")))["notices"]
    assert notice.startswith("misread.jsonl: no marker names any evidence, so the IDs were probably not read: line 2")
    assert "cites [policy.md], and its evidence was read as [1], [2]" in notice
    assert notice in cli("eval", misread).err


def test_an_attached_marker_does_not_hide_unread_ids_and_no_marker_is_no_sign(report, suite, config):
    case = row("grounded", answer="Refunds take 5 days [policy.md].\n\nShipping is free.")
    assert "notices" in report(suite(case), "--config", config('coverage = "verified"'))
    assert "notices" not in report(suite(row("refused"), row("grounded", answer="Refunds take 5 days.")))
