"""Options, policies, users' validators and the result."""

import asyncio
import json
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

import guardrail
from guardrail import REFUSAL, Blocked, Evidence, Finding, Guard, InputError
from guardrail.io.resources import schema_validator

EVIDENCE = {"1": "The shop shuts at six."}
GOOD, BAD = "The shop shuts at six [1].", "Unicorns park here."


@dataclass(frozen=True)
class Forbid:
    word: str
    rule = "forbidden-word"

    def check_claim(self, claim, context):
        if self.word in claim.text:
            yield Finding(self.rule, "error", claim.span, f"says {self.word}")


@dataclass(frozen=True)
class ForbidAnywhere:
    word: str
    rule = "forbidden-word"

    def check_answer(self, context):
        if (start := context.draft.find(self.word)) >= 0:
            yield Finding(self.rule, span=(start, start + len(self.word)))


class Does:
    rule = "own"

    def __init__(self, action):
        self.check_claim = lambda claim, context: action(claim)


def rules(result):
    return [finding.rule for finding in result.findings]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covrage": "answer"}, 'closest is "coverage"'),
        ({"coverage": "word"}, "choose from answer, paragraph, sentence"),
        ({"severity": {"unkown-id": "off"}}, 'closest is "unknown-id"'),
        ({"severity": {"unknown-id": "fatal"}}, "no severity"),
        ({"repairs": -1}, "whole number"),
        ({"refusal": " "}, "not blank"),
        ({"validators": [object()]}, "no rule ID"),
        ({"validators": [Forbid]}, "pass an instance"),
        ({"support_block_below": 0.2}, "no effect"),
        ({"exempt_sections": ["Notes"]}, 'profile="report"'),
    ],
)
def test_bad_options_fail_when_the_guard_is_made(options, message):
    with pytest.raises(InputError, match=message):
        Guard(**options)


def test_a_guard_is_immutable_and_picklable():
    severity = {"uncited-claim": "warning"}
    guard = Guard(severity=severity, validators=[Forbid("six")])
    severity.clear()
    with pytest.raises(AttributeError):
        guard.coverage = "answer"
    copy = pickle.loads(pickle.dumps(guard))
    assert (copy.check(BAD).status, copy.check(GOOD, EVIDENCE).status) == ("grounded", "blocked")


def test_severity():
    assert rules(guardrail.check(BAD, severity={"uncited-claim": "off"})) == []
    assert (
        guardrail.check("At 9 [1].", EVIDENCE, question="9?", severity={"number-not-found": "error"}).status
        == "blocked"
    )
    assert guardrail.check("It is 9 [1].", {"1": ""}, severity={"empty-source": "off"}).status == "grounded"


def test_on_block():
    with pytest.raises(Blocked) as caught:
        guardrail.check(BAD, on_block="raise")
    assert pickle.loads(pickle.dumps(caught.value)).result.draft == BAD
    reviewed = guardrail.check(BAD, on_block=lambda result: result.draft.upper())
    assert (reviewed.status, reviewed.answer, reviewed.is_grounded) == ("blocked", BAD.upper(), False)
    assert guardrail.check(BAD, on_block=lambda result: None).answer == REFUSAL


def test_a_refusal_of_ones_own():
    guard = Guard(refusal="Ask the desk. We open at 9.")
    assert guard.check(BAD).answer == "Ask the desk. We open at 9."
    assert guard.check("Ask the desk. We open at 9.").status == "refused"
    assert guard.check("Ask the desk. We open at 9. Unicorns too.").status == "blocked"


@pytest.mark.parametrize("validator", [Forbid("six"), ForbidAnywhere("six")])
def test_users_validators_join_the_chain(validator):
    answer = f"It shuts [1]. {GOOD}"
    assert rules(guardrail.check(answer, EVIDENCE, validators=[validator])) == ["forbidden-word"]
    assert (
        guardrail.check(answer, EVIDENCE, validators=[validator], severity={"forbidden-word": "warning"}).answer
        == answer
    )
    assert guardrail.check(answer, EVIDENCE, validators=[validator], on_block="strip").answer == "It shuts [1]. […]"


def test_what_is_left_after_strip_must_pass_the_whole_text_checks():
    result = guardrail.check(
        f"{GOOD} It shuts [1]. {GOOD}", EVIDENCE, validators=[ForbidAnywhere("six")], on_block="strip"
    )
    assert (result.status, result.answer) == ("blocked", REFUSAL)


def crash(claim):
    raise ValueError(claim.text)


@pytest.mark.parametrize("action", [crash, lambda claim: ["wrong"], lambda claim: [Finding("own", span=(0, 999))]])
def test_a_broken_validator_blocks(action):
    result = guardrail.check("Unicorns shut it [1].", EVIDENCE, validators=[Does(action)])
    assert (result.status, rules(result)) == ("blocked", ["check-failed"])
    assert "nicorns" not in f"{result!r} {result.to_dict()}"


def test_slow_checks_stay_off_the_event_loop():
    threads = []
    asyncio.run(
        Guard(validators=[Does(lambda claim: threads.append(threading.current_thread()))]).acheck(GOOD, EVIDENCE)
    )
    assert threads and threading.main_thread() not in threads


