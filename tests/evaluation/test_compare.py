import pytest

from tests.evaluation.rows import counted, shop


@pytest.fixture
def policies(config):
    return [config(f'coverage = "{name}"', f"{name}.toml") for name in ("sentence", "answer", "verified")]


def test_each_policy_has_the_figures_of_its_own_run(report, suite, policies):
    path = suite(*shop(1))
    found = report(path, "--compare", *policies)
    for policy, figures in zip(policies, found["compared"]["policies"], strict=True):
        alone = report(path, "--config", policy)
        assert {
            **alone["policy"],
            **{key: alone[key] for key in figures.keys() & alone.keys()},
        }.items() <= figures.items()
    assert [(counted(each["leaks"]), each["better"], each["worse"]) for each in found["compared"]["policies"]] == [
        ((1, 2), 0, 0),
        ((2, 2), 1, 1),
        ((1, 2), 1, 0),
    ]
    assert {case["id"]: [verdict.get("mistake") for verdict in case["verdicts"]] for case in found["differences"]} == {
        "unmarked-1": ["false-block", None, None],
        "invented-1": [None, "leak", None],
    }


def test_the_terminal_lists_the_cases_that_differ(cli, suite, policies):
    ran = cli("eval", path := suite(*shop(1)), "--compare", *policies[:2])
    assert "the policies differ on 2 cases; answer.toml is better on 1 and worse on 1" in ran.out
    assert (
        f"invented-1 ({path}:3): labelled bad; sentence.toml blocked (uncited-claim); answer.toml grounded" in ran.out
    )
    assert "2/2 = 100% (34.2%-100%)" in ran.out and "cited-1 (" not in ran.out


def test_ways_to_name_the_policies(report, suite, policies, config, tmp_path):
    def names(*arguments):
        return [policy["name"] for policy in report(*arguments)["compared"]["policies"]]

    path, (first, second, _) = suite(*shop(1)), policies
    assert names("--compare", first, second, path) == names(path, "--compare", first, "--compare", second)
    assert names(path, "--config", second, "--compare", first) == ["answer.toml", "sentence.toml"]
    assert names(path, "--compare", second) == ["defaults", "answer.toml"]
    (tmp_path / "new").mkdir()
    assert names(path, "--compare", first, twin := config("", "new/sentence.toml")) == [str(first), str(twin)]


def test_only_the_first_policy_is_gated_and_its_report_is_a_baseline(cli, suite, config, tmp_path):
    path, loose = suite(*shop(1)), config('coverage = "answer"\n[eval]\nmax_leaks = 0.5', "loose.toml")
    strict = config("")
    assert cli("eval", path, "--compare", loose, strict).code == 1
    ran = cli("eval", path, "--compare", strict, loose, "--json")
    (baseline := tmp_path / "baseline.json").write_text(ran.out, encoding="utf-8")
    assert (ran.code, cli("eval", path, "--baseline", baseline).code) == (0, 0)


def test_configs_with_no_suite_are_bad_usage(cli, policies):
    ran = cli("eval", "--compare", *policies)
    assert ran.code == 2 and "there is no suite" in ran.err
