import os
import pty
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.evaluation.rows import ANSWERS, EVIDENCE, counted, row


def test_figures_overall_and_by_group(report, suite):
    found = report(
        suite(
            row("grounded", model="a", tags=["x", "y"]),
            row("uncited", model="a", tags=["x"]),
            row("invented", model="b"),
            row("refused", model="b"),
        )
    )
    assert (found["cases"], found["failed"], found["passed"]) == (4, 0, True)
    assert found["statuses"] == {"grounded": 1, "refused": 1, "trimmed": 0, "blocked": 2, "neutral": 0}
    assert [found[name]["share"] for name in ("grounded", "refused", "blocked")] == [0.25, 0.25, 0.5]
    assert (counted(found["coverage"]), counted(found["valid_citations"])) == ((3, 4), (2, 3))
    assert found["findings"] == {
        rule: {"errors": 1, "warnings": 0, "cases": 1} for rule in ("uncited-claim", "unknown-id")
    }
    assert {tag: group["cases"] for tag, group in found["by_tag"].items()} == {"x": 2, "y": 1}
    assert counted(found["by_model"]["b"]["valid_citations"]) == (0, 1)
    assert found["leaks"] == {"count": 0, "of": 0, "share": None, "interval": None}


def test_leaks_and_false_blocks_have_wilson_intervals(report, suite):
    bad = [row(f"bad-{n}", "grounded" if n < 2 else "uncited", label="bad") for n in range(10)]
    good = [row(f"good-{n}", "grounded" if n else "refused", label="good") for n in range(10)]
    found = report(suite(*bad, *good))
    assert found["passed"]
    assert found["leaks"]["interval"] == pytest.approx([0.0567, 0.5098], abs=1e-4)
    assert found["false_blocks"]["interval"] == pytest.approx([0, 0.2775], abs=1e-4)


@pytest.mark.parametrize(
    ("kind", "expect", "mistake", "failed"),
    [
        ("grounded", {"status": "blocked"}, "leak", 1),
        ("uncited", {"status": "grounded"}, "false-block", 1),
        ("refused", {"status": "grounded"}, "false-block", 1),
        ("uncited", {"status": "blocked", "rules": ["unknown-id"]}, None, 1),
        ("uncited", {"status": "blocked", "rules": []}, None, 1),
        ("grounded", {"cited_sources": [2]}, None, 1),
        ("grounded", {"status": "grounded", "rules": [], "cited_sources": [1]}, None, 0),
        ("uncited", "blocked", None, 0),
    ],
)
def test_expect(report, suite, kind, expect, mistake, failed):
    found = report(suite(row(kind, expect=expect)))
    assert (found["results"][0].get("mistake"), found["failed"], found["passed"]) == (mistake, failed, not failed)


@pytest.mark.parametrize(
    ("kind", "fields", "found"),
    [
        ("refused", {"answerable": True}, (1, 1)),
        ("refused", {"expect": "grounded"}, (1, 1)),
        ("refused", {"expect": {"cited_sources": ["1"]}}, (1, 1)),
        ("refused", {"label": "bad"}, (1, 1)),
        ("refused", {"label": "bad", "answerable": False}, (0, 0)),
        ("refused", {"label": "good"}, (0, 0)),
        ("refused", {"expect": "refused"}, (0, 0)),
        ("refused", {}, (0, 0)),
        ("uncited", {"label": "good"}, (0, 1)),
        ("uncited", {"answerable": True}, (0, 1)),
        ("grounded", {"label": "bad"}, (0, 0)),
    ],
)
def test_over_refusal_is_an_answerable_case_that_was_declined(report, suite, kind, fields, found):
    summary = report(suite(row(kind, **fields)))
    assert counted(summary["over_refusals"]) == found
    assert summary["results"][0].get("over_refusal", False) == found[0]


def test_over_refusals_are_shown_and_can_gate(cli, suite):
    path = suite(row("refused", answerable=True), row("grounded", answerable=True))
    ran = cli("eval", path, "--threshold", "max_over_refusals=10%")
    assert ran.code == 1 and "over-refusals (95% interval)" in ran.out and "1/2 = 50.0%" in ran.out


