import json
import tomllib
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import pytest

from guardrail import Guard, InputError
from guardrail.evaluation.cases import read_cases
from guardrail.evaluation.outcomes import mistake_of
from guardrail.evaluation.replay import Replayer, policy_of
from guardrail.evaluation.tuning import Tuner, candidates
from guardrail.support import Entailment
from guardrail.support.claim_evidence import Verdict
from tests.evaluation.rows import counted, row, rows_in, shop

SUITES = Path(__file__).parents[2] / "evals" / "suites"


def shops(count):
    return [case for number in range(count) for case in shop(number)]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "tuned.toml"


@pytest.fixture
def tune(cli, out):
    def run(path, budget, *options, code=0):
        ran = cli("tune", path, "--max-false-blocks", budget, "--out", out, "--json", "--jobs", 1, *options)
        assert ran.code == code, ran.err
        return json.loads(ran.out)

    return run


@pytest.fixture
def asked(monkeypatch):
    """What was put to a cheap tier, which stands where the entailment model would."""
    asked = Counter()

    def gullible(self, cases):
        asked.update((case.claim, *(passage.text for passage in case.passages)) for case in cases)
        return [Verdict(0.33 if "bonus" in case.claim or "website" in case.claim else 0.8) for case in cases]

    monkeypatch.setattr(Entailment, "__init__", lambda *arguments, **options: None)
    monkeypatch.setattr(Entailment, "_assess", gullible)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return asked


def test_what_tune_reports_is_what_eval_measures(tune, report, suite, out):
    rows = [*shops(2), *rows_in(SUITES / "recorded.jsonl")[:12], row("grounded")]
    tuned = tune(path := suite(*rows), "30%")
    assert (tuned["labelled"], tuned["unlabelled"]) == (20, 1)
    held_out = suite(*(case for case in rows if case["id"] in tuned["held_out_ids"]), name="held.jsonl")
    for part, cases in (("all", path), ("held_out", held_out)):
        for name, options in (("chosen", ["--config", out]), ("before", [])):
            found = report(cases, *options)
            assert tuned[name][part] == {"leaks": found["leaks"], "false_blocks": found["false_blocks"]}
            assert tuned[name]["options"] == found["policy"]["options"]


@pytest.mark.parametrize("base", [{}, {"on_block": "strip", "support": "lexical", "support_warn_below": 0.3}])
def test_skipping_thresholds_changes_no_verdict(suite, base):
    rows = [*shop(1), *rows_in(SUITES / "reports.jsonl")[:1], {**shop(2)[3], "options": {"support": "off"}}]
    policy = policy_of(Guard(**base))
    tuner, tried = Tuner(policy, ["lexical"]), candidates(policy, ["lexical"])
    replayers = [Replayer({**policy, **changes}) for changes in tried]
    for case in read_cases(suite(*rows), "answer"):
        trial, _ = tuner.examine(case, None)
        in_full = [bool(mistake_of(case, trial.label, each.replay(case)[0].status)) for each in replayers]
        assert [bool(trial.mistakes >> bit & 1) for bit in range(len(tried))] == in_full


def test_the_policy_that_leaks_least_within_the_budget_is_written(tune, suite, out):
    tuned = tune(suite(*shops(2)), 0, "--support", "lexical")
    written = tomllib.loads(out.read_text(encoding="utf-8"))
    assert written["support"] == "lexical" and written["coverage"] != "sentence"
    assert [counted(rate) for rate in tuned["chosen"]["held_out"].values()] == [(0, 2), (0, 2)]
    assert [counted(rate) for rate in tuned["before"]["held_out"].values()] == [(1, 2), (1, 2)]


def test_held_out_cases_play_no_part_in_the_choice(tune, suite):
    rows = shops(4)
    first = tune(suite(*rows), 0)
    assert len({name.split("-")[1] for name in first["held_out_ids"]}) == 2 and len(first["held_out_ids"]) == 8
    for case in rows:
        if case["id"] in first["held_out_ids"]:
            case["answer"] = "Refunds take 9 days [1]."
    second = tune(suite(*reversed(rows)), 0, code=1)
    assert second["chosen"]["options"] == first["chosen"]["options"]
    assert (second["written"], second["within_budget"]) == (True, False)
    assert counted(second["chosen"]["held_out"]["false_blocks"]) == (4, 4)


