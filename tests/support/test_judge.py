import asyncio
import json
import os

import pytest
from openai import OpenAI

from guardrail import Guard, GuardrailError, InputError, check
from guardrail.support import Judge
from tests.helpers.provider import Raw

DOCS = {"a1": "Orders leave within a day. Shipping isn’t free.", "b2": "Refunds go to the original card."}
ANSWER = "We dispatch by tomorrow [a1]. Your card gets the money back [b2]."
FIRST = {"claim": 1, "quotes": ["Orders leave within a day."], "verdict": "supported"}
SECOND = {"claim": 2, "quotes": ["refunds go to the  original card"], "verdict": "supported"}


def reply(*verdicts):
    return json.dumps({"verdicts": verdicts})


class Scripted:
    def __init__(self, text):
        self.text, self.requests = text, []

    def __call__(self, messages):
        self.requests.append(json.loads(messages[-1]["content"]))
        return self.text


def levels(result):
    return [(finding.rule, finding.severity) for finding in result.findings]


def test_one_call_judges_the_whole_answer():
    model = Scripted(reply(SECOND, FIRST))
    result = check(ANSWER, {**DOCS, "c3": "Not cited."}, support=Judge(model))
    assert (result.status, [claim.support for claim in result.claims]) == ("grounded", [1, 1])
    assert result.claims[0].supporting_text == "Orders leave within a day."
    [request] = model.requests
    assert list(request["sources"].values()) == list(DOCS.values())
    assert [claim["text"] for claim in request["claims"]] == [
        "We dispatch by tomorrow.",
        "Your card gets the money back.",
    ]


def test_a_stream_makes_one_call():
    model = Scripted(reply(FIRST, SECOND))
    assert "".join(Guard(support=Judge(model)).stream(iter(ANSWER), DOCS)) == ANSWER
    assert len(model.requests) == 1


def test_looser_coverage_makes_one_call():
    model = Scripted(reply(FIRST, {**FIRST, "claim": 2}))
    result = check("We dispatch by tomorrow [a1]. Orders go out fast.", DOCS, support=Judge(model), coverage="answer")
    assert (result.status, len(model.requests)) == ("grounded", 1)


def test_a_refusal_makes_no_call():
    model = Scripted("")
    assert check("The documents do not say.", DOCS, support=Judge(model)).status == "refused"
    assert model.requests == []


@pytest.mark.parametrize(
    ("change", "severity"),
    [
        ({"verdict": "unsupported"}, "error"),
        ({"verdict": "partial"}, "error"),
        ({"quotes": []}, "error"),
        ({"quotes": ["…"]}, "error"),
        ({"quotes": ["a"]}, "error"),
        ({"quotes": ["Orders leave by tomorrow."]}, "error"),
        ({"quotes": ["Orders leave within a day.", "Shipping is free."]}, "error"),
        ({"quotes": [DOCS["b2"]]}, "error"),
    ],
)
def test_a_verdict_needs_a_true_quotation_from_the_cited_source(change, severity):
    result = check(ANSWER, DOCS, support=Judge(Scripted(reply({**FIRST, **change}, SECOND))))
    assert levels(result) == [("unsupported-claim", severity)]
    assert result.findings[0].span == result.claims[0].span


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Yes, we dispatch by tomorrow.",
        None,
        "[]",
        "[" * 1000,
        reply(FIRST, SECOND)[:-5],
        reply(FIRST),
        reply(FIRST, FIRST),
        reply(FIRST, SECOND, {**FIRST, "claim": 3}),
        reply(FIRST, {**SECOND, "verdict": "we dispatch"}),
        reply(FIRST, {"claim": 2, "verdict": "supported"}),
    ],
    ids=lambda text: str(text)[-20:],
)
def test_an_unreadable_verdict_is_check_failed(text):
    result = check(ANSWER, DOCS, support=Judge(Scripted(text)))
    assert (result.status, set(levels(result))) == ("blocked", {("check-failed", "error")})
    with pytest.raises(GuardrailError) as raised:
        Judge(Scripted(text if text != reply(FIRST) else "?")).score("We dispatch by tomorrow.", [DOCS["a1"]])
    assert "dispatch" not in str(raised.value)


def test_reasoning_and_a_fence_are_read_past():
    text = f"<think>Let me see.</think>\n```json\n{reply(FIRST)}\n```"
    assert Judge(Scripted(text)).score("We dispatch by tomorrow.", [DOCS["a1"]]) == 1


def test_an_async_model_works_in_async_calls_only():
    async def model(messages):
        return reply(FIRST, SECOND)

    guard = Guard(support=Judge(model))
    assert asyncio.run(guard.acheck(ANSWER, DOCS)).status == "grounded"
    result = guard.check(ANSWER, DOCS)
    assert result.status == "blocked"
    assert "use acheck" in result.findings[0].help


