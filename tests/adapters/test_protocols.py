"""What each provider's protocol needs carried, with the real SDKs on loopback."""

import hashlib
import json

import pydantic
import pytest

import guardrail
from guardrail import REFUSAL, ProviderError, result_of
from tests.helpers import wire
from tests.helpers.callers import APIS, CLIENT_MODES, EVIDENCE, MESSAGES, QUESTION, SDK_MODES, call, openai_client
from tests.helpers.laws import NOTICE
from tests.helpers.provider import Raw, Say
from tests.helpers.talkers import Talker

MONDAY, FRIDAY, BAD = "The library is closed on Mondays [1].", "Entry is free on Fridays [2].", "Unicorns park here."
CALL = ("order", {})
ERROR = {"code": "server_error", "message": "The model is overloaded."}


def modes(*families):
    return [mode for mode in CLIENT_MODES if mode.startswith(families) and mode.endswith("-sync")]


def chat_body(finish="stop", choice=(), **message):
    said = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", **message}, **dict(choice)}
    return {**wire.chat(Say("")), "choices": [said]}


def response_body(*output, **fields):
    return {**wire.response(Say()), "output": list(output), **fields}


def said(text, name="msg_1", annotations=(), **fields):
    content = [{"type": "output_text", "text": text, "annotations": list(annotations)}]
    return {"type": "message", "id": name, "role": "assistant", "status": "completed", "content": content, **fields}


def message_body(*content, stop_reason="end_turn", **fields):
    return {**wire.message(Say()), "content": list(content), "stop_reason": stop_reason, **fields}


def final(seen):
    """The whole reply, or the one that a stream adds up to."""
    last = seen.objects[0] if isinstance(seen.objects[-1], bytes) else seen.objects[-1]
    return getattr(last, "response", last)


# The prompt


@pytest.mark.parametrize("mode", ["chat-whole", "responses-whole", "langchain-whole"])
@pytest.mark.parametrize("own", ["Be brief.", [{"type": "text", "text": "Be brief."}]], ids=["text", "parts"])
def test_there_is_one_system_message(mode, own, provider):
    talker = Talker(mode, provider.says(MONDAY))
    talker.history.append({"role": "system", "content": own})
    talker.say(QUESTION, evidence=EVIDENCE)
    sent = provider.requests[0].get("messages") or provider.requests[0]["input"]
    assert [message["role"] for message in sent] == ["system", "user"]
    assert 0 < str(sent[0]).index("Be brief.") < str(sent[0]).index(REFUSAL)


def test_our_instructions_join_those_of_a_response_and_are_not_echoed(provider):
    provider.says(lambda body: Say(body=response_body(said(MONDAY), instructions=body["instructions"])))
    seen = call("responses-create-sync", provider, extra={"instructions": "Be brief."})
    assert [item["role"] for item in provider.requests[0]["input"]] == ["user"]
    assert (REFUSAL in provider.requests[0]["instructions"], final(seen).instructions) == (True, "Be brief.")


def signature_of(body, messages):
    def bare(value):
        if isinstance(value, dict):
            return {name: bare(each) for name, each in value.items() if name != "cache_control" and each is not None}
        return [*map(bare, value)] if isinstance(value, list) else value

    return hashlib.sha256(json.dumps(bare([body["system"], messages]), sort_keys=True).encode()).hexdigest()


def signing(*blocks, **fields):
    """Claude signs its thinking together with all that came before, and refuses a block that no longer matches."""

    def reply(body):
        for index, message in enumerate(body["messages"]):
            for block in message["content"] if isinstance(message["content"], list) else ():
                signed = ("Hmm.", signature_of(body, body["messages"][:index]))
                if block["type"] == "thinking" and (block["thinking"], block["signature"]) != signed:
                    return Raw(400, "{}")
        thinking = {"type": "thinking", "thinking": "Hmm.", "signature": signature_of(body, body["messages"])}
        return Say(body=message_body(thinking, *blocks, **fields))

    return reply