def labelled(*claims):
    answer, labels = "", []
    for text, fields in claims:
        labels.append({"start": len(answer), "end": len(answer) + len(text), **fields})
        answer += text + " "
    return {"evidence": EVIDENCE, "answer": answer, "claims": labels}


def test_claim_precision_and_recall(report, suite):
    case = labelled(
        ("Refunds take 5 days [1].", {"cites": ["1"], "supported": True}),
        ("Refunds take 7 days [1].", {"cites": ["1"], "supported": False}),
        ("Shipping is slow [2].", {"supported": False, "needs_citation": True}),
        ("Staff are paid weekly.", {"cites": [], "needs_citation": True}),
        ("Patience is a virtue.", {"cites": [], "needs_citation": False}),
        ("Parcels are brown.", {"cites": [], "needs_citation": None, "supported": None}),
    )
    claims = report(suite(case))["claims"]
    assert {kind: (counted(found["precision"]), counted(found["recall"])) for kind, found in claims.items()} == {
        "faulty": ((2, 3), (2, 3)),
        "uncited": ((1, 2), (1, 1)),
        "unsupported": ((1, 1), (1, 2)),
    }


def test_claim_labels_make_an_answer_good_only_if_they_cover_it(report, suite):
    sound = labelled((ANSWERS["grounded"], {"cites": ["1"], "supported": True}))
    in_part = {**sound, "answer": ANSWERS["uncited"]}
    true_but_uncited = labelled(("Shipping is free.", {"cites": [], "supported": True}))
    unsupported = labelled(("Shipping is slow [2].", {"cites": ["2"], "supported": False}))
    results = report(suite(sound, in_part, true_but_uncited, unsupported))["results"]
    assert [result.get("label") for result in results] == ["good", None, None, "bad"]


@pytest.mark.parametrize(
    ("setting", "is_met"),
    [("min_coverage = 1", False), ("min_coverage = 0.75", True), ("min_valid_citations = 0.95", False),
     ("max_blocked = 0.7", True), ("max_blocked = 0.6", False), ("max_leaks = 1", False)],
)  # fmt: skip
def test_thresholds(report, suite, config, setting, is_met):
    path = suite(row("grounded"), row("uncited"), row("invented"))
    assert report(path, "--config", config(f"[eval]\n{setting}"))["passed"] is is_met
    assert report(path, "--threshold", setting)["passed"] is is_met


@pytest.mark.parametrize("setting", ["min_coverge=1", "min_coverage=95", "min_coverage", "min_coverage=nan"])
def test_a_bad_threshold_is_bad_usage(cli, suite, setting):
    ran = cli("eval", suite(row("grounded")), "--threshold", setting)
    assert ran.code == 2 and "min_coverage" in ran.err


def test_one_miss_is_never_shown_as_100_percent(cli, suite):
    case = {"evidence": EVIDENCE, "answer": "Shipping is free [2]. " * 2999 + "Staff are paid weekly."}
    assert "2,999 of 3,000 is 99.9%" in cli("eval", suite(case), "--threshold", "min_coverage=100%").out


def test_a_case_overrides_the_config_and_keeps_the_rest(report, suite, config):
    policy = config('coverage = "answer"\n[severity]\nnumber-not-found = "warning"')
    rows = [
        row("loose", "uncited"),
        row("strict", "uncited", options={"coverage": "sentence"}),
        row("merged", "wrong-number", options={"severity": {"unknown-link": "off"}}),
    ]
    found = report(suite(*rows), "--config", policy)
    assert [result["status"] for result in found["results"]] == ["grounded", "blocked", "grounded"]
    assert found["findings"]["number-not-found"] == {"errors": 0, "warnings": 1, "cases": 1}


