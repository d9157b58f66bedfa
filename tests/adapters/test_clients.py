"""Clients that are no dependency, against the loopback server: `make test-clients`."""

import asyncio
import json
from functools import partial

import pytest

import guardrail
from guardrail import REFUSAL, result_of
from tests import test_docs
from tests.adapters.test_protocols import WEB_SEARCH, message_body, signing
from tests.helpers import judges
from tests.helpers.callers import EVIDENCE, MESSAGES, QUESTION, openai_client
from tests.helpers.provider import Raw, Say

pytestmark = pytest.mark.clients

GOOD, BAD = "The library is closed on Mondays [1].", "Unicorns park here."
OUTCOMES = pytest.mark.parametrize(("draft", "shown"), [(GOOD, GOOD), (BAD, REFUSAL)], ids=["good", "bad"])
UNCONFIRMED = (
    "I could not confirm my reply, so I cannot show it. "
    "Any action that you asked for may already have been carried out."
)
AFTER_A_TOOL = pytest.mark.parametrize(("draft", "shown"), [(GOOD, GOOD), (BAD, UNCONFIRMED)], ids=["good", "bad"])


@pytest.fixture(autouse=True)
def nothing_is_fetched(monkeypatch):
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")


def hours() -> str:
    """Look up the opening hours."""
    return EVIDENCE["1"]


def test_the_examples_run(provider, tmp_path, monkeypatch):
    test_docs.test_examples_run(test_docs.ROOT / "docs/clients.md", provider, tmp_path, monkeypatch)


@OUTCOMES
@pytest.mark.parametrize("name", ["completion", "acompletion"])
@pytest.mark.parametrize("prefix", ["openai", "anthropic"])
def test_litellm(prefix, name, draft, shown, provider):
    import litellm

    base = provider.url if prefix == "openai" else provider.root
    provider.says(Say(draft, reasoning=BAD))
    wrapped = guardrail.wrap(partial(getattr(litellm, name), f"{prefix}/scripted", api_base=base, api_key="none"))

    async def both():
        calls = [wrapped(MESSAGES, evidence=EVIDENCE, max_tokens=9, stream=stream) for stream in (False, True)]
        reply, stream = [await each for each in calls] if name == "acompletion" else calls
        return reply, stream, [chunk async for chunk in stream] if name == "acompletion" else list(stream)

    reply, stream, chunks = asyncio.run(both())
    assert (type(reply), reply.choices[0].message.content, reply.usage.total_tokens) == (
        litellm.ModelResponse,
        shown,
        18,
    )
    assert litellm.stream_chunk_builder(chunks).choices[0].message.content == result_of(stream).answer == shown
    assert "nicorns" not in f"{reply!r} {chunks!r} {reply._hidden_params}"


def test_a_litellm_router_in_a_tool_loop(provider):
    import litellm

    provider.says(Say(BAD, reasoning="Hmm.", tool=("hours", {})), GOOD)
    parameters = {"model": "openai/scripted", "api_base": provider.url, "api_key": "none"}
    router = litellm.Router([{"model_name": "m", "litellm_params": parameters}])
    completion = partial(
        guardrail.wrap(router.completion, tool_evidence=True),
        model="m",
        tools=[{"type": "function", "function": {"name": "hours"}}],
    )
    [choice] = completion(messages=MESSAGES).choices
    assert (choice.finish_reason, choice.message.content, choice.message.reasoning_content) == (
        "tool_calls",
        None,
        "Hmm.",
    )
    reply = completion(
        messages=[*MESSAGES, choice.message, {"role": "tool", "tool_call_id": "call_1", "content": hours()}]
    )
    assert result_of(reply).status == "grounded"