@pytest.mark.parametrize("mode", ["anthropic-whole", "anthropic-streamed"])
@pytest.mark.parametrize("conversation", [False, True])
def test_thinking_signatures_hold_through_tool_loops_and_turns(mode, conversation, provider):
    talker = Talker(mode, provider, "It was shipped.", tool_evidence=True, conversation=conversation)
    for turn in range(2):
        uses = [{"type": "tool_use", "id": f"toolu_{turn}{n}", "name": "order", "input": {}} for n in range(2)]
        provider.says(
            *(signing(use, stop_reason="tool_use") for use in uses), signing({"type": "text", "text": MONDAY})
        )
        assert talker.say(QUESTION, evidence=EVIDENCE)[0] == MONDAY
        assert json.dumps(provider.requests[-1]).count("Hmm.") == 2
    assert "Hmm." not in repr(talker.history[-1])


@pytest.mark.parametrize("mode", ["anthropic-create-sync", "chat-create-sync"])
def test_evidence_goes_after_a_cache_point(mode, provider):
    content = [
        {"type": "text", "text": "A manual.", "cache_control": {"type": "ephemeral"}},
        {"type": "text", "text": "?"},
    ]
    call(mode, provider.says(MONDAY), extra={"messages": [{"role": "user", "content": content}]})
    *own, ours = provider.requests[0]["messages"][-1]["content"]
    assert (own, "Lockers cost" in ours["text"]) == (content, True)


def test_the_evidence_stays_where_it_was_when_a_cache_point_moves_on(provider):
    point, question = {"cache_control": {"type": "ephemeral"}}, {"type": "text", "text": QUESTION}
    result = {"role": "tool", "tool_call_id": "call_1", "content": [{"type": "text", "text": "Shipped.", **point}]}
    asked = wire.chat(Say(tool=CALL))["choices"][0]["message"]
    for messages in ([{"role": "user", "content": [question | point]}], [*MESSAGES, asked, result]):
        call("chat-create-sync", provider.says(MONDAY), extra={"messages": messages, "tools": [{}]})
    first, second = (request["messages"][1]["content"] for request in provider.requests)
    assert second == [question, first[1]]


def test_the_automatic_cache_point_stays_before_the_evidence(provider):
    call("anthropic-create-sync", provider.says(MONDAY), extra={"cache_control": {"type": "ephemeral"}})
    question, evidence = provider.requests[0]["messages"][0]["content"]
    assert question == {"type": "text", "text": QUESTION, "cache_control": {"type": "ephemeral"}}
    assert "cache_control" not in {**provider.requests[0], **evidence}


@pytest.mark.parametrize("mode", ["anthropic-create-sync", "anthropic-helper-sync"])
def test_cached_tokens_are_summed(mode, provider):
    usage = {"input_tokens": 11, "output_tokens": 7, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 20}
    provider.says(*(Say(body=message_body({"type": "text", "text": text}, usage=usage)) for text in (BAD, MONDAY)))
    seen = call(mode, provider, repairs=1, release="answer")
    assert (seen.result.usage, final(seen).usage.cache_read_input_tokens) == ((262, 14), 200)


# Failures


def assert_is_the_providers_failure(seen, provider, text=""):
    assert (seen.text, seen.result.status, len(provider.requests)) == (text and text + NOTICE, "blocked", 1)
    assert seen.result.provider_error
    assert not any(sign in seen.everything for sign in ("content_filter", '"refusal"}', "nicorns", "Entry is"))


@pytest.mark.parametrize("mode", modes("chat", "responses", "anthropic", "langchain-invoke", "langchain-stream"))
@pytest.mark.parametrize("reply", [Say(reasoning=BAD, finish="length"), Say(f"<think>{BAD}", finish="length")])
def test_a_reply_that_spent_its_tokens_on_reasoning_is_no_block_and_is_not_repaired(mode, reply, provider):
    if mode == "chat-helper-sync":  # the SDK raises for this finish reason, guarded or not
        with pytest.raises(Exception, match="length limit"):
            call(mode, provider.says(reply))
        return
    seen = call(mode, provider.says(reply), repairs=2, release="answer")
    assert_is_the_providers_failure(seen, provider)
    assert any(reason in seen.everything for reason in ("'length'", "max_output_tokens'", "'max_tokens'"))


