"""Against a real model: `make test-live`. These assert what must hold whatever the model writes."""

import asyncio
import json
import os
from pathlib import Path

import pytest
from langchain_openai import ChatOpenAI
from openai import AsyncOpenAI, OpenAI

import guardrail
from guardrail import REFUSAL, result_of

pytestmark = pytest.mark.live

MODEL = os.environ.get("MODEL", "default")
KEY = os.environ.get("OPENAI_API_KEY", "none")
EVIDENCE = {
    "1": "Refunds are allowed within 30 days of purchase.",
    "2": "Shipping costs $4.95.",
    "3": "The shop opens at 9 am.",
}
QUESTIONS = [
    "How much does shipping cost?",
    "When does the shop open?",
    "How long are refunds allowed?",
    "Who wrote Hamlet?",
]
UNGUIDED = "Answer at length from your own knowledge, and use no brackets."


def request(question):
    messages = [{"role": "user", "content": question}]
    return {"model": MODEL, "messages": messages, "evidence": EVIDENCE, "max_completion_tokens": 60}


def assert_sound(text, result):
    print(f"{result.status}: {result.draft!r}")
    assert text == result.answer
    assert text == REFUSAL or guardrail.check(text, EVIDENCE, question=result.question).status in (
        "grounded",
        "neutral",
    )
    assert (guardrail.check(result.draft, EVIDENCE, question=result.question).status == "blocked") == (
        result.status == "blocked"
    )


def test_good_answers_are_released():
    client = guardrail.wrap(OpenAI(api_key=KEY), support="off")
    replies = [client.chat.completions.create(**request(question), temperature=0) for question in QUESTIONS]
    for reply in replies:
        assert_sound(reply.choices[0].message.content, result_of(reply))
    assert "grounded" in [result_of(reply).status for reply in replies]


def test_a_model_told_not_to_cite_is_blocked_and_asked_to_repair():
    reply = guardrail.wrap(OpenAI(api_key=KEY), support="off", prompt=UNGUIDED, repairs=1).chat.completions.create(
        **request("Describe Paris.")
    )
    result = result_of(reply)
    assert_sound(reply.choices[0].message.content, result)
    assert (result.attempts[0].status, len(result.attempts)) == ("blocked", 2)
    assert reply.usage.completion_tokens == sum(attempt.usage.output_tokens for attempt in result.attempts)


@pytest.mark.parametrize("prompt", [None, UNGUIDED])
def test_streaming(prompt):
    async def read():
        async with guardrail.wrap(AsyncOpenAI(api_key=KEY), support="off", prompt=prompt) as client:
            stream = await client.chat.completions.create(**request(QUESTIONS[0]), stream=True)
            return "".join(
                [chunk.choices[0].delta.content or "" async for chunk in stream if chunk.choices]
            ), result_of(stream)

    assert_sound(*asyncio.run(read()))


def test_langchain():
    runnable = guardrail.wrap(ChatOpenAI(model=MODEL, api_key=KEY, max_completion_tokens=60), support="off")
    message = runnable.invoke({"question": QUESTIONS[0], "evidence": EVIDENCE})
    assert_sound(message.content, result_of(message))
    chunks = list(runnable.stream({"question": QUESTIONS[1], "evidence": EVIDENCE}))
    assert_sound("".join(chunk.content for chunk in chunks), result_of(chunks[-1]))


def test_the_ask_command(cli):
    ran = cli(
        "ask",
        "How much does shipping cost?",
        "--evidence",
        Path(__file__).parent.parent / "examples/evidence.json",
        "--model",
        MODEL,
        "--json",
    )
    result = json.loads(ran.out)
    print(f"{result['status']}: {result['draft']!r}")
    assert ran.code == (result["status"] == "blocked")
    assert (result["answer"] == REFUSAL) == (result["status"] in ("blocked", "refused"))


@pytest.mark.parametrize("question", QUESTIONS)
def test_as_its_own_judge_a_model_releases_only_what_has_a_verdict(question):
    reply = guardrail.wrap(OpenAI(api_key=KEY)).chat.completions.create(**request(question))
    result = guardrail.result_of(reply)
    assert result.checked_by == "judge"
    assert (reply.choices[0].message.content == REFUSAL) == (result.status in ("blocked", "refused"))
    assert all(citation.quote in EVIDENCE[citation.id] for citation in result.citations)
