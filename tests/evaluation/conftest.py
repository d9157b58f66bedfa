import json

import pytest

from guardrail.io.resources import schema_validator


@pytest.fixture
def suite(tmp_path):
    def write(*rows, name="suite.jsonl"):
        path = tmp_path / name
        path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        return path

    return write


@pytest.fixture
def config(tmp_path):
    def write(text, name="guardrail.toml"):
        (path := tmp_path / name).write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def report(cli):
    """The JSON report, which must fit its schema and agree with the exit code."""

    def run(*arguments):
        ran = cli("eval", *arguments, "--json")
        assert ran.code in (0, 1), ran.err
        loaded = json.loads(ran.out)
        schema_validator("eval-report").validate(loaded)
        assert loaded["passed"] == (ran.code == 0)
        return loaded

    return run