@pytest.mark.parametrize("mode", modes("chat", "langchain-invoke", "langchain-stream"))
@pytest.mark.parametrize("reason", ["error", "abort"])
def test_a_chat_reply_that_ends_in_an_error_does_not_release_its_tail(mode, reason, provider):
    seen = call(mode, provider.says(Say(f"{MONDAY} Entry is [2]", finish=reason)))
    assert_is_the_providers_failure(seen, provider, MONDAY if "create" not in mode and "invoke" not in mode else "")
    assert f"'{reason}'" in seen.everything


@pytest.mark.parametrize("mode", modes("responses"))
def test_a_failed_response_stays_one(mode, provider):
    seen = call(mode, provider.says(Say(body=response_body(said(FRIDAY), status="failed", error=ERROR))))
    assert_is_the_providers_failure(seen, provider)
    assert (final(seen).status, final(seen).error.message) == ("failed", ERROR["message"])


@pytest.mark.parametrize("mode", modes("responses-stream", "responses-helper"))
def test_an_error_event_is_passed_on(mode, provider):
    events = wire.response_events(Say(f"{MONDAY} {FRIDAY}", cut=True), {})
    seen = call(mode, provider.says(Raw.events(*events, {"type": "error", **ERROR})))
    assert_is_the_providers_failure(seen, provider, MONDAY)
    assert [event.message for event in seen.objects if getattr(event, "type", "") == "error"] == [ERROR["message"]]


@pytest.mark.parametrize("mode", SDK_MODES)
def test_an_error_body_with_status_200_raises(mode, provider):
    records = []
    with pytest.raises(ProviderError, match="overloaded") as caught:
        provider.says(Raw(200, json.dumps({"error": {**ERROR, "failed_generation": BAD}})))
        call(mode, provider, repairs=1, release="answer", audit=records.append)
    assert (caught.value.body, len(provider.requests)) == (ERROR, 1)
    assert records[-1]["provider_error"] == caught.value.result.provider_error


def test_a_failure_raises_its_own_error_under_raise_and_does_not_reach_on_block(provider):
    provider.says(Say(reasoning=BAD, finish="length"))
    with pytest.raises(ProviderError, match="token limit"):
        call("chat-create-sync", provider, on_block="raise")
    assert call("chat-create-sync", provider, on_block=lambda result: 1 / 0).text == ""


@pytest.mark.parametrize(
    ("api", "events"),
    [("chat", wire.chat_events), ("responses", wire.response_events), ("anthropic", wire.message_events)],
)
def test_a_null_event_is_skipped(api, events, provider):
    first, *rest = events(Say(MONDAY), {})
    assert call(f"{api}-stream-sync", provider.says(Raw.events(first, None, *rest, None))).text == MONDAY


# Responses

SEARCHED = {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"type": "search", "query": "q"}}
UNKNOWN = {"type": "kind_of_a_later_version", "id": "x_1", "state": "opaque"}


@pytest.mark.parametrize("mode", modes("responses"))
@pytest.mark.parametrize(
    ("last", "options", "expected"),
    [
        (MONDAY, {}, MONDAY),
        (EVIDENCE["1"], {"coverage": "verified"}, MONDAY),
        (f"{BAD} {MONDAY}", {"on_block": "strip"}, f"[…] {MONDAY}"),
    ],
    ids=["as written", "attached", "stripped"],
)
def test_output_items_keep_their_order_and_phase(mode, last, options, expected, provider):
    def output(text):
        return [said(FRIDAY, "msg_0", phase="commentary"), SEARCHED, UNKNOWN, said(text, phase="final_answer")]

    seen = call(mode, provider.says(Say(body=response_body(*output(last)))), **options)
    assert [item.model_dump(exclude_none=True, warnings=False) for item in final(seen).output] == output(expected)


def test_a_tool_output_alone_can_follow_a_stored_response(provider):
    output = {"type": "function_call_output", "call_id": "call_1", "output": "It was shipped."}
    responses = guardrail.wrap(openai_client(provider.says("It was shipped [1].")), tool_evidence=True).responses
    reply = responses.create(model="m", previous_response_id="resp_1", input=[output])
    [sent] = provider.requests[0]["input"]
    assert (result_of(reply).status, sent["call_id"], "[1] It was" in sent["output"]) == ("grounded", "call_1", True)


