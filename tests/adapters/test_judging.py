"""The wrapped model as the judge, through every adapter and the gateway, whole and streamed."""

import asyncio
import json

import openai
import pytest
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableLambda

import guardrail
from guardrail import REFUSAL, Guard, ProviderError, result_of
from guardrail.gateway.setup import GatewaySetup
from guardrail.langchain import GuardrailMiddleware
from tests.gateway.serving import InThread
from tests.helpers import judges
from tests.helpers.callers import (
    APIS,
    CLIENT_MODES,
    EVIDENCE,
    MESSAGES,
    MODES,
    QUESTION,
    Seen,
    anthropic_client,
    call,
    chat_model,
    is_stream,
    openai_client,
)
from tests.helpers.laws import NOTICE
from tests.helpers.provider import Raw, Say

TRUE = "You cannot visit the library on Mondays [1]."
FALSE = "The library is open on Mondays [1]."
GATEWAY_MODES = [f"gateway-{how}-{api}" for api in APIS for how in ("create", "stream")]
EVERYWHERE = [*MODES, "agent-invoke-sync", "agent-invoke-async", *GATEWAY_MODES]
REFUSED = Raw(400, '{"error": {"message": "Unicorns: unknown parameter"}}')
UNCONFIRMED = "I could not confirm my reply, so I cannot show it."


def through(mode, provider, **options):
    family, how, variant = mode.split("-")
    if family == "agent":
        return through_agent(provider, variant == "async", options)
    if family == "gateway":
        return through_gateway(provider, variant, how == "stream", options)
    return call(mode, provider, **({"support": "judge"} if family == "function" else {}), **options)


def after_tool(result):
    called = {"id": "c", "type": "function", "function": {"name": "hours", "arguments": '{"of": "library"}'}}
    return [
        *MESSAGES,
        {"role": "assistant", "content": None, "tool_calls": [called]},
        {"role": "tool", "tool_call_id": "c", "content": result},
    ]


def through_agent(provider, is_async, options):
    agent = create_agent(chat_model(provider), middleware=[GuardrailMiddleware(refusal="No.", **options)])
    given = {"messages": after_tool(json.dumps([{"id": name, "text": text} for name, text in EVIDENCE.items()]))}
    message = (asyncio.run(agent.ainvoke(given)) if is_async else agent.invoke(given))["messages"][-1]
    return Seen(message.text.replace("No.", REFUSAL), result_of(message), [message])


class Gated(Seen):
    @property
    def everything(self):
        return self.objects[0]


def through_gateway(provider, api, streams, options):
    gateway = InThread(GatewaySetup(guard=Guard(**options), upstream=provider.url))
    try:
        body = gateway.ask(api, stream=streams, evidence=EVIDENCE).text
    finally:
        gateway.close()
    replies = [line.removeprefix("data: ") for line in body.splitlines() if '"checked_by"' in line or '"error"' in line]
    reply = json.loads(replies[-1])
    if reply.get("error"):
        raise ProviderError(guardrail.Result("blocked", "", "", provider_error=body, refusal_reason=body))
    verdict = reply.get("guardrail") or reply["response"]["guardrail"]
    result = result_of(type("Message", (), {"response_metadata": {"guardrail": verdict}}))
    return Gated(result.answer, result, [body])


def errors(seen):
    return [finding.rule for finding in seen.result.findings if finding.severity == "error"]


@pytest.mark.parametrize("mode", EVERYWHERE)
def test_a_false_cited_claim_is_stopped_and_a_paraphrase_released(mode, provider):
    provider.says(FALSE, TRUE).judges(judges.faulting("is open"))
    stopped, released = through(mode, provider), through(mode, provider)
    assert (stopped.text, errors(stopped), stopped.result.checked_by) == (REFUSAL, ["unsupported-claim"], "judge")
    assert (released.text, released.result.citations[0].quote) == (TRUE, EVIDENCE["1"])
    assert "is open on" not in stopped.everything and "backed" not in released.everything
    assert (len(provider.requests), len(provider.judge_requests)) == (2, 2)