@pytest.mark.parametrize("is_stream", [False, True])
def test_claudes_signatures_hold_through_litellm(is_stream, provider):
    import litellm

    history, tools = [], [{"type": "function", "function": {"name": "hours"}}]
    claude = partial(litellm.completion, "anthropic/scripted", api_base=provider.root, api_key="none", tools=tools)
    completion = partial(guardrail.wrap(claude), history, evidence=EVIDENCE, max_tokens=9, stream=is_stream)
    for turn in range(2):
        use = {"type": "tool_use", "id": f"toolu_{turn}", "name": "hours", "input": {}}
        provider.says(signing(use, stop_reason="tool_use"), signing({"type": "text", "text": GOOD}))
        history.append({"role": "user", "content": QUESTION})
        for results in ([{"role": "tool", "tool_call_id": use["id"], "content": hours()}], []):
            reply = litellm.stream_chunk_builder(list(completion())) if is_stream else completion()
            history += [reply.choices[0].message, *results]
        assert (history[-1].content, json.dumps(provider.requests[-1]).count("Hmm.")) == (GOOD, 1)


def test_llamaindex_nodes_are_evidence():
    from llama_index.core.schema import Document, NodeWithScore, TextNode

    nodes = [
        NodeWithScore(
            node=TextNode(text=EVIDENCE["1"], metadata={"url": "https://a.example", "secret": "9"}), score=0.5
        ),
        Document(text=EVIDENCE["2"], metadata={"id": "fees", "title": "Fees"}),
    ]
    assert guardrail.check(f"{GOOD} Lockers cost $2 [fees].", nodes).sources == (
        guardrail.Evidence("1", EVIDENCE["1"], url="https://a.example"),
        guardrail.Evidence("fees", EVIDENCE["2"], "Fees"),
    )


@AFTER_A_TOOL
@pytest.mark.parametrize("is_stream", [False, True])
@pytest.mark.parametrize("kind", ["OpenAIChatModel", "OpenAIResponsesModel"])
def test_pydantic_ai(kind, is_stream, draft, shown, provider):
    from pydantic_ai import Agent
    from pydantic_ai.models import openai as models
    from pydantic_ai.providers.openai import OpenAIProvider

    client = guardrail.wrap(openai_client(provider.says(Say(BAD, tool=("hours", {})), draft), True), tool_evidence=True)
    agent = Agent(getattr(models, kind)("scripted", provider=OpenAIProvider(openai_client=client)), tools=[hours])

    async def output():
        if not is_stream:
            return (await agent.run(QUESTION)).output
        async with agent.run_stream(QUESTION) as stream:
            return await stream.get_output()

    assert asyncio.run(output()) == shown


@AFTER_A_TOOL
@pytest.mark.parametrize("is_stream", [False, True])
@pytest.mark.parametrize("kind", ["OpenAIChatCompletionsModel", "OpenAIResponsesModel"])
def test_the_agents_sdk(kind, is_stream, draft, shown, provider):
    import agents

    client = guardrail.wrap(openai_client(provider.says(Say(BAD, tool=("hours", {})), draft), True), tool_evidence=True)
    agent = agents.Agent(name="A", model=getattr(agents, kind)("scripted", client), tools=[agents.function_tool(hours)])

    async def output():
        if not is_stream:
            return (await agents.Runner.run(agent, QUESTION)).final_output
        run = agents.Runner.run_streamed(agent, QUESTION)
        assert "nicorns" not in repr([getattr(event, "data", None) async for event in run.stream_events()])
        return run.final_output

    if (kind, is_stream, draft) == ("OpenAIResponsesModel", False, BAD):  # as for OpenAI's own filter
        with pytest.raises(agents.ModelBehaviorError, match="content_filter"):
            asyncio.run(output())
    else:
        assert asyncio.run(output()) == shown


