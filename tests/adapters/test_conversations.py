import json
import logging
import runpy
from pathlib import Path

import pytest

import guardrail
from guardrail import REFUSAL, Guard, InputError, result_of
from tests.helpers.callers import openai_client
from tests.helpers.provider import Say
from tests.helpers.talkers import TALKERS, Talker, citing, ids_shown

RETURNS, PREMIUM = "Returns are accepted within 30 days.", "Premium members can return items within 60 days."
SHIPPING, ORDER = "Shipping costs $4.95.", "Order 48213 was shipped on Monday."
PAGES = {"return": [RETURNS, PREMIUM], "shipping": [SHIPPING]}
CALL = ("order", {})

# the user's words, the model's replies, the statuses, the rules that fire on the last
TURNS = [
    ("Hi", ["Hello! How can I help?"], ["neutral"], []),
    ("Can I return my 14 mugs?", [citing("You have 30 days [{}].", RETURNS)], ["grounded"], []),
    ("And for premium members?", [citing("Premium members have 60 days [{}].", PREMIUM)], ["grounded"], []),
    ("Say that more briefly.", ["Premium members have 60 days [3]."], ["blocked"], ["unknown-id"]),
    ("For all of them?", [citing("Your 14 mugs can be returned within 60 days [{}].", PREMIUM)], ["grounded"], []),
    (
        "Where is my order?",
        [Say("It is surely on Mars.", tool=CALL), citing("Order 48213 was shipped on Monday [{}].", ORDER)],
        ["blocked", "grounded"],
        [],
    ),
    ("When was that again?", [citing("It was shipped on Monday [{}].", ORDER)], ["grounded"], []),
    ("Do you sell gift cards?", ["The documents do not mention gift cards."], ["refused"], []),
    ("What does shipping cost?", [citing("Shipping costs $2.95 [{}].", SHIPPING)], ["blocked"], ["number-not-found"]),
    ("Thanks!", ["You're welcome!"], ["neutral"], []),
]  # fmt: skip


def retriever(question, messages):
    said = [message["content"] for message in messages if message["role"] == "user"]
    assert said[-1] == question
    topics = [topic for words in said for topic in PAGES if topic in words]
    return PAGES[topics[-1]] if topics and question != "Thanks!" else []


@pytest.mark.parametrize("mode", TALKERS)
def test_ten_turns_get_the_same_verdicts_through_every_client(mode, provider):
    talker = Talker(mode, provider, ORDER, conversation=True, tool_evidence=True, retriever=retriever)
    for words, replies, statuses, rules in TURNS:
        provider.says(*replies)
        text, result = talker.say(words)
        assert (words, [each.status for each in talker.results[-len(statuses) :]]) == (words, statuses)
        assert [finding.rule for finding in result.findings if finding.severity == "error"] == rules
        assert text == result.answer == (REFUSAL if result.status in ("blocked", "refused") else result.draft)
    assert len(provider.requests) == 11
    assert "Mars" not in json.dumps(provider.requests)


@pytest.mark.parametrize("mode", [*TALKERS, "agent"])
def test_a_tools_result_keeps_its_meaning_from_turn_to_turn(mode, provider):
    talker = Talker(mode, provider, ORDER, conversation=True, tool_evidence=["order"])
    provider.says(Say(tool=CALL), "It was shipped on Monday [1].")
    assert talker.say("Where is my order?")[1].status == "grounded"
    provider.says(citing("It was shipped on Monday [{}].", ORDER))
    later = [talker.say("When?")[1] for _ in "12"]
    assert (later[0].status, later[0].cited_sources) == ("grounded", later[1].cited_sources)


@pytest.mark.parametrize("mode", TALKERS[::2])
@pytest.mark.parametrize(("trusted", "status"), [(True, "grounded"), (["other"], "blocked"), (False, "blocked")])
def test_only_the_named_tools_give_evidence(mode, trusted, status, provider):
    provider.says(Say(tool=CALL), "It was shipped on Monday [2].")
    talker = Talker(mode, provider, ORDER, tool_evidence=trusted)
    assert talker.say("Where is my order?", evidence=[SHIPPING])[1].status == status
    assert "48213" in json.dumps(provider.requests[1])


@pytest.mark.parametrize("mode", [*TALKERS[::2], "agent"])
def test_escapes_in_a_tools_json_hide_nothing_from_the_checks(mode, provider):
    order = json.dumps({"total": "€25", "note": 'Left at the café.\n3 parcels marked "fragile"', "odd": "\ud83d"})
    answer = 'The total is €25 for 3 parcels, and the note says "Left at the café" [1].'
    provider.says(Say(tool=CALL), answer)
    assert Talker(mode, provider, order, tool_evidence=True).say("Where is my order?")[0] == answer


def test_a_plain_function_takes_evidence_from_tool_messages():
    sent = []
    call = {"id": "call_1", "type": "function", "function": {"name": "order", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Where is my order?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "content": ORDER},
    ]
    ask = guardrail.wrap(lambda given: sent.append(given) or "It was shipped on Monday [2].", tool_evidence=["order"])
    assert [item.text for item in result_of(ask(messages, [SHIPPING])).sources] == [ORDER]
    assert (json.dumps(sent).count("48213"), ids_shown(sent[0][-1])) == (1, {ORDER: "2"})


def asked(history, reply, evidence=(RETURNS,), **options):
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate([*history, "And?"])]
    sent = []
    result = Guard(**options).ask(lambda given: sent.append(given) or reply, messages, evidence)
    return result, sent