def test_a_retriever_is_not_asked_an_empty_question_after_a_stored_response(provider):
    asked, output = [], {"type": "function_call_output", "call_id": "call_1", "output": "It was shipped."}
    client = guardrail.wrap(
        openai_client(provider.says(MONDAY)), retriever=lambda words: asked.append(words) or EVIDENCE
    )
    assert client.responses.create(model="m", previous_response_id="resp_1", input=[output]).output_text == MONDAY
    assert (asked, provider.requests[0]["input"][0]) == (["It was shipped."], output)


@pytest.mark.parametrize("previous", [None, "resp_7"])
def test_a_conversation_goes_on_after_refusals_that_the_provider_never_saw(previous, provider):
    responses, last, items = guardrail.wrap(openai_client(provider.says(MONDAY))).responses, previous, set()
    for evidence in ([], [], EVIDENCE):
        reply = responses.create(model="m", input=QUESTION, previous_response_id=last, evidence=evidence)
        last = reply.id
        items.add(reply.output[0].id)
    assert ([request.get("previous_response_id") for request in provider.requests], len(items)) == ([previous], 3)


# Hosted search


def file_search(text, results):
    searched = {"type": "file_search_call", "id": "fs_1", "status": "completed", "queries": [], "results": results}
    cited = {"type": "file_citation", "file_id": "file-1", "filename": "faq.pdf", "index": len(text)}
    return Say(body=response_body(searched, said(text, annotations=[cited])))


FILES = {"tools": [{"type": "file_search", "vector_store_ids": ["vs_1"]}]}
CHUNKS = [{"file_id": "file-1", "filename": "faq.pdf", "text": text} for text in EVIDENCE.values()]


@pytest.mark.parametrize("mode", modes("responses"))
def test_hosted_file_search_gives_evidence_and_citations(mode, provider):
    seen = call(
        mode,
        provider.says(file_search(f"{BAD} Lockers cost $2.", CHUNKS)),
        None,
        FILES,
        tool_evidence=True,
        on_block="strip",
    )
    [annotation] = final(seen).output[1].content[0].annotations
    assert (seen.text, seen.result.answer, annotation.index) == ("[…] Lockers cost $2.", "[…] Lockers cost $2.", 20)
    assert [(item.id, item.title) for item in seen.result.sources] == [("file-1", "faq.pdf")]
    assert provider.requests[0]["include"] == ["file_search_call.results"]


@pytest.mark.parametrize(
    ("text", "results", "trusted", "rule"),
    [
        ("Lockers cost $9.", CHUNKS, True, "number-not-found"),
        ("Lockers cost $2.", None, True, "empty-source"),
        ("Lockers cost $2.", CHUNKS, False, "uncited-claim"),
    ],
)
def test_what_hosted_search_does_not_back_is_blocked(text, results, trusted, rule, provider):
    seen = call("responses-create-sync", provider.says(file_search(text, results)), [], FILES, tool_evidence=trusted)
    assert (seen.text, [finding.rule for finding in seen.result.findings]) == (REFUSAL, [rule])


@pytest.mark.parametrize("mode", modes("chat", "responses"))
@pytest.mark.parametrize("template", ["Entry is free. {}", "Entry is free {}."])
def test_hosted_web_search_has_no_text_to_check_against_and_says_so(mode, template, provider):
    url = "https://library.example/fees?utm_source=openai"
    text = template.format(link := f"([library.example]({url}))")
    cited = {"url": url, "title": "Fees", "start_index": text.index(link), "end_index": text.index(link) + len(link)}
    if mode.startswith("chat"):
        body = chat_body(content=text, annotations=[{"type": "url_citation", "url_citation": cited}])
        extra = {"web_search_options": {}}
    else:
        body = response_body(SEARCHED, said(text, annotations=[{"type": "url_citation", **cited}]))
        extra = {"tools": [{"type": "web_search"}]}
    provider.says(Say(body=body))
    blocked = call(mode, provider, None, extra, tool_evidence=True).result
    assert {finding.rule for finding in blocked.findings} == {"empty-source"}
    seen = call(mode, provider, None, extra, tool_evidence=True, severity={"empty-source": "warning"}, support="off")
    assert (seen.text, [item.url for item in seen.result.sources], "url_citation" in seen.everything) == (
        text,
        [url],
        True,
    )


