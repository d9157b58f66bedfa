"""Who gets in, which key goes where, and what a request cannot change."""

import itertools

import pytest

from tests.adapters.test_scenarios import GOOD
from tests.gateway.serving import HTTP, ROUTES, body_for, raw_request
from tests.helpers.provider import Raw

OWN, HELD, CLIENTS = "gateway-key", "sk-operators", "sk-clients"


def bearer(key):
    return {"authorization": f"Bearer {key}"}


@pytest.fixture(autouse=True)
def answers(provider):
    provider.says(GOOD)


def test_a_clients_key_goes_upstream_and_little_else_does(serve, provider, heard):
    gateway = serve()
    noise = {"cookie": "a=b", "x-forwarded-host": "localhost:1", "x-portkey-custom-host": "localhost:1"}
    first = gateway.post("/v1/chat/completions?api_base=x&key=y", body_for(), bearer(CLIENTS) | noise)
    gateway.ask("anthropic", {"x-api-key": CLIENTS, "anthropic-version": "2026-10-21"})
    (path, headers), (_, later) = heard
    assert (path, headers["authorization"], later["x-api-key"]) == (
        "/v1/chat/completions",
        f"Bearer {CLIENTS}",
        CLIENTS,
    )
    assert later["anthropic-version"] == "2026-10-21"
    assert not noise.keys() & headers.keys()
    assert ("cookie" in later, later["authorization"]) == (False, f"Bearer {later['x-api-key']}")
    assert not {"set-cookie", "x-draft", "location"} & first.headers.keys()
    assert "evidence" not in provider.requests[0]


def test_a_held_key_needs_the_gateways_own(serve, heard):
    gateway = serve(own_key=OWN, upstream_key=HELD)
    for wrong in ({}, bearer(HELD), bearer(OWN[:-1]), bearer(OWN + "x"), {"x-api-key": "é".encode()}):
        assert gateway.ask(headers=wrong).status_code == 401
        assert {gateway.get(path, wrong).status_code for path in ("/v1/models", "/metrics", "/other")} == {401}
        assert gateway.post("/v1/check", {"answer": GOOD}, wrong).status_code == 401
    assert heard == []
    assert gateway.ask(headers=bearer(OWN) | {"openai-project": "other"}).is_success
    assert gateway.ask("anthropic", {"x-api-key": OWN}).is_success
    assert (heard[0][1]["authorization"], heard[1][1]["x-api-key"]) == (f"Bearer {HELD}", HELD)
    assert OWN not in str(heard)
    assert "openai-project" not in str(heard)
    page = gateway.get("/")
    assert (page.status_code, gateway.get("/healthz").status_code) == (200, 200)
    assert OWN not in page.text
    assert HELD not in page.text


def test_the_gateways_key_can_stand_beside_a_clients_and_never_goes_upstream(serve, heard):
    gateway = serve(own_key=OWN)
    assert gateway.ask(headers=bearer(CLIENTS)).status_code == 401
    assert gateway.ask(headers=bearer(CLIENTS) | {"x-guardrail-key": OWN, "host": "gateway.example"}).is_success
    assert gateway.ask(headers=bearer(OWN)).is_success
    assert [headers.get("authorization") for _, headers in heard] == [f"Bearer {CLIENTS}", None]
    assert OWN not in str(heard)


@pytest.mark.parametrize(("status", "quoted"), [(401, "sk-op***tors"), (403, HELD)])
def test_an_error_does_not_quote_the_held_key(status, quoted, serve, provider):
    provider.says(Raw(status, f'{{"error": {{"message": "Incorrect key {quoted}"}}}}'))
    response = serve(own_key=OWN, upstream_key=HELD).ask(headers=bearer(OWN))
    assert (response.status_code, "sk-op" in response.text) == (status, False)


def test_other_sites_pages_cannot_use_a_gateway_with_no_key(serve, heard):
    gateway = serve()
    foreign = [
        {"host": "rebound.example"},
        {"host": f"127.0.0.1.rebound.example:{gateway.port}"},
        {"host": "[::1"},
        {"origin": "https://site.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ]
    for headers in foreign:
        assert (gateway.ask(headers=headers).status_code, gateway.get("/v1/models", headers).status_code) == (403, 403)
    for kind in ("text/plain", "application/x-www-form-urlencoded", "text/plain; application/json", ""):
        assert gateway.ask(headers={"content-type": kind}).status_code == 415
    preflight = HTTP.options(f"{gateway.url}/check", headers={"origin": "https://site.example"})
    assert not any(name.startswith("access-control") for name in preflight.headers)
    assert heard == []
    for headers in ({"origin": gateway.root}, {"host": "LOCALHOST:1"}, {"host": "[::1]:1"}):
        assert gateway.ask(headers=headers | {"content-type": "application/json; charset=utf-8"}).is_success


def test_routes_that_could_return_unchecked_text_are_refused(serve, heard):
    gateway = serve()
    paths = "completions responses/resp_1 responses/compact chat/completions/c_1 files/f_1/content audio/transcriptions"
    for path, method in itertools.product([*paths.split(), "messages/batches", "realtime"], ("GET", "POST")):
        response = HTTP.request(method, f"{gateway.url}/{path}", json=body_for())
        assert (response.status_code, "unchecked text" in response.json()["error"]["message"]) == (404, True)
    assert gateway.get("/v1/chat/completions").status_code == 404  # it lists stored completions
    for name in (
        "../responses/r_1",
        "%2e%2e%2fresponses%2fr_1",
        "a/../../files",
        "a%3Fb",
        "a%5C..",
        "%252e%252e",
        "a%0A",
    ):
        with gateway.connect(f"GET /v1/models/{name} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()) as connection:
            assert connection.recv(12) == b"HTTP/1.1 404", name
    assert gateway.ask("responses", background=True).status_code == gateway.ask(audio={"voice": "a"}).status_code == 400
    assert heard == []


def test_a_request_changes_neither_policy_nor_upstream(serve, provider, heard):
    gateway = serve()
    for field in ("on_block", "coverage", "severity", "guardrail", "audit", "api_base", "base_url", "extra_body"):
        for response in (gateway.ask(**{field: "x"}), gateway.post("/v1/check", {"answer": GOOD, field: "x"})):
            assert (response.status_code, f"cannot set {field}" in response.text) == (400, True)
    assert heard == []
    with gateway.connect(raw_request(body_for(), "http://localhost:1/v1/chat/completions")) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
    assert heard[0][1]["host"] == provider.root.removeprefix("http://")


@pytest.mark.parametrize("body", ["", "{", "[]", '{"n": NaN}', "[" * 100_000, '{"stream": "no"}', '{"evidence": 5}'])
def test_a_body_that_cannot_be_used_is_a_400_in_the_clients_own_form(body, serve, heard):
    gateway = serve()
    assert gateway.post("/v1/responses", body).json()["error"]["type"] == "invalid_request_error"
    response = gateway.post("/v1/messages", body)
    assert (response.status_code, response.json()["type"], heard) == (400, "error", [])


@pytest.mark.parametrize("api", ROUTES)
def test_no_field_of_the_wrong_type_is_the_gateways_fault(api, serve):
    gateway = serve(upstream=None), serve()
    names = "messages input system instructions tools n text response_format output_config evidence model".split()
    odd = {"role": "user", "type": [], "content": [{"type": "document", "source": 5}, {"type": "text", "text": 5}]}
    for name, value in itertools.product(names, (5, "\ud800", [5], [odd], {"a": [None]})):
        for each in gateway:
            assert each.ask(api, **{name: value}).status_code in (200, 400), (name, value)
