"""Open WebUI's document chat, in the shapes that version 0.12.4 sends, and what chat interfaces show of citations."""

import json

import pytest

from guardrail import REFUSAL, Evidence, InputError
from tests.gateway.serving import ROUTES, events_in
from tests.helpers import judges
from tests.helpers.callers import openai_client
from tests.helpers.provider import Say

QUESTION = "What does a towel cost?"
TOOLS = [{"type": "function", "function": {"name": "query_knowledge_files"}}]
FILES = [(1, "hours.txt", "The pool opens at 7 am."), (1, "hours.txt", "It shuts at 9 pm.")]
FILES += [(2, "fees.txt", "A towel costs $3.")]


def with_context(files):
    """The layout of Open WebUI's template, in other words. Its instructions show a tag and a marker too."""
    element = '<source id="{0}" name="{1}" resource-type="file" resource-id="id-{1}">{2}</source>'
    return (
        '### Task:\nAnswer from the context, and cite as [id] where a <source> has one (e.g., <source id="1">).\n\n'
        '### Example of Citation:\n* "Output rose by 20% [1]."\n\n### Output:\nBe direct.\n\n<context>\n'
        + "\n".join(element.format(*each) for each in files)
        + '\n</context>\n\n<attached_files>\n<file type="file" id="a84" name="fees.txt"/>\n</attached_files>\n'
    )


def chat(gateway, content, *more, model="chat", stream=True, **request):
    messages = content if isinstance(content, list) else [{"role": "user", "content": content}, *more]
    reply = openai_client(gateway).chat.completions.create(model=model, messages=messages, stream=stream, **request)
    return (
        "".join(each.choices[0].delta.content or "" for each in reply) if stream else reply.choices[0].message.content
    )


@pytest.mark.parametrize("in_system", [False, True])
def test_open_webuis_document_chat_with_its_side_calls(in_system, launch, provider):
    gateway = launch("--upstream", provider.url, "--unchecked-model", "tasks")

    def side_call(task, reply):
        provider.says(reply)
        prompt = f"### Task:\n{task}\n### Chat History:\n<chat_history>\nUSER: {QUESTION}\n</chat_history>\n"
        assert json.loads(chat(gateway, prompt, model="tasks", stream=False)) == reply
        assert provider.requests[-1]["messages"] == [{"role": "user", "content": prompt}]

    side_call("Give search queries as JSON.", {"queries": ["towel price"]})
    messages = [{"role": "system", "content": with_context(FILES)}, {"role": "user", "content": QUESTION}]
    messages = messages if in_system else f"{with_context(FILES)}\n{QUESTION}"
    provider.says(good := "You pay $3 for a towel [2]. The pool shuts at 9 pm [1].")
    assert chat(gateway, messages) == good
    assert json.dumps(provider.requests[-1]).count("A towel costs $3.") == 1
    assert provider.judge_requests and judges.asked_in(provider.judge_requests[-1])["question"] == QUESTION
    provider.judges(judges.faulting("$4"))
    for bad in ("A towel costs $3 [3].", "A towel costs $4 [2]."):
        provider.says(bad)
        assert chat(gateway, messages) == REFUSAL
    for name, value in {"title": "Towels", "tags": ["pool"], "follow_ups": ["And lockers?"]}.items():
        side_call(f"Give {name} as JSON.", {name: value})
    assert (gateway.metric("unchecked_total", model="tasks"), gateway.metric("verdicts_total")) == (4, 3)


@pytest.mark.parametrize(("cited", "passes"), [(3, True), (1, False), (2, False)])
def test_open_webuis_tool_results_have_the_numbers_of_its_empty_sources(cited, passes, serve, provider):
    chunks = [{"content": text, "source": name, "file_id": f"id-{name}", "distance": 0.7} for _, name, text in FILES]
    listed = [(1, "rules.txt", "No diving."), (2, "hours.txt", ""), (2, "hours.txt", ""), (3, "fees.txt", "")]
    call = {"role": "assistant", "tool_calls": [{"id": "c", **TOOLS[0]}]}
    result = {"role": "tool", "tool_call_id": "c", "content": json.dumps(chunks[::-1])}
    provider.says(answer := f"A towel costs $3 [{cited}]. No diving [1].")
    text = chat(serve({"support": "off"}), f"{with_context(listed)}\n{QUESTION}", call, result, tools=TOOLS)
    assert (text == answer) == passes
    assert '<evidence id="3" title="fees.txt">' in provider.requests[0]["messages"][-1]["content"]


