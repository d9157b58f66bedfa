"""Clients and upstreams that differ from OpenAI's: Java, Azure, Gemini, vLLM, and those that are down."""

import json
import shutil
import subprocess
from pathlib import Path

import openai
import pytest

from guardrail import InputError
from guardrail.gateway.upstream import Addressing
from tests.adapters.test_scenarios import GOOD
from tests.gateway.serving import ROUTES, body_for, eventually
from tests.gateway.test_limits import read_to_end
from tests.helpers.callers import EVIDENCE, MESSAGES
from tests.helpers.provider import Raw

KEY = "sk-live-4f9a8b7c6d5e4f3a2b1c"


@pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")
def test_javas_default_client(serve, provider):
    provider.says(GOOD)
    bodies = [json.dumps(body_for(stream=is_stream)) for is_stream in (False, True, False)]
    command = ["java", Path(__file__).with_name("Client.java"), f"{serve().url}/chat/completions", *bodies]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [(line[:3], '"status":"grounded"' in line) for line in lines] == [("200", True)] * 3


@pytest.mark.parametrize("size", [1, 10_000])
@pytest.mark.parametrize("is_chunked", [True, False])
def test_a_request_for_an_upgrade_keeps_its_body(size, is_chunked, serve):
    body = b'{"answer": "Hello!"}'
    framed = (
        b"Transfer-Encoding: chunked\r\n\r\n14\r\n%s\r\n0\r\n\r\n" if is_chunked else b"Content-Length: 20\r\n\r\n%s"
    )
    head = b"POST /v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nUpgrade: h2c\r\n"
    sent = b"".join(head + b"Connection: %s\r\n" % how + framed % body for how in (b"Upgrade", b"Upgrade, close"))
    connection = serve().connect()
    for start in range(0, len(sent), size):
        connection.sendall(sent[start : start + size])
    assert read_to_end(connection).count(b'"status":"neutral"') == 2


def test_an_idle_connection_is_kept_as_long_as_the_operator_says(launch):
    connection = launch("--keep-alive", 1).connect(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert read_to_end(connection).startswith(b"HTTP/1.1 200")


def azure(gateway, **options):
    return openai.AzureOpenAI(azure_endpoint=gateway.root, api_key=KEY, api_version="2024-10-21", **options)


def test_azures_client_reaches_azure(serve, provider, heard):
    provider.says(reworded := "On Mondays you will find the library shut [1].")
    client, extra = azure(serve({"judge_model": "small"}, upstream=f"{provider.root}/openai")), {"evidence": EVIDENCE}
    assert (
        client.chat.completions.create(model="big", messages=MESSAGES, extra_body=extra).choices[0].message.content
        == reworded
    )
    assert client.responses.create(model="big", input="When?", extra_body=extra).output_text == reworded
    client.models.list()
    routes = ["deployments/big/chat/completions", "deployments/small/chat/completions", *["responses"] * 2, "models"]
    assert [path for path, _ in heard] == [f"/openai/{route}?api-version=2024-10-21" for route in routes]
    assert {headers["api-key"] for _, headers in heard} == {KEY}


def test_azures_client_reaches_another_provider(serve, provider, heard):
    provider.says(GOOD)
    client = azure(serve(), azure_deployment="big")
    client.chat.completions.create(model="other", messages=MESSAGES, extra_body={"evidence": EVIDENCE})
    assert (heard[0][0], heard[0][1]["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert provider.requests[0]["model"] == "big"


@pytest.mark.parametrize(("base", "name"), [("", "scripted"), ("/openai/deployments/fixed", "fixed")])
def test_any_client_reaches_azure(base, name, serve, provider, heard):
    provider.says(GOOD)
    gateway = serve(upstream=f"{provider.root}{base}?api-version=1", own_key="own", upstream_key=KEY)
    assert gateway.ask(headers={"authorization": "Bearer own"}).is_success
    path, headers = heard[0]
    assert path == f"/openai/deployments/{name}/chat/completions?api-version=1"
    assert (headers["api-key"], "authorization" in headers) == (KEY, False)
    assert base or gateway.ask(headers={"authorization": "Bearer own"}, model="../files").status_code == 404


def test_one_deployment_cannot_also_be_the_unchecked_model(serve, provider):
    with pytest.raises(InputError, match="one deployment"):
        serve(upstream=f"{provider.root}/openai/deployments/a", unchecked_models=["b"])


def test_geminis_options_and_errors_pass(serve, provider):
    provider.says(Raw(429, '[{"error": {"code": 429, "message": "Quota.", "status": "RESOURCE_EXHAUSTED"}}]'))
    gateway, options = serve(), {"google": {"thinking_config": {"thinking_budget": 0}}}
    response = gateway.ask(extra_body=options)
    assert (response.status_code, response.json()["error"]["message"]) == (429, "Quota.")
    assert provider.requests[0]["extra_body"] == options
    assert gateway.ask(extra_body=options | {"messages": []}).status_code == 400


def test_anthropics_account_headers_pass_and_vllm_gets_a_bearer_key(serve, provider, heard):
    provider.says(GOOD)
    sent = {"x-api-key": KEY, "anthropic-workspace-id": "w", "anthropic-user-profile-id": "p"}
    assert serve().ask("anthropic", sent).is_success
    assert all((sent | {"authorization": f"Bearer {KEY}"}).items() <= headers.items() for _, headers in heard)
    assert Addressing("https://api.anthropic.com/v1").call("/messages", "m", (), sent)[1] == sent


@pytest.mark.parametrize("api", ROUTES)
@pytest.mark.parametrize("reply", [Raw(200, "<html>Down</html>", "text/html"), Raw(200, '{"choices": [{"mess')])
def test_an_unreadable_reply_is_an_outage(api, reply, serve, provider):
    provider.says(reply)
    gateway = serve()
    assert [gateway.ask(api, stream=is_stream).status_code for is_stream in (False, True)] == [502, 502]
    assert eventually(lambda: gateway.metric("verdicts_total", status="provider_error"))
    assert gateway.metric("verdicts_total", status="blocked") == 0


@pytest.mark.parametrize("api", ROUTES)
@pytest.mark.parametrize("is_operators", [True, False])
def test_no_error_relays_a_key(api, is_operators, serve, provider):
    error = {"error": {"message": f"Bad key {KEY[:14]}***.", "code": KEY, "param": f"key={KEY}", "type": KEY}}
    gateway = serve(own_key="own", upstream_key=KEY, unchecked_models=["t"]) if is_operators else serve()
    headers = {"authorization": f"Bearer {'own' if is_operators else KEY}"}
    for reply in (Raw(403, json.dumps(error)), Raw(200, json.dumps(error)), Raw.events({"type": "error", **error})):
        provider.says(reply)
        for fields in ({}, {"stream": True}, {"model": "t"}, {"model": "t", "stream": True}):
            assert KEY[:12] not in gateway.ask(api, headers, **fields).text
