import json

import pytest

import guardrail


@pytest.fixture
def log(tmp_path):
    guardrail.check("It opens [1].", ["It opens."], audit=tmp_path / "audit.jsonl")
    return tmp_path / "audit.jsonl"


def test_an_intact_log(cli, log):
    head = json.loads(cli("audit", "verify", log, "--json").out)["head"]
    assert cli("audit", "verify", log, "--head", head) == (0, f"intact: 2 records, head {head}\n", "")
    assert cli("audit", "verify", log, "--head", "f" * 64).code == 1


def test_an_altered_log(cli, log):
    log.write_text(log.read_text().replace("PASS", "FAIL"))
    assert cli("audit", "verify", log) == (1, f"{log}:1: record 1 was altered: it does not match its hash\n", "")
    assert json.loads(cli("audit", "verify", log, "--json").out)["faults"][0]["kind"] == "altered"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "cannot be read"), (b"a,b\n1,2\n", "not an audit log"), ("{}".encode("utf-16"), "UTF-16")],
)
def test_a_file_that_is_no_log(cli, tmp_path, content, cause):
    if content:
        (tmp_path / "file").write_bytes(content)
    ran = cli("audit", "verify", tmp_path / "file")
    assert (ran.code, ran.err.count("\n")) == (2, 1)
    assert cause in ran.err
