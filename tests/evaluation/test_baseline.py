import json

import pytest

from tests.evaluation.rows import row

LOOSE = {"options": {"coverage": "answer"}}


@pytest.fixture
def baseline(cli, suite, tmp_path):
    def save(*rows, encoding="utf-8"):
        (path := tmp_path / "baseline.json").write_text(
            cli("eval", suite(*rows, name="old.jsonl"), "--json").out, encoding
        )
        return path

    return save


@pytest.mark.parametrize(
    ("before", "after", "direction"),
    [
        (row("a", "grounded"), row("a", "uncited"), "worse"),
        (row("a", "grounded"), row("a", "refused"), "worse"),
        (row("a", "uncited"), row("a", "grounded"), "better"),
        (row("a", "uncited"), row("a", "invented"), "changed"),
        (row("a", "uncited", **LOOSE), row("a", "uncited"), "worse"),
        (row("a", "uncited"), row("a", "uncited", **LOOSE), "worse"),
        (row("a", "uncited", label="good"), row("a", "uncited", label="good", **LOOSE), "better"),
        (row("a", "uncited", label="bad"), row("a", "uncited", label="bad", **LOOSE), "worse"),
        (row("a", "uncited", label="bad", **LOOSE), row("a", "uncited", label="bad"), "better"),
        (row("a", "grounded", label="good"), row("a", "uncited", label="bad"), "worse"),
        (row("a", "grounded", expect="grounded"), row("a", "uncited", expect="blocked"), "changed"),
        (row("a", "grounded", label="bad"), row("a", "grounded", label="bad"), None),
        (row("a", "grounded", model="old"), row("a", "uncited", model="new"), "worse"),
    ],
)
def test_flips(report, suite, baseline, before, after, direction):
    found = report(suite(after), "--baseline", baseline(before))
    assert [flip["direction"] for flip in found["baseline"]["flipped"]] == ([direction] if direction else [])
    assert found["passed"] == (direction != "worse")


def test_a_gain_does_not_hide_a_loss(cli, suite, baseline):
    old = baseline(row("a", "grounded"), row("b", "uncited"), row("gone", "grounded"), encoding="utf-16")
    ran = cli("eval", suite(row("b", "grounded"), row("a", "uncited"), row("new", "uncited")), "--baseline", old)
    assert ran.code == 1
    assert "1 worse, 1 better, 0 changed, 1 new, 1 missing" in ran.out and "missing gone" in ran.out
    assert "suite.jsonl:2): was grounded, now blocked (uncited-claim); new answer" in ran.out


def test_rows_without_ids_are_found_after_an_insertion(report, suite, baseline):
    first, second = row("", "grounded", question="One?"), row("", "uncited", question="Two?")
    found = report(suite(row("", "uncited", question="Three?"), second, first), "--baseline", baseline(first, second))
    assert (found["baseline"]["flipped"], len(found["baseline"]["added"])) == ([], 1)


def test_suites_and_models_may_share_ids(cli, report, suite, tmp_path):
    one = suite(row("a", "grounded", model="x"), row("a", "uncited", model="y"), name="one.jsonl")
    two = suite(row("a", "refused", model="x"), name="two.jsonl")
    (saved := tmp_path / "baseline.json").write_text(cli("eval", one, two, "--json").out)
    assert report(two, one, "--baseline", saved)["baseline"]["flipped"] == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a report"),
        ("[]", "not a report"),
        ('{"version": 2, "results": []}', "version"),
        ('{"version": 1, "results": [{"id": "a"}]}', "results"),
        (
            json.dumps({"version": 1, "results": [{"id": "z", "status": "blocked", "rules": [], "digest": ""}]}),
            "none of",
        ),
    ],
)
def test_a_baseline_that_cannot_gate_is_an_error(cli, suite, tmp_path, text, cause):
    (path := tmp_path / "baseline.json").write_text(text)
    ran = cli("eval", suite(row("a", "grounded")), "--baseline", path)
    assert ran.code == 2 and "baseline.json" in ran.err and cause in ran.err
