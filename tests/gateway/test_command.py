"""`guardrail serve`, as a process."""

import logging
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.adapters.test_scenarios import BAD, GOOD
from tests.gateway.serving import events_in, eventually


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    from guardrail.cli import _app

    monkeypatch.setattr(_app, "COMMANDS", (*_app.COMMANDS, "serve"))


def is_refused(gateway):
    try:
        gateway.connect().close()
    except ConnectionError:
        return True
    return False


def test_it_answers_from_a_folder_with_no_key(launch, tmp_path):
    (tmp_path / "pool.md").write_text("# Pool\n\nThe pool opens at 7. Towels cost $2.")
    (tmp_path / "plan.png").write_bytes(b"")
    gateway = launch("--evidence", tmp_path)
    reply = gateway.ask(messages=[{"role": "user", "content": "What do towels cost?"}], evidence=None).json()
    assert reply["choices"][0]["message"]["content"] == "“Towels cost $2.” [pool_1]"
    assert "plan.png" in gateway.log


@pytest.mark.parametrize("workers", [1, 2])
def test_metrics_and_audit_add_up_and_sigterm_lets_a_stream_end(workers, launch, provider, cli, tmp_path):
    (tmp_path / "guardrail.toml").write_text('audit = "audit.jsonl"\n')
    gateway = launch("--upstream", provider.root, "--workers", workers, "--config", tmp_path / "guardrail.toml")
    provider._server.socket.listen(64)
    provider.says(lambda body: BAD if body["model"] == "bad" else GOOD)
    with ThreadPoolExecutor(8) as pool:
        [*pool.map(lambda model: gateway.ask(headers={"authorization": "Bearer sk-1"}, model=model), ["bad", "m"] * 20)]
        assert eventually(lambda: gateway.metric("verdicts_total") == 40)
        assert {*pool.map(lambda _: gateway.metric("verdicts_total", status="blocked"), range(16))} == {20}
        has_begun, may_end = threading.Event(), threading.Event()
        provider.says(lambda body: has_begun.set() or (may_end.wait(60) and GOOD))
        running = pool.submit(gateway.ask, stream=True)
        assert has_begun.wait(20)
        gateway.process.terminate()
        assert eventually(lambda: is_refused(gateway))
        may_end.set()
        assert events_in(running.result().text)[-1]["guardrail"]["answer"] == GOOD
    log = gateway.process.communicate(timeout=60)[1]
    assert gateway.process.returncode == 0
    assert ("blocked: " in log, "nicorns" in log, "sk-1" in log) == (True, False, False)
    assert cli("audit", "verify", tmp_path / "audit.jsonl").code == 0


def test_a_crash_is_a_500_and_its_words_are_nowhere(serve, provider, caplog):
    def crash(result):
        raise RuntimeError(result.draft)

    provider.says(BAD)
    with caplog.at_level(logging.DEBUG, "guardrail"):
        response = serve({"on_block": crash}).ask()
    assert (response.status_code, "in crash" in caplog.text) == (500, True)
    assert "nicorns" not in response.text + caplog.text


@pytest.mark.parametrize(
    ("arguments", "environment", "cause"),
    [
        (["--host", "0.0.0.0"], {}, "set GUARDRAIL_KEY"),
        (["--host", "0.0.0.0"], {"GUARDRAIL_KEY": " "}, "set GUARDRAIL_KEY"),
        (["--upstream", "http://localhost:1"], {"GUARDRAIL_UPSTREAM_KEY": "secret"}, "set GUARDRAIL_KEY too"),
        (
            ["--upstream", "http://localhost:1"],
            {"GUARDRAIL_UPSTREAM_KEY": "secret", "GUARDRAIL_KEY": "secret"},
            "differ",
        ),
        ([], {"GUARDRAIL_UPSTREAM_KEY": "secret"}, "add --upstream"),
        ([], {"GUARDRAIL_KEY": "a secret"}, "no spaces"),
        (["--upstream", "localhost:1"], {}, "http or https"),
        (["--upstream", "http://localhost:port"], {}, "http or https"),
        (["--upstream", "http://me:secret@localhost:1"], {}, "no user, password or query"),
        (["--upstream", "http://localhost:1/v1?key=secret"], {}, "no user, password or query"),
        (["--upstream", "http://localhost:1/v1/chat/completions"], {}, "end it at /v1"),
        (["--evidence", "no-such-folder"], {}, "no-such-folder"),
    ],
)
def test_it_does_not_start_in_a_way_that_is_unsafe_or_useless(arguments, environment, cause, cli, running, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it began to listen"))
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    ran = cli("serve", *arguments)
    assert (ran.code, cause in ran.err, "secret" in ran.err) == (2, True, False), ran.err


def test_a_port_in_use_is_named(cli, serve):
    gateway = serve()
    ran = cli("serve", "--port", gateway.port)
    assert (ran.code, f"port {gateway.port}" in ran.err) == (2, True)


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "guardrail.gateway._server")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    ran = cli("serve")
    assert (ran.code, "guardrail-citations[serve]" in ran.err) == (2, True)