def test_a_langchain_chat_model_is_a_judge(provider):
    from langchain_openai import ChatOpenAI

    guard = Guard(support=Judge(ChatOpenAI(model="m", base_url=provider.url, api_key="none")))
    provider.says(reply(FIRST, SECOND), reply(FIRST, {**SECOND, "verdict": "unsupported"}))
    assert guard.check(ANSWER, DOCS).status == "grounded"
    assert levels(asyncio.run(guard.acheck(ANSWER, DOCS))) == [("unsupported-claim", "error")]


def test_a_langchain_model_is_asked_for_structured_output_until_its_server_refuses_that(provider):
    from langchain_openai import ChatOpenAI

    guard = Guard(support=Judge(ChatOpenAI(model="m", base_url=provider.url, api_key="none")))
    refusal = Raw(400, '{"error": {"message": "response_format is not supported"}}')
    provider.says(f"```json\n{reply(FIRST, SECOND)}\n```", refusal, reply(FIRST, SECOND))
    assert [guard.check(ANSWER, DOCS).status for _ in range(3)] == ["grounded"] * 3
    assert ["response_format" in request for request in provider.requests] == [True, True, False, False]
    entry = provider.requests[0]["response_format"]["json_schema"]["schema"]["properties"]["verdicts"]["items"]
    assert (entry["required"], entry["additionalProperties"]) == (["claim", "quotes", "fault", "verdict"], False)


def test_a_server_that_fails_is_not_asked_again_without_the_schema(provider):
    from langchain_openai import ChatOpenAI

    provider.says(Raw(401, "{}"))
    result = check(ANSWER, DOCS, support=Judge(ChatOpenAI(model="m", base_url=provider.url, api_key="none")))
    assert (set(levels(result)), len(provider.requests)) == ({("check-failed", "error")}, 1)


def test_a_function_that_takes_a_schema_is_given_it(provider):
    def model(messages, schema):
        shape = {"type": "json_schema", "json_schema": {"name": "verdicts", "strict": True, "schema": schema}}
        client = OpenAI(base_url=provider.url, api_key="none")
        return (
            client.chat.completions.create(model="m", messages=messages, response_format=shape)
            .choices[0]
            .message.content
        )

    provider.says(reply(FIRST, SECOND))
    assert check(ANSWER, DOCS, support=Judge(model)).status == "grounded"
    assert provider.requests[0]["response_format"]["json_schema"]["schema"]["required"] == ["verdicts"]


def test_the_judge_is_shown_the_question_and_may_quote_it_beside_a_source():
    question = "I ordered this morning. Will it leave by tomorrow?"
    both = Scripted(reply({**FIRST, "quotes": ["I ordered this morning.", *FIRST["quotes"]]}))
    assert check("Yes, it will [a1].", DOCS, question=question, support=Judge(both)).status == "grounded"
    assert both.requests[0]["question"] == question
    alone = Scripted(reply({**FIRST, "quotes": ["I ordered this morning."]}))
    assert check("Yes, it will [a1].", DOCS, question=question, support=Judge(alone)).status == "blocked"


@pytest.mark.parametrize(
    ("answer", "status"), [("Here is how dispatch works [a1].", "grounded"), ("Parcels weigh 2 kg [a1].", "blocked")]
)
def test_a_sentence_may_assert_nothing_unless_it_gives_a_figure(answer, status):
    model = Scripted(reply({"claim": 1, "quotes": [], "fault": "", "verdict": "no_claim"}))
    assert check(answer, {"a1": "Boxes weigh 2 kg."}, support=Judge(model)).status == status


@pytest.mark.parametrize(("fault", "marked"), [("wrap it for free", "wrap it for **free"), ("other words", None)])
def test_partial_support_blocks_at_the_faulty_words(fault, marked):
    answer = "We dispatch by tomorrow and wrap it for **free** [a1]."
    judge = Judge(Scripted(reply({**FIRST, "fault": fault, "verdict": "partial"})))
    result = check(answer, DOCS, support=judge)
    assert (result.status, answer[slice(*result.findings[0].span)]) == ("blocked", marked or answer)
    assert levels(check(answer, DOCS, support=judge, support_block_below=0.15)) == [("unsupported-claim", "warning")]


def test_long_evidence_is_searched():
    filler = "".join(f"Aisle {number} holds other orders. " for number in range(5000))
    model = Scripted(reply(FIRST))
    assert Judge(model, max_characters=2000).score("Orders leave in a day.", [filler + DOCS["a1"]]) == 1
    [shown] = model.requests[0]["sources"].values()
    assert DOCS["a1"] in shown
    assert len(shown) <= 2000


def test_a_model_name_is_not_a_model():
    with pytest.raises(InputError, match="function from messages to text"):
        Judge("gpt-4o")


@pytest.mark.live
def test_a_real_model_passes_a_claim_only_with_a_true_quotation():
    def model(messages):
        completion = OpenAI().chat.completions.create(model=os.environ["MODEL"], messages=messages, max_tokens=200)
        return completion.choices[0].message.content

    result = check("Refunds go to the original card [b2].", DOCS, support=Judge(model))
    if result.status == "grounded":
        assert result.claims[0].supporting_text.lower().strip(".") in DOCS["b2"].lower()
    else:
        assert {rule for rule, _ in levels(result)} <= {"unsupported-claim", "check-failed"}