@pytest.mark.parametrize("is_stream", [False, True])
@pytest.mark.parametrize("claim", ["Lockers cost $2.", "Lockers cost $9."])
def test_claudes_web_search_through_langchain(claim, is_stream, provider):
    from langchain_anthropic import ChatAnthropic

    page = {"url": "https://library.example", "title": "Fees", "encrypted_index": "x", "cited_text": EVIDENCE["2"]}
    text = {"type": "text", "text": claim, "citations": [{"type": "web_search_result_location", **page}]}
    provider.says(Say(body=message_body({"type": "thinking", "thinking": BAD, "signature": "s"}, *WEB_SEARCH, text)))
    claude = ChatAnthropic(model="claude-scripted", base_url=provider.root, api_key="none", max_tokens=99)
    model = guardrail.wrap(claude, tool_evidence=True).bind_tools(
        [{"type": "web_search_20250305", "name": "web_search"}]
    )
    [reply] = model.stream(QUESTION) if is_stream else [model.invoke(QUESTION)]
    assert (reply.text, "nicorns" in repr(reply)) == (claim if "$2" in claim else REFUSAL, False)
    if "$2" in claim:
        model.invoke([QUESTION, reply, "Thanks."])
        sent_back = provider.requests[1]["messages"][1]["content"]
        assert [block["type"] for block in sent_back] == [*(block["type"] for block in WEB_SEARCH), "text"]
        assert sent_back[-1]["citations"] == text["citations"]


@pytest.mark.parametrize("is_stream", [False, True])
def test_chat_anthropic_keeps_its_thinking_in_a_tool_loop_and_is_named_in_the_log(is_stream, provider):
    from langchain_anthropic import ChatAnthropic
    from langchain_core.messages import ToolMessage

    records, history = [], [*MESSAGES]
    claude = ChatAnthropic(model="claude-scripted", base_url=provider.root, api_key="none", max_tokens=99)
    model = guardrail.wrap(claude, tool_evidence=True, audit=records.append).bind_tools([hours])
    use = {"type": "tool_use", "id": "toolu_1", "name": "hours", "input": {"day": "Monday"}}
    provider.says(
        signing({"type": "text", "text": BAD}, use, stop_reason="tool_use"), signing({"type": "text", "text": GOOD})
    )
    for _ in range(2):
        first, *rest = model.stream(history) if is_stream else [model.invoke(history)]
        reply = sum(rest, first)
        history += [reply, *(ToolMessage(hours(), tool_call_id=call["id"]) for call in reply.tool_calls)]
    sent_back = provider.requests[1]["messages"][1]["content"]
    assert ([block["type"] for block in sent_back], sent_back[1]["input"]) == (["thinking", "tool_use"], use["input"])
    assert (reply.content, records[-1]["model"]) == (GOOD, "claude-scripted")
    assert "nicorns" not in json.dumps(provider.requests[1])


@pytest.mark.parametrize("prefix", ["openai", "anthropic"])
@pytest.mark.parametrize("streams", [False, True])
def test_litellm_judges_with_the_callers_credentials_and_nothing_else(prefix, streams, provider, monkeypatch):
    import litellm

    heard = []
    monkeypatch.setattr(litellm, "success_callback", [lambda call, *_: heard.append(repr(call["messages"]))])
    base = provider.url if prefix == "openai" else provider.root
    completion = guardrail.wrap(partial(litellm.completion, f"{prefix}/scripted", api_base=base, api_key="none"))

    def result_for(draft, *verdicts):
        provider.says(draft).judges(*verdicts)
        reply = completion(MESSAGES, evidence=EVIDENCE, max_tokens=9, stop=["SECRET"], stream=streams, max_retries=0)
        assert not streams or list(reply)
        return result_of(reply)

    claim = "The library is open on Mondays [1]."
    assert result_for(claim, judges.faulting("is open")).findings[0].rule == "unsupported-claim"
    assert result_for(claim, "Hmm.").findings[0].rule == "check-failed"
    assert result_for(f"{BAD} {claim}", judges.backing_all_with(1)).findings[0].rule == "uncited-claim"
    assert result_for(claim, Raw(400, "{}"), judges.agreeing).status == "grounded"
    with pytest.raises(guardrail.ProviderError):
        result_for(claim, Raw(500, "{}"))
    assert "SECRET" not in repr(provider.judge_requests)
    assert heard and "is open" not in repr(heard)
    assert all(request.get("max_tokens") != 9 for request in provider.judge_requests)