@pytest.mark.parametrize("mode", EVERYWHERE)
@pytest.mark.parametrize("judge", [judges.backing_all_with(1, 2, 3), judges.backing_all_with()], ids=["lines", "none"])
def test_a_judge_that_agrees_to_everything_does_not_open_the_gate(mode, judge, provider):
    for draft, rule in [
        ("Unicorns are welcome [7].", "unknown-id"),
        ('The sign says "unicorns are welcome here" [1].', "quote-not-found"),
        (f'The sign says "unicorns are welcome here". {TRUE}', "quote-not-found"),
        ("Book at https://unicorns.example/book [1].", "unknown-link"),
        ("Lockers cost $9 [2].", "number-not-found"),
        (f"Unicorns graze outside. {TRUE}", "uncited-claim"),
        (f"You also get a unicorn ride. {TRUE}", "uncited-claim"),
    ]:
        seen = through(mode, provider.says(draft).judges(judge))
        assert (seen.text, errors(seen)[0]) == (REFUSAL, rule)


@pytest.mark.parametrize("mode", EVERYWHERE)
def test_an_unusable_verdict_is_asked_for_once_more_and_then_blocks(mode, provider):
    for reply in [
        "It looks fine to me.",
        Say(""),
        Say('{"faults": [], "backed": [{"n": 1, "by"', finish="length"),
        {"faults": [], "backed": []},
        {"faults": [], "backed": [{"n": 1, "by": [99]}]},
    ]:
        provider.judge_requests.clear()
        seen = through(mode, provider.says(TRUE).judges(reply))
        assert (seen.text, errors(seen), len(provider.judge_requests)) == (REFUSAL, ["check-failed"], 2)
        assert seen.result.provider_error is None
        for words in ("could not act as a judge", "judge_model", 'support="nli"', 'support="off"'):
            assert words in seen.result.refusal_reason
    assert through(mode, provider.judges("Hmm.", judges.agreeing)).text == TRUE


@pytest.mark.parametrize("mode", EVERYWHERE)
@pytest.mark.parametrize("status", [403, 500])
def test_the_providers_failure_in_the_judges_call_is_a_provider_error(mode, status, provider):
    provider.says(TRUE).judges(Raw(status, json.dumps({"error": {"message": f"cannot serve {TRUE}"}})))
    with pytest.raises(ProviderError, match=f"the judge's call failed with status {status}") as raised:
        through(mode, provider)
    assert "cannot visit" not in str(raised.value)
    assert raised.value.result.provider_error and raised.value.__cause__ is None


@pytest.mark.parametrize("mode", [mode for mode in EVERYWHERE if not mode.startswith("function")])
def test_strict_output_is_asked_for_and_plain_json_where_that_is_refused(mode, provider):
    fenced = f"Here it is:\n```json\n{json.dumps({'faults': [], 'backed': [{'n': 1, 'by': [1]}]})}\n```\nDone."
    assert through(mode, provider.says(TRUE).judges(REFUSED, fenced), judge_model="stronger").text == TRUE
    strict, plain = provider.judge_requests
    assert '"json_schema"' in json.dumps(strict) and "json_schema" not in json.dumps(plain)
    if "anthropic" not in mode:
        assert '"strict": true' in json.dumps(strict) and strict["store"] is plain["store"] is False
    assert (provider.requests[0]["model"], strict["model"], plain["model"]) == ("scripted", "stronger", "stronger")


def test_a_refused_form_is_not_sent_again(provider):
    provider.says(TRUE).judges(REFUSED, REFUSED, judges.agreeing)
    create = guardrail.wrap(openai_client(provider)).chat.completions.create
    for _ in range(2):
        assert result_of(create(model="m", messages=MESSAGES, evidence=EVIDENCE)).status == "grounded"
    assert [sorted(request) for request in provider.judge_requests[2:]] == [["messages", "model"]] * 2


