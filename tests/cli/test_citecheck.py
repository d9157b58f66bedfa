import json
import resource
import signal
import subprocess
import sys

import pytest

from tests.helpers.provider import Raw
from tests.legal.reviews import error, written


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text, name="notes.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def test_diagnostics(cli, notes):
    notes("78. *Id.* at 4.\n79. Hale, 3 U.S. 1 (Holding so).\n")
    assert cli("citecheck", "notes.txt") == (
        1,
        """\
error[parenthetical-capital]: an explanatory parenthetical starts with a lowercase letter
 --> notes.txt, footnote 79:1:17
1 | Hale, 3 U.S. 1 (Holding so).
  |                 ^^^^^^^
  = fix: “holding”
  = rule: Bluebook 10.2.1

check                  rule             errors  warnings
parenthetical-capital  Bluebook 10.2.1       1         0
2 footnotes: 1 error, 0 warnings
""",
        "",
    )


def test_the_output_ends_with_a_count_for_each_rule(cli, notes):
    ran = cli("citecheck", notes("1. *Id.* at 4.\n2. Hale, 3 U.S. 1 (Noting so) (Adding more).\n"))
    assert [line.split() for line in ran.out.splitlines()[-3:-1]] == [
        ["parenthetical-capital", "Bluebook", "10.2.1", "2", "0"],
        ["id", "Bluebook", "4.1", "0", "1"],
    ]


def test_chosen_footnotes_are_checked_against_all_and_chapters_apart(cli, notes):
    book = "1. [SC]{}, Notice[/SC] 4 (1990).\n2. It is so.\n3. Hale, *supra* note\u00a01.\n"
    ran = cli("citecheck", notes(book.format("Hale") + book.format("Doe")), "--footnotes", "3", "--json")
    assert [len(note["warnings"]) for note in json.loads(ran.out)["footnotes"]] == [0, 1]


def test_routine_errors_are_shown_once_a_footnote(cli, notes):
    out = cli("citecheck", notes("§ 1, § 2 and § 3 (Noting so).")).out
    assert out.count("error[") == 2 and "(and 2 more in this footnote)" in out and "4 errors" in out


def test_warnings_alone_pass(cli, notes):
    ran = cli("citecheck", notes("Hale, 3 U.S. 1 (Price controls upheld)."))
    assert ran.code == 0 and ran.out.endswith("1 footnote: 0 errors, 1 warning\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7. A, 1 U.S. 4 (Jan. 5,\n1994) so.\r\n8) B.", {7: "A, 1 U.S. 4 (Jan. 5,\n1994) so.", 8: "B."}),
        ("[9] C.\n10\tD.", {9: "C.", 10: "D."}),
        ("Notes\n\n1. A.\n\nMore.\n\n2. B.", {None: "Notes", 1: "A.\n\nMore.", 2: "B."}),
        ("1 A.\n2 B.", {1: "A.", 2: "B."}),
        ("42 U.S.C. 1.\n28 U.S.C. 2.", {1: "42 U.S.C. 1.", 2: "28 U.S.C. 2."}),
        ("A wrapped\nnote.\n\nB.", {1: "A wrapped\nnote.", 2: "B."}),
        ("1. A.\r2. B.\r", {1: "A.", 2: "B."}),
        ("Body.[^4]\n\n[^4]: A.\n\n    More.\n\nBody.\n\n[^9]: B.", {4: "A.\n\n    More.", 9: "B."}),
        ("One[^z] two[^a]\n\n[^a]: A.\n[^z]: Z.", {2: "A.", 1: "Z."}),
    ],
)  # fmt: skip
def test_footnotes_are_told_apart(cli, notes, text, expected):
    listed = json.loads(cli("citecheck", notes(text), "--json").out)["footnotes"]
    assert {note["number"]: note["text"] for note in listed} == expected


def test_fix_changes_only_the_chosen_footnotes(cli, notes, tmp_path):
    text = "It's so.[^1]\r\n\r\n[^1]: Id. at 1.\r\n[^2]: Id. at 2.\r\n[^3]: Id. at 3.\r\n"
    source = notes(text, "draft.md")
    assert cli("citecheck", source, "--footnotes", "2-9", "--fix", "out.md").code == 1
    assert (tmp_path / "out.md").read_bytes().decode() == text.replace("Id. at 2", "*Id.* at 2").replace(
        "Id. at 3", "*Id.* at 3"
    )
    assert source.read_bytes().decode() == text


