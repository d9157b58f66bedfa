import asyncio
import copy
import json
import logging

import openai
import pydantic
import pytest
from openai.types.chat import ChatCompletion, ParsedChatCompletion
from openai.types.responses import Response

import guardrail
from guardrail import REFUSAL, GuardrailError, InputError, result_of
from tests.helpers.callers import EVIDENCE, MESSAGES, QUESTION, SDK_MODES, call, chat_text, openai_client
from tests.helpers.provider import Say

GOOD, BAD = "The library is closed on Mondays [1].", "Unicorns park here."
REQUEST = {"model": "scripted", "messages": MESSAGES, "evidence": EVIDENCE}


class Point(pydantic.BaseModel):
    text: str


class Answer(pydantic.BaseModel):
    points: list[Point]
    mood: str


def answer_json(*texts):
    return json.dumps({"points": [{"text": text} for text in texts], "mood": "calm"})


@pytest.fixture
def client(provider):
    return guardrail.wrap(openai_client(provider))


def test_a_reply_keeps_its_type_and_usage_and_can_go_back_into_the_history(client, provider):
    provider.says(GOOD)
    reply = client.chat.completions.create(**REQUEST)
    assert (type(reply), reply.usage.total_tokens, reply.choices[0].finish_reason) == (ChatCompletion, 18, "stop")
    history = [*MESSAGES, reply.choices[0].message, {"role": "user", "content": "And?"}]
    client.chat.completions.create(**{**REQUEST, "messages": history})
    assert provider.requests[1]["messages"][2] == {"role": "assistant", "content": GOOD, "refusal": None}
    assert result_of(copy.deepcopy(reply)).draft == GOOD


def test_a_blocked_reply_says_so_and_logs_one_line(client, provider, caplog):
    provider.says(BAD)
    with caplog.at_level(logging.WARNING):
        [choice] = client.chat.completions.create(**REQUEST).choices
    assert (choice.message.content, choice.finish_reason, choice.logprobs) == (REFUSAL, "content_filter", None)
    assert caplog.messages == ["blocked: a claim has no citation (uncited-claim)"]
    response = client.responses.create(model="scripted", input=QUESTION, evidence=EVIDENCE)
    assert (type(response), response.incomplete_details.reason) == (Response, "content_filter")


def test_the_callers_messages_survive_and_are_not_changed(client, provider):
    provider.says(GOOD)
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "Hello!"},
        {"role": "user", "content": [{"type": "text", "text": QUESTION}]},
    ]
    before = copy.deepcopy(messages)
    reply = client.chat.completions.create(**{**REQUEST, "messages": iter(messages)})
    sent = provider.requests[0]["messages"]
    assert (messages, sent[1:3], sent[3]["content"][1]) == (before, before[1:3], before[3]["content"][0])
    assert sent[0]["content"].startswith("Be brief.\n\n")
    assert REFUSAL in sent[0]["content"]
    assert result_of(reply).question == QUESTION


def test_every_choice_is_checked(client, provider):
    provider.says(Say([BAD, GOOD]))
    reply = client.chat.completions.create(**REQUEST, n=2)
    assert [choice.message.content for choice in reply.choices] == [REFUSAL, GOOD]
    assert [result_of(choice).status for choice in reply.choices] == ["blocked", "grounded"]
    stream = client.chat.completions.create(**REQUEST, n=2, stream=True)
    assert [(chunk.choices[0].index, chat_text(chunk)) for chunk in stream if chat_text(chunk)] == [
        (0, REFUSAL),
        (1, GOOD),
    ]
    assert result_of(stream, 1).status == "grounded"


def test_streamed_tool_calls_and_usage_arrive_intact(client, provider):
    provider.says(Say(GOOD, tool=("search", {"q": "opening hours"})))
    with client.chat.completions.stream(**REQUEST, stream_options={"include_usage": True}) as stream:
        reply = stream.get_final_completion()
    [tool_call] = reply.choices[0].message.tool_calls
    assert (tool_call.id, json.loads(tool_call.function.arguments)) == ("call_1", {"q": "opening hours"})
    assert (reply.choices[0].finish_reason, reply.usage.total_tokens) == ("tool_calls", 18)


def test_azure_is_guarded(provider):
    azure = openai.AzureOpenAI(azure_endpoint=provider.says(BAD).root, api_key="none", api_version="2026-01-01")
    assert chat_text(guardrail.wrap(azure).chat.completions.create(**REQUEST)) == REFUSAL


def test_clones_and_the_beta_alias_are_guarded(client, provider):
    provider.says(BAD)
    for other in (client.with_options(timeout=5), client.copy(), client.beta):
        assert chat_text(other.chat.completions.create(**REQUEST)) == REFUSAL


@pytest.mark.parametrize(
    "route",
    "completions audio realtime batches conversations post request _client with_raw_response with_streaming_response "
    "files.content beta.threads beta.responses chat.with_raw_response chat.completions.retrieve chat.completions.list "
    "chat.completions.with_raw_response chat.completions._post responses.retrieve responses.connect".split(),
)
def test_other_routes_to_model_text_are_refused(client, route):
    *parents, name = route.split(".")
    for parent in parents:
        client = getattr(client, parent)
    with pytest.raises(GuardrailError, match="unchecked model text"):
        getattr(client, name)