def test_an_async_model_in_a_sync_call_is_an_error():
    async def model(messages):
        return GOOD

    with pytest.raises(InputError, match="aask"):
        Guard().ask(model, "When?", EVIDENCE)


def test_the_json_form_holds_no_unreleased_text_unless_asked():
    draft = f'{GOOD} Unicorns pay 4711 "to unicorns alone" at https://unicorns.example [1][Source: unicorns rule].'
    result = guardrail.check(draft, EVIDENCE)
    assert len(result.findings) == 4
    assert not any(
        secret in json.dumps(result.to_dict()) + repr(result) + repr(result.claims)
        for secret in ("nicorns", "4711", "six")
    )
    assert result.to_dict(include_draft=True)["draft"] == draft
    for form in (result.to_dict(), result.to_dict(include_draft=True)):
        schema_validator("result").validate(form)


def test_a_near_miss_is_suggested_and_never_accepted():
    result = guardrail.check("It shuts [hours_01].", {"fees_2": "x", "hours_0": "It shuts."})
    assert (result.invalid_citations, result.findings[0].help) == (("hours_01",), "the closest is [hours_0]")
    assert "error[unknown-id] at 9-19" in result.explain()


@dataclass
class Document:
    page_content: str
    metadata: dict
    id: str | None = None


def test_evidence_in_every_shape():
    evidence = [
        "first",
        {"id": 1, "content": "second"},
        {"semantic_id": "a_1", "page_content": "third"},
        Evidence(" ", "fourth"),
        Document("fifth", {"id": "b_2"}),
        {"id": 7.0, "text": "sixth"},
        {"id": "1", "text": "second"},
    ]
    prompt = guardrail.build_grounded_prompt("Which?", iter(evidence))[-1]["content"]
    for item in ("[2] first", "[1] second", "[a_1] third", "[3] fourth", "[b_2] fifth", "[7] sixth"):
        assert prompt.count(item) == 1


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ([{"id": "a", "text": "x"}, {"id": "a", "text": "y"}], "repeated with different text"),
        ([{"id": "a", "body": "x"}], "item 1 has no text"),
        (["a", 7], "item 2 is int"),
        (None, "must be a list"),
        (iter(str, None), "more than 10,000 items"),
        (["é" * 1_000_000] * 26, "over 50 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_evidence(evidence, message):
    with pytest.raises(InputError, match=message):
        guardrail.check(GOOD, evidence)


@pytest.mark.parametrize(
    ("draft", "profile"),
    [
        ("a" * 1_000_001, "answer"),
        ("[" * 65 + "]" * 65, "review"),
        ("A [1-1001].", "answer"),
        ("".join(f"[{n}-{n + 900}]" for n in range(300)), "answer"),
    ],
    ids=["length", "depth", "range", "ranges"],
)
def test_a_models_output_past_a_limit_is_blocked(draft, profile):
    result = Guard(profile=profile).ask(lambda messages: draft, "Why?", [f"text {n}" for n in range(1300)])
    assert (result.status, result.answer) == ("blocked", REFUSAL)


def test_the_callers_answer_past_the_limit_is_an_input_error():
    with pytest.raises(InputError, match="1,000,000"):
        guardrail.check("a" * 1_000_001)


def test_one_guard_never_mixes_two_calls_evidence():
    guard = Guard(support="lexical")

    def case(number):
        """Every other answer gives its neighbour's figure."""
        return f"The fee is {100 + number + number % 2} euros [fee].", {"fee": f"The fee is {100 + number} euros."}

    def streamed(number):
        answer, evidence = case(number)
        stream = guard.stream(iter(answer), evidence)
        return "".join(stream)

    async def asked(number):
        answer, evidence = case(number)

        async def model(messages):
            await asyncio.sleep(0)
            return answer if evidence["fee"] in messages[-1]["content"] else "Mixed up."

        return (await guard.aask(model, "What is the fee?", evidence)).answer

    async def all_asked():
        return await asyncio.gather(*map(asked, range(1000)))

    expected = [REFUSAL if number % 2 else case(number)[0] for number in range(1000)]
    with ThreadPoolExecutor(32) as pool:
        from_threads = pool.map(streamed, range(1000))
        assert asyncio.run(all_asked()) == list(from_threads) == expected


def test_options_from_a_file(tmp_path):
    path = tmp_path / "guardrail.toml"
    path.write_text('coverage = "answer"\n[severity]\nunknown-link = "warning"\n', encoding="utf-16")
    guard = Guard.from_file(path, repairs=1)
    assert (guard.coverage, dict(guard.severity), guard.repairs) == ("answer", {"unknown-link": "warning"}, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('coverage = "answer', "not valid TOML"),
        ('covrage = "answer"', 'closest is "coverage"'),
        ('on_block = "rase"', 'on_block: no value "rase"; the closest is "raise"'),
        ('repairs = "two"', "repairs: 'two' is not of type 'integer'"),
        ('[severity]\nunkown-id = "off"', 'closest is "unknown-id"'),
    ],
)
def test_a_bad_config_names_the_file_and_the_cause(tmp_path, text, message):
    (path := tmp_path / "policy.toml").write_text(text)
    with pytest.raises(InputError, match=f"policy.toml: .*{message}"):
        Guard.from_file(path)
