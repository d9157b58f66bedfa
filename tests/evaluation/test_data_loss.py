"""No slip, kill or full disk makes a command destroy a file."""

import os
import subprocess
import sys

import pytest

from tests.evaluation.rows import shop

SETTINGS = '# Ours\nrefusal = "Ask a person."\naudit = "log.jsonl"\n'
TUNE = "tune a.jsonl --max-false-blocks 0 --out g.toml"


@pytest.fixture
def files(suite, config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(("a.jsonl", "b.jsonl")):
        suite(*shop(number), name=name)
    config(SETTINGS, "g.toml")
    config("{}\n", "notes.json")
    os.link("a.jsonl", "link.jsonl")
    return lambda: {path.name: path.read_bytes() for path in tmp_path.iterdir() if not path.name.endswith(".tmp")}


@pytest.mark.parametrize(
    "command",
    [
        "eval --html a.jsonl b.jsonl",
        "eval --junit a.jsonl b.jsonl",
        "eval a.jsonl --html r.html --junit r.html",
        "tune --max-false-blocks 0 --out a.jsonl b.jsonl",
        "record a.jsonl --model m --out link.jsonl",
        "record a.jsonl --model m --out notes.json",
        "check notes.json --evidence a.jsonl --record a.jsonl",
    ],
)
def test_a_slip_changes_no_file(cli, files, command):
    before, ran = files(), cli(*command.split())
    assert (ran.code, ran.out, files()) == (2, "", before) and "name" in ran.err


def test_tuning_again_never_drops_settings_or_comments(cli, files):
    assert cli(*TUNE.split(), "--config", "g.toml").code == 0
    before, ran = files(), cli(*TUNE.split())
    assert SETTINGS.encode() in before["g.toml"]
    assert (ran.code, files()) == (2, before) and "its settings would be lost" in ran.err


@pytest.mark.parametrize("start", [[], ["--config", "g.toml"]])
def test_tune_replaces_its_own_output_until_that_is_edited(cli, files, start):
    command = [*TUNE.split(), "--out", "new.toml", *start]
    assert [cli(*command).code for _ in range(2)] == [0, 0]
    with open("new.toml", "a") as file:
        file.write("# Mine\n")
    assert cli(*command).code == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("action", ["SIG_IGN", "SIG_DFL"], ids=["full-disk", "killed"])
@pytest.mark.parametrize(
    "command", ["eval a.jsonl --html r.html", "eval a.jsonl --junit r.xml", f"{TUNE} --config g.toml"]
)
def test_a_write_that_fails_leaves_the_earlier_file_and_its_mode(cli, files, command, action):
    out = command.split()[-1]
    cli(*command.split())
    os.chmod(out, 0o600)
    assert cli(*command.split()).code == 0 and os.stat(out).st_mode & 0o777 == 0o600
    before = files()
    program = (
        "import resource, signal, sys; from guardrail.cli import main; "
        f"signal.signal(signal.SIGXFSZ, signal.{action}); resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)); sys.exit(main())"
    )
    ran = subprocess.run([sys.executable, "-B", "-c", program, *command.split()], capture_output=True, text=True)
    assert files() == before
    assert ran.returncode < 0 if action == "SIG_DFL" else f"{out}: cannot be written" in ran.stderr