def test_too_few_cases_are_said_to_be(cli, tune, suite, out):
    ran = cli("tune", suite(*shops(2)), "--max-false-blocks", "5%", "--out", out)
    assert "too few cases to tell whether false blocks stay within 5.0%" in ran.out
    assert "about 146 labelled good answers" in ran.out and "too few cases to tell how much leaks" in ran.out
    assert tune(suite(*shop(1)), "5%")["chosen"]["held_out"]["leaks"]["of"] == 0
    kinds = {"good": "grounded", "bad": "wrong-number"}
    many = [row(f"{label}{n}", kinds[label], label=label, question=f"Q{'?' * n}") for n in range(60) for label in kinds]
    enough = tune(suite(*many), "12%")
    assert (enough["doubts"], enough["within_budget"]) == ([], True)
    assert enough["chosen"]["options"] == enough["before"]["options"]


def test_what_another_budget_would_buy_is_shown_and_a_looser_choice_is_owned_up_to(cli, tune, suite, out):
    kinds = [("grounded", "good")] * 3 + [("uncited", "good"), ("uncited", "bad")]
    rows = [row(f"{q}{n}", kind, label=label, question=q) for q in "AB" for n, (kind, label) in enumerate(kinds)]
    rows += [row(f"{q}-id", "invented", label="bad", question=q) for q in "AB"]
    [other] = tune(path := suite(*rows), "10%", code=1)["alternatives"]
    assert (other["max_false_blocks"], other["options"]) == (0.3, {"coverage": "sentence", "support": None})
    assert [counted(rate) for rate in other["held_out"].values()] == [(0, 2), (1, 4)]
    for options, code in (([], 1), (["--allow-more-leaks"], 0)):
        ran = cli("tune", path, "--max-false-blocks", "10%", "--out", out, *options)
        assert "30%: sentence, unset" in ran.out and "lets 2 bad answers out, against 0 under defaults" in ran.out
        assert (ran.code, out.exists()) == (code, code == 0)


def test_the_recorded_judge_is_named_and_compared_with_the_other_tiers(cli, tune, suite, out):
    path = suite(*rows_in(SUITES / "judged.jsonl")[:24])
    tuned = tune(path, "30%")
    assert tuned["chosen"]["options"] == tuned["before"]["options"] == {"support": "judge"}
    assert [tier["options"]["support"] for tier in tuned["tiers"]] == ["judge", "off", "lexical"]
    assert tomllib.loads(out.read_text(encoding="utf-8")) == {}
    assert 'chosen: support = "judge"\n' in cli("tune", path, "--max-false-blocks", "30%", "--out", out).out


@pytest.mark.parametrize("start", ["", 'support = "judge"', 'judge_model = "small"'])
def test_the_judge_is_replaced_only_when_that_is_asked_for(tune, suite, config, out, provider, tmp_path, start):
    options = ["--config", config(start), "--model", "m", "--base-url", provider.url, "--cache", tmp_path / "cache"]
    kept = tune(path := suite(*shops(2)), 0, *options)
    assert kept["chosen"]["options"]["support"] == "judge" and Guard.from_file(out)._policy.wants_called_model
    replaced = tune(path, 0, *options, "--support", "lexical")
    assert Guard.from_file(out).support == "lexical" and replaced["notices"] == ["tuned.toml turns the judge off"]


def test_a_judge_that_was_not_measured_stays_on_and_is_never_brought_in(tune, suite, config, out):
    tuned = tune(path := suite(*shops(2)), 0)
    assert Guard.from_file(out).support is tuned["chosen"]["options"]["support"] is None
    assert "leave out the judge on 8 cases" in tuned["notices"][0]
    tune(path, 0, "--config", config('support = "off"'))
    assert Guard.from_file(out).support == "lexical"


def test_verdicts_that_were_not_recorded_are_owned_up_to(tune, suite):
    rows = rows_in(SUITES / "judged.jsonl")[:12]
    rows[3]["verdicts"]["parts"] = []
    assert "not recorded on 1 case" in tune(suite(*rows), "50%")["notices"][-1]


