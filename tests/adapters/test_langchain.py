import asyncio
import json

import pydantic
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel, GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, messages_from_dict, messages_to_dict
from langchain_core.output_parsers import StrOutputParser
from langchain_core.runnables import Runnable, RunnableLambda, RunnablePassthrough
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store, get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt

import guardrail
from guardrail import REFUSAL, Blocked, InputError, result_of
from guardrail.langchain import GuardrailMiddleware
from tests.helpers.callers import QUESTION, chat_model
from tests.helpers.provider import Raw, Say

GOOD, BAD = "The library is closed on Mondays [hours].", "Unicorns park here."
DOCS = [Document("The library is closed on Mondays.", id="hours")]
INPUT = {"question": QUESTION, "evidence": DOCS}
RETRIEVER = RunnableLambda(lambda question: DOCS)


class Answer(pydantic.BaseModel):
    text: str


class Listener(BaseCallbackHandler):
    def __init__(self):
        self.heard = []

    def on_llm_new_token(self, token, **_):
        self.heard.append(token)

    def on_llm_end(self, response, **_):
        self.heard.append(repr(response))

    def on_chain_end(self, outputs, **_):
        self.heard.append(repr(outputs))


def collected(events):
    async def listed():
        return [event async for event in events]

    return repr(asyncio.run(listed()))


def test_it_is_a_runnable_that_returns_a_message_with_usage_and_the_result(provider):
    runnable = guardrail.wrap(chat_model(provider.says(GOOD)))
    message = runnable.invoke(
        {"input": QUESTION, "context": DOCS, "chat_history": [HumanMessage("Hi"), ("ai", "Hello!")]}
    )
    assert isinstance(runnable, Runnable)
    assert (type(message), message.content, message.usage_metadata["total_tokens"]) == (AIMessage, GOOD, 18)
    assert message.response_metadata["guardrail"] == result_of(message).to_dict()
    assert [sent["content"] for sent in provider.requests[0]["messages"][1:3]] == ["Hi", "Hello!"]


def test_it_composes(provider):
    provider.says(lambda body: BAD if "unicorn" in body["messages"][-1]["content"] else GOOD)
    chain = (
        {"question": RunnablePassthrough(), "evidence": RETRIEVER}
        | guardrail.wrap(chat_model(provider))
        | StrOutputParser()
    )
    assert (
        chain.batch([QUESTION, "Any unicorn?"])
        == asyncio.run(chain.abatch([QUESTION, "Any unicorn?"]))
        == [GOOD, REFUSAL]
    )
    assert "".join(chain.stream(QUESTION)) == GOOD
    assert guardrail.wrap(chat_model(provider), retriever=RETRIEVER).invoke(QUESTION).content == GOOD


def test_retry_and_fallbacks(provider):
    strict = guardrail.wrap(chat_model(provider, max_retries=0), on_block="raise")
    provider.says(Raw(500, "{}"), BAD, GOOD)
    assert strict.with_retry(wait_exponential_jitter=False).invoke(INPUT).content == GOOD
    provider.says(BAD)
    assert strict.with_fallbacks([guardrail.wrap(FakeListChatModel(responses=[GOOD]))]).invoke(INPUT).content == GOOD


def test_chunks_add_up_to_a_message_that_still_has_a_result(provider):
    first, *rest = guardrail.wrap(chat_model(provider.says(f"{GOOD} {GOOD}"))).stream(INPUT)
    assert first.content == GOOD
    assert result_of(sum(rest, first)).to_dict() == result_of(rest[-1]).to_dict()


def test_citations_and_sources_survive_storing_the_message(provider):
    message = guardrail.wrap(chat_model(provider.says(DOCS[0].page_content)), coverage="verified").invoke(INPUT)
    [stored] = messages_from_dict(json.loads(json.dumps(messages_to_dict([message]))))
    assert stored.response_metadata["guardrail"]["sources"] == [{"id": "hours", "text": DOCS[0].page_content}]
    [citation] = result_of(stored).citations
    assert (stored.text[slice(*citation.span)], citation.attached) == (GOOD, True)
    assert (result_of(stored).sources, result_of(stored).render()) == (
        result_of(message).sources,
        result_of(message).render(),
    )


@pytest.mark.parametrize("given", [QUESTION, {"question": QUESTION}, {"evidence": DOCS}, 7])
def test_input_without_a_question_and_evidence_is_an_error(given, provider):
    with pytest.raises(InputError):
        guardrail.wrap(chat_model(provider)).invoke(given)


