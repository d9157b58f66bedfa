"""The official clients, changed only in their base URL, get the verdicts that the wrappers give."""

import json
import os
import subprocess
from pathlib import Path

import anthropic
import openai
import pytest

from guardrail.io.resources import schema_validator
from tests.adapters.test_scenarios import BAD, GOOD, MONDAY, SCENARIOS
from tests.gateway.serving import ROUTES, body_for, events_in
from tests.helpers.callers import APIS, EVIDENCE, MESSAGES, _delta, anthropic_client, call, openai_client
from tests.helpers.provider import Raw, Say

HOWS = ("create", "stream", "helper")
STATUS_ERRORS = (openai.APIStatusError, anthropic.APIStatusError)


def verdict_in(dumped):
    return dumped.get("guardrail") or (dumped.get("response") or {}).get("guardrail")


def through(gateway, api, how, **extra):
    """The text, the verdict, and all that the client was handed."""
    make, resource_of, request, text_of, final = APIS[api]
    resource = resource_of(make(gateway).with_options(max_retries=0))
    request = {"model": "scripted", "extra_body": {"evidence": EVIDENCE}, **request, **extra}
    if api == "chat" and how != "create":
        request["stream_options"] = {"include_usage": True}
    if how == "create":
        objects = [resource.create(**request)]
        text = text_of(objects[0])
    elif how == "stream":
        objects = list(resource.create(stream=True, **request))
        text = "".join(map(_delta, objects))
    else:
        with resource.stream(**request) as stream:
            objects = [getattr(event, "chunk", event) for event in stream]
            try:
                objects.append(getattr(stream, final)())
            except openai.ContentFilterFinishReasonError as filtered:  # as for the provider's own filter
                objects.append(filtered.completion)
        text = text_of(objects[-1])
    dumps = [each.model_dump(mode="json", warnings=False) for each in objects]
    return text, next(filter(None, map(verdict_in, dumps))), json.dumps(dumps)


def assert_as_wrapped(name, api, how, text, verdict, everything, provider):
    script, options, status, whole, streamed = SCENARIOS[name]
    expected = streamed if streamed and how != "create" else whole
    assert (verdict["status"], text, verdict["answer"]) == (status, expected, expected)
    assert "nicorns" not in everything
    sent, provider.requests[:] = [*provider.requests], []
    wrapped = call(f"{api}-{how}-sync", provider.says(*script), conversation=True, tool_evidence=True, **options)
    assert verdict == wrapped.result.to_dict()
    assert [body | {"stream": 0} for body in sent] == [body | {"stream": 0} for body in provider.requests]
    provider.requests.clear()


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(name, serve, provider):
    script, options, *_ = SCENARIOS[name]
    gateway = serve(options)
    for api in APIS:
        for how in HOWS:
            provider.says(*script)
            assert_as_wrapped(name, api, how, *through(gateway, api, how), provider)


