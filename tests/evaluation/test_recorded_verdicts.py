"""A judged answer replays to the same result with no model."""

import json

import pytest

from tests.helpers import judges
from tests.helpers.callers import EVIDENCE, QUESTION, call

DRAFTS = [
    "The library stays shut on Mondays. Three lockers come to $6 [2].",
    "The library is open on Mondays [1].",
    f"Lockers are cheap [2]. The library is open on Mondays [1]. {'Lockers are cheap [2]. ' * 60}",
    "Lockers cost $2 [2].",
    "Unicorns are welcome [7].",
]


def replayed(cli, suite, *arguments):
    ran = cli("eval", suite, "--json", *arguments)
    return [(case["status"], case["rules"]) for case in json.loads(ran.out)["results"]]


@pytest.fixture
def suite(tmp_path):
    return tmp_path / "traffic.jsonl"


@pytest.fixture
def recorded(provider, suite):
    """One recorded case, to change and write back."""
    call("chat-create-sync", provider.says(DRAFTS[0]), record=suite)
    return json.loads(suite.read_text())


@pytest.mark.parametrize("mode", ["chat-create-sync", "anthropic-stream-async"])
def test_live_traffic_replays_to_the_same_result(mode, provider, suite, cli):
    provider.judges(judges.faulting("is open"))
    results = [call(mode, provider.says(draft), record=suite).result for draft in DRAFTS]
    results.append(call(mode, provider.says(DRAFTS[0]).judges("Hmm."), record=suite).result)
    provider.close()
    assert replayed(cli, suite) == [(each.status, sorted({f.rule for f in each.findings})) for each in results]
    assert [result.status for result in results] == ["grounded", "blocked", "blocked", "grounded", "blocked", "blocked"]


def test_the_record_command_keeps_the_verdicts(provider, suite, tmp_path, cli):
    questions = tmp_path / "questions.jsonl"
    questions.write_text(json.dumps({"question": QUESTION, "evidence": EVIDENCE}))
    provider.says(DRAFTS[1]).judges(judges.faulting("is open"))
    assert cli("record", questions, "--model", "m", "--base-url", provider.url, "--out", suite).code == 0
    assert replayed(cli, suite) == [("blocked", ["unsupported-claim"])]


def test_a_policy_with_no_judge_leaves_the_verdicts_aside(recorded, suite, tmp_path, cli):
    (config := tmp_path / "off.toml").write_text('support = "off"')
    assert replayed(cli, suite, "--config", config)[0][0] == "blocked"


@pytest.mark.parametrize("spans", [[[0, 64]], [[0, 11], [12, 34], [35, 64]]], ids=["joined", "split"])
def test_verdicts_survive_another_way_of_splitting_sentences(spans, recorded, suite, cli):
    def lines(start, end):
        return {name: EVIDENCE[name] for name, applies in (("1", start < 34), ("2", end > 34)) if applies}

    recorded["verdicts"]["parts"] = [{"span": span, "by": lines(*span)} for span in spans]
    suite.write_text(json.dumps(recorded))
    assert replayed(cli, suite) == [("grounded", [])]


@pytest.mark.parametrize(
    "change",
    [
        lambda case: case.update(answer=case["answer"].replace("shut", "open")),
        lambda case: case["evidence"][0].update(text="The library is open on Mondays."),
        lambda case: case["verdicts"]["parts"].pop(),
    ],
)
def test_a_case_that_can_no_longer_be_replayed_is_named_and_does_not_pass(change, recorded, suite, cli):
    change(recorded)
    suite.write_text(json.dumps(recorded))
    assert replayed(cli, suite) == [("blocked", ["check-failed"])]
    assert f"cannot be replayed, and must be recorded again: {recorded['id']}" in cli("eval", suite).err


def test_damaged_verdicts_are_refused(recorded, suite, cli):
    recorded["verdicts"]["parts"] = [{"span": "all"}]
    suite.write_text(json.dumps(recorded))
    ran = cli("eval", suite)
    assert (ran.code, "record the case again" in ran.err) == (2, True)
