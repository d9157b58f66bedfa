"""JUnit XML, the terminal and pytest."""

import subprocess
import sys
from xml.etree import ElementTree

from tests.evaluation.rows import row

HOSTILE = '\x1b[2J\x9b31m[bold red]x[/nope]]]></failure><a b="c">&amp;\x00\ud800\uffff\nfake line'


def test_junit(cli, suite, tmp_path):
    (saved := tmp_path / "baseline.json").write_text(cli("eval", suite(row("c", "grounded")), "--json").out)
    path = suite(row("a", "grounded"), row("b", "uncited", expect="grounded"), row("c", "uncited"))
    cli("eval", path, "--junit", tmp_path / "new/r.xml", "--baseline", saved, "--threshold", "min_coverage=1")
    root = ElementTree.parse(tmp_path / "new/r.xml").getroot()
    assert (root.get("tests"), root.get("failures")) == ("4", "3")
    assert {test.get("name"): [failure.get("message") for failure in test] for test in root.iter("testcase")} == {
        "a": [],
        "b": ["expected status grounded, got blocked"],
        "c": ["regression: was grounded, now blocked (uncited-claim); new answer"],
        "min_coverage": ["min_coverage = 1: 3 of 5 is 60.0%"],
    }


def test_text_stays_text(cli, suite, tmp_path):
    case = row(HOSTILE, "grounded", model=HOSTILE, tags=[HOSTILE], expect={"cited_sources": [HOSTILE]})
    ran = cli("eval", suite(case), "--junit", tmp_path / "r.xml")
    assert ran.code == 1 and "[bold red]x[/nope]" in ran.out
    assert not {"\x1b", "\x9b", "\x00"} & set(ran.out) and "\nfake line" not in ran.out
    (test,) = ElementTree.parse(tmp_path / "r.xml").iter("testcase")
    assert '</failure><a b="c">&amp;' in test.get("name") and '</failure><a b=\\"c\\">' in test[0].text


def test_suites_as_pytest_tests(cli, suite, tmp_path):
    (tmp_path / "baseline.json").write_text(cli("eval", suite(row("fell", "grounded"), row("refused")), "--json").out)
    suite(
        row("grounded", expect="grounded"),
        row("uncited", expect="grounded"),
        row("invented"),
        row("fell", "uncited"),
        row("refused"),
    )
    (tmp_path / "test_mine.py").write_text(
        'from guardrail.evaluation import suite_tests\ntest_it = suite_tests("suite.jsonl", baseline="baseline.json")\n'
    )
    command = [sys.executable, "-m", "pytest", "-v", "--disable-plugin-autoload"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    verdicts = {"grounded": "PASSED", "uncited": "FAILED", "invented": "SKIPPED", "fell": "FAILED", "refused": "PASSED"}
    assert [name for name, verdict in verdicts.items() if f"test_it[{name}] {verdict}" not in printed] == []
    assert "suite.jsonl: line 2: expected status grounded, got blocked" in printed
    assert "error[uncited-claim]" in printed
