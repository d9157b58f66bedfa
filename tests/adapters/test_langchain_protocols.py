"""What a provider's protocol needs carried through LangChain's messages."""

import pytest
from langchain.agents import create_agent
from langchain_core.messages import ToolMessage

import guardrail
from guardrail import REFUSAL, result_of
from guardrail.langchain import GuardrailMiddleware
from tests.adapters.test_protocols import BAD, CHUNKS, FILES, MONDAY, file_search, response_body, said
from tests.helpers.callers import EVIDENCE, MESSAGES, QUESTION, chat_model
from tests.helpers.provider import Say
from tests.helpers.talkers import FUNCTION

REASONING = {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hmm."}]}


def reply_of(how, provider, tools, messages=MESSAGES, evidence=None, **options):
    model = chat_model(provider, use_responses_api=True, include=["reasoning.encrypted_content"])
    if how == "agent":
        agent = create_agent(model, tools, middleware=[GuardrailMiddleware(**options)])
        return agent.invoke({"messages": messages})["messages"][-1]
    guarded = guardrail.wrap(model, **options).bind_tools(tools)
    if how == "invoke":
        return guarded.invoke(messages, evidence=evidence)
    first, *rest = guarded.stream(messages, evidence=evidence)
    return sum(rest, first)


@pytest.mark.parametrize("how", ["invoke", "stream", "agent"])
@pytest.mark.parametrize("draft", ["Lockers cost $2.", f"{BAD} Lockers cost $2."], ids=["as written", "stripped"])
def test_hosted_file_search_gives_evidence_and_citations(how, draft, provider):
    searched = file_search(draft, CHUNKS)
    searched.body["output"].insert(0, REASONING)
    reply = reply_of(how, provider.says(searched), FILES["tools"], tool_evidence=True, on_block="strip")
    *others, text = reply.content
    shown = draft.replace(BAD, "[…]")
    assert (reply.text, [each["file_index"] for each in text["annotations"]]) == (shown, [len(shown)])
    assert [block["type"] for block in others] == ["reasoning", "file_search_call"]
    assert [item.title for item in result_of(reply).sources] == ["faq.pdf"]
    assert provider.requests[0]["include"] == ["reasoning.encrypted_content", "file_search_call.results"]
    assert not any(word in repr(reply) for word in ("nicorns", "Hmm."))


@pytest.mark.parametrize("how", ["invoke", "stream", "agent"])
@pytest.mark.parametrize(("results", "rule"), [(CHUNKS, "number-not-found"), (None, "empty-source")])
def test_what_hosted_search_does_not_back_is_blocked(how, results, rule, provider):
    reply = reply_of(how, provider.says(file_search("Lockers cost $9.", results)), FILES["tools"], tool_evidence=True)
    assert (reply.content, [finding.rule for finding in result_of(reply).findings]) == (REFUSAL, [rule])


@pytest.mark.parametrize("how", ["invoke", "stream"])
def test_a_request_for_approval_outlives_a_blocked_preamble(how, provider):
    asked = {"type": "mcp_approval_request", "id": "mcpr_1", "name": "pay", "arguments": "{}", "server_label": "shop"}
    reply = reply_of(how, provider.says(Say(body=response_body(said(BAD), asked))), [FUNCTION], evidence=EVIDENCE)
    assert [block["id"] for block in reply.content] == ["mcpr_1"]
    assert "content_filter" not in repr(reply.response_metadata)


@pytest.mark.parametrize("how", ["invoke", "stream"])
def test_a_reasoning_item_goes_back_before_its_call(how, provider):
    provider.says(Say(BAD, reasoning="Hmm.", tool=("order", {"number": 7})), MONDAY)
    reply = reply_of(how, provider, [FUNCTION], evidence=EVIDENCE)
    history = [*MESSAGES, reply, ToolMessage("Shipped.", tool_call_id="call_1")]
    assert reply_of(how, provider, [FUNCTION], history, EVIDENCE).text == MONDAY
    reasoning, call, _ = provider.requests[1]["input"][2:]
    assert (reasoning["id"], call["arguments"]) == ("rs_1", '{"number": 7}')


def test_a_developer_message_stays_one(provider):
    guardrail.wrap(chat_model(provider.says(MONDAY))).invoke([("developer", "Be brief."), QUESTION], evidence=EVIDENCE)
    assert [message["role"] for message in provider.requests[0]["messages"]][:2] == ["developer", "user"]
