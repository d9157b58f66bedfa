"""The codecs with no SDK in between."""

import asyncio
import copy
import subprocess
import sys

import pytest
from anthropic.lib.streaming._messages import accumulate_event
from anthropic.types import Message
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletion, ChatCompletionChunk, ChatCompletionMessage
from openai.types.responses import Response

from guardrail import Guard, InputError
from guardrail.adapters.anthropic import messages
from guardrail.adapters.openai import chat, responses
from guardrail.adapters.settings import Settings
from guardrail.engine.codec import Transport
from guardrail.engine.relay import guarded
from guardrail.engine.steps import arun
from guardrail.gateway.app import CODECS
from tests.adapters.test_protocols import SEARCHED, UNKNOWN, WEB_SEARCH, chat_body, message_body, response_body, said
from tests.helpers import wire
from tests.helpers.callers import EVIDENCE, MESSAGES
from tests.helpers.provider import Say

SETTINGS = Settings(Guard()._policy)
EVENTS = {"chat": wire.chat_events, "responses": wire.response_events, "messages": wire.message_events}
REQUEST = {"messages": MESSAGES, "input": MESSAGES, "tools": [{}], "stream_options": {"include_usage": True}}


def through(api, reply, policy=SETTINGS, **fields):
    """A reply, or a list of events, as it comes out of the guard."""

    async def events():
        for event in reply:
            yield event

    async def send(body):
        return events() if body["stream"] else reply

    async def run():
        body = {**REQUEST, "stream": isinstance(reply, list), **fields}
        codec = await arun(CODECS[api].open(body, policy, EVIDENCE, None, in_async=True))
        out = await arun(guarded(codec, Transport(send), is_stream=body["stream"], in_async=True))
        return ([event async for event in out] if isinstance(reply, list) else out.reply), out.results[0]

    return asyncio.run(run())


def test_the_codecs_import_no_sdk():
    code = "import sys, guardrail.gateway.app; print({'openai', 'anthropic', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_every_field_that_the_sdks_declare_is_carried():
    assert set(ChatCompletion.model_fields) - chat.REPLY == {"choices"}
    assert set(ChatCompletionMessage.model_fields) <= chat.MESSAGE
    assert set(Response.model_fields) - responses.RESPONSE == {"output"}
    assert set(Message.model_fields) - messages.MESSAGE == {"content"}


# Replies that pass, with any mix of what the providers put beside the text.

SENTENCES = ["The library is closed on Mondays [1].", "**Entry is free** on Fridays [2].", "Lockers cost $2 [2]."]


def texts_of(sentences):
    pairs = st.tuples(st.sampled_from(sentences), st.sampled_from([" ", "\n\n", "\n- "]))
    return st.lists(pairs, min_size=1, max_size=3).map(lambda drawn: "".join(sum(drawn, ())[:-1]))


SOUND = texts_of(SENTENCES)
UNDECLARED = {"copy_of_text": "Hidden."}
TOOL_CALL = wire.chat(Say(tool=("order", {"number": 7})))["choices"][0]["message"]["tool_calls"]


def some_of(**fields):
    return st.fixed_dictionaries({}, optional={name: st.just(value) for name, value in fields.items()})


@st.composite
def chat_replies(draw, texts=SOUND):
    message = draw(some_of(tool_calls=TOOL_CALL, reasoning_content="Hidden.", **UNDECLARED))
    choice = draw(some_of(content_filter_results={"hate": {"filtered": False}}, **UNDECLARED))
    finish = "tool_calls" if "tool_calls" in message else draw(st.sampled_from(["stop", "length"]))
    about = draw(some_of(prompt_filter_results=[{"prompt_index": 0}], **UNDECLARED))
    return chat_body(finish, choice, content=draw(texts), **message) | about


