"""`--model`: a judge at a loopback endpoint, with its verdicts cached."""

import itertools
import json
import subprocess
import sys
import threading
from collections import Counter

import pytest

from guardrail.cli.eval import _JUDGE_TEST
from tests.evaluation.rows import counted, row, rows_in, shop
from tests.helpers import judges
from tests.helpers.provider import Raw

STRICT = judges.faulting("yearly bonus", "gift wrapping")
RATE_LIMIT = Raw(429, '{"error": {"message": "Slow down."}}')


@pytest.fixture
def model(provider, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return ["--model", "m", "--base-url", provider.judges(STRICT).url]


def shops(count):
    return [case for number in range(count) for case in shop(number)]


def test_a_run_that_is_killed_halfway_repeats_no_finished_call(suite, provider, model):
    answered, numbers, lock, stalled, killed = [], itertools.count(), threading.Lock(), [], threading.Event()
    all_wait = threading.Event()

    def limited(asked):
        with lock:
            if len(answered) < 100 or killed.is_set():
                if next(numbers) % 3 == 0:
                    return RATE_LIMIT
                answered.append(json.dumps(asked))
                return STRICT(asked)
            # A caller that is here has stored its last reply.
            stalled.append(asked)
            if len(stalled) == 8:
                all_wait.set()
        killed.wait(120)
        return RATE_LIMIT

    provider.judges(limited)
    command = [sys.executable, "-m", "guardrail", "eval", suite(*shops(50)), "--json", *model]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as first:
        had_eight_calls_at_once = all_wait.wait(120)
        first.kill()
        assert had_eight_calls_at_once and "judging takes 200 calls to m at " in first.stderr.read()
    killed.set()
    second = subprocess.run(command, capture_output=True, text=True)
    assert "judging takes 100 calls" in second.stderr and "100 more are in .guardrail-cache" in second.stderr
    assert Counter(Counter(answered).values()) == {1: 200}
    provider.judges(STRICT)
    uninterrupted = subprocess.run([*command, "--cache", "other", "--jobs", "1"], capture_output=True, text=True)
    assert second.stdout == uninterrupted.stdout
    found = json.loads(second.stdout)
    assert (counted(found["leaks"]), counted(found["false_blocks"])) == ((0, 100), (0, 100))


def test_the_report_says_what_checked_each_case_and_gives_the_tokens(report, cli, suite, provider, model):
    path = suite(*shop(1), row("off", "grounded", options={"support": "off"}))
    found = report(path, *model)
    assert [case["checked_by"] for case in found["results"]] == ["judge"] * 4 + ["rules"]
    assert (found["checked_by"], found["judge_model"]) == ({"judge": 4, "rules": 1}, "m")
    assert found["policy"]["options"] == {"support": "judge"} and all(found["judge_usage"].values())
    assert "checked by the judge m on 4 cases, and by rules on 1 case; the judge read" in cli("eval", path, *model).out
    assert report(path, *model) == found and len(provider.judge_requests) == 4


def test_the_cache_serves_only_the_same_model_and_prompt(report, suite, provider, model):
    report(suite(*shop(1), {**shop(1)[0], "id": "twin"}), *model)
    report(path := suite(*shop(1), shop(2)[0]), *model)
    assert len(provider.judge_requests) == 5
    report(path, *model, "--model", "other")
    assert len(provider.judge_requests) == 10


def test_tune_and_check_share_the_cache(cli, suite, provider, model, tmp_path):
    assert cli("eval", path := suite(*shops(2)), *model).code == 0
    assert cli("tune", path, "--max-false-blocks", 0, "--out", "tuned.toml", *model).code == 0
    asked, case = len(provider.judge_requests), shop(1)[3]
    (tmp_path / "answer.txt").write_text(case["answer"])
    (tmp_path / "evidence.json").write_text(json.dumps(case["evidence"]))
    ran = cli("check", "answer.txt", "--evidence", "evidence.json", "--question", case["question"], "--json", *model)
    assert (ran.code, json.loads(ran.out)["checked_by"], len(provider.judge_requests)) == (1, "judge", asked)
    assert len({json.dumps(request) for request in provider.judge_requests}) == asked
    provider.judges(Raw(500, "{}"))
    assert cli("check", "answer.txt", "--evidence", "evidence.json", *model).code == 3


def test_a_rate_limit_is_waited_out_beyond_the_sdks_retries(report, suite, provider, model):
    provider.judges(*[RATE_LIMIT] * 4, STRICT)
    assert report(suite(shop(1)[0]), *model)["statuses"]["grounded"] == 1


@pytest.mark.parametrize(
    "reply", [Raw(401, "{}"), Raw(400, "{}"), Raw(429, '{"error": {"code": "insufficient_quota"}}')]
)
def test_an_endpoint_that_answers_nothing_gives_no_report(cli, suite, provider, model, reply):
    provider.judges(reply)
    ran = cli("eval", suite(*shops(3)), *model)
    assert (ran.code, ran.out) == (3, "") and f"status {reply.status}" in ran.err and "again to go on" in ran.err


@pytest.mark.parametrize("reply", [Raw(400, "{}"), "Hmm."])
def test_a_case_with_no_verdict_is_blocked_and_owned_up_to(report, suite, provider, model, reply):
    provider.judges(lambda asked: reply if "bonus" in json.dumps(asked) else STRICT(asked))
    for _ in range(2):
        found = report(suite(*shop(1)), *model)
        assert found["results"][2]["rules"] == ["check-failed"] and "failed on 1 case" in found["notices"][0]
    assert reply != "Hmm." or len(provider.judge_requests) == 5


def test_bad_rows_are_found_before_any_call(cli, report, suite, provider, model):
    path = suite(*[row("grounded", evidence=3)] * 450, *shop(1), *[row("grounded", evidence=3)] * 200)
    assert (cli("eval", path, *model).code, provider.judge_requests) == (2, [])
    assert counted(report(path, *model, "--skip-bad")["grounded"]) == (2, 4)


def test_a_suite_may_be_a_pipe(suite, model):
    command = [sys.executable, "-m", "guardrail", "eval", "/dev/stdin", "--json", *model]
    ran = subprocess.run(command, input=suite(*shop(1)).read_bytes(), capture_output=True)
    assert json.loads(ran.stdout)["checked_by"] == {"judge": 4}


def test_the_built_in_suite_tells_a_good_judge_from_a_bad_one(cli, provider, model):
    cases = rows_in(_JUDGE_TEST)

    def knowing(asked):
        own = [case for case in cases if case["question"] == asked["question"]]
        case = next(case for case in own if all(part["text"] in case["answer"] for part in asked["answer"]))
        return (judges.faulting(asked["answer"][0]["text"]) if case["label"] == "bad" else judges.agreeing)(asked)

    for name, judge, code in (("knowing", knowing, 0), ("agreeing", judges.agreeing, 1), ("lost", "Hmm.", 1)):
        provider.judges(judge)
        ran = cli("eval", "--judge-test", *model, "--model", name)
        assert ran.code == code and "judging takes 40 calls" in ran.err, ran.out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "there is no suite"),
        ("--judge-test", "add --model NAME"),
        ("suite.jsonl --base-url URL", "no effect without a model"),
        ("suite.jsonl --model m --base-url URL --judge-test", "leave yours out"),
        ("suite.jsonl --model m --base-url URL --config guardrail.toml", "no policy asks a judge"),
        ("suite.jsonl --model m --base-url URL --cache suite.jsonl", "give another --cache"),
    ],
)
def test_bad_usage(cli, suite, config, provider, model, arguments, cause):
    suite(*shop(1)), config('support = "off"')
    ran = cli("eval", *arguments.replace("URL", provider.url).split())
    assert (ran.code, cause in ran.err, provider.judge_requests) == (2, True, [])
