"""What users stored with a release still opens, whole. Each folder in released/ was written by that version."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from guardrail import Guard, audit


@pytest.fixture(params=["0.1", "0.2"])
def stored(request, tmp_path):
    return Path(shutil.copytree(Path(__file__).parent / "released" / request.param, tmp_path / "stored"))


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_a_config_keeps_every_setting(stored):
    guard = Guard.from_file(stored / "guardrail.toml")
    settings = tomllib.loads((stored / "guardrail.toml").read_text(encoding="utf-8"))
    settings |= {name: str(stored / settings[name]) for name in ("audit", "record")}
    del settings["version"]
    assert json.loads(json.dumps({name: getattr(guard, name) for name in settings}, default=dict)) == settings


def test_a_suite_replays_against_its_baseline(stored, cli):
    arguments = [stored / "suite.jsonl", "--config", stored / "guardrail.toml", "--json"]
    ran = cli("eval", *arguments, "--baseline", stored / "baseline.json")
    assert ran.code == 0, ran.err
    recorded = {row["id"]: row["recorded"]["status"] for row in rows(stored / "suite.jsonl")}
    assert len(recorded) == 6
    assert {case["id"]: case["status"] for case in json.loads(ran.out)["results"]} == recorded


def test_a_baseline_still_shows_a_regression(stored, cli):
    (stored / "strict.toml").write_text('[severity]\nuncited-claim = "error"\n', encoding="utf-8")
    ran = cli(
        "eval", stored / "suite.jsonl", "--config", stored / "strict.toml", "--baseline", stored / "baseline.json"
    )
    assert ran.code == 1
    assert "regression" in ran.out


def test_an_audit_log_and_a_suite_can_be_added_to(stored):
    log, suite = stored / "audit.jsonl", stored / "suite.jsonl"
    before, cases = audit.verify(log), rows(suite)
    assert (before.is_intact, before.records) == (True, len(rows(log)))
    Guard.from_file(stored / "guardrail.toml").check("It is open [1].", ["It is open."])
    after = audit.verify(log, head=before.head)
    assert (after.is_intact, after.records) == (True, before.records + 2)
    assert rows(suite)[:-1] == cases