def test_a_better_judge_takes_the_place_of_a_tier(tune, suite, config, out):
    start = config('support = "lexical"\nsupport_block_below = 0.1')
    tuned = tune(suite(*rows_in(SUITES / "judged.jsonl")[:24]), "30%", "--config", start)
    assert Guard.from_file(out).support is None and "turns the judge on" in tuned["notices"][0]


def test_a_budget_that_no_policy_meets_writes_nothing(cli, suite, out):
    path = suite(row("wrong-number", label="good"), row("grounded", label="good"), row("invented", label="bad"))
    ran = cli("tune", path, "--max-false-blocks", "0.1", "--out", out)
    assert (ran.code, out.exists()) == (1, False) and "allow 50%" in ran.out


def test_the_model_is_asked_only_when_wanted_and_about_each_claim_once(tune, report, suite, out, asked):
    rows = shops(2)
    for number, case in enumerate(rows):  # one bad answer is a copy, which only the model can fault
        case["evidence"] = [{**item, "text": f"{item['text']} See page {number}."} for item in case["evidence"]]
        if case["id"].startswith("padded"):
            case["answer"] = "Standard shipping is free for members who order through the website [2]."
    tune(path := suite(*rows), 0)
    assert not asked
    tuned = tune(path, 0, "--support", "nli")
    assert set(asked.values()) == {1}
    assert (tuned["chosen"]["options"]["support"], tuned["chosen"]["options"]["support_block_below"]) == ("nli", 0.35)
    found = report(path, "--config", out)
    assert tuned["chosen"]["all"] == {"leaks": found["leaks"], "false_blocks": found["false_blocks"]}


@pytest.mark.parametrize("command", ["eval", "tune"])
def test_a_model_that_cannot_load_stops_the_run(cli, suite, config, out, asked, monkeypatch, command):
    def fail(self, cases):
        raise InputError("the model is not on disk")

    monkeypatch.setattr(Entailment, "_assess", fail)
    options = ["--max-false-blocks", 1, "--out", out] if command == "tune" else []
    ran = cli(command, suite(*shop(1)), "--config", config('support = "nli"'), "--skip-bad", *options)
    assert (ran.code, ran.out, ran.err) == (2, "", "guardrail: the model is not on disk\n")


@pytest.mark.skipif(bool(find_spec("onnxruntime") or find_spec("torch")), reason="the nli extra is installed")
def test_nli_needs_its_extra(cli, suite, out):
    ran = cli("tune", suite(*shop(1)), "--max-false-blocks", 1, "--out", out, "--support", "nli")
    assert ran.code == 2 and '"nli" extra' in ran.err


def test_the_rest_of_a_config_stays(cli, suite, config, tmp_path):
    text = '# Ours\r\nrepairs = 1  # one more call\r\naudit = "log.jsonl"\r\n[eval]\r\nmax_leaks = 0\r\n'
    path, base, moved = suite(*shops(2)), config(text), tmp_path / "new" / "tuned.toml"
    lexical = ["--support", "lexical"]
    for start in (base, moved):
        assert cli("tune", path, "--max-false-blocks", 0, "--config", start, "--out", moved, *lexical).code == 0
    written = moved.read_text(encoding="utf-8")
    assert written.count("guardrail tune") == 1 and "# Ours\nrepairs = 1  # one more call" in written
    assert Path(Guard.from_file(moved).audit).resolve() == tmp_path / "log.jsonl"
    assert cli("eval", path, "--config", base).code == 1
    assert "met max_leaks" in cli("eval", path, "--config", moved).out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--max-false-blocks", "5"], "a share from 0 to 1"),
        (["--support", "judge"], 'no support tier "judge"'),
        (["--out", "guardrail.toml"], "its settings would be lost"),
        (["--out", "suite.jsonl"], "is an input"),
        (["--config", "guardrail.toml"], "a review has no coverage"),
        ([], 'no case is labelled "bad"'),
    ],
)
def test_bad_usage(cli, suite, config, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    files = {path: path.read_bytes() for path in (suite(row("grounded", label="good")), config('profile = "review"'))}
    ran = cli("tune", "suite.jsonl", "--max-false-blocks", "0.1", "--out", "tuned.toml", *options)
    assert ran.code == 2 and cause in ran.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == files
