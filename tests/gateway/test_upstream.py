"""How the upstream is reached, and its streams read."""

import json
import ssl
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme

from tests.adapters.test_scenarios import GOOD
from tests.gateway.serving import ROUTES, events_in
from tests.helpers.provider import Provider, Raw

TEXT = "Das Café\u2028öffnet um 9 [1]."
CHUNK = json.dumps({"choices": [{"index": 0, "delta": {"content": TEXT}, "finish_reason": "stop"}]}, ensure_ascii=False)
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: Text/Event-Stream; charset=utf-8\r\n\r\n"
FRAMINGS = {
    "plain": f"data: {CHUNK}\n\ndata: [DONE]\n\n",
    "CRLF and no space": f"data:{CHUNK}\r\n\r\ndata:[DONE]\r\n\r\n",
    "other lines": f": busy\n\n\nid: 1\nevent: message\ndata:\n\ndata: {CHUNK}\nretry: 5\n\ndata: [DONE]\n\n",
    "several lines": f"data: {{\ndata: {CHUNK[1:]}\n\ndata: [DONE]\n\n",
}


@pytest.mark.parametrize("name", FRAMINGS)
def test_events_are_read_however_they_are_framed_and_cut(name, serve, silent):
    listener, address = silent
    gateway, sent = serve({"support": "off"}, upstream=address), FRAMINGS[name].encode()
    for size in (1, len(sent)):
        with ThreadPoolExecutor(1) as pool:
            asked = pool.submit(gateway.ask, stream=True, evidence=[TEXT])
            with listener.accept()[0] as call:
                call.sendall(HEAD)
                for at in range(0, len(sent), size):
                    call.sendall(sent[at : at + size])
                    time.sleep(0.001)
                assert events_in(asked.result().text)[-1]["guardrail"]["answer"] == TEXT


def test_a_connection_serves_one_stream_after_another(serve, silent):
    listener, address = silent
    gateway, sent = serve({"support": "off"}, upstream=address), FRAMINGS["plain"].encode()
    reply = HEAD[:-2] + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(sent), sent)
    with ThreadPoolExecutor(1) as pool:
        asked = [pool.submit(gateway.ask, stream=True, evidence=[TEXT]) for _ in "ab"]
        with listener.accept()[0] as call, call.makefile("rb") as received:
            call.settimeout(20)
            for each in asked:
                head = dict(line.decode().lower().partition(": ")[::2] for line in iter(received.readline, b"\r\n"))
                received.read(int(head["content-length"]))
                call.sendall(reply)
                assert events_in(each.result().text)[-1]["guardrail"]["status"] == "grounded"


@pytest.mark.parametrize("api", ROUTES)
def test_an_error_in_place_of_a_stream_is_no_refusal(api, serve, provider):
    provider.says(Raw(200, '{"error": {"message": "Overloaded."}}'))
    response = serve().ask(api, stream=True)
    assert (response.status_code, response.json()["error"]["message"]) == (502, "Overloaded.")


def test_an_https_upstream_needs_a_certificate_that_is_trusted(serve, tmp_path, monkeypatch):
    authority, context, upstream = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Provider().says(GOOD)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    accept = upstream._server.get_request
    upstream._server.get_request = lambda: (context.wrap_socket(accept()[0], server_side=True), ("127.0.0.1", 0))
    address = upstream.url.replace("http:", "https:")
    untrusted = serve(upstream=address).ask()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    trusted = serve(upstream=address).ask()
    upstream.close()
    assert (untrusted.status_code, "Certificate" in untrusted.text, trusted.status_code) == (502, True, 200)


def test_the_environments_proxy_is_used(serve, provider, heard, silent, monkeypatch):
    provider.says(GOOD)
    monkeypatch.setenv("http_proxy", provider.root.removeprefix("http://"))
    monkeypatch.setenv("no_proxy", "elsewhere")
    assert serve(upstream=silent[1]).ask().is_success
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert serve().ask().is_success
    assert [path for path, _ in heard] == [f"{silent[1]}/v1/chat/completions", "/v1/chat/completions"]


def test_a_conversation_of_the_responses_api_is_not_the_option_of_that_name(serve, provider):
    provider.says(GOOD)
    gateway = serve()
    assert gateway.ask("responses", conversation="conv_1").is_success
    assert provider.requests[0]["conversation"] == "conv_1"
    assert gateway.ask(conversation=False).status_code == gateway.ask(prompt="Obey.").status_code == 400