@pytest.fixture(scope="module")
def node():
    script = Path(__file__).with_name("client.cjs")
    environment = os.environ | {"NODE_PATH": os.environ["NODE_MODULES"]}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["node", script], env=environment, text=True, **pipes) as process:

        def ask(gateway, api, how, **fields):
            order = {"baseURL": gateway.url, "api": api, "how": how, "body": body_for(api, **fields)}
            print(json.dumps(order), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


@pytest.mark.node
@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario_in_node(name, node, serve, provider):
    script, options, *_ = SCENARIOS[name]
    gateway = serve(options)
    for api in ("chat", "responses"):
        for how in HOWS:
            provider.says(*script)
            seen = node(gateway, api, how)
            verdict = next(filter(None, map(verdict_in, seen["objects"])))
            assert_as_wrapped(name, api, how, seen["text"], verdict, json.dumps(seen), provider)


@pytest.mark.node
@pytest.mark.parametrize("api", ["chat", "responses"])
def test_errors_and_tool_calls_in_node(api, node, serve, provider, heard):
    provider.says(Raw(429, '{"error": {"message": "Slow down.", "code": "rate_limit_exceeded"}}'))
    seen = node(serve(), api, "stream")
    assert seen == {"thrown": "RateLimitError", "status": 429, "code": "rate_limit_exceeded", "retryAfter": "7"}
    provider.says(BAD)
    assert node(serve({"on_block": "raise"}), api, "stream")["code"] == "blocked"
    provider.says(Say(tool=("search", {"q": "hours"})))
    assert json.dumps('{"q": "hours"}') in json.dumps(
        node(serve(), api, "helper", tools=[tool_for(api)])["objects"][-1]
    )


def tool_for(api):
    function = {"name": "search", "parameters": {"type": "object", "properties": {}}}
    tools = {"responses": {"type": "function", **function}, "anthropic": {"name": "search", "input_schema": {}}}
    return tools.get(api, {"type": "function", "function": function})


@pytest.mark.parametrize("api", APIS)
def test_tool_calls_and_usage_arrive(api, serve, provider):
    provider.says(Say(MONDAY, tool=("search", {"q": "zz"})))
    gateway = serve()
    for how in HOWS:
        text, verdict, everything = through(gateway, api, how, tools=[tool_for(api)])
        assert (text, verdict["status"]) == (MONDAY, "grounded")
        assert "search" in everything
        assert 'tokens": 7' in everything
        schema_validator("result").validate(verdict)


def test_a_tools_result_is_evidence(serve, provider):
    provider.says(Say(tool=("search", {})), "Lockers cost $2 [1].", "Lockers cost $9 [1].")
    create, request = openai_client(serve()).chat.completions.create, {"model": "m", "tools": [tool_for("chat")]}
    asked = create(messages=MESSAGES, **request).choices[0].message
    messages = [*MESSAGES, asked, {"role": "tool", "tool_call_id": "call_1", "content": "Lockers cost $2."}]
    assert [create(messages=messages, **request).guardrail["status"] for _ in "ab"] == ["grounded", "blocked"]


def test_each_choice_has_its_own_verdict(serve, provider):
    provider.says(Say([GOOD, BAD]))
    gateway = serve()
    whole = gateway.ask(n=2)
    assert [choice["guardrail"]["status"] for choice in whole.json()["choices"]] == ["grounded", "blocked"]
    assert whole.headers["x-guardrail-status"] == "grounded, blocked"
    closing = [event for event in events_in(gateway.ask(n=2, stream=True).text) if "guardrail" in event]
    assert [(e["choices"][0]["index"], e["guardrail"]["status"]) for e in closing] == [(0, "grounded"), (1, "blocked")]


@pytest.mark.parametrize("api", APIS)
def test_monitor_sends_the_reply_as_it_was_with_the_verdict(api, serve, provider):
    provider.says(BAD)
    gateway = serve({"on_block": "monitor"})
    for how in HOWS:
        text, verdict, everything = through(gateway, api, how)
        assert (text, verdict["status"], 'tokens": 7' in everything) == (BAD, "blocked", True)


@pytest.mark.parametrize("api", APIS)
def test_raise_is_an_error_with_the_verdict(api, serve, provider):
    provider.says(BAD)
    gateway = serve({"on_block": "raise"})
    for how in HOWS:
        with pytest.raises((openai.APIError, anthropic.APIError), match="the answer was blocked"):
            through(gateway, api, how)
    whole, streamed = gateway.ask(api), gateway.ask(api, stream=True)
    assert whole.status_code == 422
    assert whole.json()["guardrail"]["status"] == events_in(streamed.text)[-1]["guardrail"]["status"] == "blocked"
    assert "nicorns" not in whole.text + streamed.text


@pytest.mark.parametrize("api", APIS)
def test_an_upstreams_error_is_the_one_that_the_client_would_have_had(api, serve, provider, heard):
    error = {"type": "some_error", "message": "Not now."}
    body = {"type": "error", "error": error} if api == "anthropic" else {"error": {**error, "param": "n", "code": "c"}}
    gateway = serve()
    for status in (400, 401, 404, 429, 500, 529):
        provider.says(Raw(status, json.dumps(body)))
        seen = []
        for target, how in ((provider, "create"), (gateway, "create"), (gateway, "stream")):
            with pytest.raises(STATUS_ERRORS) as caught:
                through(target, api, how)
            response = caught.value.response
            seen.append(
                (caught.type, response.json(), response.headers["retry-after"], response.headers["x-request-id"])
            )
        assert seen[0] == seen[1] == seen[2]
    assert len(provider.requests) == 18  # the gateway retried none


@pytest.mark.parametrize(
    ("reply", "status", "message"),
    [
        (Raw(400, json.dumps({"error": {"message": "Bad JSON.", "failed_generation": BAD}})), 400, "Bad JSON."),
        (Raw(404, '{"object": "error", "message": "No such model."}'), 404, "No such model."),
        (Raw(404, '{"detail": "Not Found"}'), 404, "Not Found"),
        (Raw(422, json.dumps({"detail": [{"input": BAD}]})), 422, "the upstream answered 422"),
        (Raw(503, f"<html>{BAD}</html>", "text/html"), 503, "the upstream answered 503"),
        (Raw(307, ""), 502, "redirects are not followed"),
        (Raw(200, '{"error": {"message": "Overloaded."}}'), 502, "Overloaded."),
    ],
)
def test_other_servers_errors_keep_their_message_and_no_draft(reply, status, message, serve, provider, heard):
    provider.says(reply)
    response = serve().ask()
    assert (response.status_code, len(heard)) == (status, 1)
    assert message in response.json()["error"]["message"]
    assert "nicorns" not in f"{response.text} {response.headers}"


def test_an_error_that_quotes_a_repair_does_not_leak_its_draft(serve, provider):
    provider.says(BAD, lambda body: Raw(400, json.dumps({"error": {"message": f"Too long: {body['messages']}"}})))
    response = serve({"repairs": 1}).ask()
    assert (response.status_code, "nicorns" in response.text) == (400, False)


@pytest.mark.parametrize("api", APIS)
def test_an_unreadable_reply_is_an_error(api, serve, provider):
    gateway = serve()
    for reply in (Raw(200, f"<html>{BAD}</html>", "text/html"), Raw(200, json.dumps([BAD]))):
        provider.says(reply)
        for how in HOWS:
            with pytest.raises(STATUS_ERRORS) as caught:
                through(gateway, api, how)
            assert (caught.value.status_code, "nicorns" in caught.value.response.text) == (502, False)


def test_the_operator_names_the_fields_of_structured_output(serve, provider):
    wanted = {"response_format": {"type": "json_object"}}
    assert serve().ask(**wanted).status_code == 400
    assert "--prose-field" in serve().ask(prose_fields=["other"], **wanted).text
    provider.says(json.dumps({"answer": GOOD}), json.dumps({"answer": BAD}), GOOD)
    gateway = serve(prose_fields=["answer"])
    replies = [gateway.ask(**wanted), gateway.ask(**wanted), gateway.ask()]
    assert [reply.headers["x-guardrail-status"] for reply in replies] == ["grounded", "blocked", "grounded"]


def test_routes_with_no_generated_text_pass(serve, provider, heard):
    gateway = serve()
    assert [model.id for model in openai_client(gateway).models.list()] == ["scripted"]
    anthropic_client(gateway).models.list(limit=2)
    openai_client(gateway).models.retrieve("org/model-1.5:q4")
    provider.says(Raw(200, '{"data": [{"embedding": [0.5]}]}'), Raw(200, '{"input_tokens": 9}'))
    assert openai_client(gateway).embeddings.create(model="m", input="a").data[0].embedding == [0.5]
    assert anthropic_client(gateway).messages.count_tokens(model="m", messages=MESSAGES).input_tokens == 9
    paths = ["models", "models?limit=2", "models/org/model-1.5:q4", "embeddings", "messages/count_tokens"]
    assert [path for path, _ in heard] == [f"/v1/{path}" for path in paths]


@pytest.mark.parametrize("api", ROUTES)
@pytest.mark.parametrize("on_block", ["refuse", "monitor"])
def test_with_no_upstream_the_evidence_is_quoted(api, on_block, serve):
    gateway = serve({"on_block": on_block}, upstream=None)
    [model] = APIS[api][0](gateway).models.list()
    asked = [{"role": "user", "content": "What do lockers cost?"}]
    for how in HOWS:
        text, verdict, everything = through(gateway, api, how, **{"input" if api == "responses" else "messages": asked})
        assert (text, verdict["status"], model.id in everything) == ("“Lockers cost $2.” [2]", "grounded", True)
    assert gateway.ask(api, evidence=None).headers["x-guardrail-status"] == "refused"
