"""Limits, and upstreams and clients that fail."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import anthropic
import openai
import pytest

from guardrail.types.caching import cached_property
from tests.adapters.test_scenarios import BAD, GOOD, MONDAY
from tests.gateway.serving import HTTP, ROUTES, body_for, events_in, eventually, raw_request
from tests.helpers.callers import APIS, _delta
from tests.helpers.provider import Say

# It sends a good sentence and half of another, and then waits to be killed.
DOOMED = """
import json, socket, sys, time
from tests.helpers import wire
from tests.helpers.provider import Say
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
connection = listener.accept()[0]
connection.recv(65536)
connection.sendall(b"HTTP/1.1 200 OK\\r\\nContent-Type: text/event-stream\\r\\nTransfer-Encoding: chunked\\r\\n\\r\\n")
for event in wire.FORMATS[sys.argv[1]][1](Say(sys.argv[2], cut=True), {}):
    data = f"data: {json.dumps(event)}\\n\\n".encode()
    connection.sendall(b"%x\\r\\n%s\\r\\n" % (len(data), data))
time.sleep(60)
"""


def read_to_end(connection):
    connection.settimeout(20)
    received = b""
    with connection, suppress(ConnectionResetError):
        while piece := connection.recv(1 << 20):
            received += piece
    return received


@pytest.mark.parametrize("api", APIS)
def test_an_upstream_killed_mid_stream_is_an_error_and_its_tail_stays_back(api, serve):
    make, resource_of, request, *_ = APIS[api]
    command = [sys.executable, "-c", DOOMED, ROUTES[api][0].rpartition("/")[2], f"{MONDAY} Unicorns are free on"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as upstream:
        gateway, seen = serve(upstream=f"http://127.0.0.1:{int(upstream.stdout.readline())}"), []
        extras = {"model": "m", "stream": True, "extra_body": {"evidence": body_for()["evidence"]}}
        with pytest.raises((openai.APIError, anthropic.APIError), match="broke off its stream"):
            for event in resource_of(make(gateway)).create(**request, **extras):
                seen.append(event)
                if _delta(event):
                    upstream.kill()
    assert ("".join(map(_delta, seen)), "nicorns" in repr(seen)) == (MONDAY, False)
    assert eventually(lambda: gateway.metric("verdicts_total", status="provider_error") == 1)
    response = gateway.ask(api)
    assert (response.status_code, "could not be reached" in response.text) == (502, True)


def test_a_large_body_gets_413_before_it_is_sent(serve, provider):
    gateway = serve(limits={"body_bytes": 1000})
    with gateway.connect(raw_request({}, length=1001)) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    chunked = HTTP.post(
        f"{gateway.url}/check", content=iter([b" " * 600] * 2), headers={"content-type": "application/json"}
    )
    assert (chunked.status_code, "1,000 bytes" in chunked.text) == (413, True)
    assert gateway.post("/v1/check", '{"answer": "Hello!"}'.ljust(1000)).is_success


def test_a_slow_upstream_gets_504_and_is_hung_up_on(serve, silent):
    listener, address = silent
    response = serve(upstream=address, limits={"seconds": 1}).ask()
    assert (response.status_code, response.json()["error"]["code"]) == (504, "timeout")
    assert read_to_end(listener.accept()[0]).startswith(b"POST /v1/chat/completions")


def test_a_stream_that_runs_out_of_time_ends_in_an_error(serve, provider):
    provider.says(Say(MONDAY, endless=True))
    response = serve({"severity": {"uncited-claim": "off"}}, {"seconds": 1.5}).ask(stream=True)
    assert events_in(response.text)[-1]["error"]["code"] == "timeout"
    assert provider.hung_up.wait(10)


def test_one_request_too_many_gets_429_and_a_client_that_leaves_frees_its_place(serve, silent):
    listener, address = silent
    gateway = serve(upstream=address, limits={"requests": 1})
    with gateway.connect(raw_request(body_for())):
        call = listener.accept()[0]
        refused = gateway.ask()
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        assert gateway.get("/healthz").is_success
    read_to_end(call)  # it ends, since the gateway hung up too
    assert eventually(lambda: gateway.metric("requests_total", code="499") == 1)
    assert gateway.post("/v1/check", {"answer": "Hello!"}).is_success


@pytest.mark.parametrize("release", ["sentence", "answer"])
def test_a_client_that_leaves_a_stream_closes_the_upstream(release, serve, provider):
    provider.says(Say(MONDAY, endless=True))
    gateway = serve({"severity": {"uncited-claim": "off"}, "release": release})
    with gateway.stream() as response:
        assert response.status_code == 200
    assert provider.hung_up.wait(10)
    assert eventually(lambda: gateway.metric("requests_total", code="499") == 1)
    assert gateway.metric("verdicts_total") == 0


@pytest.mark.parametrize("sent", [b"", b"POST /v1/check HTTP/1.1\r\nHost: loc", raw_request({}, length=500)])
def test_a_client_that_stalls_while_sending_is_dropped(sent, serve):
    gateway = serve(limits={"client_seconds": 1, "requests": 1})
    assert read_to_end(gateway.connect(sent)) == b""
    assert eventually(lambda: gateway.post("/v1/check", {"answer": "Hello!"}).is_success)


def test_endless_headers_are_cut_off(serve):
    head = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nX-Long: " + b"a" * 70_000
    assert read_to_end(serve().connect(head)) == b""


def test_a_client_that_stops_reading_holds_up_no_other_and_is_dropped(serve, silent):
    listener, address = silent
    gateway = serve({"on_block": "monitor"}, {"client_seconds": 1}, upstream=address)
    event = b'data: {"choices": [], "padding": "%s"}\n\n' % (b"x" * 100_000)
    with gateway.connect(raw_request(body_for(stream=True)), buffer=4096), listener.accept()[0] as call:
        call.settimeout(20)
        call.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
        with pytest.raises(ConnectionError):  # the gateway does not buffer 100 MB for it
            for count in range(1000):
                call.sendall(event)
                assert count % 20 or gateway.get("/healthz").is_success
        assert eventually(lambda: gateway.metric("requests_total", code="499") == 1)


def test_a_slow_answer_is_not_a_stalled_client_and_a_held_stream_has_a_heartbeat(serve, provider, monkeypatch):
    monkeypatch.setattr("guardrail.gateway.request._HEARTBEAT_SECONDS", 0.1)
    provider.says(Say(MONDAY, endless=True))
    gateway = serve({"release": "answer", "severity": {"uncited-claim": "off"}}, {"client_seconds": 1})
    with gateway.stream() as response:
        lines = filter(None, response.iter_lines())
        assert [next(lines) for _ in range(15)] == [":"] * 15


def test_concurrent_streams_keep_their_own_text(serve, provider):
    everyone = threading.Barrier(20, timeout=30)
    provider._server.socket.listen(64)

    def own_answer(body):
        everyone.wait()
        return f"Locker {body['model']} is free [1]. {GOOD}"

    provider.says(own_answer)
    gateway = serve()

    def text_of(number):
        evidence = {**body_for()["evidence"], "1": f"Locker {number} is free. {MONDAY}"}
        events = events_in(gateway.ask(stream=True, model=str(number), evidence=evidence).text)
        return "".join(event["choices"][0]["delta"].get("content", "") for event in events)

    with ThreadPoolExecutor(20) as pool:
        assert [*pool.map(text_of, range(100, 120))] == [f"Locker {n} is free [1]. {GOOD}" for n in range(100, 120)]


LARGE = {**body_for()["evidence"], "3": "Nothing to see. " * 7_000}


@pytest.mark.parametrize("path", ["whole", "stream", "check"])
@pytest.mark.parametrize("evidence", [LARGE, body_for()["evidence"]], ids=["large", "small"])
def test_a_long_check_holds_up_neither_others_nor_its_own_504(path, evidence, serve, provider):
    has_begun, may_end = threading.Event(), threading.Event()

    class Slow:
        rule = "slow"

        def check_claim(self, claim, context):
            has_begun.set()
            may_end.wait(60)
            return ()

    provider.says(GOOD)
    gateway = serve({"validators": [Slow()]}, {"seconds": 3})
    with ThreadPoolExecutor(1) as pool:
        if path == "check":
            asked = pool.submit(gateway.post, "/v1/check", {"answer": GOOD, "evidence": evidence})
        else:
            asked = pool.submit(gateway.ask, evidence=evidence, stream=path == "stream")
        try:
            assert has_begun.wait(20) and gateway.get("/healthz").is_success
            assert ('"code":"timeout"' in asked.result().text, MONDAY in asked.result().text) == (True, False)
        finally:
            may_end.set()


def test_one_requests_cached_property_does_not_wait_for_anothers():
    both = threading.Barrier(2, timeout=20)

    def quotes(_):
        return both.wait()

    lazy = type("Lazy", (), {"quotes": cached_property(quotes)})
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(lambda _: lazy().quotes, "ab")) == [0, 1]


def test_many_slow_checks_leave_a_thread_for_a_quick_one(serve):
    begun, may_end = threading.Semaphore(0), threading.Event()

    class Slow:
        rule = "slow"

        def check_claim(self, claim, context):
            if context.question:
                begun.release()
                may_end.wait(60)
            return ()

    gateway, body = serve({"validators": [Slow()]}), {"answer": MONDAY, "evidence": body_for()["evidence"]}
    with ThreadPoolExecutor(40) as pool:
        asked = [pool.submit(gateway.post, "/v1/check", body | {"question": "Slow?"}) for _ in range(40)]
        try:
            assert all(begun.acquire(timeout=20) for _ in asked) and gateway.post("/v1/check", body).is_success
        finally:
            may_end.set()


def test_a_client_that_leaves_during_a_check_is_still_in_the_audit_log(serve, provider, monkeypatch):
    monkeypatch.setattr("guardrail.gateway.pacing._GRACE_SECONDS", 20)
    has_begun, has_left, records = threading.Event(), threading.Event(), []

    class Slow:
        rule = "slow"

        def check_claim(self, claim, context):
            if "More" in claim.text:
                has_begun.set()
                has_left.wait(20)
            return ()

    provider.says(Say(MONDAY, endless=True))
    gateway = serve({"validators": [Slow()], "audit": records.append, "support": "off"})
    with gateway.stream():
        assert has_begun.wait(20)
    gateway.get("/healthz")
    has_left.set()
    assert eventually(lambda: records and gateway.metric("requests_total", code="499") == 1)


@pytest.mark.parametrize("api", ROUTES)
def test_a_large_request_gets_the_verdicts_of_a_small_one(api, serve, provider):
    gateway = serve({"on_block": "strip"})
    provider.says(f"{MONDAY} {BAD} Entry is free on Fridays [2].")
    for is_stream in (False, True):
        response = gateway.ask(api, evidence=LARGE, stream=is_stream)
        left = json.dumps(f"{MONDAY} […] Entry is free on Fridays [2].")
        assert f'"status":"trimmed","is_grounded":true,"checked_by":"judge","answer":{left}' in response.text


def test_a_client_that_leaves_a_large_stream_closes_the_upstream(serve, provider):
    provider.says(Say(MONDAY, endless=True))
    gateway = serve({"severity": {"uncited-claim": "off"}})
    with gateway.stream(evidence=LARGE) as response:
        assert any(MONDAY in line for line in response.iter_lines())
    assert provider.hung_up.wait(10)
    assert eventually(lambda: gateway.metric("requests_total", code="499") == 1)
