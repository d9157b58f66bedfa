import json
from pathlib import Path

import pytest

import guardrail


@pytest.fixture
def log(tmp_path):
    guardrail.check("It opens [1].", ["It opens."], audit=tmp_path / "audit.jsonl")
    return tmp_path / "audit.jsonl"


def test_an_intact_log(cli, log):
    head = json.loads(cli("audit", "verify", log, "--json").out)["head"]
    assert cli("audit", "verify", log, "--head", head) == (0, f"intact: 2 records, head {head}\n", "")
    assert cli("audit", "verify", log, "--head", "f" * 64).code == 1


def test_an_altered_log(cli, log):
    log.write_text(log.read_text().replace("PASS", "FAIL"))
    assert cli("audit", "verify", log) == (1, f"{log}:1: record 1 was altered: it does not match its hash\n", "")
    assert json.loads(cli("audit", "verify", log, "--json").out)["faults"][0]["kind"] == "altered"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "cannot be read"), (b"a,b\n1,2\n", "not an audit log"), ("{}".encode("utf-16"), "UTF-16")],
)
def test_a_file_that_is_no_log(cli, tmp_path, content, cause):
    if content:
        (tmp_path / "file").write_bytes(content)
    ran = cli("audit", "verify", tmp_path / "file")
    assert (ran.code, ran.err.count("\n")) == (2, 1)
    assert cause in ran.err


@pytest.fixture
def decisions(log):
    guardrail.check("It opens at 9 [1].", ["It opens at 7."], question="When?\n\x1b[2J", audit=log, audit_text=True)
    return log


def test_decisions_are_shown_for_a_person(cli, decisions):
    ran = cli("audit", "show", decisions)
    assert "UTC  grounded, released\n" in ran.out and "  PASS [1]: supplied, rules passed\n" in ran.out
    assert "  error[number-not-found] at 12-13: 9 is not" in ran.out and "FAIL [1]: supplied, rules failed" in ran.out
    assert ran.code == 0 and ran.out.endswith("2 of 2 decisions\n") and "\x1b" not in ran.out


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ("--status blocked", ["blocked"]),
        ("--status blocked --status grounded", ["grounded", "blocked"]),
        ("--rule number-not-found", ["blocked"]),
        ("--rule number-not-found --status grounded", []),
        ("--since 1d --until {day}", ["grounded", "blocked"]),
        ("--until 2020-01-01T10:00+02:00", []),
        ("--since 2999-01-01", []),
    ],
)
def test_filters(cli, decisions, filters, expected):
    day = json.loads(decisions.read_text().splitlines()[-1])["timestamp"][:10]
    ran = cli("audit", "show", decisions, "--json", *filters.format(day=day).split())
    assert (ran.code, [json.loads(line)["status"] for line in ran.out.splitlines()]) == (0, expected)


@pytest.mark.parametrize("filters", ["--status bloked", "--rule numbers", "--since May", "--since 1h --until 2h"])
def test_bad_filters(cli, decisions, filters):
    ran = cli("audit", "show", decisions, *filters.split())
    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)


def test_an_altered_decision_is_not_shown_as_true(cli, decisions):
    decisions.write_text(decisions.read_text().replace('"blocked"', '"grounded"'))
    ran = cli("audit", "show", decisions)
    assert ran.code == 1 and "was altered" in ran.err and ran.out.endswith("1 of 1 decision\n")


@pytest.mark.parametrize("release", ["0.1", "0.2"])
def test_the_logs_of_earlier_releases_are_shown(cli, release):
    ran = cli("audit", "show", Path(__file__).parents[1] / "released" / release / "audit.jsonl")
    assert ran.code == 0 and "PASS [" in ran.out
