"""One table of scenarios through every adapter and calling mode, with the real SDKs on loopback."""

import json

import anthropic
import openai
import pytest

from guardrail import REFUSAL, Blocked, InputError
from guardrail.io.resources import schema_validator
from tests.helpers.callers import CLIENT_MODES, MODES, SDK_MODES, call, is_stream
from tests.helpers.laws import NOTICE
from tests.helpers.provider import Raw, Say

MONDAY, FRIDAY = "The library is closed on Mondays [1].", "Entry is free on Fridays [2]."
GOOD = f"{MONDAY} {FRIDAY}"
BAD = "Unicorns park here."
SYNC_MODES = [mode for mode in MODES if mode.endswith("-sync")]
STREAMS = [mode for mode in MODES if is_stream(mode)]

# name: (script, options, status, released whole, released by a stream if that differs)
SCENARIOS = {
    "good": ([GOOD], {}, "grounded", GOOD, None),
    "uncited": ([f"{BAD} {MONDAY}"], {}, "blocked", REFUSAL, None),
    "late fault": ([f"{MONDAY} {BAD} {FRIDAY}"], {}, "blocked", REFUSAL, MONDAY + NOTICE),
    "late fault, held": ([f"{MONDAY} {BAD}"], {"release": "answer"}, "blocked", REFUSAL, None),
    "invented ID": (["Unicorns park here [7]."], {}, "blocked", REFUSAL, None),
    "heading first": ([f"## Unicorns\n\n{BAD}"], {}, "blocked", REFUSAL, None),
    "refusal": (["Sorry, the documents do not mention Unicorns."], {}, "refused", REFUSAL, None),
    "greeting": (["Hello! How can I help?"], {}, "neutral", "Hello! How can I help?", None),
    "blank": ([""], {}, "blocked", REFUSAL, None),
    "reasoning": ([Say(f"<think>{BAD}</think>\n{GOOD}", reasoning=BAD)], {}, "grounded", GOOD, None),
    "strip": ([f"{MONDAY} {BAD} {FRIDAY}"], {"on_block": "strip"}, "trimmed", f"{MONDAY} […] {FRIDAY}", None),
    "function": ([BAD], {"on_block": lambda result: "Sent for review."}, "blocked", "Sent for review.", None),
    "repair": ([BAD, GOOD], {"repairs": 1, "release": "answer"}, "grounded", GOOD, None),
    "failed repair": ([BAD], {"repairs": 2, "release": "answer"}, "blocked", REFUSAL, None),
    "attached": ([GOOD.replace(" [1]", "")], {"coverage": "verified"}, "grounded", GOOD, None),
    "not verified": ([f"{MONDAY} {BAD}"], {"coverage": "verified"}, "blocked", REFUSAL, MONDAY + NOTICE),
    "notice": ([f"{MONDAY} {BAD}"], {"notice": "(Cut.)"}, "blocked", REFUSAL, f"{MONDAY}\n\n(Cut.)"),
    "open emphasis": ([f"**{MONDAY} {BAD}**"], {}, "blocked", REFUSAL, f"**{MONDAY}**{NOTICE}"),
    "no notice": ([f"{MONDAY} {BAD}"], {"notice": ""}, "blocked", REFUSAL, MONDAY),
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(name, mode, provider):
    script, options, status, whole, streamed = SCENARIOS[name]
    seen = call(mode, provider.says(*script), **options)
    expected = streamed if streamed and is_stream(mode) else whole
    assert (seen.result.status, seen.text, seen.result.answer) == (status, expected, expected)
    assert "nicorns" not in seen.everything
    assert len(provider.requests) == len(seen.result.attempts) == 1 + options.get("repairs", 0)
    assert "Lockers cost $2." in json.dumps(provider.requests[0])


@pytest.mark.parametrize("mode", SYNC_MODES)
def test_citations_slice_the_answer(mode, provider):
    result = call(mode, provider.says(GOOD.replace(" [1]", "")), coverage="verified").result
    cited = [(each.id, result.answer[slice(*each.span)], each.attached) for each in result.citations]
    assert cited == [("1", MONDAY, True), ("2", FRIDAY, False)]


@pytest.mark.parametrize("mode", [mode for mode in SYNC_MODES if mode in CLIENT_MODES and "helper" not in mode])
def test_structured_output_is_verified_but_not_rewritten(mode, provider):
    wanted = {"type": "json_object"}
    formats = {"responses": {"text": {"format": wanted}}, "anthropic": {"output_config": {"format": wanted}}}
    extra = formats.get(mode.split("-")[0], {"response_format": wanted})
    good, bad = (json.dumps({"text": text}) for text in ("The library is closed on Mondays.", BAD))
    provider.says(good, bad)
    passed, blocked = (call(mode, provider, extra=extra, coverage="verified", prose_fields=["text"]) for _ in "12")
    assert (passed.text, passed.result.status, passed.result.cited_sources) == (good, "grounded", ("1",))
    assert (blocked.text, blocked.result.status) == (REFUSAL, "blocked")


@pytest.mark.parametrize("mode", MODES)
def test_monitoring_changes_nothing_and_still_says_blocked(mode, provider):
    records, draft = [], f"{MONDAY} {BAD} {FRIDAY}"
    seen = call(mode, provider.says(draft), on_block="monitor", audit=records.append)
    assert (seen.text, seen.result.answer, seen.result.status) == (draft, draft, "blocked")
    assert "content_filter" not in seen.everything
    assert [records[-1][name] for name in ("status", "action", "monitored")] == ["blocked", "released", True]
    schema_validator("audit").validate(records[-1])


@pytest.mark.parametrize("mode", [mode for mode in STREAMS if mode in SYNC_MODES])
def test_on_block_is_given_the_whole_draft_of_a_stream(mode, provider):
    draft = f"Good news! {BAD} {GOOD * 40}"
    assert call(mode, provider.says(draft), on_block=lambda result: result.draft).text == draft


@pytest.mark.parametrize("mode", [mode for mode in STREAMS if mode in CLIENT_MODES and mode in SYNC_MODES])
def test_a_blocked_stream_keeps_its_usage(mode, provider):
    seen = call(mode, provider.says(f"{MONDAY} {BAD} {GOOD}"), support="off")
    assert (seen.text, seen.result.usage) == (MONDAY + NOTICE, (11, 7))
    assert 'tokens":7' in seen.everything


@pytest.mark.parametrize("mode", MODES)
def test_raise_keeps_the_draft_out_of_the_message(mode, provider):
    with pytest.raises(Blocked) as caught:
        call(mode, provider.says(BAD), on_block="raise")
    assert caught.value.result.draft == BAD
    assert "nicorns" not in f"{caught.value} {caught.value!r}"


@pytest.mark.parametrize("mode", MODES)
def test_empty_evidence_refuses_without_calling_the_model(mode, provider):
    seen = call(mode, provider, evidence=[])
    assert (seen.text, seen.result.status, provider.requests) == (REFUSAL, "refused", [])


@pytest.mark.parametrize("mode", CLIENT_MODES)
def test_a_repair_sends_the_findings_back_and_usage_is_summed(mode, provider):
    seen = call(mode, provider.says(BAD, GOOD), repairs=1, release="answer")
    assert [attempt.status for attempt in seen.result.attempts] == ["blocked", "grounded"]
    assert "this claim has no citation" in json.dumps(provider.requests[1])
    assert seen.result.usage == (22, 14)
    assert 'tokens":14' in seen.everything


# Anthropic has no field for it, and ChatOpenAI drops it from chat streams, which leaves an empty answer.
@pytest.mark.parametrize("mode", [m for m in CLIENT_MODES if not m.startswith(("anthropic", "langchain-stream"))])
def test_a_providers_own_refusal_is_not_passed_on(mode, provider):
    seen = call(mode, provider.says(Say(refusal=BAD)))
    assert (seen.text, seen.result.status) == (REFUSAL, "refused")
    assert "nicorns" not in seen.everything


@pytest.mark.parametrize("mode", CLIENT_MODES)
@pytest.mark.parametrize(("text", "status"), [(None, "neutral"), (MONDAY, "grounded"), (f"{BAD} {GOOD}", "blocked")])
def test_tool_calls_pass_and_text_beside_them_is_checked(mode, text, status, provider):
    function = {"name": "search", "parameters": {"type": "object", "properties": {}}}
    tools = {"responses": {"type": "function", **function}, "anthropic": {"name": "search", "input_schema": {}}}
    tool = tools.get(mode.split("-")[0], {"type": "function", "function": function})
    seen = call(mode, provider.says(Say(text, tool=("search", {"q": "zz"}))), extra={"tools": [tool]})
    assert (seen.result.status, seen.text) == (status, "" if status == "blocked" else text or "")
    assert "content_filter" not in seen.everything
    assert '"stop_reason":"refusal"' not in seen.everything
    assert "search" in seen.everything
    assert "nicorns" not in seen.everything


@pytest.mark.parametrize("mode", [mode for mode in STREAMS if mode in CLIENT_MODES])
def test_a_cut_stream_does_not_flush_its_tail(mode, provider):
    seen = call(mode, provider.says(Say(GOOD, cut=True)))
    assert (seen.text, seen.result.status) == (MONDAY + NOTICE, "blocked")
    assert [finding.rule for finding in seen.result.findings] == ["check-failed"]
    assert seen.result.provider_error == "the stream was cut off before its end"
    assert "content_filter" not in seen.everything


@pytest.mark.parametrize("mode", STREAMS)
def test_the_first_error_closes_the_upstream(mode, provider):
    assert call(mode, provider.says(Say(f"{MONDAY} {BAD}", endless=True))).text == MONDAY + NOTICE
    assert provider.hung_up.wait(4)


@pytest.mark.parametrize("mode", STREAMS)
def test_repairs_need_a_stream_that_holds_its_text(mode, provider):
    with pytest.raises(InputError, match='release="answer"'):
        call(mode, provider, repairs=1)
    assert provider.requests == []


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("status", [429, 500])
def test_http_faults_raise_the_sdks_error_and_retries_are_not_multiplied(mode, status, provider):
    with pytest.raises((openai.APIStatusError, anthropic.APIStatusError)):
        call(mode, provider.says(Raw(status, "{}")), repairs=2, release="answer")
    assert len(provider.requests) == 3


@pytest.mark.parametrize("mode", ["chat-create-sync", "anthropic-stream-async"])
def test_a_timeout_raises(mode, provider):
    with pytest.raises((openai.APITimeoutError, anthropic.APITimeoutError)):
        call(mode, provider.says(Raw(200, "{}", delay=1)), extra={"timeout": 0.02})


@pytest.mark.parametrize("mode", SDK_MODES)
@pytest.mark.parametrize(
    "reply",
    [
        Raw(200, f"<html>{BAD}</html>", "text/html"),
        Raw(200, json.dumps({"choices": [], "note": BAD})),
        Raw(200, json.dumps({"choices": [{"message": {"content": [{"text": BAD}]}}], "content": BAD, "output": BAD})),
    ],
    ids=["html", "no choices", "wrong types"],
)
def test_an_unreadable_reply_is_blocked_and_not_retried(mode, reply, provider):
    seen = call(mode, provider.says(reply), repairs=2, release="answer")
    assert (seen.text, seen.result.status, len(provider.requests)) == (REFUSAL, "blocked", 1)
    assert seen.result.provider_error
    assert "nicorns" not in seen.everything