INNER_MODELS = {
    "bare": lambda model: model,
    "bound": lambda model: model.bind(temperature=0),
    "configured": lambda model: model.with_config(tags=["inner"]),
    "piped": lambda model: model | StrOutputParser(),
    "retrying": lambda model: model.with_retry(),
    "fallback": lambda model: model.with_fallbacks([model]),
    "lambda": lambda model: RunnableLambda(lambda messages: model.invoke(messages)),
}


@pytest.mark.parametrize("inner", INNER_MODELS)
def test_a_draft_reaches_no_listener(inner, provider):
    runnable = guardrail.wrap(INNER_MODELS[inner](chat_model(provider.says(BAD))))
    graph = StateGraph(MessagesState).add_node("answer", lambda state: {"messages": [runnable.invoke(INPUT)]})
    graph = graph.add_edge(START, "answer").compile()
    listener = Listener()
    runnable.invoke(INPUT, {"callbacks": [listener]})
    list((runnable | StrOutputParser()).stream(INPUT, {"callbacks": [listener]}))
    asyncio.run(runnable.ainvoke(INPUT, {"callbacks": [listener]}))
    for heard in (
        repr(listener.heard),
        collected(runnable.astream_events(INPUT)),
        collected(graph.astream_events({"messages": []})),
        repr(list(graph.stream({"messages": []}, stream_mode="messages"))),
    ):
        assert REFUSAL in heard
        assert "Unico" not in heard


def test_the_listeners_do_hear_an_unguarded_model(provider):
    assert "Unico" in collected((chat_model(provider.says(BAD)) | StrOutputParser()).astream_events(QUESTION))


@pytest.mark.parametrize("method", ["json_schema", "function_calling"])
@pytest.mark.parametrize("schema", [Answer, Answer.model_json_schema()], ids=["class", "dict"])
def test_structured_output(method, schema, provider):
    def reply(fields):
        return json.dumps(fields) if method == "json_schema" else Say(tool=("Answer", fields))

    model = chat_model(provider)
    for runnable in (
        guardrail.wrap(model).with_structured_output(schema, prose_fields=["text"], method=method),
        guardrail.wrap(model.with_structured_output(schema, method=method), prose_fields=["text"]),
    ):
        provider.says(reply({"text": GOOD}), reply({"text": GOOD}), reply({"text": BAD}), reply({"other": BAD}))
        output = runnable.invoke(INPUT)
        assert (dict(output), result_of(output).status, list(runnable.stream(INPUT))) == (
            {"text": GOOD},
            "grounded",
            [output],
        )
        for _ in ("uncited", "unparsable"):
            with pytest.raises(Blocked) as caught:
                runnable.invoke(INPUT)
            assert caught.value.__context__ is None
    with pytest.raises(InputError, match="prose_fields"):
        guardrail.wrap(model.with_structured_output(schema, method=method))


@tool(response_format="content_and_artifact")
def search(q: str):
    """Search the library's pages."""
    return "One page.", DOCS


@tool
def lookup(q: str):
    """Look up a fact."""
    return "Entry is free on Fridays."


@tool
def records(q: str):
    """Fetch records."""
    return [{"id": "fees_1", "text": "Lockers cost $2."}]


def agent_for(provider, *script, response_format=None, **options):
    provider.says(*script)
    middleware = [GuardrailMiddleware(**options)]
    return create_agent(
        chat_model(provider),
        [search, lookup, records],
        middleware=middleware,
        system_prompt="Be brief.",
        response_format=response_format,
    )


@pytest.mark.parametrize(
    ("name", "answer"),
    [("search", GOOD), ("lookup", "Entry is free on Fridays [1]."), ("records", "Lockers cost $2 [fees_1].")],
)
def test_an_agent_takes_its_evidence_from_tool_results(name, answer, provider):
    agent = agent_for(provider, Say(tool=(name, {"q": "x"})), BAD, answer, repairs=1)
    *_, tool_result, last = asyncio.run(agent.ainvoke({"messages": [QUESTION]}))["messages"]
    assert (last.content, result_of(last).status, last.usage_metadata["total_tokens"]) == (answer, "grounded", 36)
    assert provider.requests[1]["messages"][0]["content"].startswith("Be brief.")
    assert "<evidence" in provider.requests[1]["messages"][-1]["content"]
    assert "<evidence" not in tool_result.content