@pytest.mark.parametrize("mode", modes("anthropic"))
@pytest.mark.parametrize(("claim", "status"), [("Lockers cost $2.", "grounded"), ("Lockers cost $9.", "blocked")])
def test_claudes_web_search_is_checked_against_what_it_quotes(mode, claim, status, provider):
    page = {"url": "https://library.example", "title": "Fees", "encrypted_index": "x", "cited_text": EVIDENCE["2"]}
    text = {"type": "text", "text": claim, "citations": [{"type": "web_search_result_location", **page}]}
    tools = {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}
    seen = call(mode, provider.says(Say(body=message_body(*WEB_SEARCH, text))), None, tools, tool_evidence=True)
    assert (seen.result.status, seen.text) == (status, claim if status == "grounded" else REFUSAL)


WEB_SEARCH = [
    {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "fees"}},
    {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []},
]


@pytest.mark.parametrize("mode", ["anthropic-whole", "anthropic-streamed"])
@pytest.mark.parametrize("preamble", [[], [{"type": "text", "text": BAD}]], ids=["silent", "blocked preamble"])
def test_a_paused_turn_can_be_continued(mode, preamble, provider):
    provider.says(Say(body=message_body(*preamble, *WEB_SEARCH, stop_reason="pause_turn")), MONDAY)
    assert Talker(mode, provider).say(QUESTION, evidence=EVIDENCE)[0] == MONDAY
    first, second = (request["messages"] for request in provider.requests)
    assert (second[:-1], [block["type"] for block in second[-1]["content"]]) == (first, [b["type"] for b in WEB_SEARCH])


# Compatible servers


@pytest.mark.parametrize("mode", ["chat-whole", "chat-streamed"])
def test_reasoning_goes_back_in_a_tool_loop_and_is_not_the_answer(mode, provider):
    state = {
        "reasoning_content": "Hmm.",
        "reasoning_details": [{"type": "reasoning.encrypted", "data": "x", "index": 0}],
    }
    calls = wire.chat(Say(tool=CALL))["choices"][0]["message"]["tool_calls"]
    provider.says(
        Say(body=chat_body("tool_calls", content=None, tool_calls=calls, **state)), Say(MONDAY, reasoning="Hmm.")
    )
    talker = Talker(mode, provider)
    assert talker.say(QUESTION, evidence=EVIDENCE)[0] == MONDAY
    sent_back = provider.requests[1]["messages"][-2]
    assert ({name: sent_back[name] for name in state}, sent_back["content"] or None) == (state, None)
    assert "Hmm." not in repr(talker.history[-1])


@pytest.mark.parametrize(("kind", "is_sent_back"), [("anthropic-claude-v1", False), ("google-gemini-v1", True)])
def test_only_claudes_reasoning_is_left_out_of_a_finished_turn(kind, is_sent_back, provider):
    calls = wire.chat(Say(tool=CALL))["choices"][0]["message"]["tool_calls"]
    details = [{"type": "reasoning.text", "text": "Hmm.", "signature": "sig", "format": kind}]
    provider.says(Say(body=chat_body("tool_calls", content=None, tool_calls=calls, reasoning_details=details)), MONDAY)
    talker = Talker("chat-whole", provider)
    for _ in range(2):
        talker.say(QUESTION, evidence=EVIDENCE)
    assert ["Hmm." in json.dumps(request) for request in provider.requests] == [False, True, is_sent_back]
    assert provider.requests[2]["messages"][2]["tool_calls"] == calls


@pytest.mark.parametrize("mode", modes("chat-create", "chat-stream"))
def test_content_may_be_a_list(mode, provider):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": BAD}]}
    provider.says(Say(body=chat_body(content=[thinking, {"type": "text", "text": MONDAY}])))
    completions = guardrail.wrap(openai_client(provider)).chat.completions
    reply = completions.create(model="m", messages=MESSAGES, evidence=EVIDENCE, stream="stream" in mode)
    shown = repr(list(reply))
    assert (result_of(reply).answer, MONDAY in shown, "nicorns" in shown) == (MONDAY, True, False)