@pytest.mark.parametrize(
    "setup", [{"prompt_sources": "system"}, {"prompt_sources": "off"}, {"corpus": [Evidence("a", "Towels are blue.")]}]
)
def test_the_operator_can_keep_a_user_message_from_being_evidence(setup, serve, provider):
    provider.says("A towel costs $3 [2].")
    assert chat(serve(**setup), f"{with_context(FILES)}\n{QUESTION}") == REFUSAL


@pytest.mark.parametrize("api", ROUTES)
@pytest.mark.parametrize("is_stream", [False, True])
def test_only_the_named_model_goes_unchecked(api, is_stream, serve, provider):
    provider.says("Title")
    gateway = serve(unchecked_models=["tasks"])
    response = gateway.ask(api, model="tasks", stream=is_stream)
    assert (response.headers["x-guardrail-status"], "Title" in response.text) == ("unchecked", True)
    assert "evidence" not in json.dumps(provider.requests)
    assert "Title" not in gateway.ask(api, model="tasks2", stream=is_stream).text
    assert gateway.ask(api, model="tasks", models=["chat"]).status_code == 400


def test_an_unchecked_model_needs_an_upstream(serve):
    with pytest.raises(InputError, match="--upstream"):
        serve(upstream=None, unchecked_models=["tasks"])


URL = "https://pool.example/fees"
PAGES = [
    {"id": "hours_11", "text": "The pool opens at 7 am.", "title": "Hours"},
    {"id": "fees_4", "text": "A towel costs $3.", "title": "Fees", "url": URL},
]
ANSWER = "A towel costs $3 [fees_4]. The pool opens at 7 am [hours_11]. A towel costs $3 [fees_4]."
RENUMBERED = (
    f"A towel costs $3 [[1]]({URL}). The pool opens at 7 am [2]. A towel costs $3 [[1]]({URL})."
    f"\n\n---\n\n1. [Fees]({URL})\n2. Hours"
)


def shown(response, api, is_stream):
    """The text of a reply, and its annotations."""
    events = events_in(response.text) if is_stream else [response.json()]
    if api == "chat":
        parts = [each["choices"][0]["delta" if is_stream else "message"] for each in events]
        cited = [one["url_citation"] for each in parts for one in each.get("annotations", ())]
        return "".join(each.get("content", "") for each in parts), cited
    if api == "responses":
        [part] = events[-1].get("response", events[-1])["output"][0]["content"]
        return part["text"], part["annotations"]
    return "".join(
        (each.get("delta", {}) if is_stream else each["content"][0]).get("text", "") for each in events
    ), None


@pytest.mark.parametrize("api", ROUTES)
@pytest.mark.parametrize("is_stream", [False, True])
@pytest.mark.parametrize(("renumbers", "marker"), [(False, "[fees_4]"), (True, f"[[1]]({URL})")])
def test_sources_with_an_address_are_annotations(api, is_stream, renumbers, marker, serve, provider):
    provider.says(ANSWER)
    text, cited = shown(serve(renumbers=renumbers).ask(api, evidence=PAGES, stream=is_stream), api, is_stream)
    assert text == (RENUMBERED if renumbers else ANSWER)
    if cited is not None:
        found = [(text[each["start_index"] : each["end_index"]], each["url"], each["title"]) for each in cited]
        assert found == [(marker, URL, "Fees")] * 2


@pytest.mark.parametrize("is_stream", [False, True])
def test_renumbering_leaves_code_and_an_applications_own_numbers_alone(is_stream, serve, provider):
    gateway, code = serve({"support": "off"}, renumbers=True), "```\nsee [hours_11]\n\nsee [hours_11]\n```"
    provider.says(f"A towel costs $3 [fees_4].\n\n{code}\n\nThe pool opens at 7 am [hours_11].")
    text, _ = shown(gateway.ask(evidence=PAGES, stream=is_stream), "chat", is_stream)
    assert f"{code}\n\nThe pool opens at 7 am [2]." in text
    provider.says(Say(answer := "A towel costs $3 [2]."))
    assert chat(gateway, f"{with_context(FILES)}\n{QUESTION}", stream=is_stream) == answer
