"""What the entailment model is asked. These need no model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.support.claim_evidence import ClaimContext, ClaimEvidence
from guardrail.support.claim_reading import as_statement, facts_about_user
from guardrail.support.entailment.overstatement import overstatements
from guardrail.support.entailment.statements import clauses_of, statements_of
from guardrail.text.passages import Passage
from guardrail.types.claims import Proof


def statements(claim, evidence, question="", proofs=()):
    return statements_of(
        ClaimEvidence(claim, [Passage(evidence)], None, ClaimContext(question, question, proofs=proofs))
    )


@pytest.mark.parametrize(
    "expected",
    [
        ("The ferry is small, and it leaves at noon.", "The ferry is small.", "It leaves at noon."),
        ("The ferry is small and has no café.", "The ferry is small.", "The ferry has no café."),
        ("Tickets are sold ashore, but cards aren't taken.", "Tickets are sold ashore.", "Cards aren't taken."),
        ("Since parking is free, you can stay all day.", "Parking is free.", "You can stay all day."),
        ("Bikes go on the deck, which is covered.", "Bikes go on the deck.", "This is covered."),
        (
            "If it storms, trips are cancelled, and you get a refund.",
            "If it storms, trips are cancelled.",
            "If it storms, you get a refund.",
        ),
        (
            "There is a fee, which covers a hot lunch, and you pay it on board.",
            "There is a fee.",
            "This covers a hot lunch.",
            "You pay it on board.",
        ),
        ("However, according to the documents, dogs are welcome.", "Dogs are welcome."),
        ("Die Fähre ist klein, aber sie hat ein Café.", "Die Fähre ist klein.", "Sie hat ein Café."),
    ],
)
def test_a_sentence_is_parted_into_statements(expected):
    assert tuple(clause.text for clause in clauses_of(expected[0])) == expected[1:]


@pytest.mark.parametrize(
    "sentence",
    [
        "The ferry takes cars, bikes, and small vans.",
        "The cheapest firm is Quay Car Hire at the pier.",
        "You can rent a car near the pier on weekdays.",
        "It runs every day, but not on public holidays.",
        "You get a refund if the trip is cancelled and you have a ticket.",
        "When the wind is strong, and the tide is low, trips are late.",
        'The sign says "we are shut, but we will be back" in red.',
    ],
)
def test_what_is_one_statement_stays_whole(sentence):
    assert [clause.text for clause in clauses_of(sentence)] == [sentence]


@given(
    st.lists(st.sampled_from(["and ", ", but ", "; ", ", which ", "it is ", "Since ", "Yes, ", "_ ", "ⅷ ", "字", "? "]))
)
def test_any_text_is_read(pieces):
    text = "".join(pieces)
    assert all(each.text and each.premises() for each in statements(text, "The ferry is small.", f"I {text}?"))


@pytest.mark.parametrize(
    ("question", "statement"),
    [
        ("I have a van. Can I bring my dog?", "You can bring your dog."),
        ("Is the ferry heated?", "The ferry is heated."),
        ("Parking is free, right?", "Parking is free."),
        ("If it rains, do I get a refund?", "If it rains, you get a refund."),
        ("Since dogs go free, can I bring mine?", "You can bring yours."),
        ("Do we owe anything?", "You owe something."),
        ("When does it leave?", ""),
        ("Is it heated? Is it fast?", ""),
    ],
)
def test_a_question_as_what_yes_asserts(question, statement):
    assert as_statement(question) == statement


@pytest.mark.parametrize(
    ("said", "facts"),
    [
        ("I booked on Monday. My van is 5 m long.", "You booked on Monday. Your van is 5 m long."),
        ("Can I change a ticket that I bought in June?", "You bought in June."),
        ("I have a van and I know that vans go free.", "You have a van."),
        ("My ticket includes lunch.", ""),
        ("I was told that dogs are banned.", ""),
        ("Dogs are banned. My dog stays at home, right?", ""),
    ],
)
def test_the_user_s_words_are_facts_about_the_user_alone(said, facts):
    assert facts_about_user(said) == facts


def test_a_reply_is_asked_as_the_question_and_the_rest_by_itself():
    found = statements("No, dogs must stay ashore.", "Animals are banned.", "Can I bring my dog?")
    assert [(each.kind, each.text) for each in found] == [
        ("no", "You can bring your dog."),
        ("clause", "Dogs must stay ashore."),
    ]


def test_a_word_that_starts_like_a_reply_is_none():
    [found] = statements("No-shows pay in full.", "The fare is kept.", "Can I skip it?")
    assert (found.kind, found.text) == ("clause", "No-shows pay in full.")


def test_a_clause_that_only_states_a_gap_is_not_asked_about():
    found = statements("Boats sail daily, but the documents do not say when.", "The ferry runs every day.")
    assert [each.text for each in found] == ["Boats sail daily."]


def test_a_sentence_that_was_put_in_front_is_not_judged_again():
    own = "It costs five euros."
    case = ClaimEvidence(f"There is a lounge, but pets stay outside. {own}", [Passage("Entry is five euros.")], own)
    assert [each.text for each in statements_of(case)] == [own]


@pytest.mark.parametrize("reply", ["Yes", "You can"])
def test_a_yes_with_a_condition_asserts_no_more_than_that(reply):
    [found] = statements(f"{reply}, if it is on a lead.", "Leashed pets are welcome.", "Can I bring my dog?")
    assert (found.kind, found.text) == ("clause", "You can bring your dog, if it is on a lead.")


def test_a_second_look_has_all_of_a_short_source_and_what_the_user_said_of_themselves():
    evidence = (
        "Fares are refunded on request. " + "The harbour office sells maps of the coast. " * 9 + "Saver is final."
    )
    [found] = statements("You get your fare back.", evidence, "I hold a Saver. What now?")
    assert "Saver" not in found.premises()[0]
    assert found.premises(is_wide=True) == [f"{evidence} You hold a Saver."]


def test_a_conversion_is_put_back_and_a_sum_is_shown_with_its_working():
    proofs = (("60 minutes", Proof((0, 0), "an hour = 60 minutes", "an hour")), ("$8", Proof((0, 0), "2 × $4 = $8")))
    [found] = statements("Two people pay $8 for 60 minutes.", "An hour costs $4 each.", proofs=proofs)
    assert (found.text, found.premises()) == ("Two people pay $8 for an hour.", ["An hour costs $4 each. 2 × $4 = $8."])


def test_a_row_of_the_evidence_is_shown_with_its_header_and_an_item_with_its_lead_in():
    filler = "The harbour office sells maps of the coast and of the islands. " * 9
    table = "| Vehicle | Fare |\n|---|---|\n| Car | $20 |\n| Van | $35 |"
    evidence = f"{filler}\n\n{table}\n\nBanned on board:\n- fuel\n- fireworks"
    assert "Vehicle: Van; Fare: $35." in statements("A van pays $35.", evidence)[0].premises()[0]
    assert "Banned on board:" in statements("Bring fireworks along.", evidence)[0].premises()[0]


@pytest.mark.parametrize(
    ("claim", "evidence", "expected"),
    [
        ("Dogs are welcome.", "Pets may come on board.", (False, False)),
        ("Café Noël opens daily.", "The café is open every day.", (False, False)),
        ("Hunde sind nicht erlaubt.", "Pets may come on board.", (True, True)),
        ("Dogs are welcome.", "Die Hunde sind an Bord nicht erlaubt.", (True, True)),
        ("Hunde sind nicht erlaubt.", "Die Tiere sind an Bord nicht gern gesehen.", (True, False)),
        ("船上不能带狗。", "Pets may come on board.", (True, True)),
        ("Psy mogą podróżować promem bez opłaty.", "Pets may come on board.", (True, True)),
    ],
)
def test_languages(claim, evidence, expected):
    [found] = statements(claim, evidence)
    assert (found.is_foreign, found.is_translated) == expected


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ("Drivers must book ahead.", {"firmer"}),
        ("Drivers must book up to a week ahead.", {"firmer"}),
        ("It is wise for drivers to book ahead.", set()),
        ("Crossings take an hour.", {"hedge_dropped"}),
        ("Crossings tend to take an hour.", set()),
        ("All tickets are refunded.", {"wider", "condition_dropped"}),
        ("Tickets are refunded when a trip is called off.", set()),
    ],
)
def test_shades(claim, expected):
    evidence = (
        "Drivers are advised to book ahead. Crossings usually take an hour. "
        "Tickets are refunded if the captain cancels the trip."
    )
    case = ClaimEvidence(claim, [Passage(evidence)])
    assert {name for name, found in overstatements(case, case).items() if found} == expected