def test_config_and_its_rule_file(cli, notes, tmp_path):
    (tmp_path / "house").mkdir()
    notes('{"redbook": {"rules": [{"id": "4.1", "text": "Id. is always in italics."}]}}', "house/rules.json")
    notes('[legal]\nrules = "rules.json"\nchecks.short-form.redbook = "4.1"\n', "house/guardrail.toml")
    ran = cli("citecheck", notes("Id. at 4."), "--config", "house/guardrail.toml", "--json")
    [found] = json.loads(ran.out)["footnotes"][0]["errors"]
    assert (found["rb_rule"], found["rule_text_quote"]) == ("4.1", "Id. is always in italics.")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.txt"], "cannot be read"),
        (["missing.docx"], "cannot be read"),
        (["old.doc"], "save it as .docx"),
        (["blank.txt"], "holds no text"),
        (["notes.txt", "--footnotes", "9-2"], "not a range"),
        (["notes.txt", "--footnotes", "1,5-6"], "has no footnote 5-6"),
        (["notes.txt", "--fix", "./notes.txt"], "never changed"),
        (["notes.txt", "--fix", "out.docx"], "same ending"),
        (["notes.txt", "--fix", "notes.txt/out.txt"], "cannot be written"),
        (["notes.txt", "--rules", "notes.txt"], "not valid JSON"),
        (["notes.txt", "--style", "practioner"], 'closest is "practitioner"'),
        (["notes.txt", "--model", "big"], "needs an endpoint"),
        (["notes.txt", "--fallback-model", "small"], "primary"),
    ],
)
def test_bad_input(cli, notes, arguments, message):
    notes("1. Id. at 4.")
    notes(" \n", "blank.txt")
    ran = cli("citecheck", *arguments)
    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1) and message in ran.err


def test_a_models_findings_are_shown_as_text(cli, notes, provider):
    text = "Hale, 3 U.S. 1 (“The term”)."
    wrong, right = error("The", "the"), error("1 (", "1 (1800) (", description="\x1b[2J[bold]No year.")
    provider.says(written(text, wrong, right))
    ran = cli("citecheck", notes(text), "--model", "big", "--base-url", provider.url)
    assert "\x1b" not in ran.out and "[bold]No year." in ran.out and "confidence 0.80" in ran.out
    assert "“The” to “the” (misflagged-parenthetical" in ran.out and "the primary model reviewed 1" in ran.out


def test_a_dead_endpoint_is_given_up_on_and_codes_fixes_are_still_written(cli, notes, provider, tmp_path, monkeypatch):
    monkeypatch.setattr("guardrail.legal.consulting._FIRST_WAIT_SECONDS", 0)
    provider.says(Raw(503, "{}"))
    ran = cli("citecheck", notes("Id. at 4.\n" * 20), "--model", "big", "--base-url", provider.url, "--fix", "out.txt")
    assert (ran.code, len(provider.requests)) == (3, 9)
    assert "20 incomplete" in ran.out and "503" in ran.err
    assert (tmp_path / "out.txt").read_text() == "*Id.* at 4.\n" * 20


def test_an_unusable_model_does_not_pass_a_clean_file(cli, notes, provider):
    provider.says("Looks fine.")
    assert cli("citecheck", notes("*Id.* at 4."), "--model", "big", "--base-url", provider.url).code == 1


def run_apart(*arguments, setup="", **options):
    program = f"{setup}\nimport runpy; runpy.run_module('guardrail', run_name='__main__')"
    return subprocess.run(
        [sys.executable, "-B", "-c", program, "citecheck", *arguments], capture_output=True, **options
    )


def test_fix_never_replaces_the_file_on_standard_input(notes):
    source = notes("1. Id. at 4.")
    with source.open() as given:
        ran = run_apart("-", "--fix", "notes.txt", stdin=given)
    assert (ran.returncode, source.read_text()) == (2, "1. Id. at 4.") and b"is an input" in ran.stderr


@pytest.mark.parametrize("name", ["rules.json", "guardrail.toml", "suite.jsonl"])
def test_fix_never_replaces_another_input_or_a_file_of_another_kind(cli, notes, name):
    notes('{"redbook": {"rules": [{"id": "1", "text": "Be brief."}]}}', "rules.json")
    notes('[legal]\nrules = "rules.json"', "guardrail.toml")
    before = (folder := notes("{}", "suite.jsonl").parent).joinpath(name).read_text()
    assert cli("citecheck", notes("Id. at 4."), "--config", "guardrail.toml", "--fix", name).code == 2
    assert folder.joinpath(name).read_text() == before


def test_fix_keeps_the_mode_of_the_copy_that_it_replaces(cli, notes):
    (out := notes("Earlier.", "out.txt")).chmod(0o600)
    cli("citecheck", notes("Id. at 4."), "--fix", out)
    assert (out.read_text(), out.stat().st_mode & 0o777) == ("*Id.* at 4.", 0o600)


@pytest.mark.parametrize(
    ("setup", "code"),
    [("", 2), ("import signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)", -signal.SIGXFSZ)],
    ids=["failed", "killed"],
)
def test_a_write_that_is_cut_short_leaves_the_earlier_copy(notes, setup, code):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    out = notes("Earlier.", "out.txt")
    ran = run_apart(notes("Id. at 4.\n" * 100), "--fix", out, setup=setup, preexec_fn=limit)
    assert (ran.returncode, out.read_text()) == (code, "Earlier.") and b"Traceback" not in ran.stderr