@pytest.mark.parametrize("in_async", [False, True])
def test_later_middleware_keeps_the_graphs_functions_and_the_draft_stays_unheard(in_async, provider):
    class Asking(AgentMiddleware):
        def wrap_model_call(self, request, handler):
            get_stream_writer()(f"{interrupt('Go on?')} {type(get_store()).__name__}")
            return handler(request)

        async def awrap_model_call(self, request, handler):
            return await self.wrap_model_call(request, handler)

    def heard(given):
        config, modes = {"configurable": {"thread_id": "1"}}, ["custom", "messages", "updates", "values"]
        if in_async:
            return collected(agent.astream(given, config, stream_mode=modes))
        return repr([*agent.stream(given, config, stream_mode=modes)])

    middleware, model = [GuardrailMiddleware(conversation=True), Asking()], chat_model(provider.says(BAD))
    agent = create_agent(model, middleware=middleware, checkpointer=InMemorySaver(), store=InMemoryStore())
    assert "Go on?" in heard({"messages": [QUESTION]})
    resumed = heard(Command(resume="Yes"))
    assert ("Yes InMemoryStore" in resumed, REFUSAL in resumed, "Unico" in resumed) == (True, True, False)


def test_an_agents_draft_reaches_no_listener(provider):
    agent, state, listener = agent_for(provider, BAD), {"messages": [QUESTION]}, Listener()
    agent.invoke(state, {"callbacks": [listener]})
    streams = [repr(list(agent.stream(state, stream_mode=mode))) for mode in ("messages", "updates", "values")]
    for heard in (repr(listener.heard), collected(agent.astream_events(state)), *streams):
        assert REFUSAL in heard
        assert "Unico" not in heard


@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
@pytest.mark.parametrize(("text", "expected"), [(GOOD, Answer(text=GOOD)), (BAD, None)])
def test_an_agents_structured_response_is_checked(strategy, text, expected, provider):
    final = Say(tool=("Answer", {"text": text})) if strategy is ToolStrategy else json.dumps({"text": text})
    agent = agent_for(
        provider, Say(tool=("search", {"q": "x"})), final, response_format=strategy(Answer), prose_fields=["text"]
    )
    state = agent.invoke({"messages": [QUESTION]})
    assert state.get("structured_response") == expected
    assert "Unico" not in repr(state)


def test_a_validator_that_asks_another_model_does_not_show_it_to_listeners(provider):
    class SecondOpinion:
        rule = "second-opinion"

        def check_claim(self, claim, context):
            FakeListChatModel(responses=["Fine."]).invoke(claim.text)

    runnable = guardrail.wrap(chat_model(provider.says(BAD)), validators=[SecondOpinion()])
    assert "Unico" not in collected(runnable.astream_events(INPUT))


IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
FOUND = {
    "type": "search_result",
    "title": "fees",
    "source": "kb",
    "content": [{"type": "text", "text": "Entry is free."}],
}


class Scripted(GenericFakeChatModel):
    seen: list = pydantic.Field(default_factory=list)

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, *arguments, **options):
        self.seen.append(messages)
        return super()._generate(messages, *arguments, **options)


@pytest.mark.parametrize(
    ("result", "answer", "kept"),
    [
        ({"content": [FOUND]}, "Entry is free [fees].", FOUND),
        ({"content": [{"type": "text", "text": "Entry is free."}, IMAGE]}, "Entry is free [1].", IMAGE),
        ({"content": "Entry is free.", "artifact": []}, "Entry is free [1].", None),
    ],
    ids=["search result", "image", "empty artifact"],
)
def test_an_agent_loses_nothing_of_a_tools_result(result, answer, kept):
    model = Scripted(messages=iter([answer]))
    asked = AIMessage("", tool_calls=[{"name": "lookup", "args": {"q": "x"}, "id": "call_1"}])
    history = [HumanMessage(QUESTION), asked, ToolMessage(tool_call_id="call_1", **result)]
    last = create_agent(model, [lookup], middleware=[GuardrailMiddleware()]).invoke({"messages": history})["messages"][
        -1
    ]
    shown = model.seen[0][-1].content
    assert (last.text, "Entry is free." in str(shown)) == (answer, True)
    assert kept is None or kept in shown


@pytest.mark.parametrize("calls_tool", [True, False])
def test_reasoning_state_goes_out_only_with_a_tool_call(calls_tool):
    thinking = {"type": "thinking", "thinking": "Unicorns.", "signature": "sig"}
    reply = AIMessage(
        [thinking, {"type": "text", "text": BAD}],
        additional_kwargs={"reasoning_content": "Unicorns."},
        tool_calls=[{"name": "lookup", "args": {}, "id": "call_1"}] * calls_tool,
    )
    runnable = guardrail.wrap(RunnableLambda(lambda messages, **_: reply))
    first, *rest = runnable.stream(INPUT, tools=[lookup])
    for message in (runnable.invoke(INPUT, tools=[lookup]), sum(rest, first)):
        expected = ([thinking], reply.additional_kwargs) if calls_tool else (REFUSAL, {})
        assert (message.content, message.additional_kwargs, message.tool_calls) == (*expected, reply.tool_calls)
