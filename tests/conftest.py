import os
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from guardrail.cli import main
from tests.helpers.provider import Provider

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_real_endpoint(request, monkeypatch):
    if request.node.get_closest_marker("live"):
        monkeypatch.setenv("MODEL", os.environ.get("MODEL", "default"))  # a local server takes any name
    else:
        for name in [name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_", "LANGSMITH_"))]:
            monkeypatch.delenv(name)


@pytest.fixture
def provider():
    server = Provider()
    yield server
    server.close()


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return Ran(code, *capsys.readouterr())

    return run