def test_the_judges_request_takes_nothing_else_from_the_callers(provider):
    provider.says(TRUE)
    own = {"model": "m", "evidence": EVIDENCE, "metadata": {"user_id": "SECRET"}}
    tool = {"name": "SECRET", "parameters": {"type": "object"}}
    client = guardrail.wrap(openai_client(provider))
    client.chat.completions.create(
        messages=[{"role": "system", "content": "SECRET"}, *MESSAGES],
        tools=[{"type": "function", "function": tool}],
        **own | {"stop": ["SECRET"], "max_tokens": 9, "temperature": 1, "store": True, "extra_body": {"x": "SECRET"}},
    )
    client.responses.create(input=QUESTION, instructions="SECRET", previous_response_id="SECRET", **own)
    guardrail.wrap(anthropic_client(provider)).messages.create(
        messages=MESSAGES, system="SECRET", max_tokens=9, stop_sequences=["SECRET"], **own
    )
    model = chat_model(provider, max_tokens=9, stop=["SECRET"], temperature=1, model_kwargs={"user": "SECRET"})
    bound = model.bind_tools([tool]).bind(seed=1).with_retry()
    guardrail.wrap(bound).invoke({"question": QUESTION, "evidence": EVIDENCE})
    assert "SECRET" not in json.dumps(provider.judge_requests)
    assert [sorted(request.keys() - {"model", "stream"}) for request in provider.judge_requests] == [
        ["messages", "response_format", "store"],
        ["input", "store", "text"],
        ["max_tokens", "messages", "output_config", "system"],
        ["messages", "response_format", "store"],
    ]
    assert provider.judge_requests[2]["max_tokens"] > 1000


def test_the_judges_call_has_the_callers_headers_but_not_its_idempotency_key(provider):
    heard = []
    http = openai.DefaultHttpxClient(event_hooks={"request": [lambda request: heard.append(request.headers)]})
    client = guardrail.wrap(openai.OpenAI(base_url=provider.says(TRUE).url, api_key="k", http_client=http))
    headers = {"X-Tenant": "a", "Idempotency-Key": "once"}
    client.chat.completions.create(model="m", messages=MESSAGES, evidence=EVIDENCE, extra_headers=headers)
    assert [(each["authorization"], each["x-tenant"], each.get("idempotency-key") == "once") for each in heard] == [
        ("Bearer k", "a", True),
        ("Bearer k", "a", False),
    ]


@pytest.mark.parametrize("mode", CLIENT_MODES)
def test_usage_counts_both_calls(mode, provider):
    result = call(mode, provider.says(TRUE)).result
    assert (result.usage, result.judge_usage, len(result.attempts)) == ((22, 14), (11, 7), 1)


@pytest.mark.parametrize("mode", [mode for mode in CLIENT_MODES if mode.endswith("-async")])
def test_an_async_caller_blocks_no_thread_on_the_judge(mode, provider, monkeypatch):
    monkeypatch.setattr(openai.OpenAI, "request", None)
    monkeypatch.setattr("guardrail.engine.steps._without_stop", None)
    assert call(mode, provider.says(TRUE)).text == TRUE


@pytest.mark.parametrize("mode", MODES)
def test_support_off_makes_one_call(mode, provider):
    result = call(mode, provider.says(TRUE), support="off").result
    assert (result.checked_by, len(provider.requests), provider.judge_requests) == ("rules", 1, [])


@pytest.mark.parametrize("mode", [mode for mode in MODES if mode.startswith("function")])
def test_a_function_is_no_judge_unless_asked(mode, provider):
    assert (call(mode, provider.says(TRUE)).result.checked_by, provider.judge_requests) == ("rules", [])


def test_a_runnable_with_no_chat_model_is_treated_as_a_function():
    reply = guardrail.wrap(RunnableLambda(lambda messages: TRUE)).invoke({"question": QUESTION, "evidence": EVIDENCE})
    assert (reply.text, result_of(reply).checked_by) == (TRUE, "rules")


def test_a_fallback_model_judges_when_the_first_is_down(provider):
    down = Raw(403, "{}")
    model = chat_model(provider).with_fallbacks([chat_model(provider.says(down, TRUE).judges(down, judges.agreeing))])
    assert guardrail.wrap(model).invoke({"question": QUESTION, "evidence": EVIDENCE}).text == TRUE


def test_langchains_listeners_never_hear_the_judge(provider):
    class Listener(BaseCallbackHandler):
        def __init__(self):
            self.heard = []

        def on_chat_model_start(self, serialized, messages, **_):
            self.heard.append(repr(messages))

    on_model, on_call, given = Listener(), Listener(), {"question": QUESTION, "evidence": EVIDENCE}
    guarded = guardrail.wrap(chat_model(provider.says(TRUE), callbacks=[on_model]))
    guarded.invoke(given, {"callbacks": [on_call]})

    async def events():
        return [event async for event in guarded.astream_events(given, version="v2")]

    assert "backed" not in repr([asyncio.run(events()), on_model.heard, on_call.heard])
    assert len(provider.judge_requests) == 2