@pytest.mark.parametrize(
    ("earlier", "first"),
    [
        ("Yes [1].", "2"),
        ("Yes [2][7].", "8"),
        ("Yes [1-3].", "4"),
        ("Yes 【3†faq】.", "4"),
        ("Yes (Source 2).", "3"),
        ("Yes [Doc 5, p. 90].", "6"),
        ("Yes \\[4\\].", "5"),
        ("Yes [^6].", "7"),
        ("Yes [1000000].", "1000001"),
        ("Yes (30 days) [faq_12].", "1"),
    ],
)
def test_automatic_ids_go_on_from_the_highest_that_was_cited(earlier, first):
    assert ids_shown(asked(["Can I?", earlier], "Hello!", conversation=True)[1]) == {RETURNS: first}


def test_nothing_of_it_happens_by_default():
    history = ["I have 14 mugs.", "Yes [1]."]
    assert asked(history, "Returns are accepted [1].")[0].status == "grounded"
    assert asked(history, "Your 14 mugs are accepted [1].")[0].findings[0].rule == "number-not-found"
    assert asked(history, "Hello!", evidence=())[1] == []


@pytest.mark.parametrize("said", ["ann@shop.example", "+44 20 7946 0958"])
def test_a_contact_that_the_user_gave_earlier_is_theirs(said):
    history, reply = [f"You can reach me at {said}.", "Thank you."], f"Returns are accepted for {said} [1]."
    assert [asked(history, reply, conversation=counts)[0].status for counts in (True, False)] == ["grounded", "blocked"]


@pytest.mark.parametrize(
    ("said", "reply"),
    [
        ("My order 1234567 arrived broken.", "Sorry to hear about order 1234567. Returns are accepted [1]."),
        ("The box says keep away from heat.", 'Returns are accepted for a box marked "keep away from heat" [1].'),
    ],
)
def test_a_courtesy_or_quotation_may_repeat_an_earlier_turn(said, reply):
    statuses = [asked([said, "Thank you."], reply, conversation=counts)[0].status for counts in (True, False)]
    assert statuses == ["grounded", "blocked"]


def test_a_claim_in_small_talk_is_checked_and_the_assistants_words_are_not_the_users():
    assert asked([], "Hello! Everything is free today.", (), conversation=True)[0].status == "blocked"
    result, _ = asked(["Can I?", "You have 14 mugs [1]."], "Your 14 mugs are accepted [2].", conversation=True)
    assert [finding.rule for finding in result.findings] == ["number-not-found"]


def test_where_the_provider_keeps_the_history_an_id_depends_on_the_text(provider):
    responses = guardrail.wrap(openai_client(provider.says("Shipping is cheap [1].")), conversation=True).responses
    for evidence in ([SHIPPING], [RETURNS, SHIPPING]):
        reply = responses.create(model="m", input="And?", previous_response_id="resp_1", evidence=evidence)
        assert result_of(reply).findings[0].rule == "unknown-id"
    first, second = map(ids_shown, provider.requests)
    assert first[SHIPPING] == second[SHIPPING] != second[RETURNS]


def test_a_recorded_case_keeps_the_history_and_says_when_it_was_cut_short(provider, tmp_path):
    talker = Talker("chat-whole", provider, conversation=True, record=tmp_path / "cases.jsonl")
    provider.says("Hello!", Say("Shipping costs $4.95 [1].", finish="length"))
    talker.say("Hi")
    talker.say("And shipping?", evidence=[SHIPPING])
    list(Guard(record=tmp_path / "cases.jsonl").stream(["Shipping costs $9 [1]. T", "hey do."], [SHIPPING]))
    greeting, answer, blocked = map(json.loads, (tmp_path / "cases.jsonl").read_text().splitlines())
    assert answer["history"] == [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello!"}]
    assert [case.get("tags") for case in (greeting, answer, blocked)] == [None, ["cut-short"], ["cut-short"]]


@pytest.mark.parametrize(
    "options",
    [{"conversation": "yes"}, {"tool_evidence": "search"}, {"notice": " "}, {"on_block": "monitor", "repairs": 1}],
)
def test_options_that_cannot_work_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Guard(**options)


def test_the_options_can_be_set_in_a_file(tmp_path):
    (config := tmp_path / "guardrail.toml").write_text(
        'conversation = true\ntool_evidence = ["order"]\nnotice = "Cut."\non_block = "monitor"\n'
    )
    guard = Guard.from_file(config)
    assert (guard.conversation, guard.tool_evidence, guard.notice, guard.on_block) == (
        True,
        ("order",),
        "Cut.",
        "monitor",
    )


def test_the_example_bot(provider, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setattr("sys.argv", ["support_bot.py", "Hi", "Where is order 1042?", "What does shipping cost?"])
    call = Say(tool=("order_status", {"number": "1042"}))
    provider.says(
        "Hello!", call, "Order 1042 was shipped on 3 March.", "Standard shipping costs $4.95 [shipping]. Mugs are free."
    )
    monkeypatch.setattr(logging.getLogger("guardrail"), "setLevel", lambda level: None)
    runpy.run_path(str(Path(__file__).parents[2] / "examples/support_bot.py"), run_name="__main__")
    printed = capsys.readouterr().out
    for expected in ("Bot: Hello!", "3 March [", "$4.95 [shipping].\n\n(I could not confirm"):
        assert expected in printed
    assert "Mugs" not in printed
