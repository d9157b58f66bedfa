"""Policies written in Python, and what a report says of a cascade."""

import sys

import pytest

from tests.evaluation.rows import CASCADE, counted, doubtful, row


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])


def test_the_share_of_claims_that_reached_each_tier(cli, report, suite, config):
    path, policy = suite(*doubtful(2)), config(CASCADE, "cascade.py")
    found = report(path, "--config", policy)
    assert found["policy"]["options"]["support"] == "Cascade(Lexical(), Judge(agreeing))"
    assert [(tier["name"], counted(tier["reached"])) for tier in found["tiers"]] == [
        ("Lexical()", (8, 8)),
        ("Judge(agreeing)", (2, 8)),
    ]
    assert ["Judge(agreeing)", "2", "25.0%"] in map(str.split, cli("eval", path, "--config", policy).out.splitlines())
    plain, cascade = report(path, "--compare", config('support = "lexical"'), policy)["compared"]["policies"]
    assert "tiers" not in plain and cascade["tiers"] == found["tiers"]


def test_workers_run_the_file_again_and_count_alike(report, suite, config):
    arguments = suite(*doubtful(45)), "--config", config(CASCADE, "cascade.py")
    assert report(*arguments, "--jobs", 2) == report(*arguments)


def test_your_own_validators_and_modules(report, suite, config, monkeypatch):
    monkeypatch.delitem(sys.modules, "house_rules", raising=False)
    config(
        "from guardrail import Finding\n"
        "class NoRefunds:\n"
        "    rule = 'no-refunds'\n"
        "    def check_claim(self, claim, context):\n"
        "        yield Finding(self.rule, 'error', claim.span, 'no', 'no')\n",
        "house_rules.py",
    )
    text = (
        "import guardrail, house_rules\nprint('hello')\nguard = guardrail.Guard(validators=[house_rules.NoRefunds()])"
    )
    found = report(suite(row("grounded")), "--config", config(text, "policy.py"))
    assert found["results"][0]["rules"] == found["policy"]["options"]["validators"] == ["no-refunds"]


def test_a_judge_that_fails_is_not_taken_for_a_strict_one(cli, suite, config):
    ran = cli("eval", suite(*doubtful(1)), "--config", config(CASCADE.replace("return", "1 / 0,"), "down.py"))
    assert "down.py: the check failed on 1 case, counted as blocked" in ran.err


@pytest.mark.parametrize(("text", "cause"), [("x = 1", "it sets no guard"), ("import nothing", "ModuleNotFoundError")])
def test_a_file_that_gives_no_guard(cli, suite, config, text, cause):
    ran = cli("eval", suite(row("grounded")), "--config", config(text, "policy.py"))
    assert ran.code == 2 and cause in ran.err


def test_tune_does_not_drop_what_toml_cannot_hold(cli, suite, config, tmp_path):
    options = "--config", config(CASCADE, "cascade.py"), "--max-false-blocks", 1, "--out", tmp_path / "out.toml"
    ran = cli("tune", suite(*doubtful(1)), *options)
    assert ran.code == 2 and "must start from TOML" in ran.err
