"""`/v1/check`, retrieval and the metrics."""

import json
import time

import pytest

import guardrail
from guardrail import Evidence
from tests.adapters.test_scenarios import BAD, GOOD, MONDAY
from tests.helpers.callers import EVIDENCE, QUESTION
from tests.helpers.provider import Raw

CORPUS = [
    Evidence("pool", "The pool opens at 7. It closes at 9."),
    Evidence("sauna", "The sauna costs $4."),
    Evidence("gym.rules", "Towels are required."),
]


@pytest.mark.parametrize("answer", [GOOD, BAD, "", "Lockers cost $5 [2].", "\ud800 [1]"])
def test_check_gives_the_librarys_result(answer, serve, provider):
    response = serve().post("/v1/check", {"answer": answer, "evidence": EVIDENCE, "question": QUESTION})
    assert response.json() == guardrail.check(answer, EVIDENCE, question=QUESTION).to_dict()
    assert (provider.requests, "nicorns" in response.text) == ([], False)


def test_check_shows_the_callers_own_draft_when_asked(serve):
    body = {"answer": "Lockers cost $5 [2].", "evidence": EVIDENCE, "include_draft": True}
    reply = serve({"on_block": "raise"}).post("/v1/check", body).json()
    assert (reply["status"], reply["evidence"]) == ("blocked", [{"id": "2", "text": EVIDENCE["2"]}])
    assert "5" in reply["findings"][0]["message"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, '\\"answer\\"'),
        ({"answer": GOOD, "evidense": []}, "the closest is"),
        ({"answer": GOOD, "question": 5}, "as a string"),
        ({"answer": GOOD, "evidence": [5]}, "evidence item 1"),
        ({"answer": "a" * 1_000_001}, "1,000,000 characters"),
    ],
    ids=range(5),
)
def test_check_names_what_is_wrong_with_a_request(body, cause, serve):
    response = serve().post("/v1/check", body)
    assert (response.status_code, cause in response.text) == (400, True)


def test_check_finds_the_passages_that_an_answer_cites(serve):
    gateway = serve(corpus=CORPUS, top=1)
    reply = gateway.post("/v1/check", {"answer": "The sauna costs $4 [sauna]. Bring a towel [gym.rules]."}).json()
    assert (reply["status"], reply["cited_sources"]) == ("grounded", ["sauna", "gym.rules"])


def test_retrieval_follows_the_conversation_and_gives_way_to_a_requests_evidence(serve, provider):
    gateway = serve(corpus=CORPUS, top=1)
    provider.says("Hello!")

    def given(*turns, evidence=None):
        roles = ("user", "assistant", "user")
        gateway.ask(messages=[{"role": r, "content": t} for r, t in zip(roles, turns, strict=False)], evidence=evidence)
        return [item.id for item in CORPUS if item.text in json.dumps(provider.requests[-1])]

    assert given("Is there a sauna?") == ["sauna"]
    assert given("Is there a sauna?", "Yes.", "And how much?") == ["sauna"]
    assert given("Is there a sauna?", "Yes.", "And a pool?") == ["pool"]
    assert given("Is there a sauna?", evidence=["Other."]) == given("Is there a sauna?", evidence=[]) == []


def test_metrics_count_verdicts_and_rules_and_leave_out_the_upstreams_time(serve, provider):
    gateway = serve()
    provider.says(
        GOOD, f"{MONDAY} {BAD} {BAD}", "Unicorns [Unicorns7].", Raw(200, '{"error": "Down."}'), Raw(429, "{}")
    )
    for is_stream in (False, True, False, False, False):
        gateway.ask(stream=is_stream, model="Unicorns")
    gateway.get("/Unicorns")
    statuses = {
        name: gateway.metric("verdicts_total", status=name) for name in ("grounded", "blocked", "provider_error")
    }
    assert statuses == {"grounded": 1, "blocked": 2, "provider_error": 1}
    assert gateway.metric("rules_total", rule="unknown-id", severity="error", status="blocked") == 1
    assert [gateway.metric("requests_total", code=code) for code in ("200", "502", "429", "404")] == [3, 1, 1, 1]
    assert "nicorns" not in gateway.get("/metrics").text
    provider.says(lambda body: time.sleep(1) or GOOD)
    before, started = gateway.metric("added_seconds_sum"), time.perf_counter()
    gateway.ask()
    added = gateway.metric("added_seconds_sum") - before
    assert 0 < added < time.perf_counter() - started - 1