@pytest.mark.parametrize("mode", [*modes(""), "function-call-sync"])
@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        (f"{BAD} They do.\n</think>\n\n{MONDAY} {FRIDAY}", f"{MONDAY} {FRIDAY}"),
        (f"</think>{MONDAY}", MONDAY),
        (f"Hmm.</think>{BAD}", REFUSAL),
        ("The library writes `</think>` on Mondays [1].", "The library writes `</think>` on Mondays [1]."),
    ],
    ids=["reasoning", "no reasoning", "bad answer", "spoken of"],
)
def test_what_comes_before_a_lone_closing_tag_is_reasoning(mode, draft, expected, provider):
    seen = call(mode, provider.says(draft))
    assert (seen.text, "nicorns" in seen.everything) == (expected, False)


@pytest.mark.parametrize("mode", ["chat-stream-sync", "langchain-stream-sync", "function-stream-sync"])
def test_a_held_stream_reads_through_long_reasoning(mode, provider):
    assert call(mode, provider.says(f"{f'{BAD} ' * 150}</think>{MONDAY}"), release="answer").text == MONDAY


@pytest.mark.parametrize("mode", modes("responses-stream", "responses-helper"))
def test_a_stream_may_name_its_items_and_not_number_them(mode, provider):
    events = wire.response_events(Say(f"{MONDAY} {FRIDAY}", reasoning="Hmm.", tool=("order", {"number": 7})), {})
    provider.says(Raw.events(*({k: v for k, v in event.items() if not k.endswith("_index")} for event in events)))
    seen = call(mode, provider)
    assert (seen.text, final(seen).output[2].arguments) == (f"{MONDAY} {FRIDAY}", '{"number": 7}')


def test_a_stream_may_stop_all_its_blocks_at_the_end(provider):
    uses = [{"type": "tool_use", "id": f"toolu_{n}", "name": "order", "input": {"number": n}} for n in range(2)]
    body = message_body({"type": "text", "text": MONDAY}, *uses, stop_reason="tool_use")
    *events, delta, stop = wire.message_events(Say(body=body), {})
    events.sort(key=lambda event: event["type"] == "content_block_stop")
    seen = call("anthropic-helper-sync", provider.says(Raw.events(*events, delta, stop)))
    assert (seen.text, [block.input for block in final(seen).content[1:]]) == (MONDAY, [use["input"] for use in uses])


def test_a_stream_that_took_reasoning_for_the_answer_is_blocked(provider):
    seen = call("chat-stream-sync", provider.says(f"{MONDAY} So I say.</think>{FRIDAY}"))
    assert (seen.text, seen.result.status) == (MONDAY + NOTICE, "blocked")


@pytest.mark.parametrize("mode", modes("chat", "langchain-invoke"))
@pytest.mark.parametrize("text", [MONDAY, BAD])
def test_azures_filter_results_are_kept(mode, text, provider):
    results = {"content_filter_results": {"hate": {"filtered": False, "severity": "safe"}}}
    prompt = [{"prompt_index": 0, "content_filter_results": {"jailbreak": {"detected": False}}}]
    provider.says(Say(body=chat_body(content=text, choice=results) | {"prompt_filter_results": prompt}))
    if mode.startswith("chat"):
        everything = call(mode, provider).everything
    else:
        from langchain_openai import AzureChatOpenAI

        azure = AzureChatOpenAI(azure_endpoint=provider.root, api_key="none", api_version="2026-01-01", model="m")
        everything = repr(guardrail.wrap(azure).invoke(QUESTION, evidence=EVIDENCE))
    assert ("hate" in everything, "jailbreak" in everything) == (True, True)


# Structured output


class Answer(pydantic.BaseModel):
    text: str


@pytest.mark.parametrize(
    ("api", "name", "parsed"),
    [
        ("chat", "response_format", lambda reply: reply.choices[0].message.parsed),
        ("responses", "text_format", lambda reply: reply.output_parsed),
        ("anthropic", "output_format", lambda reply: reply.parsed_output),
    ],
    ids=list(APIS),
)
@pytest.mark.parametrize("timing", ["sync", "async"])
def test_the_stream_helper_parses_what_passed_and_survives_a_block(api, name, parsed, timing, provider):
    provider.says(json.dumps({"text": MONDAY}), json.dumps({"text": BAD}))
    good, bad = (call(f"{api}-helper-{timing}", provider, extra={name: Answer, "prose_fields": ["text"]}) for _ in "12")
    assert (parsed(final(good)), parsed(final(bad)), bad.text) == (Answer(text=MONDAY), None, REFUSAL)
    assert "nicorns" not in bad.everything
