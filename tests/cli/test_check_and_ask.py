import io
import json
import runpy
from pathlib import Path

import pytest

from guardrail import REFUSAL
from guardrail.io.resources import schema
from guardrail.loading import load_evidence
from guardrail.types.rules import RULES
from tests.helpers.provider import Raw

EXAMPLES = Path(__file__).parent.parent.parent / "examples"
EVIDENCE, HANDBOOK = EXAMPLES / "evidence.json", EXAMPLES / "handbook"
ANNUAL_LEAVE = "“Employees get 25 days of paid leave a year.” [leave_policy_1]"


@pytest.fixture
def check(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(answer, *arguments, encoding="utf-8"):
        Path("a.md").write_bytes(answer.encode(encoding))
        return cli("check", "a.md", "--evidence", EVIDENCE, *arguments)

    return run


def test_diagnostics_underline_the_span(check):
    assert check("Refunds need a receipt [1].\r\n图书 ships [4].", encoding="utf-16") == (
        1,
        "error[unknown-id]: [4] is not among the IDs that were supplied\n"
        " --> a.md:2:10\n"
        "2 | 图书 ships [4].\n"
        "  |            ^^^\n"
        "  = help: cite one of [1], [2]\n\n"
        "cited: 1\n"
        "blocked: a marker names an ID that the model was not given (unknown-id)\n",
        "",
    )


def test_model_text_stays_text_in_the_terminal(check):
    out = check("It is \x1b[2J[bold]free[/bold] :smile:.\n\n" + "Entry is free [1]. " * 10).out
    assert ("\x1b" in out, "[bold]free[/bold] :smile:" in out) == (False, True)


def test_json_holds_the_draft_and_a_refusal_exits_0(check):
    ran = check("I don't know.", "--json")
    assert (ran.code, json.loads(ran.out)["status"], json.loads(ran.out)["draft"]) == (0, "refused", "I don't know.")


def test_a_config_sets_the_policy(check):
    Path("raise.toml").write_text('on_block = "raise"')
    Path("strip.toml").write_text('on_block = "strip"')
    assert check("It is free.", "--config", "raise.toml")[::2] == (1, "")
    assert check("It is free. A receipt is needed [1].", "--config", "strip.toml").out.endswith(
        "\n[…] A receipt is needed [1].\n"
    )


def test_an_answer_is_shown_with_the_markers_that_were_attached(check):
    Path("verified.toml").write_text('coverage = "verified"')
    sentence = load_evidence(EVIDENCE)[0].text.split(".")[0]
    assert check(f"{sentence}.", "--config", "verified.toml").out.endswith(f"\n{sentence} [1].\n")


def test_standard_input(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"A receipt is needed [1].")))
    assert cli("check", "-", "--evidence", EVIDENCE).code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "missing.md", "--evidence", EVIDENCE], "missing.md: cannot be read"),
        (["check", "binary.md", "--evidence", EVIDENCE], "binary.md: not a text file"),
        (["check", "a.md"], "add --evidence"),
        (["check", "a.md", "--evidence", "broken.json"], "broken.json"),
        (["check", "a.md", "--evidence", "empty"], "empty: no text, Markdown, PDF"),
        (["check", "a.md", "--evidence", EVIDENCE, "--profile", "anser"], 'closest is "answer"'),
        (["ask", " ", "--evidence", EVIDENCE], "blank"),
        (["ask", "Why?", "--evidence", EVIDENCE, "--model", "m"], "OPENAI_API_KEY"),
        (["rules", "unkown-id"], 'closest is "unknown-id"'),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(cli, check, arguments, message):
    check("Text.")
    Path("binary.md").write_bytes(b"\x89PNG\x00\x81")
    Path("broken.json").write_text('[{"id": ')
    Path("empty").mkdir()
    ran = cli(*arguments)
    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("When is a doctor's note needed?", "“A doctor's note is needed after 3 days of absence.” [leave_policy_2]"),
        (
            "How much of a hotel's cost is refunded\" OR (NEAR*?",
            "“Hotel costs are refunded up to $180 a night.” [travel_1]",
        ),
        ("Who won the cup final last year?", REFUSAL),
        ("???", REFUSAL),
        ("How many days of annual leave do I get?", ANNUAL_LEAVE),
        ("How much leave do I get?", ANNUAL_LEAVE),
        ("What is the leave policy?", ANNUAL_LEAVE),
        ("Can I carry over unused leave?", "“Up to 5 unused days carry over to the next year.” [leave_policy_1]"),
        ("Do sick days count as annual leave?", "“Sick days do not count against annual leave.” [leave_policy_2]"),
        ("How do I book a train?", "“Trains are booked through the travel desk.” [travel_1]"),
        ("What is the parental leave policy?", REFUSAL),
        ("How many days of paid parental leave do I get?", REFUSAL),
        ("How many days of leave do parents get?", REFUSAL),
        ("Are taxi costs refunded?", REFUSAL),
    ],
)
def test_without_a_model_the_best_evidence_is_quoted(cli, question, answer):
    ran = cli("ask", question, "--evidence", HANDBOOK)
    assert (ran.code, ran.out, "extractive answerer" in ran.err) == (0, f"{answer}\n", True)


def test_a_long_document_is_cut_into_chunks_that_lose_nothing(cli, tmp_path, provider):
    sentences = [f"Locker number {number} is painted green." for number in range(100)]
    (tmp_path / "Locker List.txt").write_text(" ".join(sentences), encoding="cp1252")
    provider.says("Locker number 99 is painted green [locker_list_4].")
    assert cli("ask", "Which locker?", "--evidence", tmp_path, "--model", "m", "--base-url", provider.url).code == 0
    assert all(sentence in provider.requests[0]["messages"][-1]["content"] for sentence in sentences)


@pytest.mark.parametrize(
    ("reply", "code", "out"),
    [
        ("Employees get 25 days [leave_policy_1].", 0, "Employees get 25 days [leave_policy_1].\n"),
        ("Employees get 40 days [leave_policy_1].", 1, f"{REFUSAL}\n"),
        (Raw(500, "{}"), 3, ""),
        (Raw(200, "<html>", "text/html"), 3, ""),
    ],
)
def test_with_a_model(cli, provider, reply, code, out):
    ran = cli("ask", "How much leave?", "--evidence", HANDBOOK, "--model", "m", "--base-url", provider.says(reply).url)
    assert (ran.code, ran.out) == (code, out)


def test_rules_explains_every_rule(cli):
    listed = cli("rules").out
    assert all(
        f"{rule}: " in listed for rule in (*RULES, *schema("config-legal")["properties"]["checks"]["properties"])
    )
    assert json.loads(cli("rules", "unknown-id", "--json").out)[0]["misses"] == RULES["unknown-id"].misses


def test_the_demo_shows_the_headline_faults(capsys):
    runpy.run_path(str(EXAMPLES / "demo.py"))
    out = capsys.readouterr().out
    for shown in ("grounded:", "refused:", "[uncited-claim]", "[unknown-id]", "[misflagged-parenthetical]"):
        assert shown in out