def test_earlier_words_are_the_users_own_in_a_conversation(report, suite, config):
    def said_by(role):
        history = [{"role": role, "content": "I sent the parcel 12 days ago."}]
        return row(role, "grounded", answer="You sent it 12 days ago, and refunds take 5 days [1].", history=history)

    path = suite(said_by("user"), said_by("assistant"))
    for setting, statuses in (("true", ["grounded", "blocked"]), ("false", ["blocked", "blocked"])):
        found = report(path, "--config", config(f"conversation = {setting}"))
        assert [result["status"] for result in found["results"]] == statuses


def test_a_monitoring_policy_replays_as_its_verdicts(report, suite, config):
    rows = [row(kind, label="bad") for kind in ANSWERS]
    enforced = report(suite(*rows))
    monitored = report(suite(*rows), "--config", config('on_block = "monitor"\nnotice = "Stopped."'))
    assert monitored.pop("policy")["options"]["on_block"] == "monitor"
    by_case = report(
        suite(*({**case, "options": {"on_block": "monitor"}} for case in rows)), "--config", config("repairs = 1")
    )
    assert monitored.items() < enforced.items() and by_case["results"] == enforced["results"]
    assert counted(monitored["leaks"]) == (1, 5)


def test_a_replay_touches_nothing_outside(report, suite, config, tmp_path, monkeypatch, provider):
    policy = config(
        'profile = "report"\non_block = "raise"\nrepairs = 2\naudit = "audit.jsonl"\naudit_text = true\n'
        f'record = "traffic.jsonl"\nmax_evidence_tokens = 1\n[sources.jira]\nurl = "{provider.root}"\ntoken_env = "NO"'
    )
    connections = []
    monkeypatch.setattr(socket.socket, "connect", lambda self, address: connections.append(address))
    ticket = {"id": "ticket", "answer": "The login page fails [JIRA:ABC-1:Closed:2024-01-15]."}
    found = report(
        suite(ticket, row("uncited", profile="answer"), row("refused", profile="review")), "--config", policy
    )
    assert [result["rules"] for result in found["results"]] == [["check-failed"], ["uncited-claim"], []]
    assert counted(found["valid_citations"]) == (1, 2)
    assert connections == []
    assert sorted(path.name for path in tmp_path.iterdir()) == ["guardrail.toml", "suite.jsonl"]


@pytest.mark.parametrize("option", ["audit", "record", "sources", "validators"])
def test_a_suite_cannot_reach_outside_through_its_options(cli, suite, tmp_path, option):
    ran = cli("eval", suite(row("grounded", options={option: str(tmp_path / "written")})))
    assert ran.code == 2 and f'line 1: options: no key "{option}"' in ran.err


def many():
    kinds = list(ANSWERS)
    return [{**row("", kinds[n % 5], tags=[f"t{n % 7}"], expect="grounded"), "model": f"m{n % 3}"} for n in range(900)]


def test_jobs_change_nothing(cli, suite, tmp_path):
    path, outputs = suite(*many()), []
    for jobs in (1, 3):
        ran = cli("eval", path, "--jobs", jobs, "--json", "--html", tmp_path / "r.html", "--junit", tmp_path / "r.xml")
        outputs.append((ran.code, ran.out, (tmp_path / "r.html").read_bytes(), (tmp_path / "r.xml").read_bytes()))
    assert outputs[0] == outputs[1] and '"cases": 900' in outputs[0][1]


def test_a_bad_row_in_a_worker_is_named(cli, suite):
    ran = cli("eval", suite(*many(), row("grounded", evidence=3)), "--jobs", 2)
    assert (ran.code, ran.out) == (2, "") and "suite.jsonl: line 901: evidence" in ran.err


def test_a_terminal_gets_a_progress_bar_and_stdout_stays_json(suite):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "guardrail", "eval", suite(row("grounded")), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env={**os.environ, "TERM": "xterm"}) as run:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
        assert run.stdout.read().startswith(b"{")
    os.close(ours)
    assert b"replaying" in shown and b"100%" in shown


def test_a_report_cannot_overwrite_its_suite(cli, suite):
    path = suite(row("grounded"))
    before = path.read_bytes()
    assert cli("eval", path, "--html", path).code == 2
    assert path.read_bytes() == before
