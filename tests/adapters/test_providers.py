"""What Gemini, DeepSeek, Anthropic and the Responses API do that the common scenarios do not show."""

import json

import pytest

import guardrail
from tests.adapters.test_scenarios import BAD, MONDAY
from tests.helpers import wire
from tests.helpers.callers import EVIDENCE, MESSAGES, anthropic_client, openai_client
from tests.helpers.provider import Raw, Say

TOOLS = [{"type": "function", "function": {"name": "search"}}]


def chunk(finish=None, **delta):
    return {**wire.CHAT, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def chat(provider, reply, **request):
    client = guardrail.wrap(openai_client(provider.says(reply)))
    return client.chat.completions.create(model="m", messages=MESSAGES, evidence=EVIDENCE, **request)


@pytest.mark.parametrize("is_asked", [True, False])
def test_a_chunk_has_no_choices_only_if_the_client_asked_for_usage(is_asked, provider):
    reply = Raw.events(chunk(content=MONDAY), chunk("stop") | {"usage": wire.CHAT_USAGE})
    chunks = [*chat(provider, reply, stream=True, stream_options={"include_usage": is_asked})]
    assert [each for each in chunks if not each.choices] == chunks[-1:] * is_asked
    assert chunks[-1].usage.total_tokens == 18


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"finish_reason": "content_filter: PROHIBITED_CONTENT"}, "own filter"),
        ({"finish_reason": "function_call_filter: MALFORMED_FUNCTION_CALL", "message": {"role": "assistant"}}, "error"),
    ],
)
def test_geminis_compound_finish_reasons_are_the_providers_failure(choice, cause, provider):
    whole = chat(provider, Raw(200, json.dumps({**wire.CHAT, "choices": [{"index": 0, **choice}]})))
    stream = chat(provider, Raw.events(chunk(choice["finish_reason"])), stream=True)
    assert [*stream][-1].choices[0].finish_reason == whole.choices[0].finish_reason == choice["finish_reason"]
    assert all(cause in guardrail.result_of(reply).provider_error for reply in (whole, stream))


def test_geminis_error_in_an_array_is_raised_for_a_stream(provider):
    with pytest.raises(guardrail.ProviderError) as caught:
        chat(provider, Raw(200, '[{"error": {"code": 503, "message": "Busy."}}]'), stream=True)
    assert caught.value.body["message"] == "Busy."


def test_parallel_calls_with_no_index_stay_apart(provider):
    calls = [{"id": name, "type": "function", "function": {"name": "search", "arguments": "{}"}} for name in "ab"]
    signature = {"extra_content": {"google": {"thought_signature": "s"}}}
    reply = Raw.events(*(chunk(tool_calls=[call]) for call in (calls[0], signature, calls[1])), chunk("stop"))
    client = guardrail.wrap(openai_client(provider.says(reply)))
    with client.chat.completions.stream(model="m", messages=MESSAGES, evidence=EVIDENCE, tools=TOOLS) as stream:
        first, second = stream.get_final_completion().choices[0].message.tool_calls
    assert (first.id, first.extra_content, second.id) == ("a", signature["extra_content"], "b")
    assert second.function.arguments == "{}"


@pytest.mark.parametrize("is_stream", [True, False])
def test_reasoning_keeps_the_message_that_followed_it(is_stream, provider):
    client = guardrail.wrap(openai_client(provider.says(Say(BAD, tool=("search", {}), reasoning="Hm."))))
    request = {"model": "m", "input": "When?", "evidence": EVIDENCE, "tools": [{"type": "function", "name": "search"}]}
    if is_stream:
        with client.responses.stream(**request) as stream:
            reply = stream.get_final_response()
    else:
        reply = client.responses.create(**request)
    assert ([item.id for item in reply.output], reply.output_text) == (["rs_1", "msg_1", "fc_1"], "")


@pytest.mark.parametrize("is_stream", [True, False])
def test_reasoning_goes_with_a_call_that_is_withheld(is_stream, provider):
    provider.says(Say(tool=("answer", {"text": BAD}), reasoning="Hm."))
    client = guardrail.wrap(openai_client(provider), prose_fields=["text"])
    tools = [{"type": "function", "name": "answer"}]
    reply = client.responses.create(model="m", input="When?", evidence=EVIDENCE, tools=tools, stream=is_stream)
    assert [item.type for item in ([*reply][-1].response if is_stream else reply).output] == ["message"]


def claude(provider, content, *, tool="web_search", stop="end_turn", is_stream=False, **options):
    body = wire.FORMATS["messages"][0](Say("")) | {"content": content, "stop_reason": stop}
    client = guardrail.wrap(anthropic_client(provider.says(Say(body=body))), support="off", **options)
    request = {
        "model": "m",
        "max_tokens": 9,
        "messages": MESSAGES,
        "tools": [{"type": f"{tool}_20250910", "name": tool}],
    }
    if not is_stream:
        return client.messages.create(evidence=[], **request)
    with client.messages.stream(evidence=[], **request) as stream:
        return stream.get_final_message()


@pytest.mark.parametrize(
    ("claim", "severity", "status"),
    [
        ("Entry is free.", "error", "grounded"),
        ("A pass costs $12.", "error", "blocked"),
        ("A pass costs $125.", "error", "blocked"),
        ("A pass costs $125.", "warning", "grounded"),
    ],
)
def test_a_quote_that_was_cut_vouches_only_for_its_whole_words(claim, severity, status, provider):
    quote = f"{'Entry is free.':<134}A pass costs $125 a year."[:150] + "..."
    cited = {"type": "web_search_result_location", "url": "https://pool.example", "cited_text": quote}
    content = [{"type": "text", "text": claim, "citations": [cited]}]
    reply = claude(provider, content, tool_evidence=True, severity={"empty-source": severity})
    assert guardrail.result_of(reply).status == status


@pytest.mark.parametrize("is_stream", [True, False])
@pytest.mark.parametrize(
    ("price", "trusted", "status"), [(3, True, "grounded"), (5, True, "blocked"), (3, ["web_search"], "blocked")]
)
def test_a_fetched_page_is_evidence(price, trusted, status, is_stream, provider):
    def fetched(name, text):
        document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": text}}
        page = {"type": "web_fetch_result", "url": f"https://pool.example/{name}", "content": document}
        return {"type": "web_fetch_tool_result", "tool_use_id": name, "content": page}

    cited = {"type": "char_location", "document_index": 1, "document_title": None, "cited_text": "A towel costs $3."}
    text = {"type": "text", "text": f"A towel costs ${price}.", "citations": [cited]}
    content = [fetched("a", "A locker costs $5."), fetched("b", "Entry is free. A towel costs $3."), text]
    reply = claude(provider, content, tool="web_fetch", tool_evidence=trusted, is_stream=is_stream)
    result = guardrail.result_of(reply)
    assert result.status == status
    assert [item.url for item in result.sources] == ["https://pool.example/b"] * (status == "grounded")


@pytest.mark.parametrize("is_stream", [True, False])
@pytest.mark.parametrize(
    ("stop", "content"), [("compaction", [{"type": "compaction", "content": "So far."}]), ("server_timeout", [])]
)
def test_a_reply_that_is_to_be_resumed_needs_no_text(stop, content, is_stream, provider):
    reply = claude(provider, content, stop=stop, is_stream=is_stream)
    assert (reply.stop_reason, len(reply.content), guardrail.result_of(reply).status) == (stop, len(content), "neutral")