def test_harmless_routes_pass(provider):
    inner = openai_client(provider)
    with guardrail.wrap(inner) as client:
        assert (client.embeddings, client.base_url) == (inner.embeddings, inner.base_url)
        assert {"chat", "embeddings"} <= set(dir(client))
    assert inner.is_closed()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"evidence": None}, "no evidence"),
        ({"extra_body": {"messages": []}}, "extra_body"),
        ({"extra_body": {"stream": True}}, "extra_body"),
        ({"extra_headers": {"X-Stainless-Raw-Response": "true"}}, "raw response"),
        ({"audio": {"voice": "x"}}, "audio="),
        ({"response_format": {"type": "json_object"}}, "prose_fields"),
    ],
)
def test_what_cannot_be_guarded_is_refused_before_the_call(client, provider, change, message):
    with pytest.raises(InputError, match=message):
        client.chat.completions.create(**{**REQUEST, **change})
    assert provider.requests == []


@pytest.mark.parametrize(
    ("options", "extra"), [({"repairs": 1}, {"n": 2}), ({"on_block": "strip"}, {"prose_fields": ["text"]})]
)
def test_combinations_that_cannot_work_are_refused(provider, options, extra):
    with pytest.raises(InputError):
        call("chat-create-sync", provider, extra=extra, **options)


def test_a_retriever_supplies_the_evidence(provider):
    async def retriever(question):
        return {"1": f"{question} The library is closed on Mondays."}

    client = guardrail.wrap(openai_client(provider.says(GOOD), is_async=True), retriever=retriever)
    assert chat_text(asyncio.run(client.chat.completions.create(model="scripted", messages=MESSAGES))) == GOOD
    assert f"{QUESTION} The library" in provider.requests[0]["messages"][-1]["content"]


def test_parse_checks_the_named_fields(client, provider):
    request = {**REQUEST, "response_format": Answer, "prose_fields": ["points.text"]}
    provider.says(answer_json(GOOD, GOOD), answer_json(GOOD, BAD), '{"points": [{"text": "Unicorns')
    assert client.chat.completions.parse(**request).choices[0].message.parsed.points[1].text == GOOD
    for rule in ("uncited-claim", "check-failed"):
        reply = client.chat.completions.parse(**request)
        assert isinstance(reply, ParsedChatCompletion)
        assert (reply.choices[0].message.parsed, chat_text(reply)) == (None, REFUSAL)
        assert [finding.rule for finding in result_of(reply).findings] == [rule]
        assert "nicorns" not in reply.model_dump_json(warnings=False)


def test_responses_parse_checks_the_named_fields(provider):
    client = guardrail.wrap(openai_client(provider, is_async=True), prose_fields=["points"])
    provider.says(answer_json(GOOD), answer_json(BAD))

    async def both():
        return [
            await client.responses.parse(model="m", input=QUESTION, evidence=EVIDENCE, text_format=Answer) for _ in "12"
        ]

    good, bad = asyncio.run(both())
    assert (good.output_parsed.points[0].text, bad.output_parsed, bad.output_text) == (GOOD, None, REFUSAL)


def test_a_misnamed_field_blocks(client, provider):
    provider.says(answer_json(GOOD))
    reply = client.chat.completions.parse(**REQUEST, response_format=Answer, prose_fields=["points.text", "moood"])
    assert "no field 'moood'" in result_of(reply).findings[0].message


def test_one_field_cannot_hide_the_next(client, provider):
    provider.says(answer_json(f"{GOOD}\n```python", BAD))
    reply = client.chat.completions.parse(**REQUEST, response_format=Answer, prose_fields=["points.text"])
    assert result_of(reply).status == "blocked"


def test_streamed_structured_output_is_held_until_it_has_passed(client, provider):
    request = {**REQUEST, "response_format": {"type": "json_object"}, "prose_fields": ["points"], "stream": True}
    provider.says(answer_json(GOOD), answer_json(GOOD, BAD))
    assert "".join(map(chat_text, client.chat.completions.create(**request))) == answer_json(GOOD)
    assert "".join(map(chat_text, client.chat.completions.create(**request))) == REFUSAL


@pytest.mark.parametrize("mode", SDK_MODES)
def test_an_answer_given_through_a_tool_call_is_checked(mode, provider):
    extra = {"prose_fields": ["reply.text"]}
    good = call(mode, provider.says(Say(tool=("reply", {"text": GOOD}))), extra=extra)
    assert (good.result.status, good.text, "reply" in good.everything) == ("grounded", "", True)
    bad = call(mode, provider.says(Say(tool=("reply", {"text": BAD}))), extra=extra)
    assert (bad.result.status, bad.text, "Unic" in bad.everything) == ("blocked", REFUSAL, False)
    assert call(mode, provider.says(Say(tool=("search", {"text": BAD}))), extra=extra).result.status == "neutral"


def test_cancelling_closes_the_upstream(provider):
    client = guardrail.wrap(openai_client(provider.says(Say("", endless=True)), is_async=True), coverage="answer")

    async def cancelled():
        stream = await client.chat.completions.create(**REQUEST, stream=True)

        async def read():
            return [chunk async for chunk in stream]

        with pytest.raises(TimeoutError):
            await asyncio.wait_for(read(), 0.1)
        return await asyncio.to_thread(provider.hung_up.wait, 4), result_of(stream).status

    assert asyncio.run(cancelled()) == (True, "blocked")