@st.composite
def response_replies(draw, texts=SOUND):
    reasoning = {
        "type": "reasoning",
        "encrypted_content": "x",
        "summary": [{"type": "summary_text", "text": "Hidden."}],
    }
    call = {"type": "function_call", "call_id": "call_1", "name": "order", "arguments": "{}"}
    file_path = [{"type": "file_path", "file_id": "file-1", "index": 3}]
    messages = st.builds(
        lambda text, more: said(text, **more), texts, some_of(phase="commentary", annotations=file_path, **UNDECLARED)
    )
    items = draw(st.lists(messages | st.sampled_from([reasoning, call, SEARCHED, UNKNOWN]), max_size=4))
    output = draw(st.permutations([*items, draw(messages)]))
    about = draw(some_of(status="incomplete", service_tier="flex", **UNDECLARED))
    return response_body(*({**item, "id": f"item_{n}"} for n, item in enumerate(output)), **about)


@st.composite
def message_replies(draw, texts=SOUND):
    thinking = {"type": "thinking", "thinking": "Hidden.", "signature": "sig"}
    use = {"type": "tool_use", "id": "toolu_1", "name": "order", "input": {"number": 7}}
    content = draw(st.sampled_from([[], [thinking]]))[:]
    for _ in range(draw(st.integers(1, 3))):
        content += [{"type": "text", "text": draw(texts), **draw(some_of(**UNDECLARED))}]
        content += [draw(st.sampled_from([use, UNKNOWN, *WEB_SEARCH]))]
    stop_reason = "tool_use" if use in content else draw(st.sampled_from(["end_turn", "max_tokens", "pause_turn"]))
    return message_body(*content, stop_reason=stop_reason, **draw(some_of(container={"id": "c"}, **UNDECLARED)))


def as_documented(value, goes_on):
    """The differences that docs/openai.md lists, and no others."""
    if isinstance(value, list):
        kept = [item for item in value if goes_on or item.get("type") != "thinking"]
        return [as_documented(item, goes_on) for item in kept]
    if not isinstance(value, dict):
        return value
    if value.get("type") == "reasoning" and not goes_on:
        return {**value, "summary": []}
    removed = {*UNDECLARED, *(() if goes_on else ["reasoning_content"])}
    return {name: as_documented(item, goes_on) for name, item in value.items() if name not in removed}


def added_up(api, events):
    """What a client makes of a stream, by the SDK's own code where there is adding up to do."""
    if api == "responses":
        output = events[-1]["response"]["output"]
        assert [event["item"]["id"] for event in events if event["type"].endswith("item.done")] == [
            i["id"] for i in output
        ]
        assert [event["sequence_number"] for event in events] == list(range(len(events)))
        deltas = [event["delta"] for event in events if event["type"] == "response.output_text.delta"]
        assert "".join(deltas) == "".join(part["text"] for item in output for part in item.get("content", ()))
        return events[-1]["response"]
    if api == "messages":
        snapshot, buffers = None, {}
        for event in events:
            snapshot = accumulate_event(event=event, current_snapshot=snapshot, json_bufs=buffers)
        return snapshot.model_dump(exclude_none=True, warnings=False)
    state = ChatCompletionStreamState()
    for event in events:
        if event["object"]:
            state.handle_chunk(ChatCompletionChunk.construct(**event))
    filters = [
        part[name] for event in events for part in (event, *event["choices"]) for name in part if "filter" in name
    ]
    whole = state.current_completion_snapshot.model_dump(exclude_none=True, exclude={"prompt_filter_results"})
    return {**whole, "filters": repr(filters)}


@pytest.mark.parametrize(
    ("api", "replies"),
    [("chat", chat_replies()), ("responses", response_replies()), ("messages", message_replies())],
    ids=list(EVENTS),
)
@settings(max_examples=40)
@given(data=st.data())
def test_a_reply_that_passes_differs_only_as_documented(api, replies, data):
    reply = data.draw(replies)
    before = copy.deepcopy(reply)
    goes_on = any(sign in repr(reply) for sign in ("'tool_calls'", "'function_call'", "'tool_use'", "'pause_turn'"))
    written, result = through(api, reply)
    assert (result.status, written, reply) == ("grounded", as_documented(reply, goes_on), before)

    events = list(EVENTS[api](Say(body=reply), REQUEST))
    checked, streamed = through(api, events)
    assert (streamed.answer, added_up(api, checked)) == (result.answer, as_documented(added_up(api, events), goes_on))
    assert goes_on or "Hidden." not in repr(checked)