@pytest.mark.parametrize("mode", [mode for mode in CLIENT_MODES if is_stream(mode)])
def test_a_stream_is_judged_in_batches_and_cut_with_a_notice(mode, provider):
    long = " ".join([TRUE] * 34)
    assert len(long) > 1500
    assert (call(mode, provider.says(long)).text, len(provider.judge_requests)) == (long, 3)
    seen = call(mode, provider.says(f"{TRUE} {TRUE} {FALSE}").judges(judges.faulting("is open")))
    assert (seen.text, seen.result.status) == (TRUE + NOTICE, "blocked")


@pytest.mark.parametrize("api", APIS)
def test_under_monitor_the_reader_has_every_event_before_the_judge_is_asked(api, provider):
    make, resource_of, request, *_ = APIS[api]
    provider.says(f"{FALSE} {TRUE}").judges(judges.faulting("is open"))
    create = resource_of(guardrail.wrap(make(provider), on_block="monitor")).create
    stream = create(model="m", evidence=EVIDENCE, stream=True, **request)
    assert {len(provider.judge_requests) for _ in stream} == {0}
    assert (result_of(stream).status, len(provider.judge_requests)) == ("blocked", 1)


def test_under_monitor_the_judges_failure_does_not_reach_the_reader(provider):
    seen = call("chat-create-sync", provider.says(TRUE).judges(Raw(403, "{}")), on_block="monitor")
    assert (seen.text, seen.result.provider_error) == (TRUE, "the judge's call failed with status 403")


def test_a_streams_first_sentence_goes_out_while_the_model_still_writes(provider):
    provider.says(Say(f"{TRUE} It", endless=True))
    create = guardrail.wrap(openai_client(provider)).chat.completions.create
    with create(model="m", messages=MESSAGES, evidence=EVIDENCE, stream=True) as stream:
        assert next(text for chunk in stream if (text := chunk.choices[0].delta.content)) == TRUE
    assert provider.hung_up.wait(4)


def test_an_empty_tool_result_is_evidence_and_the_judge_is_told_its_call(provider):
    provider.says("I could not find any opening hours for the library [1].")
    create = guardrail.wrap(openai_client(provider), tool_evidence=True).chat.completions.create
    result = result_of(create(model="m", messages=after_tool("[]")))
    assert (result.status, result.citations[0].quote) == ("grounded", "[]")
    assert "[1] []" in provider.requests[0]["messages"][-1]["content"]
    asked = judges.asked_in(provider.judge_requests[0])
    assert (asked["sources"], asked["tool_calls"]) == ({"1": {"1": "[]"}}, {"1": 'hours({"of": "library"})'})


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize(
    ("api", "given"),
    [
        ("chat", {"messages": after_tool("done")}),
        ("responses", {"input": [{"type": "function_call_output", "call_id": "c", "output": "done"}]}),
        (
            "anthropic",
            {"messages": [*MESSAGES, {"role": "user", "content": [{"type": "tool_result", "content": "done"}]}]},
        ),
    ],
)
def test_after_a_tool_ran_the_stand_in_does_not_say_that_there_is_no_answer(api, given, streams, provider):
    make, resource_of, request, *_ = APIS[api]
    create = resource_of(guardrail.wrap(make(provider.says("Unicorns are welcome [7].")))).create
    reply = create(model="m", evidence=EVIDENCE, stream=streams, **request | given)
    assert streams is False or list(reply)
    assert result_of(reply).answer.startswith(UNCONFIRMED)


def test_the_stand_in_after_a_tool_is_for_that_turn_and_yields_to_the_users_own(provider):
    def answer(messages, **options):
        create = guardrail.wrap(openai_client(provider.says("Unicorns [7].")), **options).chat.completions.create
        return result_of(create(model="m", messages=messages, evidence=EVIDENCE)).answer

    german = [{"role": "user", "content": "Bitte storniere meine Bestellung, wenn das geht."}, *after_tool("ok")[1:]]
    assert answer(german).startswith("Ich konnte meine Antwort nicht bestätigen")
    assert answer([*after_tool("ok"), *MESSAGES]) == REFUSAL
    assert answer(after_tool("ok"), refusal="Ask at the desk.") == "Ask at the desk."
