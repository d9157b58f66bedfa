"""`guardrail serve`, as a process."""

import json
import logging
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.adapters.test_scenarios import BAD, GOOD, MONDAY
from tests.gateway.serving import body_for, events_in, eventually, raw_request
from tests.loading.test_documents import FILES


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


def test_a_model_answers_from_a_pdf_and_its_source_names_the_page(launch, provider):
    provider.says("A towel costs $3 [handbook_p2_1].", "A towel costs $4 [handbook_p2_1].")
    gateway = launch("--evidence", FILES / "handbook.pdf", "--upstream", provider.url)
    asked = {"messages": [{"role": "user", "content": "What does a towel cost?"}], "evidence": None}
    right, wrong = (gateway.ask(**asked).json()["guardrail"] for _ in "ab")
    assert (right["sources"][0]["title"], wrong["status"]) == ("handbook.pdf, page 2", "blocked")
    assert "A towel costs $3." in json.dumps(provider.requests[0])


def test_metrics_and_the_audit_log_add_up_over_workers(launch, provider, cli, tmp_path):
    (tmp_path / "guardrail.toml").write_text('audit = "audit.jsonl"\n')
    gateway = launch(
        "--upstream", provider.root, "--workers", 2, "--max-requests", 1, "--config", tmp_path / "guardrail.toml"
    )
    arrived, may_answer = threading.Semaphore(0), threading.Event()
    provider.says(
        lambda body: arrived.release() or (may_answer.wait(120) and {"bad": BAD, "good": GOOD}[body["model"]])
    )

    def ask(model):
        # A worker takes one request at a time, so two that wait together are in two workers.
        while gateway.ask(headers={"authorization": "Bearer sk-1"}, model=model).status_code == 429:
            time.sleep(0.05)

    with ThreadPoolExecutor(2) as pool:
        asked = pool.map(ask, ["bad", "good"])
        are_both_waiting = arrived.acquire(timeout=60) and arrived.acquire(timeout=60)
        may_answer.set()
        assert are_both_waiting and len([*asked]) == 2
    assert eventually(lambda: gateway.metric("verdicts_total") == 2)
    assert gateway.metric("added_seconds_count") == 2
    assert (
        gateway.metric("verdicts_total", status="blocked") == gateway.metric("rules_total", rule="uncited-claim") == 1
    )
    gateway.close()
    assert ("blocked: " in gateway.log, "nicorns" in gateway.log, "sk-1" in gateway.log) == (True, False, False)
    assert cli("audit", "verify", tmp_path / "audit.jsonl").code == 0
    assert (tmp_path / "audit.jsonl").read_text().count('"grounded"') >= 1


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_lets_a_running_stream_end_and_takes_no_new_request(workers, launch, silent):
    listener, address = silent
    gateway = launch("--upstream", address, "--workers", workers)
    listener.settimeout(60)

    def chunk(text, finish_reason=None):
        choice = {"index": 0, "delta": {"content": text}, "finish_reason": finish_reason}
        return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()

    client = gateway.connect(raw_request(body_for(stream=True)))
    with client, client.makefile() as lines, listener.accept()[0] as call:
        call.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n" + chunk(f"{GOOD} Lockers"))
        assert any(MONDAY in line for line in lines)
        gateway.process.terminate()
        assert eventually(lambda: is_refused(gateway))
        call.sendall(chunk(" cost $2 [2].", "stop") + b"data: [DONE]\n\n")
        rest = lines.read()
    assert events_in(rest)[-1]["guardrail"]["answer"] == f"{GOOD} Lockers cost $2 [2]."
    gateway.process.communicate(timeout=60)
    assert gateway.process.returncode == 0


def test_repairs_hold_a_stream_unless_the_config_says_otherwise(launch, provider, tmp_path):
    (config := tmp_path / "guardrail.toml").write_text("repairs = 1\n")
    provider.says(BAD, GOOD)
    response = launch("--upstream", provider.url, "--config", config).ask(stream=True)
    assert events_in(response.text)[-1]["guardrail"]["answer"] == GOOD


@pytest.mark.parametrize("workers", [1, 2])
def test_an_audit_log_that_cannot_be_written_stops_the_start(workers, cli, tmp_path):
    (config := tmp_path / "guardrail.toml").write_text('audit = "no-folder/audit.jsonl"\n')
    ran = cli("serve", "--port", 0, "--workers", workers, "--config", config)
    assert (ran.code, "audit.jsonl cannot be written" in ran.err, "listening" in ran.err) == (2, True, False)


def test_an_audit_log_that_breaks_later_releases_nothing_and_only_the_log_names_it(serve, provider, tmp_path, caplog):
    provider.says(GOOD)
    response = serve({"audit": tmp_path / "gone" / "audit.jsonl"}).ask()
    assert (response.status_code, MONDAY in response.text, "audit.jsonl" in response.text) == (500, False, False)
    assert "audit.jsonl cannot be written" in caplog.text


def test_evidence_with_no_passages_stops_the_start(cli, tmp_path):
    (empty := tmp_path / "passages.json").write_text("[]")
    ran = cli("serve", "--port", 0, "--evidence", empty)
    assert (ran.code, "it has no passages" in ran.err) == (2, True)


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
        (["--upstream", "http://localhost\\v1"], {}, "http or https"),
        (["--upstream", "http://local host/v1"], {}, "http or https"),
        (["--upstream", "localhost:1"], {}, "http or https"),
        (["--upstream", "http://localhost:port"], {}, "http or https"),
        (["--upstream", "http://me:secret@localhost:1"], {}, "no user, password or query"),
        (["--upstream", "http://localhost:1/v1?key=secret"], {}, "no user, password or query"),
        (["--upstream", "http://localhost:1/v1/chat/completions"], {}, "end it at /v1"),
        (["--upstream", "http://localhost:8400/v1"], {}, "the gateway's own address"),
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
    monkeypatch.delitem(sys.modules, "guardrail.gateway.server")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    ran = cli("serve")
    assert (ran.code, "guardrail-citations[serve]" in ran.err) == (2, True)