MIXED = texts_of([*SENTENCES, "Unicorns park here.", "Unicorns cost $9 [2].", "Entry is free on Fridays.", "Hello!"])
POLICIES = [
    Settings(Guard(**options)._policy)
    for options in (
        {},
        {"notice": "(Cut.)"},
        {"release": "answer"},
        {"on_block": "strip"},
        {"on_block": "strip", "coverage": "verified"},
    )
]


def words_and_calls(api, reply):
    if api == "chat":
        message = reply["choices"][0]["message"]
        texts, calls = [message.get("content") or ""], message.get("tool_calls") or ()
    else:
        items = reply["output" if api == "responses" else "content"]
        parts = [part for item in items for part in (item["content"] if item["type"] == "message" else [item])]
        texts = [part["text"] for part in parts if "text" in part]
        calls = [item for item in items if item["type"] in ("function_call", "tool_use")]
    return " ".join(texts).split(), len(calls)


@pytest.mark.parametrize(
    ("api", "replies"),
    [("chat", chat_replies(MIXED)), ("responses", response_replies(MIXED)), ("messages", message_replies(MIXED))],
    ids=list(EVENTS),
)
@settings(max_examples=60)
@given(data=st.data(), policy=st.sampled_from(POLICIES))
def test_whatever_the_verdict_a_reply_holds_the_answer_and_every_tool_call(api, replies, data, policy):
    reply = data.draw(replies)
    written, result = through(api, reply, policy)
    events, streamed = through(api, list(EVENTS[api](Say(body=reply), REQUEST)), policy)
    calls = words_and_calls(api, reply)[1]
    assert words_and_calls(api, written) == (result.answer.split(), calls)
    assert words_and_calls(api, added_up(api, events)) == (streamed.answer.split(), calls)
    assert (streamed.status, "nicorns" in repr([written, events])) == (result.status, False)


@pytest.mark.parametrize(
    ("api", "error"),
    [
        ("chat", {"error": {"message": "Overloaded.", "code": 502}}),
        ("messages", {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded."}}),
    ],
)
def test_an_error_event_ends_the_stream_as_it_came(api, error):
    events, result = through(api, [*EVENTS[api](Say(" ".join(SENTENCES), cut=True), {}), error])
    assert (events[-1], result.provider_error, "Lockers" in repr(events)) == (error, "it reported an error", False)


junk = st.recursive(
    st.sampled_from([None, 0, 7, "", "Unicorns.", True]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "text"]), inner, max_size=2),
    max_leaves=3,
)


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(item)


@pytest.mark.parametrize(
    ("api", "replies"),
    [("chat", chat_replies()), ("responses", response_replies()), ("messages", message_replies())],
    ids=list(EVENTS),
)
@settings(max_examples=80)
@given(data=st.data(), is_stream=st.booleans())
def test_a_malformed_reply_lets_no_unchecked_text_out(api, replies, data, is_stream):
    reply = data.draw(replies)
    reply = copy.deepcopy(list(EVENTS[api](Say(body=reply), REQUEST)) if is_stream else reply)
    holder, key = data.draw(st.sampled_from(list(places(reply))))
    held_prose = any(sentence in repr(holder[key]) for sentence in SENTENCES)
    if data.draw(st.booleans()):
        del holder[key]
    else:
        holder[key] = data.draw(junk)
    written, result = through(api, reply)
    assert "nicorns" not in result.answer
    # Junk in a field that holds no prose, such as the model's name, is carried through.
    assert not held_prose or "nicorns" not in repr(written)


@pytest.mark.parametrize("api", EVENTS)
@pytest.mark.parametrize(
    "fields",
    [
        {"n": "2"},
        {"n": 10**9},
        {"tools": 7},
        {"messages": 7, "input": 7},
        {"messages": [{"role": "user", "content": 7}], "input": [{"role": "user", "content": 7}]},
        {"system": 7, "instructions": 7, "messages": [{"role": "system", "content": 7}]},
    ],
)
def test_a_malformed_request_is_refused(api, fields):
    with pytest.raises(InputError):
        through(api, {}, **fields)
